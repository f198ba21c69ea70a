//! The steps that are taken for each part: scanning it, and finishing it.

use std::path::Path;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use crate::parallel::{in_pool, lock};
use crate::prepare::columns::ColumnPlan;
use crate::prepare::lanes::{Lane, each_part};
use crate::prepare::passes::{Pass, Scanned};
use crate::prepare::spill::{self, Spill};
use crate::read::{Blocks, Schema};
use crate::tokenize::{Numbering, Tally};
use crate::{ErrorKind, Result};

use super::{Held, Steps};

impl Steps<'_> {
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
    pub(super) fn is_learned_from(&self, index: usize) -> bool {
        index == 0 && self.fixed[0].is_none()
    }

    pub(super) fn scan_parts(&self, parts: &[usize], held: Option<&Mutex<Option<Held>>>) -> Result<()> {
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
    pub(super) fn scanned(&self, part: usize) -> Option<(Scanned, Vec<Vec<Tally>>)> {
        let scanned: Scanned = self.work.note(&self.scan_name(part))?;
        let tallies =
            spill::read_tallies(&self.work.path(&self.scan_name(part)), self.fixed.len(), scanned.threads)
                .ok()?;
        Some((scanned, tallies))
    }

    pub(super) fn finish_parts(
        &self,
        parts: &[usize],
        numberings: &[Numbering],
        held: Option<&Held>,
    ) -> Result<()> {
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
}
