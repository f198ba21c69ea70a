//! Epochs, steps and ranks, written once for every batcher.

use std::ops::Range;
use std::sync::Arc;

use super::ahead::ReadAhead;
use super::arrays::keep_freed_batches;
use super::mix::Mix;
use super::options::Ranks;
use super::source::{Layout, Row, Source};
use super::{Batch, Integer};
use crate::{Error, Result, Split};

/// How many steps ahead the disk is asked to read.
const STEPS_AHEAD: u64 = 4;

/// What becomes of a last step that is not full.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tail {
    Drop,
    /// Filler rows give it the shape of the others.
    Fill,
    /// Its rows are spread over the ranks, with only the filler that makes those equal.
    Spread,
}

/// Where a step starts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor {
    pub epoch: u64,
    pub position: u64,
    /// The size of step that the epoch was laid out for. It outlasts a resize until the epoch ends.
    pub step_size: u64,
}

pub(super) enum Rows {
    One(Arc<Source>),
    Mix(Mix),
}

/// All that a batcher's epochs share.
pub(super) struct Plan {
    pub rows: Rows,
    /// The positions that one rank takes in a step.
    pub batch_size: u64,
    pub ranks: Ranks,
    pub tail: Tail,
    pub read_ahead: ReadAhead,
}

impl Plan {
    pub fn step_size(&self) -> u64 {
        self.batch_size * self.ranks.world_size
    }

    /// The source whose layout all rows have.
    pub fn source(&self) -> &Source {
        match &self.rows {
            Rows::One(source) => source,
            Rows::Mix(mix) => mix.first(),
        }
    }

    /// Whether a step starts at `cursor`. A mix runs on past the end of its epoch.
    pub fn has_step(&self, cursor: Cursor) -> bool {
        let needed = if self.tail == Tail::Drop { self.step_size() } else { 1 };
        self.remaining(cursor) >= needed
    }

    fn remaining(&self, cursor: Cursor) -> u64 {
        let end = if let Rows::One(source) = &self.rows { source.len() } else { u64::MAX };
        end.saturating_sub(cursor.position)
    }

    /// The rows at those of `offsets` from `cursor` that are within the epoch.
    fn rows(&self, cursor: Cursor, offsets: Range<u64>) -> Result<Vec<Row<'_>>> {
        let position = |offset: u64| cursor.position + offset.min(self.remaining(cursor));
        let positions = position(offsets.start)..position(offsets.end);
        match &self.rows {
            Rows::One(source) => source.rows(cursor.epoch, cursor.step_size, positions),
            Rows::Mix(mix) => Ok(mix.rows(cursor.epoch, cursor.step_size, positions)),
        }
    }

    /// The offsets from `cursor` that are this rank's.
    fn share(&self, cursor: Cursor) -> Range<u64> {
        let height = match self.tail {
            Tail::Spread => self.batch_size.min(self.remaining(cursor).div_ceil(self.ranks.world_size)),
            Tail::Drop | Tail::Fill => self.batch_size,
        };
        self.ranks.rank * height..(self.ranks.rank + 1) * height
    }

    pub fn fill<T: Integer>(&self, cursor: Cursor, batch: &mut Batch<T>) -> Result<()> {
        if self.read_ahead.is_due() {
            for steps in [0, STEPS_AHEAD] {
                let position = cursor.position.saturating_add(steps * self.step_size());
                let cursor = Cursor { position, ..cursor };
                if self.has_step(cursor) {
                    self.rows(cursor, self.share(cursor))?.into_iter().for_each(Row::read_ahead);
                }
            }
        }
        batch.clear();
        let (source, share) = (self.source(), self.share(cursor));
        if matches!(&source.layout, Layout::Padded(padded) if padded.max_tokens().is_none()) {
            // The whole step sets the width, so that the ranks' arrays are slices of one array.
            let own = share.start as usize..share.end as usize;
            return source.build(&self.rows(cursor, 0..self.step_size())?, own, batch);
        }
        let height = (share.end - share.start) as usize;
        let rows = self.rows(cursor, share)?;
        source.build(&rows, 0..rows.len().max(height), batch)
    }
}

