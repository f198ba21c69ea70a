//! The steps of a job: scan each part, merge the vocabularies, finish each part, and commit. Threads, restarts and a
//! cluster all take these same steps, and so give the same bytes.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::coder::Counts;
use super::columns::{ColumnPlan, Content, Vocabs};
use super::job::{Job, VocabSource};
use super::lanes::{Lane, each_part};
use super::numberings;
use super::passes::{Finished, Pass, Passes, Scanned};
use super::plan::Plan;
use super::seen::Seen;
use super::spill::{self, Spill};
use super::unknown;
use super::work::{Work, link};
use crate::cache::{Aside, key};
use crate::parallel::{in_pool, lock};
use crate::read::{Blocks, Dataset, Schema};
use crate::store::{
    ColumnInfo, ColumnKind, InputInfo, Manifest, Notes, SplitInfo, UnknownWord, UnknownWords, VocabInfo,
    shard_paths, write_manifest,
};
use crate::tokenize::{Numbering, Pile, Tally};
use crate::{Error, ErrorKind, Result};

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

/// A part of a published store.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredPart {
    name: String,
    split: String,
    finished: Finished,
}

/// What is noted of the merged vocabularies.
#[derive(Serialize, Deserialize)]
struct Merged {
    vocabs: Vec<VocabInfo>,
    /// Of each one that was learned, the commonest words of train that it lacks.
    cut: Vec<UnknownWord>,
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

    /// Runs `work` on a part's blocks. A fault in the middle of a file is met again with the lines before it counted.
    fn read<T>(&self, lane: &Lane, folder: &Path, work: impl Fn(&Pass, Blocks) -> Result<T>) -> Result<T> {
        let (part, job) = (&self.plan.parts[lane.part], self.passes.job);
        let attempt = |blocks: Blocks| {
            lock(&self.schemas)[part.split].get_or_insert(blocks.schema());
            work(&self.pass(lane, &self.columns(lane.part)?, folder), blocks)
        };
        let schema = (lane.part != self.plan.splits[part.split].start
            || lock(&self.schemas)[part.split].is_some())
        .then(|| self.schema(part.split))
        .transpose()?;
        let open = |inputs| Blocks::with_schema(inputs, schema.clone(), &job.reading, &lane.context);
        let opened = lock(&self.opened).take_if(|_| lane.part == 0);
        match opened
            .map_or_else(|| open(&part.inputs), |blocks| Ok(blocks.reporting_to(&lane.context)))
            .and_then(attempt)
        {
            Err(error) if error.kind() == ErrorKind::Input => match part.inputs.with_line_numbers()? {
                Some(numbered) => Err(Blocks::with_schema(&numbered, schema, &job.reading, &lane.context)
                    .and_then(attempt)
                    .err()
                    .unwrap_or(error)),
                None => Err(error),
            },
            result => result,
        }
    }

    fn schema(&self, split: usize) -> Result<Arc<Schema>> {
        let (first, job) = (&self.plan.parts[self.plan.splits[split].start], self.passes.job);
        let known = lock(&self.schemas)[split].clone();
        let schema = known.map_or_else(
            || Blocks::new(&first.inputs, &job.reading, job.context).map(|blocks| blocks.schema()),
            Ok,
        )?;
        Ok(lock(&self.schemas)[split].insert(schema).clone())
    }

    fn columns(&self, part: usize) -> Result<Vec<ColumnPlan>> {
        let split = self.plan.parts[part].split;
        let (schema, inputs) = (self.schema(split)?, &self.dataset.splits[split]);
        self.passes.vocabs.columns(&schema, &inputs.name, &inputs.files().to_string(), self.passes.job)
    }

    fn pass<'p>(&'p self, lane: &'p Lane, columns: &'p [ColumnPlan], folder: &'p Path) -> Pass<'p> {
        let split = &self.plan.parts[lane.part].inputs.name;
        let lists_unknown = !self.is_learned_from(self.plan.parts[lane.part].split);
        let Lane { threads, ref context, tokens, .. } = *lane;
        Pass { split, columns, folder, threads, context, tokens, lists_unknown }
    }

