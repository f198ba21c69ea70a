//! The steps of a job: scan each part, merge the vocabularies, finish each part, and commit. Threads, restarts and a
//! cluster all take these same steps, and so give the same bytes.

mod commit;
mod merge;
mod parts;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::columns::{Content, Vocabs};
use super::job::{Job, VocabSource};
use super::numberings;
use super::passes::{Finished, Passes, Scanned};
use super::plan::Plan;
use super::seen::Seen;
use super::work::Work;
use crate::cache::{Aside, key};
use crate::parallel::lock;
use crate::read::{Blocks, Dataset, Schema};
use crate::store::{UnknownWord, VocabInfo};
use crate::tokenize::{Numbering, Tally};
use crate::{Error, Result};

pub(super) use self::commit::StoredPart;

/// What is noted of the merged vocabularies.
#[derive(Serialize, Deserialize)]
struct Merged {
    vocabs: Vec<VocabInfo>,
    /// Of each one that was learned, the commonest words of train that it lacks.
    cut: Vec<UnknownWord>,
}

pub(super) struct Steps<'a> {
    dataset: &'a Dataset,
    plan: &'a Plan,
    work: &'a Work,
    passes: Passes<'a>,
    /// For each vocabulary, its numbering if that does not depend on the text.
    fixed: Vec<Option<Numbering>>,
    /// Each split's fields, once its first file has been opened.
    schemas: Mutex<Vec<Option<Arc<Schema>>>>,
    /// The first part, which was opened for its fields and may be a stream.
    opened: Mutex<Option<Blocks<'a>>>,
    /// The parts whose counts the vocabularies depend on.
    counted: Vec<usize>,
    /// For each part, a digest of its input and of the fields that it is read as.
    keys: Vec<String>,
    vocabs_name: String,
}

/// The scan of a train split that is one part and will not be resumed, so that it need not go by way of the disk.
struct Held {
    aside: Aside,
    scanned: Scanned,
    tallies: Vec<Vec<Tally>>,
    final_ids: Vec<Vec<Vec<u32>>>,
}

impl<'a> Steps<'a> {
    pub fn new(dataset: &'a Dataset, plan: &'a Plan, job: &'a Job, work: &'a Work) -> Result<Self> {
        let first = &dataset.splits[0];
        let mut schemas: Vec<_> =
            plan.splits.iter().map(|parts| plan.schema_of(parts, job)).collect::<Result<_>>()?;
        let schema_keys = Vec::from_iter(schemas.iter().map(|schema| key(&format!("{schema:?}"))));
        let opened = schemas[0]
            .is_none()
            .then(|| Blocks::new(&plan.parts[0].inputs, &job.reading, job.context))
            .transpose()?;
        let schema =
            schemas[0].get_or_insert_with(|| opened.as_ref().map(Blocks::schema).unwrap_or_default());
        let vocabs = Vocabs::new(schema, job)?;
        let fixed = numberings::fixed(&vocabs, dataset, job)?;
        if first.name != "train" && fixed[0].is_none() {
            return Err(Error::input(format!("there is no train split to learn a vocabulary from; {} is {}", first.name, first.files()))
                .with_hint("name the training files with --train, or bring a vocabulary with --vocab or --tokenizer STORE"));
        }
        // A tag that train lacks still gets a number, so tags are counted in every split.
        let has_tags = vocabs.list.iter().any(|(_, content)| *content == Content::Tags);
        let is_counted =
            |&part: &usize| fixed.iter().any(Option::is_none) && (has_tags || plan.parts[part].split == 0);
        let counted = Vec::from_iter((0..plan.parts.len()).filter(is_counted));
        let keys = Vec::from_iter(plan.parts.iter().map(|part| key(&(&part.key, &schema_keys[part.split]))));
        let counted_keys = Vec::from_iter(counted.iter().map(|&part| &keys[part]));

        Ok(Self {
            vocabs_name: format!("vocabs-{}", key(&(&plan.job_key, &vocabs.list, counted_keys))),
            passes: Passes { job, vocabs, memories: Mutex::default() },
            schemas: Mutex::new(schemas),
            opened: Mutex::new(opened),
            keys,
            dataset,
            plan,
            work,
            fixed,
            counted,
        })
    }

    /// The size of the text's vocabulary, if the options settle it.
    pub fn vocab_size(&self) -> Option<usize> {
        let job = self.passes.job;
        let of_bpe = job.options.vocab_size.filter(|_| matches!(job.vocab, VocabSource::Bpe));
        self.fixed[0].as_ref().and_then(Numbering::vocab).map(|vocab| vocab.len()).or(of_bpe)
    }

