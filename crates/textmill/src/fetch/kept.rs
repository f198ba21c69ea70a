//! What the cache keeps of a recipe: each file whole, or else the members that it lists.

use std::path::PathBuf;

use super::digest::pin;
use crate::Context;
use crate::cache::{Bucket, Label, key};
use crate::catalog::{self, File, Recipe};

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
        if file.path.is_some() || catalog::embedded(recipe, file).is_some() {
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

    /// Where the cache has it.
    pub fn find(&self, context: &Context) -> Option<PathBuf> {
        let key = self.key();
        let look = |bucket| Label::of_whole(&context.cache().bucket(bucket).join(&key));
        look(Bucket::Adopted).or_else(|| look(Bucket::Downloads)).map(|(_, path)| path)
    }
}
