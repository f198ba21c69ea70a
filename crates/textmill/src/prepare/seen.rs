//! The quick check: which store came of these files and options, if neither they nor it have changed since.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Prepared;
use super::job::{Job, shaping};
use super::steps::StoredPart;
use super::target::Target;
use crate::cache::{self, Aside, Bucket, Stamp, Stamps};
use crate::read::{Layout, Located};
use crate::{Corpus, Error, Options, Result};

const FILE: &str = "seen.json";
const PARTS: &str = "parts.json";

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
        let Some((files, roles)) = located.identity() else { return Ok(None) };
        let Some(files) = files.with(job.vocab_files()?) else { return Ok(None) };

        let vocab = located.options.vocab.as_ref().map(|path| path.as_os_str());
        let options =
            (Options { vocab: None, exclude: Vec::new(), ..shaping(&located.options) }.to_map()?, vocab);
        Ok(Some(Self {
            key: cache::key(&(&located.name, &options, files.first(), target.out().map(Path::as_os_str))),
            name: located.name.clone(),
            bucket: job.context.cache().bucket(Bucket::Seen),
            input: cache::key(&(job.key()?, roles, files.digest())),
            files,
            target,
        }))
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    /// The store that this call gave last time, if nothing has touched it since.
    fn last(&self) -> Option<(Entry, Corpus)> {
        let entry: Entry = self.read(FILE)?;
        let corpus = Corpus::open(self.target.path(entry.store.as_deref().unwrap_or_default())).ok()?;
        (entry.output == stamps_of(&corpus)).then_some((entry, corpus))
    }

    fn read<T: serde::de::DeserializeOwned>(&self, file: &str) -> Option<T> {
        serde_json::from_slice(&fs_err::read(self.bucket.join(&self.key).join(file)).ok()?).ok()
    }

    /// That store, if the input is the same too.
    pub fn look(&self) -> Option<Prepared> {
        let (entry, corpus) = self.last().filter(|(entry, _)| entry.input == self.input)?;
        Some(Prepared { corpus, layout: entry.layout, reused: true })
    }

    /// That store's folder and parts, of which some may serve for input that has changed or grown.
    pub fn earlier(&self) -> Option<(PathBuf, Vec<StoredPart>)> {
        Some((self.last()?.1.path().into(), self.read(PARTS)?))
    }

    pub fn wait_until_settled(&self) -> bool {
        self.files.wait_until_settled()
    }

    pub fn check_unchanged(&self) -> Result<()> {
        self.files.check_unchanged()
    }

    /// Failing to remember costs only time, so it is no error.
    pub fn remember(&self, Prepared { corpus, layout, .. }: &Prepared, parts: &[StoredPart]) {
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
            fs_err::write(aside.path().join(PARTS), serde_json::to_vec(parts).map_err(Error::store)?)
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
