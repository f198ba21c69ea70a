//! Running text in rows of one length: `windows`, `eval_windows` and `bptt`.

use std::hint::black_box;
use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::batches::{Tail, too_short};
use super::options::{Ranks, at_least_one, shape};
use super::order::Order;
use super::source::{Layout, Row, Source};
use super::{Batch, Batches, IGNORE, Integer, Options, Values};
use crate::prefetch::prefetch;
use crate::store::Ids;
use crate::{Error, Result, Split};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cut {
    /// Row `i` starts at `i × stride`, and is whole.
    Whole { stride: u64 },
    /// The same, but the last row may be short, and a row scores only the targets that the one before lacks.
    Scored { stride: u64 },
    /// The text is `lanes` equal stretches, and row `i` continues stretch `i % lanes`.
    Lanes { lanes: u64, time_major: bool, drop_last: bool },
}

pub(super) struct Windows {
    pub cut: Cut,
    pub length: u64,
    pub rows: u64,
    tokens: u64,
}

impl Split {
    /// Windows of `length` tokens, shuffled: `inputs`, and `targets` one token later, each
    /// `[batch_size, length]`. Takes `stride`, `seed` and `shuffle`.
    pub fn windows(&self, batch_size: usize, length: usize, options: &Options) -> Result<Batches> {
        options.only("windows", &["stride", "seed", "shuffle"])?;
        let stride = at_least_one("stride", options.stride.unwrap_or(length.max(1)))?;
        let ((batch_size, length), ranks) = (shape(batch_size, length)?, options.ranks()?);
        let tokens = self.tokens().len();
        let rows = tokens.checked_sub(length + 1).map_or(0, |room| room / stride + 1);
        if rows < batch_size * ranks.world_size {
            let has = format!("{tokens} tokens, which make {rows} windows of {length}");
            return Err(too_short(self, &has, batch_size, ranks).with_hint(
                "pass a smaller batch_size, length or stride; to score a short text, use eval_windows",
            ));
        }
        let windows = Windows { cut: Cut::Whole { stride }, length, rows, tokens };
        Ok(windows.batches(self, options.order(), batch_size, ranks, Tail::Drop))
    }

    /// Windows in order that score every token after the first exactly once: `inputs`, `targets` and a `mask` of
    /// the scored targets, each `[batch_size, length]`. With a `stride` below `length`, the rest is context.
    pub fn eval_windows(&self, batch_size: usize, length: usize, options: &Options) -> Result<Batches> {
        options.only("eval_windows", &["stride"])?;
        let stride = at_least_one("stride", options.stride.unwrap_or(length.max(1)))?;
        let ((batch_size, length), ranks) = (shape(batch_size, length)?, options.ranks()?);
        let tokens = self.tokens().len();
        if stride > length {
            let message = format!("a stride of {stride} would skip tokens between windows of {length}");
            return Err(Error::argument(message).with_hint(format!("pass a stride from 1 to {length}")));
        } else if tokens < 2 {
            let message = format!("{} has {tokens} tokens, so there is no target to score", self.info().name);
            return Err(Error::argument(message).with_hint("choose a split with two tokens or more"));
        }
        let rows = 1 + (tokens - 1).saturating_sub(length).div_ceil(stride);
        let windows = Windows { cut: Cut::Scored { stride }, length, rows, tokens };
        Ok(windows.batches(self, Order(None), batch_size, ranks, Tail::Fill))
    }

    /// `inputs` and `targets` in which each row continues in the next batch, for a recurrent model that carries
    /// its state. They are `[batch_size, length]`, or with `time_major` the reverse. Also takes `drop_last`.
    pub fn bptt(&self, batch_size: usize, length: usize, options: &Options) -> Result<Batches> {
        options.only("bptt", &["time_major", "drop_last"])?;
        let ((batch_size, length), ranks) = (shape(batch_size, length)?, options.ranks()?);
        let (tokens, lanes, time_major) =
            (self.tokens().len(), batch_size * ranks.world_size, options.time_major);
        let drop_last = options.drop_last.unwrap_or(!time_major);
        let targets = (tokens / lanes).saturating_sub(1);
        let steps = if drop_last { targets / length } else { targets.div_ceil(length) };
        if steps == 0 {
            let has = format!("{tokens} tokens, or {targets} targets a row where length is {length}");
            return Err(
                too_short(self, &has, batch_size, ranks).with_hint("pass a smaller batch_size or length")
            );
        }
        let windows =
            Windows { cut: Cut::Lanes { lanes, time_major, drop_last }, length, rows: steps * lanes, tokens };
        Ok(windows.batches(self, Order(None), batch_size, ranks, Tail::Drop))
    }
}

impl Windows {
    fn batches(self, split: &Split, order: Order, batch_size: u64, ranks: Ranks, tail: Tail) -> Batches {
        Batches::of(
            Source { split: split.clone(), layout: Layout::Windows(self), order },
            batch_size,
            ranks,
            tail,
        )
    }

    /// Where a row's inputs lie. Its targets lie one token later.
    pub fn inputs(&self, row: u64) -> Range<u64> {
        let (start, limit) = match self.cut {
            Cut::Whole { stride } | Cut::Scored { stride } => (row * stride, self.tokens),
            Cut::Lanes { lanes, .. } => {
                let (lane, lane_len) = (row % lanes, self.tokens / lanes);
                (lane * lane_len + row / lanes * self.length, (lane + 1) * lane_len)
            }
        };
        start..(start + self.length).min(limit - 1)
    }

