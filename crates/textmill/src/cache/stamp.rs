//! The quick check of whether files have changed.

use std::ffi::OsStr;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::Serialize;

use crate::parallel::map_files;
use crate::{Checksum, Error, Result};

/// The longest tick of a file system's clock.
pub(crate) const COARSE_TICK: Duration = Duration::from_secs(2);

/// All that the file system tells of whether a file has changed.
#[derive(Clone, PartialEq, Serialize)]
pub(crate) struct Stamp {
    size: u64,
    modified: Option<Duration>,
    /// Unlike the time of modification, this one cannot be set back.
    changed: Option<Duration>,
    inode: u64,
}

impl Stamp {
    /// None unless `path` is a regular file.
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().filter(|meta| meta.is_file()).map(|meta| Self::new(&meta))
    }

    /// What of a file's stamp is the same on every machine that shares its disk.
    pub fn shared(meta: &Metadata) -> (u64, Option<Duration>, Option<Duration>) {
        let Self { size, modified, changed, .. } = Self::new(meta);
        (size, modified, changed)
    }

    pub fn new(meta: &Metadata) -> Self {
        let modified = meta.modified().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        #[cfg(unix)]
        let (changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            (Some(Duration::new(meta.ctime() as u64, meta.ctime_nsec() as u32)), meta.ino())
        };
        #[cfg(not(unix))]
        let (changed, inode) = (modified, 0);
        Self { size: meta.len(), modified, changed, inode }
    }
}

/// A regular file's path, and its stamp at one moment.
pub(crate) type Stamped = (Arc<Path>, Stamp);

/// Some files as they were, and how many threads may look at them again.
pub(crate) struct Stamps(Vec<Stamped>, usize);

impl Stamps {
    pub fn new(files: Vec<Stamped>, threads: usize) -> Self {
        Self(files, threads)
    }

    /// None unless all are regular files.
    pub fn of(paths: Vec<PathBuf>) -> Option<Self> {
        Self(Vec::new(), 1).with(paths)
    }

    /// These and more, unless one of those is no regular file.
    pub fn with(mut self, paths: Vec<PathBuf>) -> Option<Self> {
        for path in paths {
            self.0.push((path.as_path().into(), Stamp::of(&path)?));
        }
        Some(self)
    }

    /// The first file's path.
    pub fn first(&self) -> Option<&OsStr> {
        self.0.first().map(|(path, _)| path.as_os_str())
    }

    /// A digest of the paths and their stamps.
    pub fn digest(&self) -> String {
        let of_path = |path: &Path| Checksum::of(path.as_os_str().as_encoded_bytes()).crc64;
        super::key(&Vec::from_iter(self.0.iter().map(|(path, stamp)| (of_path(path), stamp))))
    }

    /// A write within the same tick of the file system's clock leaves a stamp as it was. This waits out a short
    /// tick, and returns false if the stamps are still too fresh to be trusted later.
    pub fn wait_until_settled(&self) -> bool {
        const FINE_TICK: Duration = Duration::from_millis(16);
        let tick_end = |changed: Duration| {
            changed.saturating_add(if changed.subsec_nanos() == 0 { COARSE_TICK } else { FINE_TICK })
        };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let wait = self
            .0
            .iter()
            .filter_map(|(_, stamp)| stamp.changed.map(tick_end))
            .max()
            .unwrap_or_default()
            .saturating_sub(now);
        (wait <= FINE_TICK).then(|| std::thread::sleep(wait)).is_some()
    }

    pub fn check_unchanged(&self) -> Result<()> {
        let is_same = map_files(&self.0, || self.1, |(path, stamp)| Stamp::of(path).as_ref() == Some(stamp));
        match self.0.iter().zip(is_same).find(|(_, is_same)| !is_same) {
            Some(((path, _), _)) => {
                Err(Error::input(format!("{} changed while it was being read", path.display()))
                    .with_hint("run this again once nothing writes to it"))
            }
            None => Ok(()),
        }
    }
}
