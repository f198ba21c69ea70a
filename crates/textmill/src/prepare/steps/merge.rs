//! The step that settles the vocabularies from the parts' scans.

use crate::prepare::numberings;
use crate::store::UnknownWord;
use crate::tokenize::{Numbering, Pile};
use crate::{Error, Result};

use super::{Held, Merged, Steps};

impl Steps<'_> {
    /// Settles every vocabulary. Tallies are piled up part by part, so memory does not grow with their number.
    pub(super) fn learn(&self, mut held: Option<&mut Held>) -> Result<(Vec<Numbering>, Vec<UnknownWord>)> {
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

    pub(super) fn save(&self, numberings: &[Numbering], cut: Vec<UnknownWord>) -> Result<()> {
        let aside = self.work.start()?;
        let vocabs = numberings::save(&self.passes.vocabs, numberings, aside.path())?;
        self.work.keep(aside, &self.vocabs_name, &Merged { vocabs, cut })
    }

    /// The numberings that an earlier merge settled on.
    pub(super) fn merged(&self) -> Result<Option<Vec<Numbering>>> {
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
}
