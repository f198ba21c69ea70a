//! The folder that keeps a job's finished steps, so that a later run or another machine can go on from them.
//!
//! Each step's result is a folder named by all that it depends on, built aside and renamed. So a step that is run
//! twice, or at once in two places, is harmless, and a changed input finds no result.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::cache::Aside;
use crate::{Error, Result};

const NOTE: &str = "note.json";
const UNFINISHED: &str = "unfinished";

pub(super) struct Work {
    folder: PathBuf,
    /// This process's own, since locks may not tell it which other machines are alive.
    unfinished: TempDir,
    /// Whether the folder outlives a failure.
    pub is_kept: bool,
}

impl Work {
    pub fn open(folder: &Path, is_kept: bool) -> Result<Self> {
        let unfinished = folder.join(UNFINISHED);
        let unfinished = fs_err::create_dir_all(&unfinished).and_then(|()| tempfile::tempdir_in(unfinished));
        Ok(Self { folder: folder.into(), unfinished: unfinished.map_err(Error::writing)?, is_kept })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// An empty folder for a step's result.
    pub fn start(&self) -> Result<Aside> {
        Aside::new_in(self.unfinished.path())
    }

    /// Keeps a step's result under `name`, with a `note` on it.
    pub fn keep(&self, aside: Aside, name: &str, note: &impl Serialize) -> Result<()> {
        let json = serde_json::to_vec(note).map_err(Error::store)?;
        fs_err::write(aside.path().join(NOTE), json).map_err(Error::writing)?;
        aside.publish(&self.path(name), |_| Ok(true))
    }

    /// The note on the result `name`, if there is such a result.
    pub fn note<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs_err::read(self.path(name).join(NOTE)).ok()?).ok()
    }

    /// Removes a result at one stroke, so that no one finds half of it.
    pub fn discard(&self, name: &str) {
        let _ = self.start().map(|bin| fs_err::rename(self.path(name), bin.path().join(name)));
    }

    /// Removes what dead runs left half-done, and every result but the `wanted` ones.
    pub fn tidy(&self, wanted: &HashSet<String>) {
        let entries = |folder: PathBuf| {
            fs_err::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
        };
        let is_wanted = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            wanted.contains(&*name) || name == UNFINISHED || path == self.unfinished.path() || !path.is_dir()
        };
        for path in
            entries(self.folder.clone()).chain(entries(self.path(UNFINISHED))).filter(|path| !is_wanted(path))
        {
            let _ = fs_err::remove_dir_all(path);
        }
    }

    /// Removes the whole folder, once its store is published.
    pub fn close(self) {
        let _ = fs_err::remove_dir_all(&self.folder);
    }
}

/// Gives the finished file `from` a second name. Its bytes are copied only where the disk has no links.
pub(super) fn link(from: &Path, to: &Path) -> Result<()> {
    fs_err::create_dir_all(to.parent().unwrap_or(to))
        .and_then(|()| fs_err::hard_link(from, to).or_else(|_| fs_err::copy(from, to).map(drop)))
        .map_err(Error::writing)
}
