//! `packed`: whole documents in rows of one length, by best-fit-decreasing.
//!
//! Documents of equal length are interchangeable, so the packing is worked out on the histogram of lengths, for
//! runs of rows at a time. Only a counting sort touches each document. Each epoch then deals the documents of each
//! length afresh, which changes a row's company without changing the plan.

use std::collections::BTreeMap;
use std::ops::Range;

use super::batches::{Tail, too_short};
use super::options::shape;
use super::source::{Layout, Row, Source};
use super::{Batch, Batches, IGNORE, Integer, Options, Values};
use crate::prefetch::prefetch;
use crate::store::{Ids, StoredColumn};
use crate::{Error, Result, Split};

impl Split {
    /// Whole records packed into rows of `length`, shuffled; only a longer one is cut. Gives `inputs`, `targets`,
    /// `mask`, `positions` and `segments`, each `[batch_size, length]`, and `cu_seqlens`. Takes `seed`, `shuffle`
    /// and `drop_last`.
    pub fn packed(&self, batch_size: usize, length: usize, options: &Options) -> Result<Batches> {
        options.only("packed", &["seed", "shuffle", "drop_last"])?;
        let ((batch_size, length), ranks) = (shape(batch_size, length)?, options.ranks()?);
        let packing = Packing::new(self.tokens(), length)?;
        let tail = if options.drops_last(self) { Tail::Drop } else { Tail::Fill };
        if packing.rows() == 0 {
            return Err(Error::argument(format!("{} has no tokens", self.info().name))
                .with_hint("choose another split"));
        } else if tail == Tail::Drop && packing.rows() < batch_size * ranks.world_size {
            let has =
                format!("{} tokens, which fill {} rows of {length}", self.tokens().len(), packing.rows());
            return Err(too_short(self, &has, batch_size, ranks)
                .with_hint("pass a smaller batch_size or length, or turn drop_last off"));
        }
        let source = Source { split: self.clone(), layout: Layout::Packed(packing), order: options.order() };
        Ok(Batches::of(source, batch_size, ranks, tail))
    }
}

/// Each row of a run gets `each` pieces of `len` tokens.
struct Placement {
    first_row: u64,
    len: u64,
    each: u64,
    /// Where the run's pieces begin in `Packing::starts`.
    first_piece: u64,
    /// What these rows got before.
    previous: Option<usize>,
}

/// Rows that have had the same placements.
#[derive(Clone)]
struct Run {
    rows: Range<u64>,
    last: Option<usize>,
}

/// The rows that short pieces share come first, then those that a long document fills alone.
pub(super) struct Packing {
    pub length: u64,
    /// Where each short piece starts, sorted by its length. A short piece is a document, or the end of one.
    starts: Vec<u64>,
    /// By length, where the pieces of that length end in `starts`.
    ends: Vec<u64>,
    placements: Vec<Placement>,
    /// In order of row.
    runs: Vec<Run>,
    shared_rows: u64,
    /// Each document that fills a row, after the number of rows filled by those before it.
    long: Vec<(u64, Range<u64>)>,
    full_rows: u64,
}

impl Packing {
    fn new(tokens: &StoredColumn, length: u64) -> Result<Self> {
        let short_len = |document: &Range<u64>| match document.end - document.start {
            len if len < length => len as usize,
            len => (len % length) as usize,
        };
        let (mut counts, mut long, mut full_rows) = (vec![0u64], Vec::new(), 0);
        tokens.ranges().try_for_each(|document| {
            let document = document?;
            let len = short_len(&document);
            counts.resize(counts.len().max(len + 1), 0);
            counts[len] += 1;
            if document.end - document.start >= length {
                long.push((full_rows, document.clone()));
                full_rows += (document.end - document.start) / length;
            }
            Ok::<(), Error>(())
        })?;

        // Each entry moves from the start of its length's pieces to their end.
        let mut ends =
            Vec::from_iter(counts.iter().scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count))));
        let mut starts = vec![0; tokens.records() as usize];
        tokens.ranges().flatten().for_each(|document| {
            let len = short_len(&document);
            starts[ends[len] as usize] = document.end - len as u64;
            ends[len] += 1;
        });

        let (placements, runs) = best_fit(&ends, length);
        let shared_rows = runs.last().map_or(0, |run| run.rows.end);
        Ok(Self { length, starts, ends, placements, runs, shared_rows, long, full_rows })
    }

    pub fn rows(&self) -> u64 {
        self.shared_rows + self.full_rows
    }

    /// Replaces `pieces` with those of a row, and says whether a document goes on after its piece.
    pub fn pieces(&self, row: Row, pieces: &mut Vec<Range<u64>>) -> bool {
        pieces.clear();
        if let Some(index) = row.index.checked_sub(self.shared_rows) {
            let (first, document) = &self.long[self.long.partition_point(|(first, _)| *first <= index) - 1];
            let start = document.start + (index - first) * self.length;
            pieces.push(start..start + self.length);
            return start + self.length < document.end;
        }
        let mut next = self.runs[self.runs.partition_point(|run| run.rows.end <= row.index)].last;
        while let Some(&Placement { first_row, len, each, first_piece, previous }) =
            next.map(|at| &self.placements[at])
        {
            let first = first_piece + (row.index - first_row) * each;
            for piece in first..first + each {
                let equals = self.ends[len as usize - 1]..self.ends[len as usize];
                let place = row.order.within(piece, equals);
                prefetch(&self.starts, place as usize);
                pieces.push(place..place + len);
            }
            next = previous;
        }
        // Only now are their starts read, so that the waits for memory overlap.
        for piece in pieces {
            let start = self.starts[piece.start as usize];
            *piece = start..start + (piece.end - piece.start);
        }
        false
    }
}

