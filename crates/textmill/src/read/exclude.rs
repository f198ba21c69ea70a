//! `--exclude`: leaving out files, and members of archives, by the ends of their paths.

use glob::{MatchOptions, Pattern};

use super::source::Found;
use crate::input::Input;
use crate::{Error, Result};

pub(super) struct Exclusion<'a> {
    /// Each as the user wrote it, as a glob, and whether it has matched.
    patterns: Vec<(&'a str, Pattern, bool)>,
    excluded: Vec<Input>,
}

impl<'a> Exclusion<'a> {
    pub fn new(patterns: &'a [String]) -> Result<Self> {
        let parse = |pattern: &'a String| {
            let glob =
                Pattern::new(&format!("**/{}", pattern.trim_start_matches("./").trim_start_matches('/')));
            Ok((
                pattern.as_str(),
                glob.map_err(|cause| Error::argument(format!("--exclude {pattern}: {cause}")))?,
                false,
            ))
        };
        Ok(Self { patterns: patterns.iter().map(parse).collect::<Result<_>>()?, excluded: Vec::new() })
    }

    /// Takes out of `files` those that are to be left out.
    pub fn apply(&mut self, files: &mut Vec<Found>) {
        let matching = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        for (_, glob, has_matched) in &mut self.patterns {
            for file in files.extract_if(.., |file| glob.matches_with(&file.names.join("/"), matching)) {
                *has_matched = true;
                self.excluded.push(file.input);
            }
        }
    }

    /// What was left out. A pattern that matched nothing is a mistake.
    pub fn finish(self) -> Result<Vec<Input>> {
        match self.patterns.iter().find(|(.., has_matched)| !has_matched) {
            Some((pattern, ..)) => {
                Err(Error::argument(format!("--exclude {pattern} matches none of the files")))
            }
            None => Ok(self.excluded),
        }
    }
}
