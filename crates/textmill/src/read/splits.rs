//! Telling which files are train, valid and test from their names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::source::Found;
use crate::catalog::canonical_split;
use crate::input::strip_compression;
use crate::{Error, Result};

/// The place of the split `name` among `names`.
pub fn find_split(name: &str, names: &[&str]) -> Result<usize> {
    let found = names.iter().position(|known| canonical_split(known) == canonical_split(name));
    found.ok_or_else(|| {
        Error::argument(format!("there is no split {name:?}; there are: {}", names.join(", ")))
    })
}

pub(super) fn split_of_word(word: &str) -> Option<&'static str> {
    match word {
        "train" | "training" | "trainset" => Some("train"),
        "valid" | "validation" | "val" | "dev" | "validset" | "valset" | "devset" | "newsdev" => {
            Some("valid")
        }
        "test" | "testing" | "testset" | "tst" | "newstest" => Some("test"),
        _ => None,
    }
}

/// The runs of letters in a file's name, in lower case.
fn words(name: &str) -> impl Iterator<Item = String> {
    strip_compression(name)
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

/// A file's name up to its first dot, in lower case.
fn stem(name: &str) -> String {
    name.split('.').next().unwrap_or_default().to_lowercase()
}

fn splits_in(name: &str) -> BTreeSet<&'static str> {
    let name = strip_compression(name).to_lowercase();
    name.split(|c: char| !c.is_alphabetic()).filter_map(split_of_word).collect()
}

/// The split that a path names, and whether it is the file's own name that does.
fn split_of_path(names: &[Arc<str>]) -> Result<Option<(&'static str, bool)>> {
    let Some((file, folders)) = names.split_last() else { return Ok(None) };
    if let Some(split) = folders.iter().find_map(|folder| split_of_word(&folder.to_lowercase())) {
        return Ok(Some((split, false)));
    }
    match Vec::from_iter(splits_in(file))[..] {
        [] => Ok(folders
            .iter()
            .map(|folder| splits_in(folder))
            .find(|splits| splits.len() == 1)
            .and_then(|mut one| one.pop_first())
            .map(|split| (split, false))),
        [split] => Ok(Some((split, true))),
        [one, other, ..] => Err(ambiguous(format!("{file} is named both {one} and {other}"))),
    }
}

pub(super) fn ambiguous(reason: String) -> Error {
    Error::input(format!("cannot tell the splits apart: {reason}")).with_hint(
        "say which files go where with --train, --valid and --test; each takes a file, a folder or a glob",
    )
}