    fn scan_name(&self, part: usize) -> String {
        format!("scan-{}", key(&(&self.keys[part], &self.passes.vocabs.list)))
    }

    fn shards_name(&self, part: usize) -> String {
        format!("shards-{}", key(&(&self.keys[part], &self.vocabs_name)))
    }

    /// Removes from the work folder what this job has no use for, and adds what it can use of its last store.
    pub fn start(&self, seen: Option<&Seen>) -> Result<()> {
        let of_parts =
            (0..self.plan.parts.len()).flat_map(|part| [self.scan_name(part), self.shards_name(part)]);
        self.work.tidy(&HashSet::from_iter(of_parts.chain([self.vocabs_name.clone()])));
        seen.and_then(Seen::earlier).map_or(Ok(()), |(store, parts)| self.adopt(&store, &parts))
    }

    /// The parts that are still to be scanned.
    pub fn unscanned(&self) -> Vec<usize> {
        self.unscanned_of(self.counted.clone())
    }

    fn unscanned_of(&self, mut parts: Vec<usize>) -> Vec<usize> {
        let is_merged = self.work.note::<Merged>(&self.vocabs_name).is_some();
        parts.retain(|&part| !is_merged && !self.work.path(&self.scan_name(part)).exists());
        parts
    }

    /// The parts that are still to be finished.
    pub fn unfinished(&self) -> Vec<usize> {
        (0..self.plan.parts.len()).filter(|&part| self.finished(part).is_none()).collect()
    }

    /// What is noted of a finished part, unless its files were lost with the machine that wrote them.
    fn finished(&self, part: usize) -> Option<Finished> {
        let (name, split) = (self.shards_name(part), &self.plan.parts[part].inputs.name);
        let finished: Finished = self.work.note(&name)?;
        let is_whole =
            finished.columns.iter().all(|column| column.is_whole_in(&self.work.path(&name), split));
        if !is_whole {
            self.work.discard(&name);
        }
        is_whole.then_some(finished)
    }

    /// Takes every step that is still to be taken, but for the commit. What it returns only needs freeing.
    pub fn run(&self) -> Result<impl Send + use<>> {
        if let Some(numberings) = self.merged()? {
            return self.finish_parts(&self.unfinished(), &numberings, None).map(|()| (numberings, None));
        }
        let held = Mutex::new(None);
        self.scan_parts(
            &self.unscanned(),
            (!self.work.is_kept && self.plan.splits[0].len() == 1).then_some(&held),
        )?;
        let mut held = lock(&held).take();
        let (numberings, cut) = self.learn(held.as_mut())?;
        std::thread::scope(|scope| {
            let saved = scope.spawn(|| self.save(&numberings, cut));
            let finished = self.finish_parts(&self.unfinished(), &numberings, held.as_ref());
            saved.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(finished)
        })?;
        Ok((numberings, held))
    }

    pub fn scan(&self, parts: &[usize]) -> Result<()> {
        self.scan_parts(&self.unscanned_of(among(self.counted.clone(), parts)), None)
    }

    pub fn merge(&self) -> Result<()> {
        self.require(self.unscanned(), "scan")?;
        if self.merged()?.is_none() {
            let (numberings, cut) = self.learn(None)?;
            self.save(&numberings, cut)?;
        }
        Ok(())
    }

    pub fn finish(&self, parts: &[usize]) -> Result<()> {
        let numberings = self.merged()?.ok_or_else(|| {
            Error::argument("the vocabularies are not merged yet").with_hint("take the step merge first")
        })?;
        let unfinished = Vec::from_iter(parts.iter().copied().filter(|&part| self.finished(part).is_none()));
        self.finish_parts(&unfinished, &numberings, None)
    }

    /// Fails unless no part is `missing` the step `step`.
    pub fn require(&self, missing: Vec<usize>, step: &str) -> Result<()> {
        let Some(&first) = missing.first() else { return Ok(()) };
        let (files, count) = (self.plan.parts[first].inputs.files(), missing.len());
        Err(Error::input(format!(
            "{count} of the parts lack the step {step}; the first is part {first}, {files}"
        ))
        .with_hint("see why its task failed, and run that step again"))
    }
}

fn among(mut parts: Vec<usize>, chosen: &[usize]) -> Vec<usize> {
    let chosen: HashSet<_> = chosen.iter().collect();
    parts.retain(|part| chosen.contains(part));
    parts
}
