//! What surrounds a job and does not change its result: the cache, the network, progress and cancelling.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, path::PathBuf};

use etcetera::BaseStrategy;

use crate::{Error, ErrorKind, Result};

/// The kind of work that a [`Progress`] report is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Waiting for another process that does the same work.
    Wait,
    /// Downloading a file.
    Download,
    /// Unpacking an archive, or saving a stream that must be read twice.
    Unpack,
    /// Reading text.
    Read,
    /// Writing ids.
    Write,
    /// Checking files against their digests.
    Verify,
}

/// How far a step has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// The kind of work.
    pub step: Step,
    /// The file or split being worked on.
    pub subject: &'a str,
    /// Bytes done so far.
    pub done: u64,
    /// Bytes in all, where that is known.
    pub total: Option<u64>,
}

const TIMEOUT: Duration = Duration::from_secs(15);

type Observer = dyn Fn(Progress<'_>) + Send + Sync;

/// Where a job keeps its files, whether it may use the network, and who watches it. Clones share one cancel flag.
#[derive(Clone)]
pub struct Context {
    /// The cache folder.
    pub cache_dir: PathBuf,
    /// Forbids the network.
    pub offline: bool,
    /// Replaces every catalog address.
    pub mirror: Option<String>,
    /// How long a server may stay silent before the try is given up.
    pub timeout: Duration,
    observer: Option<Arc<Observer>>,
    cancelled: Arc<AtomicBool>,
}

impl Context {
    /// A context with its cache in `cache_dir` that ignores the environment.
    pub fn new(cache_dir: impl Into<PathBuf>) -> Self {
        let cancelled = Arc::default();
        Self {
            cache_dir: cache_dir.into(),
            offline: false,
            mirror: None,
            timeout: TIMEOUT,
            observer: None,
            cancelled,
        }
    }

    /// The context that `TEXTMILL_CACHE`, `TEXTMILL_OFFLINE`, `TEXTMILL_MIRROR` and `TEXTMILL_TIMEOUT` describe.
    pub fn from_env() -> Result<Self> {
        let var = |name| env::var_os(name).filter(|value| !value.is_empty());
        let cache_dir = match var("TEXTMILL_CACHE") {
            Some(dir) => dir.into(),
            None => etcetera::choose_base_strategy()
                .map_err(|cause| Error::store(cause).with_hint("name a cache folder in TEXTMILL_CACHE"))?
                .cache_dir()
                .join("textmill"),
        };
        let is_on = |value: std::ffi::OsString| {
            !["0", "false", "no", "off"].iter().any(|no| value.eq_ignore_ascii_case(no))
        };
        let seconds = |value: std::ffi::OsString| {
            let seconds =
                value.to_str()?.parse().ok().filter(|seconds| (0.001..=86_400.0).contains(seconds))?;
            Some(Duration::from_secs_f64(seconds))
        };
        Ok(Self {
            timeout: var("TEXTMILL_TIMEOUT").map_or(Some(TIMEOUT), seconds).ok_or_else(|| {
                Error::argument("TEXTMILL_TIMEOUT must be a number of seconds, above 0 and up to 86400")
            })?,
            offline: var("TEXTMILL_OFFLINE").is_some_and(is_on),
            mirror: var("TEXTMILL_MIRROR").map(|mirror| mirror.to_string_lossy().into_owned()),
            ..Self::new(std::path::absolute::<PathBuf>(cache_dir).map_err(Error::store)?)
        })
    }

    /// Has `observer` called, from any thread, about once for each block of work.
    pub fn on_progress(mut self, observer: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        self.observer = Some(Arc::new(observer));
        self
    }

    /// Makes running work stop soon with [`ErrorKind::Interrupted`], leaving nothing half-written.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// The flag that [`cancel`](Self::cancel) sets, for a signal handler to set.
    pub fn cancel_flag(&self) -> Arc<AtomicBool> {
        self.cancelled.clone()
    }

    /// Fails once the work has been cancelled.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::Interrupted, "interrupted"));
        }
        Ok(())
    }

    /// Tells the observer, and fails once the work has been cancelled.
    pub(crate) fn report(&self, step: Step, subject: &str, done: u64, total: Option<u64>) -> Result<()> {
        if let Some(observer) = &self.observer {
            observer(Progress { step, subject, done, total });
        }
        self.check()
    }
}