/// Gives each file a split, or none if it only describes the data.
pub(super) fn assign(files: &[&Found]) -> Result<Vec<Option<&'static str>>> {
    let [first, _, ..] = files else { return Ok(vec![Some("train"); files.len()]) };
    refuse_twins(files)?;
    // Folders that all the files share say nothing of how they differ. A stream is in none.
    let in_folders = || files.iter().filter(|file| file.names.len() > 1);
    let first = in_folders().next().unwrap_or(first);
    let is_shared = |&depth: &usize| {
        in_folders().all(|file| depth + 1 < file.names.len() && file.names[depth] == first.names[depth])
    };
    let shared = (0..first.names.len().saturating_sub(1)).take_while(is_shared).count();
    // Nor do those that the user is in, such as ~/dev.
    let here = std::env::current_dir().unwrap_or_default();
    let split_of = |file: &&Found| {
        let above = here.iter().zip(&file.names).take_while(|(here, name)| *here == &***name).count();
        let names = &file.names[shared.max(above).min(file.names.len().saturating_sub(1))..];
        let (split, own) = (split_of_path(names)?, names.last().and_then(|name| split_of_word(&stem(name))));
        match (split, own.filter(|_| file.is_named)) {
            (Some((split, _)), Some(own)) if split != own => {
                Err(ambiguous(format!("{} is named {own}, in a folder named {split}", file.input.name)))
            }
            _ => Ok(split),
        }
    };
    let named: Result<Vec<_>> = files.iter().map(split_of).collect();
    // A title, such as The Turing Test, tells nothing of a file's role.
    let is_titled = |file: &Found| file.names.last().is_some_and(|name| name.contains(' '));

    let has_splits = !named.as_ref().is_ok_and(|named| named.iter().all(Option::is_none));
    let is_data = |index: &usize| {
        let (file, kind) = (files[*index], files[*index].names.last().and_then(|name| words(name).next()));
        let is_on_top =
            file.names.len() == shared + 1 && named.as_ref().is_ok_and(|named| named[*index].is_none());
        !is_on_top
            || is_titled(file)
            || match kind.as_deref() {
                Some("readme" | "license" | "licence" | "copying") => file.is_named && !has_splits,
                Some("vocab" | "vocabulary") => !has_splits,
                _ => true,
            }
    };
    let data = Vec::from_iter((0..files.len()).filter(is_data));
    let all_to = |split: &dyn Fn(usize) -> &'static str| {
        Ok((0..files.len()).map(|index| data.binary_search(&index).is_ok().then(|| split(index))).collect())
    };
    // In a folder called train, a file such as test-cricket.txt is just another file.
    let is_in_train = shared > 0 && split_of_word(&first.names[shared - 1].to_lowercase()) == Some("train");
    let names_train =
        named.as_ref().is_ok_and(|named| named.iter().flatten().any(|&(split, _)| split == "train"));
    let unnamed = Vec::from_iter(
        data.iter().filter(|&&index| named.as_ref().map_or(true, |named| named[index].is_none())),
    );
    if !has_splits || data.len() == 1 || is_in_train && !names_train && unnamed.len() > 1 {
        return all_to(&|_| "train");
    }
    let named = named.clone()?;
    let by_title =
        files.iter().zip(&named).any(|(file, named)| matches!(named, Some((_, true))) && is_titled(file));
    if let Some(&&stray) = unnamed.first().filter(|_| names_train || by_title || unnamed.len() > 1) {
        let (example, (split, _)) = files
            .iter()
            .zip(&named)
            .find_map(|(file, named)| Some((file, (*named)?)))
            .expect("some file names a split");
        return Err(ambiguous(format!(
            "{} is named {split}, but {} names no split",
            example.input.name, files[stray].input.name
        )));
    }
    refuse_mixed_corpora(files, &named)?;
    all_to(&|index| named[index].map_or("train", |(split, _)| split))
}

/// A file beside its own compressed copy would be read twice.
fn refuse_twins(files: &[&Found]) -> Result<()> {
    let mut by_plain_name = BTreeMap::new();
    for name in files.iter().map(|file| &file.input.name) {
        if let Some(twin) = by_plain_name.insert(strip_compression(name), name).filter(|twin| *twin != name) {
            return Err(Error::input(format!("{twin} and {name} look like one file twice"))
                .with_hint("name only one of them"));
        }
    }
    Ok(())
}

/// Refuses files such as ptb.train, ptb.test, ptb.char.train and ptb.char.test, or a dev set beside a val set.
fn refuse_mixed_corpora(files: &[&Found], named: &[Option<(&'static str, bool)>]) -> Result<()> {
    let mut families: BTreeMap<Vec<String>, (&str, BTreeSet<&str>)> = BTreeMap::new();
    let mut valid_spellings = BTreeMap::new();
    for (file, named) in files.iter().zip(named) {
        let (&Some((split, true)), Some(name)) = (named, file.names.last()) else { continue };
        let (spelling, rest): (Vec<_>, Vec<_>) = words(name).partition(|word| split_of_word(word).is_some());
        families.entry(rest).or_insert((&file.input.name, BTreeSet::new())).1.insert(split);
        valid_spellings.extend((split == "valid").then_some((spelling, &*file.input.name)));
    }
    // `split` ends its pieces' names in aa, ab and so on.
    let is_piece = |family: &[String]| family.last().is_some_and(|word| matches!(word.as_bytes(), [b'a', _]));
    families.retain(|family, (_, splits)| splits.len() > 1 && !is_piece(family));
    if let Some((base, (one, _))) = families.iter().min_by_key(|(family, _)| family.len()) {
        let is_variant = |family: &&Vec<String>| {
            family.last() != base.last()
                || family.len() > base.len() && base.iter().all(|word| family.contains(word))
        };
        if let Some(variant) = families.keys().find(is_variant) {
            return Err(ambiguous(format!(
                "{one} and {} seem to be two forms of one corpus",
                families[variant].0
            )));
        }
    }
    if let [one, other, ..] = Vec::from_iter(valid_spellings.values())[..] {
        return Err(ambiguous(format!("{one} and {other} could each be the valid split")));
    }
    Ok(())
}
