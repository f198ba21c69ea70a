//! Where an export goes, and what it may replace there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Export, ExportFormat, ExportOptions, Exported};
use crate::cache::{Aside, out};
use crate::{Error, Result};

/// The file that marks a folder as an export.
const RECEIPT: &str = "textmill-export.json";

#[derive(Serialize, Deserialize)]
struct Receipt {
    to: ExportFormat,
    options: ExportOptions,
    /// A digest of the store's manifest.
    store: String,
    files: BTreeMap<String, u64>,
    notes: Vec<String>,
}

pub(super) struct Folder<'a> {
    export: &'a Export,
    path: PathBuf,
}

impl<'a> Folder<'a> {
    pub fn new(export: &'a Export) -> Self {
        Self { export, path: out::resolve(&export.out) }
    }

    /// This very export, if it is there and is to stay. Fails if the folder holds what may not be replaced.
    pub fn earlier(&self, store: Option<&str>) -> Result<Option<Exported>> {
        let Self { export, path } = self;
        if out::is_vacant(path) {
            return out::check_replaceable(path, "export").map(|()| None);
        }
        let receipt =
            fs_err::read(path.join(RECEIPT)).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let receipt: Receipt = receipt.ok_or_else(|| {
            Error::store(format!("{} is not a textmill export, so it will not be replaced", path.display()))
                .with_hint("give --out a new or empty folder")
        })?;
        if export.overwrite {
            let own = receipt.files.keys().map(Path::new).chain([Path::new(RECEIPT)]);
            out::check_nothing_else(path, own, "export")?;
            return out::check_replaceable(path, "export").map(|()| None);
        }
        let is_whole =
            |(file, &len): (&String, _)| path.join(file).metadata().is_ok_and(|meta| meta.len() == len);
        let what = if (receipt.to, &receipt.options) != (export.to, &export.options)
            || store.is_some_and(|store| store != receipt.store)
        {
            "another export"
        } else if !receipt.files.iter().all(is_whole) {
            "an export whose files have changed"
        } else {
            return Ok(Some(self.exported(receipt, true)));
        };
        Err(Error::store(format!("{} holds {what}", path.display()))
            .with_hint("replace it with --overwrite, or choose another --out"))
    }

    pub fn start(&self) -> Result<Aside> {
        Aside::new_in(self.path.parent().ok_or_else(|| Error::argument("--out needs the name of a folder"))?)
    }

    pub fn publish(&self, aside: Aside, store: String, notes: Vec<String>) -> Result<Exported> {
        let mut files = BTreeMap::new();
        for entry in walkdir::WalkDir::new(aside.path()) {
            let entry = entry.map_err(Error::store)?;
            if let (true, Ok(file)) = (entry.file_type().is_file(), entry.path().strip_prefix(aside.path())) {
                files.insert(file.to_string_lossy().into(), entry.metadata().map_err(Error::store)?.len());
            }
        }
        let receipt =
            Receipt { to: self.export.to, options: self.export.options.clone(), store, files, notes };
        let json = serde_json::to_string_pretty(&receipt).expect("a receipt is plain data");
        fs_err::write(aside.path().join(RECEIPT), json + "\n").map_err(Error::writing)?;
        aside.publish(&self.path, |_| Ok(self.earlier(Some(&receipt.store))?.is_some()))?;
        Ok(self.exported(receipt, false))
    }

    fn exported(&self, Receipt { files, notes, .. }: Receipt, reused: bool) -> Exported {
        Exported { path: self.path.clone(), files, notes, reused }
    }
}
