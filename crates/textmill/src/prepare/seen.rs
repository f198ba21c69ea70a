//! The quick check: which store came of these files and options, if neither they nor it have changed since.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Prepared;
use super::job::{Job, VocabSource, shaping};
use super::target::Target;
use crate::cache::{self, Aside, Bucket, Stamp, Stamps};
use crate::read::{Layout, Located};
use crate::{Corpus, Error, Options, Result};

const FILE: &str = "seen.json";
/// Raise this when the same input and options come to give another store.
const ENGINE_VERSION: u32 = 1;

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
    files: Stamps,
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
        let Some(files) = Stamps::of(paths) else { return Ok(None) };
        let version = (env!("CARGO_PKG_VERSION"), ENGINE_VERSION);
        let vocab = located.options.vocab.as_ref().map(|path| path.as_os_str());
        let options = (Options { vocab: None, ..shaping(&located.options) }.to_map()?, vocab);
        Ok(Some(Self {
            key: cache::key(&(&located.name, &options, files.first(), target.out().map(Path::as_os_str))),
            name: located.name.clone(),
            bucket: job.context.cache().bucket(Bucket::Seen),
            input: cache::key(&(version, roles, store, files.digest())),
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

    pub fn wait_until_settled(&self) -> bool {
        self.files.wait_until_settled()
    }

    pub fn check_unchanged(&self) -> Result<()> {
        self.files.check_unchanged()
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
