//! Where a store goes, and what it may replace there.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::cache::{self, Aside, Bucket};
use crate::store::Manifest;
use crate::{Context, Corpus, Error, Options, Result};

pub(super) struct Target<'a> {
    /// The folder that the user chose, if any.
    out: Option<PathBuf>,
    overwrite: bool,
    context: &'a Context,
}

impl<'a> Target<'a> {
    pub fn new(options: &Options, context: &'a Context) -> Self {
        // A link to a folder stays, and the folder takes the store.
        let resolve = |out: PathBuf| {
            let is_indirect = out.is_symlink() || out.file_name().is_none();
            if is_indirect { out.canonicalize() } else { std::path::absolute(&out) }.unwrap_or(out)
        };
        // Without its last slash, which would hide that it is a link.
        let out = options.out.as_ref().map(|out| resolve(out.components().collect()));
        Self { out, overwrite: options.overwrite, context }
    }

    pub fn out(&self) -> Option<&Path> {
        self.out.as_deref()
    }

    /// The store's folder, given the name that it would have in the cache.
    pub fn path(&self, key: &str) -> PathBuf {
        self.out.clone().unwrap_or_else(|| self.context.cache().bucket(Bucket::Stores).join(key))
    }

    /// Makes the folder to build in, after refusing what would surely be refused at the end.
    pub fn start(&self, options: &Map<String, Value>) -> Result<Aside> {
        let Some(out) = &self.out else { return Aside::new_in(&self.context.cache().bucket(Bucket::Stores)) };
        if let Some(existing) = existing_store(out)? {
            match self.overwrite {
                true => check_nothing_else(out, &existing)?,
                false if existing.options != *options => return Err(occupied(out)),
                false => {}
            }
        }
        check_replaceable(out)?;
        Aside::new_in(out.parent().ok_or_else(|| Error::argument("--out needs the name of a folder"))?)
    }

    pub fn publish(&self, aside: Aside, manifest: &Manifest) -> Result<Corpus> {
        let path = self.path(&cache::key(manifest));
        aside.publish(&path, |path| {
            let is_same = Manifest::read(path).is_ok_and(|existing| existing == *manifest);
            if is_same && Corpus::open(path).and_then(|corpus| corpus.verify(self.context)).is_ok() {
                return Ok(true);
            }
            self.context.check()?;
            if let Some(existing) = self.out.as_deref().map(existing_store).transpose()?.flatten() {
                if !is_same && !self.overwrite {
                    return Err(occupied(path));
                }
                check_nothing_else(path, &existing)?;
            }
            Ok(false)
        })?;
        Corpus::open(path)
    }
}

/// Where the finished steps for the store `out` are kept until it is published.
pub(super) fn work_beside(out: &Path) -> PathBuf {
    let mut name = std::ffi::OsString::from(".");
    name.extend([out.file_name().unwrap_or_default(), ".textmill-work".as_ref()]);
    out.with_file_name(name)
}

/// The manifest of the store in `out`; none if there is nothing there. Anything else is an error.
fn existing_store(out: &Path) -> Result<Option<Manifest>> {
    if out.symlink_metadata().is_err() || out.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Ok(None);
    }
    Manifest::read(out).map(Some).map_err(|cause| {
        Error::store(format!("{}, so it will not be replaced", cause.message()))
            .with_hint("give --out a new or empty folder")
    })
}

/// A store takes its folder's place, which would leave a shell in a deleted folder, and fails at a mount point.
fn check_replaceable(out: &Path) -> Result<()> {
    #[cfg(unix)]
    let device = |path: &Path| path.metadata().ok().map(|meta| std::os::unix::fs::MetadataExt::dev(&meta));
    #[cfg(not(unix))]
    let device = |_: &Path| Some(0);
    let Ok(real) = out.canonicalize() else { return Ok(()) };
    let what = if Path::new(".").canonicalize().is_ok_and(|current| current == real) {
        "the current folder"
    } else if real.parent().and_then(device) != device(&real) {
        "a mount point"
    } else {
        return Ok(());
    };
    Err(Error::argument(format!("--out cannot be {what}, since the store takes the folder's place"))
        .with_hint(format!("name a folder in it, such as {}", out.join("store").display())))
}

fn occupied(out: &Path) -> Error {
    Error::store(format!("{} holds another store", out.display()))
        .with_hint("replace it with --overwrite, or choose another --out")
}

/// Replacing a store must not take with it what the user keeps beside its files.
fn check_nothing_else(out: &Path, manifest: &Manifest) -> Result<()> {
    let own: HashSet<_> = manifest.files().iter().map(|file| out.join(file)).collect();
    for entry in walkdir::WalkDir::new(out) {
        let entry = entry.map_err(Error::store)?;
        if !entry.file_type().is_dir() && !own.contains(entry.path()) && entry.file_name() != ".DS_Store" {
            return Err(Error::store(format!(
                "replacing the store would delete {}, which is not part of it",
                entry.path().display()
            ))
            .with_hint("move that away, or choose another --out"));
        }
    }
    Ok(())
}
