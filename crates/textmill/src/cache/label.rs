//! The note that lies beside each fetched file and each parsed split.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// No fetched file's name starts with a dot.
const LABEL: &str = ".label.json";

/// What an entry of downloads, adopted files, partial downloads or records holds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Label {
    /// The corpus, or the address without its secrets.
    pub name: String,
    /// The file's name in the entry, or the name of the records' split.
    pub file: String,
    /// Its size when it is whole.
    pub size: Option<u64>,
    /// What the server tells this version of it by.
    pub validator: Option<String>,
    /// Its digest, where no recipe gives one.
    pub sha256: Option<String>,
}

impl Label {
    pub fn read(entry: &Path) -> Option<Self> {
        serde_json::from_slice(&fs_err::read(entry.join(LABEL)).ok()?).ok()
    }

    /// The label and the file of `entry`, unless the file has gone or changed its size.
    pub fn of_whole(entry: &Path) -> Option<(Self, PathBuf)> {
        let label = Self::read(entry)?;
        let path = entry.join(&label.file);
        (path.metadata().ok()?.len() == label.size?).then_some((label, path))
    }

    /// Moves the label of the entry `from` over that of the entry `to`.
    pub fn replace(from: &Path, to: &Path) -> std::io::Result<()> {
        fs_err::rename(from.join(LABEL), to.join(LABEL))
    }

    pub fn write(&self, entry: &Path) -> Result<()> {
        fs_err::write(entry.join(LABEL), serde_json::to_vec(self).map_err(Error::store)?)
            .map_err(Error::writing)
    }
}
