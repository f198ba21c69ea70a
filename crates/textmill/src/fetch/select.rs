//! Which files make a split.

use glob::{MatchOptions, Pattern};

use crate::catalog::Split;
use crate::input::{Input, Member, is_archive_name};
use crate::{Context, Error, Result};

/// A glob over paths in which an archive counts as a folder. To select a folder is to select all that it holds.
#[derive(Clone)]
pub(super) struct Selector {
    whole: Pattern,
    /// The parts of the glob that end before a slash.
    folders: Vec<Pattern>,
}

impl Selector {
    pub fn new(glob: &str) -> Result<Self> {
        let whole = Pattern::new(glob.trim_end_matches('/'))
            .map_err(|cause| Error::input(format!("the recipe's glob {glob} is not valid: {}", cause.msg)))?;
        Ok(Self { whole, folders: folders(glob).filter_map(|folder| Pattern::new(folder).ok()).collect() })
    }

    fn selects(&self, path: &str) -> bool {
        folders(path).chain([path]).any(|path| path == self.whole.as_str() || matches(&self.whole, path))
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
    let mut inputs = Vec::new();
    for selector in selectors {
        let before = inputs.len();
        inputs.extend(
            members.iter().filter(|member| selector.selects(&member.path)).map(|member| member.input.clone()),
        );
        if inputs.len() == before {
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