    /// The number of tokens that are in no row.
    pub fn unused_tokens(&self) -> u64 {
        let end = self.inputs(self.rows - 1).end + 1;
        self.tokens
            - match self.cut {
                Cut::Whole { .. } | Cut::Scored { .. } => end.min(self.rows.saturating_mul(self.length + 1)),
                Cut::Lanes { lanes, .. } => lanes * (end - (lanes - 1) * (self.tokens / lanes)),
            }
    }

    pub fn settings(&self) -> String {
        match self.cut {
            Cut::Whole { stride } => format!("windows {} {stride}", self.length),
            Cut::Scored { stride } => format!("eval_windows {} {stride}", self.length),
            Cut::Lanes { time_major, drop_last, .. } => {
                format!("bptt {} {time_major} {drop_last}", self.length)
            }
        }
    }

    pub fn build<T: Integer>(
        &self,
        source: &Source,
        rows: &[Row],
        height: usize,
        batch: &mut Batch<T>,
    ) -> Result<()> {
        let len = height * self.length as usize;
        let (mut inputs, mut targets) = (batch.buffer(len)?, batch.buffer(len)?);
        copy_rows(rows, &mut inputs, &mut targets);
        let (mut shape, mut mask) = ([height, self.length as usize], None);
        match self.cut {
            Cut::Whole { .. } => {}
            Cut::Scored { stride } => {
                // Only the last row of all can be short, so everything after it is padding.
                inputs.resize(len, source.pad(source.split.tokens()));
                targets.resize(len, IGNORE.into());
                for (row, targets) in rows.iter().zip(targets.chunks_mut(shape[1])) {
                    let context = if row.index == 0 { 0 } else { self.length - stride };
                    targets[..context as usize].fill(IGNORE.into());
                }
                mask = Some(targets.iter().map(|&target| target != IGNORE.into()).collect());
            }
            Cut::Lanes { time_major, .. } => {
                shape[1] = inputs.len() / height;
                if time_major {
                    [inputs, targets] = [inputs, targets].map(|values| transposed(&values, shape));
                    shape.reverse();
                }
            }
        }
        batch.push("inputs", &shape, Values::Ids(inputs));
        batch.push("targets", &shape, Values::Ids(targets));
        if let Some(mask) = mask {
            batch.push("mask", &shape, Values::Mask(mask));
        }
        Ok(())
    }
}

/// Appends each row's inputs and targets.
fn copy_rows<T: Integer>(rows: &[Row], inputs: &mut Vec<T>, targets: &mut Vec<T>) {
    let places = Vec::from_iter(rows.iter().map(|row| {
        let Layout::Windows(windows) = &row.source.layout else { unreachable!("a mix has one layout") };
        let (tokens, Range { start, end }) = (row.source.split.tokens(), windows.inputs(row.index));
        let ids = tokens.rest_of_shard(start);
        prefetch(ids.bytes(), 0);
        (tokens, start..end + 1, ids)
    }));
    for (index, (tokens, range, ids)) in places.iter().enumerate() {
        let next = places.get(index + 1).map_or(*ids, |next| next.2).bytes();
        let len = (range.end - range.start) as usize;
        let joined = (ids.len() < len).then(|| tokens.to_vec(range.clone()));
        dispatch!(Level::new(), _simd => match joined.as_deref().map_or(*ids, Ids::U32) {
            Ids::U16(ids) => copy_row(&ids[..len], next, inputs, targets),
            Ids::U32(ids) => copy_row(&ids[..len], next, inputs, targets),
        });
    }
}

/// Asks for the `next` row a cache line at a time between the writes, which hides the wait for memory. Asking
/// for all of it at once measured 1.3 to 3 times as slow.
#[inline(always)]
fn copy_row<S: Copy + Into<u32>, T: Integer>(
    ids: &[S],
    next: &[u8],
    inputs: &mut Vec<T>,
    targets: &mut Vec<T>,
) {
    const CHUNK: usize = 16;
    let widen = |&id: &S| T::from_id(id.into());
    let (input_chunks, last_inputs) = ids[..ids.len() - 1].as_chunks::<CHUNK>();
    // Seeing that the two overlap, the compiler would share their loads and take the vectors apart to do it.
    let (target_chunks, last_targets) = black_box(&ids[1..]).as_chunks::<CHUNK>();
    for (index, (input_chunk, target_chunk)) in input_chunks.iter().zip(target_chunks).enumerate() {
        prefetch(next, index * CHUNK * size_of::<S>() + 64);
        inputs.extend_from_slice(&input_chunk.map(|id| widen(&id)));
        targets.extend_from_slice(&target_chunk.map(|id| widen(&id)));
    }
    inputs.extend(last_inputs.iter().map(widen));
    targets.extend(last_targets.iter().map(widen));
}

fn transposed<T: Copy>(values: &[T], [height, width]: [usize; 2]) -> Vec<T> {
    let mut columns = Vec::with_capacity(values.len());
    (0..width).for_each(|column| columns.extend((0..height).map(|row| values[row * width + column])));
    columns
}
