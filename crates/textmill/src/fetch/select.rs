//! Which files make a split.

use std::collections::HashSet;

use glob::{MatchOptions, Pattern};

use crate::catalog::{Recipe, Split};
use crate::input::{Input, Member, is_archive_name};
use crate::{Context, Error, Result};

/// What a recipe's globs select.
#[derive(Default)]
pub(crate) struct Selected {
    /// Each split's name and inputs, in order.
    pub splits: Vec<(String, Vec<Input>)>,
    /// Each word list's glob and file. Its lack is a fault only for one who needs it.
    pub word_lists: Vec<(String, Result<Input>)>,
}

/// A glob over paths in which an archive counts as a folder. To select a folder is to select all that it holds.
#[derive(Clone)]
pub(super) struct Selector {
    whole: Pattern,
    /// The parts of the glob that end before a slash.
    folders: Vec<Pattern>,
    selects_folders: bool,
}

impl Selector {
    pub fn new(glob: &str) -> Result<Self> {
        let whole = Pattern::new(glob.trim_end_matches('/'))
            .map_err(|cause| Error::input(format!("the recipe's glob {glob} is not valid: {}", cause.msg)))?;
        Ok(Self {
            whole,
            folders: folders(glob).filter_map(|folder| Pattern::new(folder).ok()).collect(),
            selects_folders: true,
        })
    }

    pub fn as_str(&self) -> &str {
        self.whole.as_str()
    }

    pub fn selects(&self, path: &str) -> bool {
        folders(path)
            .filter(|_| self.selects_folders)
            .chain([path])
            .any(|path| path == self.whole.as_str() || matches(&self.whole, path))
    }

    /// Whether the file at `path` is selected, or is an archive that may hold one that is.
    pub fn reaches(&self, path: &str) -> bool {
        self.selects(path) || is_archive_name(path) && self.folders.iter().any(|folder| matches(folder, path))
    }
}

fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

fn matches(pattern: &Pattern, path: &str) -> bool {
    pattern.matches_with(path, MatchOptions { require_literal_separator: true, ..MatchOptions::new() })
}

/// The inputs of `split`: glob by glob, and for each in the order of `members`.
pub(super) fn inputs(
    split: &Split,
    selectors: &[Selector],
    members: &[Member],
    context: &Context,
) -> Result<Vec<Input>> {
    let (mut inputs, mut taken) = (Vec::new(), HashSet::new());
    for selector in selectors {
        let mut matches = Vec::from_iter(members.iter().filter(|member| selector.selects(&member.path)));
        if split.archive_order {
            matches.sort_by_key(|member| member.input.offset());
        }
        inputs.extend(
            matches.iter().filter(|member| taken.insert(&member.path)).map(|member| member.input.clone()),
        );
        if matches.is_empty() {
            let example =
                members.first().map(|member| format!(", as in {}", member.path)).unwrap_or_default();
            return Err(Error::input(format!("no file matches {} in split {}", selector.whole, split.name))
                .with_hint(format!(
                    "a split's path starts with the name of one of the recipe's files{example}"
                )));
        }
    }
    match (split.bytes, &inputs[..]) {
        (None, _) => Ok(inputs),
        (Some([start, end]), [input]) => Ok(vec![input.part(start..end, context)?]),
        (Some(_), _) => Err(Error::input(format!(
            "split {} takes bytes of one file, but has {}",
            split.name,
            inputs.len()
        ))),
    }
}

/// The one file that `selector` selects.
pub(super) fn word_list(selector: &Selector, members: &[Member]) -> Result<Input> {
    match Vec::from_iter(members.iter().filter(|member| selector.selects(&member.path)))[..] {
        [member] => Ok(member.input.clone()),
        ref all => {
            Err(Error::input(format!("the word list {} must be one file, not {}", selector.whole, all.len()))
                .with_hint("name the word lists with --vocab and --target-vocab"))
        }
    }
}

/// What the globs of `recipe` select among a user's own files, which may lie in other archives and folders than the
/// published ones. A split whose first glob finds nothing is left out.
pub(crate) fn select_loosely(recipe: &Recipe, members: &[Member], context: &Context) -> Result<Selected> {
    let all = Vec::from_iter(
        recipe.splits.iter().flat_map(|split| &split.files).map(String::as_str).chain(recipe.word_lists()),
    );
    let mut selected = Selected::default();
    let mut sought = Vec::new();
    for split in &recipe.splits {
        let selectors =
            split.files.iter().map(|glob| loosen(glob, &all, members)).collect::<Result<Vec<_>>>()?;
        sought.push(selectors[0].as_str().trim_start_matches("**/").to_owned());
        if members.iter().any(|member| selectors[0].selects(&member.path)) {
            selected.splits.push((split.name.clone(), inputs(split, &selectors, members, context)?));
        }
    }
    if selected.splits.is_empty() && !members.is_empty() {
        return Err(Error::input(format!("no file is named as in {}: {}", recipe.name, sought.join(", ")))
            .with_hint("name files of other names with --train, --valid and --test"));
    }
    for glob in recipe.word_lists() {
        selected
            .word_lists
            .push((glob.into(), loosen(glob, &all, members).and_then(|list| word_list(&list, members))));
    }
    Ok(selected)
}

/// The longest end of `glob` that selects one of `members`, at any depth.
///
/// Only folders that `all` globs into the same file share may go, so that nothing that tells splits apart is lost.
fn loosen(glob: &str, all: &[&str], members: &[Member]) -> Result<Selector> {
    let kin = || all.iter().filter(|other| other.split('/').next() == glob.split('/').next());
    let shared = folders(glob)
        .map(|folder| folder.len() + 1)
        .filter(|&len| kin().all(|other| other.starts_with(&glob[..len])));
    let mut starts = [0].into_iter().chain(shared).peekable();
    loop {
        let end = glob[starts.next().unwrap_or_default()..].trim_start_matches("**/");
        let selector = Selector { selects_folders: false, ..Selector::new(&format!("**/{end}"))? };
        match Vec::from_iter(members.iter().filter(|member| selector.selects(&member.path)).take(2))[..] {
            [] if starts.peek().is_some() => {}
            [one, other] if !glob.contains(['*', '?', '[']) => {
                return Err(Error::input(format!(
                    "{} and {} could each be {glob}",
                    one.input.name, other.input.name
                ))
                .with_hint("name only one of them"));
            }
            _ => return Ok(selector),
        }
    }
}
