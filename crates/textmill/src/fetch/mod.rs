//! Getting a corpus's files onto the disk. Nothing enters the cache until it has passed its checks.

mod address;
mod adopt;
mod digest;
mod download;
mod drive;
mod http;
mod hub;
mod hub_glob;
mod intake;
mod kept;
mod links;
mod select;
mod transfer;
mod url;

use std::path::{Path, PathBuf};

pub use self::address::address;
pub(crate) use self::address::address_on_demand;
pub use self::adopt::{Adopted, Adoption, adopt};
pub use self::hub::Repo;
pub(crate) use self::hub_glob::{HubFiles, SCHEME as HUB_SCHEME};
use self::kept::Piece;
pub use self::links::{Link, check_links};
use self::select::Selector;
pub(crate) use self::select::{Selected, select_loosely};
pub(crate) use self::url::is_address;
pub use self::url::redacted;
use crate::catalog::{self, File, Recipe, Split};
use crate::input::{Input, Member, is_archive_name, is_sidecar};
use crate::{Context, Error, Result};

/// For the fuzzer: reads `text` as an address, a glob and a page, and `other` as a link or a path. Asks no server.
#[doc(hidden)]
pub fn probe(text: &str, other: &str) {
    let _ =
        (url::identity(text), url::last_segment(text), url::join(text, other), url::on_mirror(text, other));
    let _ = (hub_glob::parse(text), drive::link_in(text), digest::impostor(text.as_bytes(), other));
    let _ = Selector::new(text).map(|selector| selector.reaches(other));
}

/// A recipe's files, at hand.
#[derive(Clone)]
pub struct Obtained {
    splits: Vec<(Split, Vec<Selector>)>,
    word_lists: Vec<Selector>,
    files: Vec<Found>,
}

/// A file at hand, under the path by which splits select it.
#[derive(Clone)]
struct Found {
    path: String,
    place: Place,
}

#[derive(Clone)]
enum Place {
    Embedded(&'static [u8]),
    Cached(PathBuf),
    /// A user's own file can change, so it is checked each time that it is read.
    Local(PathBuf, Box<File>),
}

/// Makes sure that the recipe's files are on disk, and downloads those that are not.
///
/// Where all are there, it takes no lock, writes nothing and reads none of them.
pub fn obtain(recipe: &Recipe, context: &Context) -> Result<Obtained> {
    gather(recipe, &recipe.splits, recipe.word_lists(), context)
}

/// As [`obtain`], for one split alone.
pub fn obtain_split(recipe: &Recipe, split: &str, context: &Context) -> Result<Obtained> {
    gather(recipe, std::slice::from_ref(recipe.split(split)?), [].into_iter(), context)
}

/// Whether all of the recipe's files are at hand, so that it needs no network.
pub fn is_cached(recipe: &Recipe, context: &Context) -> bool {
    let mut offline = context.clone();
    offline.offline = true;
    let is_here = |glob| HubFiles::list(glob, &offline).and_then(|files| files.download(&offline)).is_ok();
    recipe.files.iter().flat_map(|file| &file.path).all(|path| path.exists())
        && recipe.files.iter().filter_map(File::hub_glob).all(is_here)
        && Piece::all(recipe).iter().all(|piece| piece.find(context).is_some())
}

fn gather<'a>(
    recipe: &Recipe,
    splits: &[Split],
    word_lists: impl Iterator<Item = &'a str>,
    context: &Context,
) -> Result<Obtained> {
    let with_selectors = |split: &Split| {
        Ok((split.clone(), split.files.iter().map(|glob| Selector::new(glob)).collect::<Result<_>>()?))
    };
    let mut obtained = Obtained {
        splits: splits.iter().map(with_selectors).collect::<Result<_>>()?,
        word_lists: word_lists.map(Selector::new).collect::<Result<_>>()?,
        files: vec![],
    };
    for file in &recipe.files {
        let mut found = Vec::new();
        if let Some(bytes) = catalog::embedded(recipe, file) {
            found.push(Found { path: file.name.clone(), place: Place::Embedded(bytes) });
        } else if let Some(path) = &file.path {
            found = local(file, path)?;
        } else if let Some(glob) = file.hub_glob() {
            let mut files = HubFiles::list(glob, context)?;
            let is_one = files.is_one;
            let path =
                |inner: &str| if is_one { file.name.clone() } else { format!("{}/{inner}", file.name) };
            files.retain(|inner| obtained.reaches(&path(inner)));
            let copies = files.paths().zip(files.download(context)?);
            found.extend(copies.map(|(inner, copy)| Found { path: path(inner), place: Place::Cached(copy) }));
        } else {
            let mut needed = Piece::of(recipe, file);
            needed.retain(|piece| obtained.reaches(&piece.path()));
            for (piece, path) in needed.iter().zip(download::pieces(recipe, file, &needed, context)?) {
                found.push(Found { path: piece.path(), place: Place::Cached(path) });
            }
        }
        found.retain(|found| obtained.reaches(&found.path));
        obtained.files.extend(found);
    }
    Ok(obtained)
}

