//! The cache folder, and the one way into it: lock, look again, build aside, rename.
//!
//! Locks only spare duplicate work. Where they do nothing, the renames still keep every entry whole.

mod aside;
mod label;
pub(crate) mod out;
mod stamp;
mod upkeep;

use std::path::{Path, PathBuf};
use std::time::Duration;

use fs_err::{File, OpenOptions};
use serde::Serialize;

pub(crate) use self::aside::Aside;
pub(crate) use self::label::Label;
pub(crate) use self::stamp::{COARSE_TICK, Stamp, Stamped, Stamps};
pub use self::upkeep::Entry;
use crate::checksum::digest;
use crate::{Context, Error, Result, Step};

/// The cache folder of a [`Context`].
#[derive(Clone, Copy)]
pub struct Cache<'a> {
    context: &'a Context,
}

/// A folder of the cache. Each has its own version, so that a change to one spares the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Bucket {
    /// Downloads that passed their checks.
    Downloads,
    /// Local files taken in by `fetch --from`, which no download may be able to bring back.
    Adopted,
    /// Downloads and long jobs that were cut short, kept to be resumed.
    Partial,
    /// Stores prepared without `--out`, named by their content.
    Stores,
    /// Splits that `load` has parsed.
    Records,
    /// Word vectors that have been parsed.
    Vectors,
    /// Which store, or which splits, came of which files and options.
    Seen,
}

impl Bucket {
    fn folder(self) -> &'static str {
        match self {
            Self::Downloads => "downloads-v1",
            Self::Adopted => "adopted-v1",
            Self::Partial => "partial-v1",
            Self::Stores => "stores-v1",
            Self::Records => "records-v1",
            Self::Vectors => "vectors-v1",
            Self::Seen => "seen-v1",
        }
    }
}

/// Holds a lock until it is dropped.
pub(crate) struct Lock(Option<File>);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a forked child shares the open file, and so the lock.
        let _ = self.0.as_ref().map(File::unlock);
    }
}

impl Context {
    /// This context's cache.
    pub fn cache(&self) -> Cache<'_> {
        Cache { context: self }
    }
}

impl Cache<'_> {
    /// The folder of `bucket`, which may not exist yet.
    pub fn bucket(&self, bucket: Bucket) -> PathBuf {
        self.context.cache_dir.join(bucket.folder())
    }

    /// Returns what `look` finds, or else what `build` makes. Of several processes with one `key`, one builds.
    pub(crate) fn get_or_build<T>(
        &self,
        key: &str,
        subject: &str,
        look: impl Fn() -> Option<T>,
        build: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(found) = look() {
            return Ok(found);
        }
        self.in_use(|| {
            let _building = self.lock(key, subject, |file| file.try_lock())?;
            look().map_or_else(build, Ok)
        })
    }

    /// Does `work` that adds to the cache, and keeps cleaning out meanwhile.
    pub(crate) fn in_use<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _in_use = self.lock(IN_USE, "the cache", |file| file.try_lock_shared())?;
        work()
    }

    /// Waits for a lock. Where the file system has none, or the cache is read-only, work goes on without.
    fn lock(&self, name: &str, subject: &str, try_lock: TryLock) -> Result<Lock> {
        let Ok(file) = self.lock_file(name) else { return Ok(Lock(None)) };
        while is_held(&file, try_lock) {
            self.context.report(Step::Wait, subject, 0, None)?;
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(Lock(Some(file)))
    }

    fn lock_file(&self, name: &str) -> std::io::Result<File> {
        let folder = self.context.cache_dir.join("locks");
        fs_err::create_dir_all(&folder)?;
        open_lock(&folder.join(name))
    }

    /// A file in the cache with no name, so that nothing is left of it however the process ends.
    pub(crate) fn scratch_file(&self) -> Result<File> {
        fs_err::create_dir_all(&self.context.cache_dir).map_err(Error::writing)?;
        scratch_file_in(&self.context.cache_dir)
    }
}

/// The lock that builders share and cleaning takes alone.
const IN_USE: &str = "in-use";

type TryLock = fn(&File) -> std::result::Result<(), std::fs::TryLockError>;

fn open_lock(path: &Path) -> std::io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)
}

/// Takes the lock on `file` unless someone else holds it, and says whether someone does.
fn is_held(file: &File, try_lock: TryLock) -> bool {
    matches!(try_lock(file), Err(std::fs::TryLockError::WouldBlock))
}

/// A file with no name on the disk of `folder`.
pub(crate) fn scratch_file_in(folder: &Path) -> Result<File> {
    let file = tempfile::tempfile_in(folder).map_err(|cause| {
        Error::writing(std::io::Error::new(
            cause.kind(),
            format!("cannot write in {}: {cause}", folder.display()),
        ))
    })?;
    Ok(File::from_parts(file, folder))
}

/// A name for a cache entry: a digest of everything that the entry depends on.
pub(crate) fn key(of: &impl Serialize) -> String {
    digest(serde_json::to_vec(of).expect("cache keys are made of plain data"))
}
