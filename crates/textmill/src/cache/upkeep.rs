//! Listing and cleaning the cache.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::aside::PREFIX;
use super::{Bucket, Cache, IN_USE, Label};
use crate::catalog::is_same_name;
use crate::{Error, Result, printable};

const LISTED: [Bucket; 6] =
    [Bucket::Downloads, Bucket::Adopted, Bucket::Partial, Bucket::Stores, Bucket::Records, Bucket::Vectors];

/// Something that the cache holds.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    /// What kind of thing it is.
    pub bucket: Bucket,
    /// What it came of, safe to print. Several sources can give one store; one whose source is forgotten has none.
    pub names: BTreeSet<String>,
    /// The name of the file, for a download or an adopted file; of the split, for records.
    pub file: Option<String>,
    /// Its folder.
    pub path: PathBuf,
    /// Its size in bytes.
    pub size: u64,
}

/// The part of `seen.json` that links a name to a store.
#[derive(Default, Deserialize)]
struct Seen {
    name: String,
    store: Option<String>,
}

impl Cache<'_> {
    /// The downloads, adopted files, partial downloads, stores, records and vectors, in that order and then by name.
    pub fn list(&self) -> Result<Vec<Entry>> {
        let seen = self.seen()?;
        let mut entries = Vec::new();
        for bucket in LISTED {
            let start = entries.len();
            for path in self.folders(bucket)?.into_iter().filter(|path| !is_unfinished(path)) {
                let label = Label::read(&path);
                let sources = seen.iter().filter(|(_, seen)| bucket == Bucket::Stores && seen.is_of(&path));
                let names = sources.map(|(_, seen)| &seen.name).chain(label.iter().map(|label| &label.name));
                let names = names.map(|name| printable(name)).collect();
                let file = label.filter(|_| bucket != Bucket::Partial).map(|label| printable(&label.file));
                entries.push(Entry { bucket, names, file, size: size(&path), path });
            }
            entries[start..].sort_by_cached_key(|entry| (entry.names.clone(), entry.file.clone()));
        }
        Ok(entries)
    }

    /// Removes the entries with these names or folder names, or with no names all but the adopted files.
    ///
    /// Waits for work that is filling the cache. Returns what it removed; nothing, if a name is unknown.
    pub fn clean(&self, names: &[String]) -> Result<Vec<Entry>> {
        let exists = self.context.cache_dir.is_dir();
        let _alone = exists.then(|| self.lock(IN_USE, "the cache", |file| file.try_lock())).transpose()?;
        let mut entries = self.list()?;
        let is_called = |entry: &Entry, name: &String| {
            entry.path.file_name() == Some(name.as_ref())
                || entry.names.iter().any(|own| is_same_name(own, name))
        };
        if let Some(name) = names.iter().find(|name| !entries.iter().any(|entry| is_called(entry, name))) {
            return Err(Error::input(format!("the cache has nothing named {name}"))
                .with_hint("`textmill cache list` shows what it has"));
        }
        entries.retain(|entry| match names {
            [] => entry.bucket != Bucket::Adopted,
            _ => names.iter().any(|name| is_called(entry, name)),
        });

        for bucket in LISTED.into_iter().chain([Bucket::Seen]) {
            self.folders(bucket)?
                .iter()
                .filter(|path| is_unfinished(path))
                .try_for_each(|path| remove(path))?;
        }
        for (path, seen) in self.seen()? {
            if names.is_empty() || entries.iter().any(|entry| seen.is_of(&entry.path)) {
                remove(&path)?;
            }
        }
        entries.iter().try_for_each(|entry| remove(&entry.path))?;
        Ok(entries)
    }

    /// The folders of `bucket` that textmill made: those named by a digest, and unfinished ones.
    fn folders(&self, bucket: Bucket) -> Result<Vec<PathBuf>> {
        let entries = match fs_err::read_dir(self.bucket(bucket)) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => {
                entries.and_then(Iterator::collect::<std::io::Result<Vec<_>>>).map_err(Error::store)?
            }
        };
        let is_digest = |name: &[u8]| name.len() >= 16 && name.iter().all(u8::is_ascii_hexdigit);
        let is_own = |entry: &&fs_err::DirEntry| {
            entry.file_type().is_ok_and(|kind| kind.is_dir())
                && (is_digest(entry.file_name().as_encoded_bytes()) || is_unfinished(&entry.path()))
        };
        Ok(entries.iter().filter(is_own).map(fs_err::DirEntry::path).collect())
    }

    fn seen(&self) -> Result<Vec<(PathBuf, Seen)>> {
        let read = |path: PathBuf| {
            let json = fs_err::read(path.join("seen.json")).unwrap_or_default();
            (path, serde_json::from_slice(&json).unwrap_or_default())
        };
        Ok(self.folders(Bucket::Seen)?.into_iter().map(read).collect())
    }
}

impl Seen {
    fn is_of(&self, store: &Path) -> bool {
        self.store.as_ref().is_some_and(|key| store.ends_with(key))
    }
}

fn is_unfinished(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
}

fn size(folder: &Path) -> u64 {
    let metas = walkdir::WalkDir::new(folder).into_iter().flatten().flat_map(|entry| entry.metadata());
    metas.filter(|meta| meta.is_file()).map(|meta| meta.len()).sum()
}

/// Takes `folder` out of sight first, so that a kill leaves no half of an entry. That needs no free space.
fn remove(folder: &Path) -> Result<()> {
    let hidden = folder.with_file_name(format!("{PREFIX}removed"));
    let path = if fs_err::rename(folder, &hidden).is_ok() { &hidden } else { folder };
    fs_err::remove_dir_all(path).map_err(Error::writing)
}
