//! The splits of some sources, each parsed when it is first asked for.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use super::Records;
use crate::cache::{self, Aside, Bucket, Label, Stamps};
use crate::catalog::Recipe;
use crate::parallel::lock;
use crate::read::{Blocks, Dataset, Located, Reading, Source, find_split};
use crate::{Context, Error, Options, Result};

/// Raise this when the same input and options come to give other records.
const READER_VERSION: u32 = 2;
const NAMES: &str = "splits.json";

/// Finds the splits of `sources`. Only the reading options, and `threads`, have an effect.
///
/// A split is downloaded and parsed when it is first asked for, unless the cache has it from files that have not
/// changed. Streams are read at once, and every time.
pub fn load(sources: impl IntoIterator<Item = impl Into<Source>>, options: &Options) -> Result<Data> {
    load_with(sources, options, &Context::from_env()?)
}

/// As [`load`], with a chosen cache, progress reports and cancelling.
pub fn load_with(
    sources: impl IntoIterator<Item = impl Into<Source>>,
    options: &Options,
    context: &Context,
) -> Result<Data> {
    let sources = Vec::from_iter(sources.into_iter().map(Into::into));
    let recipe = match &sources[..] {
        [source] if options.keeps_splits() => source.recipe(options)?,
        _ => None,
    };
    let (name, names, origin) = if let Some(recipe) = recipe {
        Reading::new(&options.or(&recipe.options)?, false)?;
        let names = recipe.splits.iter().map(|split| split.name.clone()).collect();
        (recipe.name.clone(), names, Origin::Recipe(Box::new((recipe, options.clone()))))
    } else {
        let files = Files::new(Located::new(sources, options, None, context)?)?;
        (files.located.name.clone(), files.split_names(context)?, Origin::Files(files.into()))
    };
    let splits = names.into_iter().map(|name| (name, OnceLock::new())).collect();
    let data = Data { name, splits, origin, context: context.clone() };
    if matches!(&data.origin, Origin::Files(files) if files.stamps.is_none()) {
        data.split_names().try_for_each(|name| data.split(name).map(drop))?;
    }
    Ok(data)
}

/// Records by split.
pub struct Data {
    name: String,
    splits: Vec<(String, OnceLock<Records>)>,
    origin: Origin,
    context: Context,
}

enum Origin {
    /// Each split is fetched alone.
    Recipe(Box<(Recipe, Options)>),
    Files(Box<Files>),
}

impl Data {
    /// What the sources are called.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The names of the splits.
    pub fn split_names(&self) -> impl Iterator<Item = &str> {
        self.splits.iter().map(|(name, _)| name.as_str())
    }

    /// The records of the split `name`. `dev`, `val` and `validation` find `valid`.
    pub fn split(&self, name: &str) -> Result<&Records> {
        self.split_with(name, &self.context)
    }

    /// As [`split`](Self::split), under another context than that of loading.
    pub fn split_with(&self, name: &str, context: &Context) -> Result<&Records> {
        let (name, slot) = &self.splits[find_split(name, &Vec::from_iter(self.split_names()))?];
        if let Some(records) = slot.get() {
            return Ok(records);
        }
        let records = match &self.origin {
            Origin::Files(files) => files.records(name, context)?,
            Origin::Recipe(origin) => {
                let (recipe, options) = &**origin;
                let located =
                    Located::new(vec![recipe.clone().into()], options, Some(&|_| name.clone()), context)?;
                Files::new(located)?.records(name, context)?
            }
        };
        Ok(slot.get_or_init(|| records))
    }
}

/// Located files, as they were when they were found.
struct Files {
    located: Located,
    reading: Reading,
    /// None if there is a stream.
    stamps: Option<Stamps>,
    /// Names the entries of these sources and options, so that those of changed files are replaced.
    key: String,
    /// A digest of all else that the records depend on. None also if a stamp is too fresh to be trusted later.
    input: Option<String>,
    /// Archives are unpacked once. A forked process unpacks its own, since it would share their read position.
    dataset: Mutex<Option<(u32, Arc<Dataset>)>>,
}