/// What an epoch leaves out, over all ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LeftOut {
    /// Windows, records or packed rows that would not fill a last step. When shuffled, they differ by epoch.
    pub rows: u64,
    /// Tokens that lie in no row of `windows` or `bptt`.
    pub tokens: u64,
}

/// One rank's batches for one epoch, any of which can be had at once. Clones are cheap.
#[derive(Clone)]
pub struct Batches {
    pub(super) plan: Arc<Plan>,
    pub(super) epoch: u64,
}

impl Batches {
    pub(super) fn new(rows: Rows, batch_size: u64, ranks: Ranks, tail: Tail) -> Self {
        keep_freed_batches();
        Self {
            plan: Arc::new(Plan { rows, batch_size, ranks, tail, read_ahead: ReadAhead::new() }),
            epoch: 0,
        }
    }

    pub(super) fn of(source: Source, batch_size: u64, ranks: Ranks, tail: Tail) -> Self {
        Self::new(Rows::One(Arc::new(source)), batch_size, ranks, tail)
    }

    /// The number of steps in an epoch: the same for every rank and epoch, and at least one.
    #[expect(clippy::len_without_is_empty, reason = "an empty epoch is refused when the batcher is made")]
    pub fn len(&self) -> usize {
        let step_size = self.plan.step_size();
        (match &self.plan.rows {
            Rows::One(source) if self.plan.tail == Tail::Drop => source.len() / step_size,
            Rows::One(source) => source.len().div_ceil(step_size),
            Rows::Mix(mix) => mix.steps(step_size),
        }) as usize
    }

    /// The same batcher at another epoch. A new batcher is at epoch 0.
    pub fn epoch(&self, epoch: u64) -> Self {
        Self { plan: self.plan.clone(), epoch }
    }

    pub(super) fn cursor(&self, step: usize) -> Cursor {
        let step_size = self.plan.step_size();
        Cursor { epoch: self.epoch, position: step as u64 * step_size, step_size }
    }

    /// The batch at `step`, in fresh arrays of `i64`.
    pub fn get(&self, step: usize) -> Result<Batch> {
        let mut batch = Batch::default();
        self.fill(step, &mut batch)?;
        Ok(batch)
    }

    /// Replaces `batch` with the one at `step`, reusing its buffers. A `Batch<i32>` gets 32-bit ids.
    pub fn fill<T: Integer>(&self, step: usize, batch: &mut Batch<T>) -> Result<()> {
        if step >= self.len() {
            return Err(Error::argument(format!("there is no step {step} among {}", self.len())));
        }
        self.plan.fill(self.cursor(step), batch)
    }

    /// The epoch's batches in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Result<Batch>> + use<> {
        let batches = self.clone();
        (0..self.len()).map(move |step| batches.get(step))
    }

    /// What this epoch leaves out.
    pub fn left_out(&self) -> Result<LeftOut> {
        let Rows::One(source) = &self.plan.rows else { return Ok(LeftOut::default()) };
        let end = self.cursor(self.len());
        let mut left_out = LeftOut { rows: self.plan.remaining(end), tokens: 0 };
        match &source.layout {
            Layout::Windows(windows) => left_out.tokens = windows.unused_tokens(),
            Layout::Padded(padded) if padded.max_tokens().is_some() && left_out.rows > 0 => {
                left_out.rows = self.plan.rows(end, 0..left_out.rows)?.len() as u64;
            }
            _ => {}
        }
        Ok(left_out)
    }
}

impl std::fmt::Debug for Batches {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Batches")
            .field("epoch", &self.epoch)
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}

/// The error for a split that `has` too little for one step.
pub(super) fn too_short(split: &Split, has: &str, batch_size: u64, ranks: Ranks) -> Error {
    let each =
        if ranks.world_size > 1 { format!(" on each of {} ranks", ranks.world_size) } else { String::new() };
    Error::argument(format!("{} has {has}: too few for a batch of {batch_size}{each}", split.info().name))
}
