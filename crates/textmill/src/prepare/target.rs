//! Where a store goes, and what it may replace there.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::cache::out::{check_nothing_else, check_replaceable, is_vacant, resolve};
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
        let out = options.out.as_deref().map(resolve);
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
                true => check_nothing_else(out, existing.files(), "store")?,
                false if existing.options != *options => return Err(occupied(out)),
                false => {}
            }
        }
        check_replaceable(out, "store")?;
        Aside::new_in(out.parent().ok_or_else(|| Error::argument("--out needs the name of a folder"))?)
    }

    pub fn publish(&self, aside: Aside, manifest: &Manifest) -> Result<PathBuf> {
        let path = self.path(&cache::key(manifest));
        aside.publish(&path, |path| {
            let found = Manifest::read(path).ok();
            let is_same =
                found.as_ref().is_some_and(|found| found.without_notes() == manifest.without_notes());
            if found.as_ref() == Some(manifest)
                && Corpus::open(path).and_then(|corpus| corpus.verify(self.context)).is_ok()
            {
                return Ok(true);
            }
            self.context.check()?;
            if let Some(existing) = self.out.as_deref().map(existing_store).transpose()?.flatten() {
                if !is_same && !self.overwrite {
                    return Err(occupied(path));
                }
                check_nothing_else(path, existing.files(), "store")?;
            }
            Ok(false)
        })?;
        Ok(path)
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
    if is_vacant(out) {
        return Ok(None);
    }
    Manifest::read(out).map(Some).map_err(|cause| {
        Error::store(format!("{}, so it will not be replaced", cause.message()))
            .with_hint("give --out a new or empty folder")
    })
}

fn occupied(out: &Path) -> Error {
    Error::store(format!("{} holds another store", out.display()))
        .with_hint("replace it with --overwrite, or choose another --out")
}
