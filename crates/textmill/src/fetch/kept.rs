//! What the cache keeps of a recipe: each file whole, or else the members that it lists.

use std::path::{Path, PathBuf};

use super::digest::pin;
use crate::cache::{Aside, Bucket, Label, key};
use crate::catalog::{self, File, Recipe};
use crate::{Context, Error, Result};

/// A file that has a cache entry of its own.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub recipe: &'a Recipe,
    /// The archive that it is published in, if it is a member.
    pub archive: Option<&'a File>,
    pub file: &'a File,
}

impl<'a> Piece<'a> {
    /// The pieces that come of `file`, one of the recipe's.
    pub fn of(recipe: &'a Recipe, file: &'a File) -> Vec<Self> {
        if file.path.is_some() || file.hub_glob().is_some() || catalog::embedded(recipe, file).is_some() {
            Vec::new()
        } else if file.members.is_empty() {
            vec![Self { recipe, archive: None, file }]
        } else {
            file.members.iter().map(|member| Self { recipe, archive: Some(file), file: member }).collect()
        }
    }

    pub fn all(recipe: &'a Recipe) -> Vec<Self> {
        recipe.files.iter().flat_map(|file| Self::of(recipe, file)).collect()
    }

    /// The path by which splits select it.
    pub fn path(&self) -> String {
        self.archive.map_or(String::new(), |archive| format!("{}/", archive.name)) + &self.file.name
    }

    /// The name of its entry, made of all that let it in. Addresses count only where no digest does.
    pub fn key(&self) -> String {
        let gates = self.archive.into_iter().chain([self.file]);
        let is_pinned = gates.clone().any(File::is_pinned);
        let gate = |file: &'a File| {
            (&file.name, file.size, pin(file).map(|(_, digest)| digest), (!is_pinned).then_some(&file.urls))
        };
        key(&(&self.recipe.name, gates.map(gate).collect::<Vec<_>>()))
    }

    /// Whether a loose copy can be told to be this piece: not where only its archive has a digest.
    pub fn can_come_loose(&self) -> bool {
        self.file.is_pinned() || !self.archive.is_some_and(File::is_pinned)
    }

    /// Where the cache has it.
    pub fn find(&self, context: &Context) -> Option<PathBuf> {
        self.find_in(Bucket::Adopted, context).or_else(|| self.find_in(Bucket::Downloads, context))
    }

    pub fn find_in(&self, bucket: Bucket, context: &Context) -> Option<PathBuf> {
        Label::of_whole(&context.cache().bucket(bucket).join(self.key())).map(|(_, path)| path)
    }
}

/// A file on its way into the cache.
pub(super) struct Draft {
    pub file: fs_err::File,
    pub label: Label,
    bucket: PathBuf,
    aside: Aside,
}

impl Draft {
    /// An empty file for `bucket`, to be listed under `owner` and called as nearly `name` as is safe.
    pub fn new(bucket: Bucket, owner: &str, name: &str, context: &Context) -> Result<Self> {
        let bucket = context.cache().bucket(bucket);
        let aside = Aside::new_in(&bucket)?;
        let label = Label { name: owner.into(), file: safe_name(name), ..Label::default() };
        let file = fs_err::File::create(aside.path().join(&label.file)).map_err(Error::writing)?;
        Ok(Self { file, label, bucket, aside })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// Makes it the entry `key`. Where `is_same` says that the entry holds these bytes, they stay, for whoever reads them.
    pub fn publish(self, key: &str, is_same: impl Fn(&Label) -> bool) -> Result<()> {
        let Self { file, mut label, bucket, aside } = self;
        file.sync_all().map_err(Error::writing)?;
        label.size = Some(file.metadata().map_err(Error::writing)?.len());
        drop(file);
        label.write(aside.path())?;
        let folder = aside.path().to_owned();
        aside.publish(&bucket.join(key), |entry| {
            let stays =
                Label::of_whole(entry).is_some_and(|(old, _)| old.size == label.size && is_same(&old));
            Ok(stays && Label::replace(&folder, entry).is_ok())
        })
    }
}

/// `name` as one short, visible file name. Its end is what tells its format, so that is what stays of a long one.
fn safe_name(name: &str) -> String {
    let safe = name.replace(|c: char| !c.is_alphanumeric() && !".-_+".contains(c), "_");
    let safe = safe[safe.ceil_char_boundary(safe.len().saturating_sub(200))..].trim_matches('.');
    if safe.is_empty() { "download" } else { safe }.into()
}