/// Puts each piece, longest first, in the row that it leaves the least room in. `ends` is as in [`Packing`].
fn best_fit(ends: &[u64], length: u64) -> (Vec<Placement>, Vec<Run>) {
    // By room left, then first row. The last is the endless run of rows not yet begun.
    let mut open = BTreeMap::from([((length, 0), Run { rows: 0..u64::MAX, last: None })]);
    let mut placements = Vec::new();
    for len in (1..ends.len() as u64).rev() {
        let mut pieces = ends[len as usize - 1]..ends[len as usize];
        while !pieces.is_empty() {
            let (&key @ (room, first_row), _) = open.range((len, 0)..).next().expect("an empty row has room");
            let run = open.remove(&key).expect("it was just found");
            // The row that fits best fits better still with each piece, until it is full.
            let each = (room / len).min(pieces.end - pieces.start);
            let end = run.rows.end.min(first_row + (pieces.end - pieces.start) / each);
            open.insert(
                (room - each * len, first_row),
                Run { rows: first_row..end, last: Some(placements.len()) },
            );
            placements.push(Placement {
                first_row,
                len,
                each,
                first_piece: pieces.start,
                previous: run.last,
            });
            pieces.start += (end - first_row) * each;
            if end < run.rows.end {
                open.insert((room, end), Run { rows: end..run.rows.end, last: run.last });
            }
        }
    }
    let mut runs = Vec::from_iter(open.into_values().filter(|run| run.last.is_some()));
    runs.sort_unstable_by_key(|run| run.rows.start);
    (placements, runs)
}

pub(super) fn build<T: Integer>(
    source: &Source,
    length: u64,
    rows: &[Row],
    height: usize,
    batch: &mut Batch<T>,
) -> Result<()> {
    let (shape, len) = ([height, length as usize], height * length as usize);
    let mut inputs = batch.filled(len, source.pad(source.split.tokens()))?;
    let mut filled = |value: i32| batch.filled(len, value.into());
    let (mut targets, mut positions, mut segments) = (filled(IGNORE)?, filled(0)?, filled(0)?);
    let (mut mask, mut cu_seqlens, mut pieces) = (vec![false; len], vec![0], Vec::new());
    for index in 0..height {
        let (mut at, mut segment) = (index * shape[1], 0);
        if let Some(&row) = rows.get(index) {
            let Layout::Packed(packing) = &row.source.layout else { unreachable!("a mix has one layout") };
            let tokens = row.source.split.tokens();
            let goes_on = packing.pieces(row, &mut pieces);
            pieces.iter().for_each(|piece| match tokens.rest_of_shard(piece.start) {
                Ids::U16(ids) => prefetch(ids, 0),
                Ids::U32(ids) => prefetch(ids, 0),
            });
            for piece in &pieces {
                let end = at + (piece.end - piece.start) as usize;
                segment += 1;
                tokens.copy_to(piece.start, &mut inputs[at..end]);
                tokens.copy_to(piece.start + 1, &mut targets[at..end - usize::from(!goes_on)]);
                positions[at..end].iter_mut().zip(0..).for_each(|(to, position)| *to = T::from_id(position));
                segments[at..end].fill(segment.into());
                mask[at..end].fill(true);
                cu_seqlens.push(end as i32);
                at = end;
            }
        }
        // Padding is a sequence of its own, so that the offsets describe the flattened arrays as they are.
        if at < (index + 1) * shape[1] {
            cu_seqlens.push(((index + 1) * shape[1]) as i32);
        }
    }
    batch.push("inputs", &shape, Values::Ids(inputs));
    batch.push("targets", &shape, Values::Ids(targets));
    batch.push("mask", &shape, Values::Mask(mask));
    batch.push("positions", &shape, Values::Ids(positions));
    batch.push("segments", &shape, Values::Ids(segments));
    batch.push("cu_seqlens", &[cu_seqlens.len()], Values::Offsets(cu_seqlens));
    Ok(())
}