    /// Whether the texts' vocabularies come from the split at `index`.
    fn is_learned_from(&self, index: usize) -> bool {
        index == 0 && self.fixed[0].is_none()
    }

    fn scan_parts(&self, parts: &[usize], held: Option<&Mutex<Option<Held>>>) -> Result<()> {
        each_part(self.plan, parts, self.passes.job, self.work.is_kept, |lane| {
            let (aside, is_first) = (self.work.start()?, self.plan.parts[lane.part].split == 0);
            let (scanned, tallies) =
                self.read(lane, aside.path(), |pass, blocks| self.passes.scan(pass, blocks, &self.fixed))?;
            match held.filter(|_| is_first) {
                Some(held) => *lock(held) = Some(Held { aside, scanned, tallies, final_ids: Vec::new() }),
                None => {
                    spill::write_tallies(aside.path(), &tallies)?;
                    self.work.keep(aside, &self.scan_name(lane.part), &scanned)?;
                }
            }
            Ok(())
        })
    }

    /// A part's scan, and its tallies by vocabulary and thread.
    fn scanned(&self, part: usize) -> Option<(Scanned, Vec<Vec<Tally>>)> {
        let scanned: Scanned = self.work.note(&self.scan_name(part))?;
        let tallies =
            spill::read_tallies(&self.work.path(&self.scan_name(part)), self.fixed.len(), scanned.threads)
                .ok()?;
        Some((scanned, tallies))
    }

    /// Settles every vocabulary. Tallies are piled up part by part, so memory does not grow with their number.
    fn learn(&self, mut held: Option<&mut Held>) -> Result<(Vec<Numbering>, Vec<UnknownWord>)> {
        let (job, vocabs) = (self.passes.job, &self.passes.vocabs);
        let pile = || Pile::new(vocabs.rules.order, job.threads);
        let mut piles = Vec::from_iter(self.fixed.iter().map(|_| [pile(), pile()]));
        let mut counts = held.as_ref().map(|held| held.scanned.counts.clone()).unwrap_or_default();
        for &part in &self.counted[usize::from(held.is_some())..] {
            let (scanned, tallies) = self.scanned(part).ok_or_else(|| {
                self.work.discard(&self.scan_name(part));
                Error::store(format!("the scan of part {part} is damaged"))
                    .with_hint("run this again, to scan it anew")
            })?;
            let is_other = self.plan.parts[part].split > 0;
            (!is_other).then(|| counts.add(&scanned.counts));
            piles = job.context.learning(move || {
                let mut pairs = piles.iter_mut().zip(tallies);
                pairs
                    .try_for_each(|(piles, tallies)| piles[usize::from(is_other)].add(tallies))
                    .map(|()| piles)
            })??;
            job.context.check()?;
        }
        if !self.counted.is_empty() {
            counts.require_text(&self.dataset.splits[0])?;
        }
        let mut cut = Vec::new();
        let settled = piles.into_iter().zip(&self.fixed).enumerate().map(|(index, (piles, fixed))| {
            let [train, others] = &mut piles.map(Pile::into_tallies);
            let train = held.as_mut().map_or(train, |held| &mut held.tallies[index]);
            let (numbering, final_ids) =
                numberings::settle(vocabs, index, fixed.clone(), train, others, &mut cut, job)?;
            if let Some(held) = &mut held {
                held.final_ids.push(final_ids);
            }
            Ok(numbering)
        });
        Ok((settled.collect::<Result<_>>()?, cut))
    }

    fn save(&self, numberings: &[Numbering], cut: Vec<UnknownWord>) -> Result<()> {
        let aside = self.work.start()?;
        let vocabs = numberings::save(&self.passes.vocabs, numberings, aside.path())?;
        self.work.keep(aside, &self.vocabs_name, &Merged { vocabs, cut })
    }

