//! The tallies of many parts, in memory that grows with their distinct tokens and not with their number.

use super::rank::{Merged, Tally};
use crate::parallel::in_pool;
use crate::{Result, VocabOrder};

pub(crate) struct Pile {
    order: VocabOrder,
    threads: usize,
    tallies: Vec<Tally>,
    parts: u64,
    /// The number of entries at which to merge them next.
    limit: usize,
}

impl Pile {
    pub fn new(order: VocabOrder, threads: usize) -> Self {
        Self { order, threads, tallies: Vec::new(), parts: 0, limit: 1 << 17 }
    }

    /// Adds the tallies of the next part.
    pub fn add(&mut self, tallies: Vec<Tally>) -> Result<()> {
        self.parts += 1;
        match self.order {
            VocabOrder::Frequency => self.tallies.extend(tallies.into_iter().filter(|tally| tally.len() > 0)),
            // A part's own places mean nothing beside another's.
            VocabOrder::FirstSeen => self.tallies.push(self.merged(&tallies, self.parts << 32)?),
        }
        if self.parts > 1 && self.tallies.iter().map(Tally::len).sum::<usize>() > self.limit {
            self.tallies = vec![self.merged(&self.tallies, 0)?];
            self.limit = self.limit.max(2 * self.tallies[0].len());
        }
        Ok(())
    }

    fn merged(&self, tallies: &[Tally], first_place: u64) -> Result<Tally> {
        in_pool(self.threads, || Merged::new(tallies).into_tally(self.order, first_place))
    }

    pub fn into_tallies(self) -> Vec<Tally> {
        self.tallies
    }
}