/// The local file `path`, or the files of that folder.
fn local(file: &File, path: &Path) -> Result<Vec<Found>> {
    if !fs_err::metadata(path).map_err(Error::input)?.is_dir() {
        return Ok(vec![Found {
            path: file.name.clone(),
            place: Place::Local(path.into(), file.clone().into()),
        }]);
    } else if file.is_pinned() || file.size.is_some() {
        return Err(Error::input(format!(
            "{} is a folder, so it can have no size or digest",
            path.display()
        )));
    }
    let found = |inner: PathBuf| {
        let names = inner.iter().skip(path.iter().count());
        let path = names.fold(file.name.clone(), |path, name| format!("{path}/{}", name.to_string_lossy()));
        Found { path, place: Place::Local(inner, Box::default()) }
    };
    walk(path).map(|inner| inner.map(found)).collect()
}

/// The regular files at or under `root`, sorted, without sidecars.
fn walk(root: &Path) -> impl Iterator<Item = Result<PathBuf>> {
    let entries = walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    entries
        .filter_entry(|entry| entry.depth() == 0 || !is_sidecar(&entry.file_name().to_string_lossy()))
        .filter(|entry| entry.as_ref().map_or(true, |entry| entry.file_type().is_file()))
        .map(|entry| entry.map(walkdir::DirEntry::into_path).map_err(Error::input))
}

impl Obtained {
    /// The files on disk. Those that are part of the program have none.
    pub fn paths(&self) -> Vec<PathBuf> {
        let on_disk = |found: &Found| match &found.place {
            Place::Embedded(_) => None,
            Place::Cached(path) | Place::Local(path, _) => Some(path.clone()),
        };
        self.files.iter().filter_map(on_disk).collect()
    }

    /// What the recipe's globs select.
    pub(crate) fn select(&self, context: &Context) -> Result<Selected> {
        let mut members = Vec::new();
        for found in &self.files {
            let input = found.input(context)?;
            if is_archive_name(&found.path) {
                let whole = |inner: &str| format!("{}/{inner}", found.path);
                let inner = input.wanted_members(&|path| self.reaches(&whole(path)), context)?;
                members
                    .extend(inner.into_iter().map(|member| Member { path: whole(&member.path), ..member }));
            } else {
                members.push(Member { path: found.path.clone(), input });
            }
        }
        members.sort_by(|a, b| a.path.split('/').cmp(b.path.split('/')));
        let inputs = |(split, selectors): &(Split, Vec<Selector>)| {
            Ok((split.name.clone(), select::inputs(split, selectors, &members, context)?))
        };
        let word_list = |list: &Selector| (list.as_str().into(), select::word_list(list, &members));
        Ok(Selected {
            splits: self.splits.iter().map(inputs).collect::<Result<_>>()?,
            word_lists: self.word_lists.iter().map(word_list).collect(),
        })
    }

    fn reaches(&self, path: &str) -> bool {
        self.splits
            .iter()
            .flat_map(|(_, selectors)| selectors)
            .chain(&self.word_lists)
            .any(|selector| selector.reaches(path))
    }
}

impl Found {
    fn input(&self, context: &Context) -> Result<Input> {
        let name = self.path.rsplit('/').next().unwrap_or_default();
        match &self.place {
            Place::Embedded(bytes) => Ok(Input::embedded(name, bytes)),
            Place::Cached(path) => Ok(Input::file(path, context)?.named(name)),
            Place::Local(path, file) => {
                let input = Input::file(path, context)?.repeatable(context)?;
                match digest::Candidate::new(input.clone(), context).difference(file)? {
                    None => Ok(input.named(&self.path)),
                    Some(difference) => Err(Error::input(format!("{} {difference}", path.display()))
                        .with_hint("get the file again, or correct the recipe")),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests;