    /// The numberings that an earlier merge settled on.
    fn merged(&self) -> Result<Option<Vec<Numbering>>> {
        let Some(Merged { vocabs: saved, .. }) = self.work.note(&self.vocabs_name) else { return Ok(None) };
        let loaded = numberings::load(
            &self.passes.vocabs,
            &self.fixed,
            &saved,
            &self.work.path(&self.vocabs_name),
            self.passes.job,
        );
        loaded.inspect_err(|_| self.work.discard(&self.vocabs_name)).map(Some)
    }

    fn finish_parts(&self, parts: &[usize], numberings: &[Numbering], held: Option<&Held>) -> Result<()> {
        each_part(self.plan, parts, self.passes.job, self.work.is_kept, |lane| {
            let (aside, scan_name) = (self.work.start()?, self.scan_name(lane.part));
            let from_spills = |scanned: &Scanned, spills: &[Spill], tallies: &[_], final_ids: &[_]| {
                self.passes.finish(
                    &self.pass(lane, &self.columns(lane.part)?, aside.path()),
                    scanned,
                    spills,
                    (tallies, final_ids),
                    numberings,
                )
            };
            let stored = || {
                // Text that was only counted left no ids, and its tallies need not be read.
                self.work.note(&scan_name).filter(|scanned: &Scanned| !scanned.blocks.is_empty())?;
                let (scanned, tallies) = self.scanned(lane.part)?;
                Some((Spill::open_all(&self.work.path(&scan_name), &scanned).ok()?, scanned, tallies))
            };
            let finished = if let Some(held) =
                held.filter(|held| lane.part == 0 && !held.scanned.blocks.is_empty())
            {
                from_spills(
                    &held.scanned,
                    &Spill::open_all(held.aside.path(), &held.scanned)?,
                    &held.tallies,
                    &held.final_ids,
                )?
            } else if let Some((spills, scanned, tallies)) = stored() {
                let of_vocab = |(tallies, numbering): (&Vec<Tally>, &Numbering)| {
                    tallies.par_iter().map(|tally| numbering.final_ids(&tally.tokens)).collect()
                };
                let (own, threads) = (numberings.to_vec(), lane.threads);
                let (final_ids, tallies) = lane.context.abandonable(move || {
                    in_pool(threads, || (Vec::from_iter(tallies.iter().zip(&own).map(of_vocab)), tallies))
                })??;
                from_spills(&scanned, &spills, &tallies, &final_ids)?
            } else {
                self.read(lane, aside.path(), |pass, blocks| self.passes.encode(pass, blocks, numberings))?
            };
            self.work.keep(aside, &self.shards_name(lane.part), &finished)?;
            // Nothing of it is needed once the vocabularies are kept.
            if self.work.path(&self.vocabs_name).exists() && self.work.path(&scan_name).exists() {
                self.work.discard(&scan_name);
            }
            Ok(())
        })
    }

    /// Takes over the finished parts of an `earlier` store in `store` that this job has too.
    fn adopt(&self, store: &Path, earlier: &[StoredPart]) -> Result<()> {
        let wanted: HashSet<_> = self.unfinished().into_iter().map(|part| self.shards_name(part)).collect();
        for parts in earlier.chunk_by(|a, b| a.split == b.split) {
            let mut before = vec![0; parts[0].finished.columns.len()];
            for StoredPart { name, split, finished } in parts {
                if wanted.contains(name) {
                    let aside = self.work.start()?;
                    link_shards(finished, split, &before, |own, in_store| {
                        link(&store.join(in_store), &aside.path().join(own))
                    })?;
                    self.work.keep(aside, name, finished)?;
                }
                before
                    .iter_mut()
                    .zip(&finished.columns)
                    .for_each(|(before, column)| *before += column.shards.len());
            }
        }
        Ok(())
    }