impl Files {
    fn new(located: Located) -> Result<Self> {
        let mut reading = Reading::new(&located.options, false)?;
        reading.cutter = None;
        let (stamps, roles) = located.identity().unzip();
        let options =
            Options { threads: None, out: None, vocab: None, ..located.options.clone() }.to_map()?;
        let key = cache::key(&(&located.name, options, stamps.as_ref().map(Stamps::first)));
        let version = (env!("CARGO_PKG_VERSION"), READER_VERSION);
        let settled = stamps.as_ref().filter(|stamps| stamps.wait_until_settled());
        let input = settled.map(|stamps| cache::key(&(version, &roles, stamps.digest())));
        drop(roles);
        Ok(Self { located, reading, stamps, key, input, dataset: Mutex::default() })
    }

    fn dataset(&self, context: &Context) -> Result<Arc<Dataset>> {
        let process = std::process::id();
        if let Some((_, dataset)) = lock(&self.dataset).as_ref().filter(|(owner, _)| *owner == process) {
            return Ok(dataset.clone());
        }
        let dataset = Arc::new(Dataset::new(self.located.clone(), &self.reading, context)?);
        *lock(&self.dataset) = Some((process, dataset.clone()));
        Ok(dataset)
    }

    /// Telling the splits can take unpacking an archive, so they are remembered.
    fn split_names(&self, context: &Context) -> Result<Vec<String>> {
        let bucket = context.cache().bucket(Bucket::Seen);
        let folder = bucket.join(cache::key(&(&self.key, NAMES)));
        let json = fs_err::read(folder.join(NAMES)).unwrap_or_default();
        if let Ok((input, names)) = serde_json::from_slice(&json)
            && self.input == Some(input)
        {
            return Ok(names);
        }
        let names = Vec::from_iter(self.dataset(context)?.splits.iter().map(|split| split.name.clone()));
        if let Some(input) = &self.input {
            // Failing to remember costs only time.
            let _ = Aside::new_in(&bucket).and_then(|aside| {
                let json = serde_json::to_vec(&(input, &names)).map_err(Error::store)?;
                fs_err::write(aside.path().join(NAMES), json).map_err(Error::writing)?;
                aside.publish(&folder, |_| Ok(false))
            });
        }
        Ok(names)
    }

    fn records(&self, split: &str, context: &Context) -> Result<Records> {
        let (cache, key) = (context.cache(), cache::key(&(&self.key, split)));
        let Some(input) = &self.input else { return cache.in_use(|| self.build(split, None, context)) };
        let path = cache.bucket(Bucket::Records).join(&key);
        let look =
            || Records::open(&path).ok().filter(|records| records.info().input.as_ref() == Some(input));
        cache.get_or_build(&key, &self.located.name, look, || self.build(split, Some(path.clone()), context))
    }

    /// With no `path` the entry is named by its content, so that reading the same again takes no more room.
    fn build(&self, split: &str, path: Option<PathBuf>, context: &Context) -> Result<Records> {
        let check_unchanged = || self.stamps.as_ref().map_or(Ok(()), Stamps::check_unchanged);
        check_unchanged().map_err(|error| error.with_hint("load it again"))?;
        let bucket = context.cache().bucket(Bucket::Records);
        let (aside, dataset) = (Aside::new_in(&bucket)?, self.dataset(context)?);
        let blocks = Blocks::new(dataset.find(Some(split))?, &self.reading, context)?;
        let fingerprint =
            super::write::write(blocks, split, self.input.clone(), &self.reading, aside.path())?;
        Label { name: self.located.name.clone(), file: split.into(), ..Label::default() }
            .write(aside.path())?;
        check_unchanged()?;
        // Ctrl-C also ends the program that feeds a pipe, which looks like the end of the input.
        context.check()?;

        let path = path.unwrap_or_else(|| bucket.join(&fingerprint));
        aside.publish(&path, |path| {
            Ok(Records::reopen(path, &fingerprint).is_ok_and(|records| records.info().input == self.input))
        })?;
        Records::reopen(&path, &fingerprint)
    }
}
