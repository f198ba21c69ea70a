//! The quick check: which store came of these files and options, if neither they nor it have changed since.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::Prepared;
use super::job::{Job, VocabSource, shaping};
use super::target::Target;
use crate::cache::{self, Aside, Bucket};
use crate::read::{Layout, Located};
use crate::{Corpus, Error, Options, Result};

const FILE: &str = "seen.json";
/// Raise this when the same input and options come to give another store.
const ENGINE_VERSION: u32 = 1;

/// All that the file system tells of whether a file has changed.
#[derive(PartialEq, Serialize)]
struct Stamp {
    size: u64,
    modified: Option<Duration>,
    /// Unlike the time of modification, this one cannot be set back.
    changed: Option<Duration>,
    inode: u64,
}

impl Stamp {
    /// None unless `path` is a regular file.
    fn of(path: &Path) -> Option<Self> {
        let meta = path.metadata().ok().filter(|meta| meta.is_file())?;
        let modified = meta.modified().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        #[cfg(unix)]
        let (changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            (Some(Duration::new(meta.ctime() as u64, meta.ctime_nsec() as u32)), meta.ino())
        };
        #[cfg(not(unix))]
        let (changed, inode) = (modified, 0);
        Some(Self { size: meta.len(), modified, changed, inode })
    }
}

#[derive(Serialize, Deserialize)]
struct Entry {
    /// What was prepared, for `cache list`.
    name: String,
    /// The store's name in the cache, if it is there.
    store: Option<String>,
    /// Digests of the stamps of the input's files and of the store's.
    input: String,
    output: String,
    layout: Layout,
}

pub(super) struct Seen<'a> {
    key: String,
    name: String,
    bucket: PathBuf,
    files: Vec<(PathBuf, Stamp)>,
    input: String,
    target: &'a Target<'a>,
}

impl<'a> Seen<'a> {
    /// None if some of the input is a stream, which must always be read.
    pub fn new(located: &Located, job: &Job, target: &'a Target) -> Result<Option<Self>> {
        let Some((mut paths, roles)) = located.identity() else { return Ok(None) };
        let mut store = None;
        match &job.vocab {
            VocabSource::WordList(path) => {
                for list in job.options.target_vocab.iter().chain([path]) {
                    paths.push(std::path::absolute(list).map_err(Error::input)?);
                }
            }
            VocabSource::Store(corpus) => store = Some(corpus.manifest()),
            VocabSource::Train | VocabSource::Bytes => {}
        }
        let stamped = paths.into_iter().map(|path| Stamp::of(&path).map(|stamp| (path, stamp)));
        let Some(files) = stamped.collect::<Option<Vec<_>>>() else { return Ok(None) };
        let names = Vec::from_iter(files.iter().map(|(path, _)| path.as_os_str()));
        let version = (env!("CARGO_PKG_VERSION"), ENGINE_VERSION);
        let vocab = located.options.vocab.as_ref().map(|path| path.as_os_str());
        let options = (Options { vocab: None, ..shaping(&located.options) }.to_map()?, vocab);
        Ok(Some(Self {
            key: cache::key(&(&located.name, &options, names.first(), target.out().map(Path::as_os_str))),
            name: located.name.clone(),
            bucket: job.context.cache().bucket(Bucket::Seen),
            input: cache::key(&(
                version,
                roles,
                store,
                names,
                Vec::from_iter(files.iter().map(|(_, stamp)| stamp)),
            )),
            files,
            target,
        }))
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    pub fn look(&self) -> Option<Prepared> {
        let entry: Entry =
            serde_json::from_slice(&fs_err::read(self.bucket.join(&self.key).join(FILE)).ok()?).ok()?;
        let corpus = Corpus::open(self.target.path(&entry.store.unwrap_or_default())).ok()?;
        (entry.input == self.input && entry.output == stamps_of(&corpus)).then_some(Prepared {
            corpus,
            layout: entry.layout,
            reused: true,
        })
    }

    /// A write within the same tick of the file system's clock leaves a stamp as it was. This waits out a short
    /// tick, and returns false if the stamps are still too fresh to be trusted later.
    pub fn wait_until_settled(&self) -> bool {
        const FINE_TICK: Duration = Duration::from_millis(16);
        const COARSE_TICK: Duration = Duration::from_secs(2);
        let tick_end = |changed: Duration| {
            changed.saturating_add(if changed.subsec_millis() == 0 { COARSE_TICK } else { FINE_TICK })
        };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let wait = self
            .files
            .iter()
            .filter_map(|(_, stamp)| stamp.changed.map(tick_end))
            .max()
            .unwrap_or_default()
            .saturating_sub(now);
        (wait <= FINE_TICK).then(|| std::thread::sleep(wait)).is_some()
    }

    pub fn check_unchanged(&self) -> Result<()> {
        match self.files.iter().find(|(path, stamp)| Stamp::of(path).as_ref() != Some(stamp)) {
            Some((path, _)) => {
                Err(Error::input(format!("{} changed while it was being read", path.display()))
                    .with_hint("run this again once nothing writes to it"))
            }
            None => Ok(()),
        }
    }

    /// Failing to remember costs only time, so it is no error.
    pub fn remember(&self, Prepared { corpus, layout, .. }: &Prepared) {
        let store = self.target.out().is_none().then(|| cache::key(corpus.manifest()));
        let entry = Entry {
            name: self.name.clone(),
            store,
            input: self.input.clone(),
            output: stamps_of(corpus),
            layout: layout.clone(),
        };
        let _ = Aside::new_in(&self.bucket).and_then(|aside| {
            fs_err::write(aside.path().join(FILE), serde_json::to_vec(&entry).map_err(Error::store)?)
                .map_err(Error::writing)?;
            aside.publish(&self.bucket.join(&self.key), |_| Ok(false))
        });
    }
}

fn stamps_of(corpus: &Corpus) -> String {
    cache::key(&Vec::from_iter(
        corpus.manifest().files().iter().map(|file| Stamp::of(&corpus.path().join(file))),
    ))
}
