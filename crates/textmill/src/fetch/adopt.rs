//! Taking local copies of a recipe's files into the cache.

use std::path::Path;

use serde::Serialize;

use super::digest::Candidate;
use super::intake::Intake;
use super::kept::Piece;
use super::walk;
use crate::cache::{Bucket, key};
use crate::catalog::Recipe;
use crate::input::Input;
use crate::{Context, Error, Result, printable};

/// What came of [`adopt`]. Its text is safe to print.
#[derive(Clone, Debug, Serialize)]
pub struct Adoption {
    /// The files that were copied into the cache.
    pub adopted: Vec<Adopted>,
    /// The recipe's files that the cache still lacks.
    pub missing: Vec<String>,
    /// While any is missing: what is wrong with files that looked like one, in a sentence each.
    pub refused: Vec<String>,
}

/// A file that was copied into the cache.
#[derive(Clone, Debug, Serialize)]
pub struct Adopted {
    /// Its name in the recipe.
    pub name: String,
    /// Where it was found.
    pub from: String,
}

/// Copies the recipe's files into the cache from a file, a folder or an archive, where they may have any names.
///
/// A file for which the recipe has no digest must have the recipe's name for it. Finding none is an error.
pub fn adopt(recipe: &Recipe, from: &Path, context: &Context) -> Result<Adoption> {
    let mut intake = Intake::new(Piece::all(recipe), Bucket::Adopted, context);
    if intake.wanted.is_empty() {
        return Err(Error::argument(format!("{} has no files to download, so none to adopt", recipe.name)));
    }
    let mut candidates = Vec::new();
    let mut unreadable = Vec::new();
    if fs_err::metadata(from).map_err(Error::input)?.is_dir() {
        for path in walk(from) {
            context.check()?;
            match path.and_then(|path| Input::file(&path, context)) {
                Ok(input) => candidates.push(Candidate::new(input, context)),
                Err(error) => unreadable.push(error.message().to_string()),
            }
        }
    } else {
        candidates.push(Candidate::new(Input::file(from, context)?.repeatable(context)?, context));
    }
    context.cache().get_or_build(
        &key(&recipe.name),
        &recipe.name,
        || None,
        || intake.search(&mut candidates, 0),
    )?;

    // A member with no digest of its own can be had only in its archive.
    let name = |piece: &Piece| {
        printable(piece.archive.filter(|_| !piece.can_come_loose()).unwrap_or(piece.file).base_name())
    };
    let refused = intake.faults.iter().chain(unreadable.iter().take(3)).map(|fault| printable(fault));
    if intake.taken.is_empty() {
        let causes: String = refused.map(|fault| format!("\n  {fault}")).collect();
        let mut names = Vec::from_iter(intake.wanted.iter().map(name));
        names.dedup();
        return Err(Error::input(format!("found no file of {} in {}{causes}", recipe.name, from.display()))
            .with_hint(format!(
                "it needs {}, byte for byte as published, loose or in an archive; `--recipe {}` reads other files in its layout",
                names.join(", "), recipe.name
            )));
    }
    let mut missing: Vec<_> =
        intake.wanted.iter().filter(|piece| piece.find(context).is_none()).map(name).collect();
    missing.dedup();
    let adopted = |(piece, from): &(Piece, String)| Adopted {
        name: printable(piece.file.base_name()),
        from: printable(from),
    };
    let refused = refused.filter(|_| !missing.is_empty()).collect();
    Ok(Adoption { adopted: intake.taken.iter().map(adopted).collect(), missing, refused })
}
