//! Endless iteration, and its checkpoint.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::batches::{Cursor, Plan, Rows, Tail};
use super::source::Layout;
use super::windows::{Cut, Windows};
use super::{Batch, Batches, Integer};
use crate::checksum::digest;
use crate::{Error, Result};

/// Where a [`Repeat`] is. It is the same on every rank.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    /// A digest of the data and of the options, but for those below.
    pub fingerprint: String,
    /// The epoch of the last batch. A mix is one stream, and stays at the epoch that it began with.
    pub epoch: u64,
    /// The rows of that epoch that all ranks have taken; with `max_tokens`, the batches.
    pub position: u64,
    /// `batch_size × world_size` when that epoch began.
    pub step_size: u64,
    /// The rows that a rank takes in a step; with `max_tokens`, 1.
    pub batch_size: u64,
    /// The number of ranks.
    pub world_size: u64,
}

/// One rank's batches, epoch after epoch without end.
#[derive(Clone)]
pub struct Repeat {
    plan: Arc<Plan>,
    cursor: Cursor,
}

impl Batches {
    /// The batches of this epoch and of every later one.
    pub fn repeat(&self) -> Repeat {
        Repeat { plan: self.plan.clone(), cursor: self.cursor(0) }
    }
}

impl Repeat {
    /// Replaces `batch` with the next one, reusing its buffers.
    pub fn fill<T: Integer>(&mut self, batch: &mut Batch<T>) -> Result<()> {
        let step_size = self.plan.step_size();
        if !self.plan.has_step(self.cursor) {
            self.cursor = Cursor { epoch: self.cursor.epoch.wrapping_add(1), position: 0, step_size };
        }
        self.plan.fill(self.cursor, batch)?;
        self.cursor.position += step_size;
        Ok(())
    }

    fn fingerprint(&self) -> String {
        let rows = match &self.plan.rows {
            Rows::One(source) => source.identity(),
            Rows::Mix(mix) => mix.identity(),
        };
        digest(format!("{rows} {}", self.plan.tail == Tail::Drop))
    }

    /// What to save in a checkpoint.
    pub fn state(&self) -> State {
        let Cursor { epoch, position, step_size } = self.cursor;
        let (batch_size, world_size) = (self.plan.batch_size, self.plan.ranks.world_size);
        State { fingerprint: self.fingerprint(), epoch, position, step_size, batch_size, world_size }
    }

    /// Goes on from `state`, which may come from another rank or world size. Fails if the data or any other
    /// option differs; the batch size may change only along with the world size.
    pub fn load_state(&mut self, state: &State) -> Result<()> {
        let (plan, &State { epoch, position, step_size, batch_size, world_size, .. }) = (&self.plan, state);
        let has_lanes =
            matches!(plan.source().layout, Layout::Windows(Windows { cut: Cut::Lanes { .. }, .. }));
        if state.fingerprint != self.fingerprint() {
            return Err(Error::argument("the state was saved from other data or other options").with_hint(
                "use the same store, split, batcher, length, seed and other options as when it was saved",
            ));
        } else if world_size == plan.ranks.world_size && batch_size != plan.batch_size {
            let message =
                format!("the state was saved with batch_size {batch_size}, not {}", plan.batch_size);
            return Err(Error::argument(message).with_hint(format!(
                "pass batch_size={batch_size}: it may change only along with world_size"
            )));
        } else if has_lanes && step_size != plan.step_size() {
            let message =
                format!("the state was saved with {step_size} lanes of bptt, not {}", plan.step_size());
            return Err(
                Error::argument(message).with_hint(format!("keep batch_size × world_size at {step_size}"))
            );
        } else if step_size == 0
            || step_size.max(position) >= 1 << 62
            || has_lanes && position % step_size != 0
        {
            return Err(Error::argument("the state is damaged: no batcher is ever at that position")
                .with_hint("load the state unchanged, as it was saved"));
        }
        self.cursor = Cursor { epoch, position, step_size };
        Ok(())
    }
}

impl Iterator for Repeat {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut batch = Batch::default();
        Some(self.fill(&mut batch).map(|()| batch))
    }
}
