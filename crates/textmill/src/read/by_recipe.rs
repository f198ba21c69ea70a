//! A user's own files, read in the layout of a recipe.

use super::source::Found;
use crate::catalog::{self, Recipe};
use crate::fetch::{Selected, select_loosely};
use crate::input::Member;
use crate::{Context, Result};

/// Corpora that are told by their files: each has a path with one of the ends in each of its lists.
const SIGNATURES: &[(&str, &[&[&str]])] =
    &[("wmt14", &[&["src.dict"], &["trg.dict"], &["/train/train", "/test/test", "/gen/gen"]])];

/// Into an archive that shows no such path, the look goes only this many bytes.
const GLANCE: u64 = 1 << 20;

/// The catalog corpus whose layout `files`, or the members of a lone archive, are in beyond doubt.
pub(super) fn recognize(files: &[&Found], context: &Context) -> Option<Recipe> {
    let (name, _) = SIGNATURES.iter().find(|(_, signature)| {
        let mut unseen = signature.to_vec();
        let mut see = |path: &str, end: u64| {
            unseen.retain(|ends| !ends.iter().any(|end| path.ends_with(end)));
            !unseen.is_empty() && (unseen.len() < signature.len() || end < GLANCE) && context.check().is_ok()
        };
        match files {
            [file] if file.input.version.is_some() => {
                file.input.glance(|path, end| see(&format!("/{path}"), end), context)
            }
            _ => files.iter().for_each(|file| _ = see(&file.names.join("/"), 0)),
        }
        unseen.is_empty()
    })?;
    catalog::find(name)
}

/// What the globs of `recipe` select among `files`.
pub(super) fn select(recipe: &Recipe, files: &[Found], context: &Context) -> Result<Selected> {
    let members = files.iter().map(|file| Member { path: file.names.join("/"), input: file.input.clone() });
    select_loosely(recipe, &Vec::from_iter(members), context)
}
