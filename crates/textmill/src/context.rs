//! What surrounds a job and does not change its result: the cache, the network, progress and cancelling.

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, panic, path::PathBuf, thread};

use etcetera::BaseStrategy;

use crate::{Error, ErrorKind, Result};

/// The kind of work that a [`Progress`] report is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Waiting for another process that does the same work.
    Wait,
    /// Waiting to ask a server again. The subject is why.
    Retry,
    /// Downloading a file.
    Download,
    /// Unpacking an archive, or saving a stream that must be read twice.
    Unpack,
    /// Reading text.
    Read,
    /// Learning a vocabulary from what was counted. It has no bytes to tell of.
    Learn,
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
    /// Ids made so far, where the work makes any.
    pub tokens: Option<u64>,
}

const TIMEOUT: Duration = Duration::from_secs(15);

/// How to reach the Hugging Face hub.
#[derive(Clone, Default)]
pub struct Hub {
    /// Replaces `https://huggingface.co`.
    pub endpoint: Option<String>,
    /// Sent to the endpoint's origin, and to no other.
    pub token: Option<String>,
    /// Forbids asking the hub.
    pub offline: bool,
    /// The cache of Hugging Face's own client, whose files are used where they lie.
    pub cache_dir: Option<PathBuf>,
}

impl Hub {
    /// The settings that Hugging Face's own client would take from the environment.
    fn from_env() -> Self {
        let path = |name| var(name).map(PathBuf::from);
        let caches = || path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let home = path("HF_HOME").or_else(|| Some(caches()?.join("huggingface")));
        let in_home = |name| Some(home.as_ref()?.join(name));
        let saved = || fs_err::read_to_string(path("HF_TOKEN_PATH").or(in_home("token"))?).ok();
        let token = text("HF_TOKEN").or(text("HUGGING_FACE_HUB_TOKEN")).or_else(saved);
        Self {
            endpoint: text("HF_ENDPOINT"),
            token: token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty()),
            offline: is_on("HF_HUB_OFFLINE") || is_on("TRANSFORMERS_OFFLINE"),
            cache_dir: path("HF_HUB_CACHE").or(in_home("hub")),
        }
    }

    /// The endpoint, with no slash at its end.
    pub(crate) fn base(&self) -> &str {
        self.endpoint.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/')
    }
}

fn var(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn text(name: &str) -> Option<String> {
    var(name).map(|value| value.to_string_lossy().into_owned())
}

fn is_on(name: &str) -> bool {
    var(name)
        .is_some_and(|value| !["0", "false", "no", "off"].iter().any(|no| value.eq_ignore_ascii_case(no)))
}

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
    /// How to reach the Hugging Face hub.
    pub hub: Hub,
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
            hub: Hub::default(),
            observer: None,
            cancelled,
        }
    }

    /// The context that the `TEXTMILL_*` and `HF_*` variables describe.
    pub fn from_env() -> Result<Self> {
        let cache_dir = match var("TEXTMILL_CACHE") {
            Some(dir) => dir.into(),
            None => etcetera::choose_base_strategy()
                .map_err(|cause| Error::store(cause).with_hint("name a cache folder in TEXTMILL_CACHE"))?
                .cache_dir()
                .join("textmill"),
        };
        let seconds = |value: OsString| {
            let seconds =
                value.to_str()?.parse().ok().filter(|seconds| (0.001..=86_400.0).contains(seconds))?;
            Some(Duration::from_secs_f64(seconds))
        };
        Ok(Self {
            timeout: var("TEXTMILL_TIMEOUT").map_or(Some(TIMEOUT), seconds).ok_or_else(|| {
                Error::argument("TEXTMILL_TIMEOUT must be a number of seconds, from 0.001 to 86400")
            })?,
            offline: is_on("TEXTMILL_OFFLINE"),
            mirror: text("TEXTMILL_MIRROR"),
            hub: Hub::from_env(),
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
        self.notify(Progress { step, subject, done, total, tokens: None });
        self.check()
    }

    /// Does `work` that cannot stop half-way, such as a sort, on a thread that a cancel leaves to run out. It must
    /// therefore write no file.
    pub(crate) fn abandonable<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        wait_for(work, || self.check())
    }

    /// As [`abandonable`](Self::abandonable), and reports [`Step::Learn`] meanwhile.
    pub(crate) fn learning<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        wait_for(work, || self.report(Step::Learn, "the vocabulary", 0, None))
    }

    pub(crate) fn notify(&self, progress: Progress<'_>) {
        self.observer.iter().for_each(|observer| observer(progress));
    }
}

/// Runs `work` on a thread of its own, and waits for it until `poll` fails.
fn wait_for<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
    poll: impl Fn() -> Result<()>,
) -> Result<T> {
    let (running, ended) = mpsc::channel::<()>();
    let worker = thread::Builder::new().spawn(move || {
        let _running = running;
        work()
    });
    let worker = worker.map_err(|cause| Error::argument(format!("cannot start a thread: {cause}")))?;
    while ended.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
        poll()?;
    }
    Ok(worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
}

#[test]
fn a_cancel_does_not_wait_for_learning_to_end() {
    let (_never, stall) = mpsc::channel::<()>();
    let context = Context::new("");
    assert_eq!(context.abandonable(|| 7).unwrap(), 7);
    let watched = context.clone().on_progress(move |progress| {
        assert_eq!(progress.step, Step::Learn);
        context.cancel();
    });
    assert_eq!(watched.learning(move || stall.recv()).unwrap_err().kind(), ErrorKind::Interrupted);
}
