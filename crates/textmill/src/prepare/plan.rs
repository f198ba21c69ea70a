//! The parts of a job. They depend only on the input and the options, so every process finds the same ones.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::job::Job;
use crate::cache::key;
use crate::read::{Blocks, Dataset, Schema, SplitInputs};
use crate::{ErrorKind, Result};

/// A stretch of one split that is scanned and finished as a whole, and gives one shard or more.
pub(super) struct Part {
    pub inputs: SplitInputs,
    /// Its split's place in the dataset.
    pub split: usize,
    /// Changes whenever what comes of the part could.
    pub key: String,
}

pub(super) struct Plan {
    pub parts: Vec<Part>,
    /// The parts of each split.
    pub splits: Vec<Range<usize>>,
    /// Changes whenever the options, the tokenizer or textmill do.
    pub job_key: String,
    /// Whether the parts can be known again by their keys, which those of a stream cannot.
    pub is_repeatable: bool,
}

impl Plan {
    pub fn new(dataset: &Dataset, job: &Job) -> Result<Self> {
        let job_key = key(&(job.key()?, dataset.word_list_versions()));
        let mut plan = Self { parts: Vec::new(), splits: Vec::new(), job_key, is_repeatable: true };
        for (split, whole) in dataset.splits.iter().enumerate() {
            let (start, mut repeats) = (plan.parts.len(), HashMap::new());
            for inputs in whole.parts(&job.reading, job.context)? {
                let identity = inputs.identity();
                plan.is_repeatable &= identity.is_some();
                // The same files twice in a split are two parts.
                let repeat = repeats.entry(key(&identity)).and_modify(|repeat| *repeat += 1).or_insert(0);
                let key = key(&(&plan.job_key, &whole.name, identity, repeat));
                plan.parts.push(Part { inputs, split, key });
            }
            plan.splits.push(start..plan.parts.len());
        }
        Ok(plan)
    }

    /// The fields of a split of several `parts`: those of its first file that has any, looking past a few broken
    /// ones. None where they are left for the split's first part to find, as a stream's must be.
    pub fn schema_of(&self, parts: &Range<usize>, job: &Job) -> Result<Option<Arc<Schema>>> {
        const MAX_BROKEN: usize = 3;
        let mut errors = Vec::new();
        let several = self.parts[parts.clone()].iter().filter(|_| self.is_repeatable && parts.len() > 1);
        for files in several.filter_map(|part| part.inputs.starting_files()) {
            match Blocks::new(&files, &job.reading, job.context) {
                Ok(blocks) if blocks.has_content() => return Ok(Some(blocks.schema())),
                Ok(_) => {}
                Err(error) if error.kind() == ErrorKind::Input && errors.len() < MAX_BROKEN => {
                    errors.push(error)
                }
                Err(error) => return Err(errors.into_iter().next().unwrap_or(error)),
            }
        }
        errors.into_iter().next().map_or(Ok(None), Err)
    }

    /// Changes whenever any part does.
    pub fn key(&self) -> String {
        key(&Vec::from_iter(self.parts.iter().map(|part| &part.key)))
    }
}