    /// Joins the finished parts into a store in `folder`. Returns the parts too.
    pub fn commit(&self, folder: &Path, mut notes: Notes) -> Result<(Manifest, Vec<StoredPart>)> {
        let gone = || Error::store("some of the finished work has gone").with_hint("run this again");
        let (mut splits, mut parts) = (Vec::new(), Vec::new());
        let Merged { vocabs, cut } = self.work.note(&self.vocabs_name).ok_or_else(gone)?;
        for (index, (whole, range)) in self.dataset.splits.iter().zip(&self.plan.splits).enumerate() {
            let (mut counts, mut columns) = (Counts::default(), Vec::new());
            for part in range.clone() {
                let finished = self.finished(part).ok_or_else(gone)?;
                let (name, before) = (
                    self.shards_name(part),
                    Vec::from_iter(columns.iter().map(|column: &ColumnInfo| column.shards.len())),
                );
                link_shards(&finished, &whole.name, &before, |own, in_store| {
                    link(&self.work.path(&name).join(own), &folder.join(in_store))
                })?;
                counts.add(&finished.counts);
                if columns.is_empty() {
                    columns.clone_from(&finished.columns);
                } else {
                    columns
                        .iter_mut()
                        .zip(&finished.columns)
                        .for_each(|(column, more)| column.shards.extend(&more.shards));
                }
                parts.push(StoredPart { name, split: whole.name.clone(), finished });
            }
            counts.require_text(whole)?;
            let texts = columns.iter().filter(|column| column.kind == ColumnKind::Tokens);
            let tokens = texts
                .flat_map(|column| {
                    column.shards.iter().map(|shard| shard.ids.bytes / column.dtype.width() as u64)
                })
                .sum();
            let Counts { records, unknown, dropped, input: checksum, .. } = counts;
            let words = if self.is_learned_from(index) {
                UnknownWords { words: cut.clone(), sampled: false }
            } else {
                unknown::of_parts(
                    &Vec::from_iter(parts[range.clone()].iter().map(|part| &part.finished.unknown)),
                    unknown,
                )
            };
            notes.unknown.extend((!words.words.is_empty()).then(|| (whole.name.clone(), words)));
            let (name, input) = (whole.name.clone(), InputInfo { files: whole.inputs.len(), checksum });
            splits.push(SplitInfo {
                name,
                fingerprint: String::new(),
                records,
                tokens,
                unknown,
                dropped,
                input,
                columns,
            });
        }
        let job = self.passes.job;
        let manifest = Manifest::new(job.recorded_options.clone(), job.spec, vocabs, splits, notes);
        let of_vocabs = self.work.path(&self.vocabs_name);
        manifest
            .files()
            .iter()
            .filter(|file| of_vocabs.join(file).exists())
            .try_for_each(|file| link(&of_vocabs.join(file), &folder.join(file)))?;
        let manifest = write_manifest(folder, manifest)?;
        // Nothing that cannot be opened may take the place of a good store.
        crate::Corpus::open(folder).map(|_| (manifest, parts))
    }
}

fn among(mut parts: Vec<usize>, chosen: &[usize]) -> Vec<usize> {
    let chosen: HashSet<_> = chosen.iter().collect();
    parts.retain(|part| chosen.contains(part));
    parts
}

/// Calls `link` with each of a part's files as the part names it, and as a store does where each column has
/// `before` shards ahead of it.
fn link_shards(
    part: &Finished,
    split: &str,
    before: &[usize],
    link: impl Fn(&Path, &Path) -> Result<()>,
) -> Result<()> {
    for (index, column) in part.columns.iter().enumerate() {
        let before = before.get(index).copied().unwrap_or(0);
        for shard in 0..column.shards.len() {
            let [own, in_store] =
                [shard, before + shard].map(|shard| shard_paths(split, &column.name, shard));
            own.iter().zip(&in_store).try_for_each(|(own, in_store)| link(own, in_store))?;
        }
    }
    Ok(())
}
