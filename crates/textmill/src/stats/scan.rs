//! The one pass over a split: it counts ids and lengths, and hashes each record's texts.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fearless_simd::{Level, dispatch};
use foldhash::HashMap;
use twox_hash::XxHash3_128;

use super::lengths::{Histogram, LengthPairs};
use super::repeats::{Hashes, Repeats};
use super::stretches::{Stretch, Stretches};
use crate::parallel::in_any_order;
use crate::store::{ColumnKind, StoredColumn, damaged};
use crate::tokenize::Tally;
use crate::{Column, Context, Corpus, Result, Split, Step};

pub(super) struct Scan<'a> {
    pub context: &'a Context,
    pub threads: usize,
    /// The values in a stretch: few enough to stay in a core's cache from one use to the next.
    pub stretch_len: u64,
    /// In bytes of the store's values.
    done: AtomicU64,
    total: u64,
}

/// What was counted in a split.
#[derive(Default)]
pub(super) struct Counted {
    /// For each of the store's vocabularies, how often each id comes.
    pub ids: Vec<Vec<u64>>,
    /// By column.
    pub lengths: Vec<Histogram>,
    pub length_pairs: LengthPairs,
    pub blank: u64,
}

struct Worker<'a> {
    stretch: Stretch,
    values: Column<u32>,
    tallies: Vec<Tally>,
    counted: Counted,
    /// For each record of the stretch, the sum of its texts' hashes, and whether one has more than markers.
    sums: Vec<(u128, bool)>,
    /// For each long record, the sum over those of its pieces that this thread has met.
    pieces: HashMap<u64, u128>,
    hashes: Hashes<'a>,
}

fn bytes_in(column: &StoredColumn, values: u64) -> u64 {
    values * column.info().dtype.width() as u64
}

impl<'a> Scan<'a> {
    pub fn new(corpus: &Corpus, threads: usize, context: &'a Context) -> Self {
        let size =
            |split: Split| split.columns().iter().map(|column| bytes_in(column, column.len())).sum::<u64>();
        let total = corpus.splits().map(size).sum();
        Self { context, threads, stretch_len: 1 << 17, done: AtomicU64::new(0), total }
    }

    /// Counts `split`, and adds its records to `repeats`.
    pub fn split(&self, split: &Split, repeats: &mut Repeats<'a>) -> Result<Counted> {
        let (vocabs, columns) = (&split.corpus().manifest().vocabs, split.columns());
        let empty = || Counted { lengths: vec![Histogram::default(); columns.len()], ..Counted::default() };
        let worker = |_| Worker {
            stretch: Stretch::default(),
            values: Column::default(),
            tallies: vocabs.iter().map(|_| Tally::default()).collect(),
            counted: empty(),
            sums: Vec::new(),
            pieces: HashMap::default(),
            hashes: repeats.hashes(),
        };
        let useful = (split.info().tokens + split.len()).div_ceil(self.stretch_len).max(1);
        let mut workers = Vec::from_iter((0..useful.min(self.threads as u64)).map(worker));
        let mut stretches = Stretches::new(split, self.stretch_len);
        in_any_order(
            &mut workers,
            |worker| stretches.take(&mut worker.stretch),
            |worker, _| self.count(split, worker),
        )?;

        let mut all = Counted { ids: vocabs.iter().map(|vocab| vec![0; vocab.size]).collect(), ..empty() };
        let (mut long, mut hashes) = (HashMap::default(), Vec::new());
        for Worker { tallies, counted, pieces, hashes: own, .. } in workers {
            for (all, tally) in all.ids.iter_mut().zip(tallies) {
                all.iter_mut().zip(tally.counts).for_each(|(all, count)| *all += count);
            }
            all.lengths.iter_mut().zip(counted.lengths).for_each(|(all, lengths)| all.merge(&lengths));
            all.length_pairs.merge(counted.length_pairs);
            all.blank += counted.blank;
            pieces.into_iter().for_each(|(record, sum)| add(long.entry(record).or_default(), sum));
            hashes.push(own);
        }
        long.into_values().try_for_each(|hash| hashes[0].push(hash))?;
        repeats.add_split(hashes).map(|()| all)
    }

    fn count(&self, split: &Split, worker: &mut Worker) -> Result<()> {
        let Worker { stretch, values, tallies, counted, sums, pieces, hashes } = worker;
        let (vocabs, columns) = (&split.corpus().manifest().vocabs, split.columns());
        sums.clear();
        sums.resize(stretch.offsets[0].len() - 1, (0, false));
        let mut bytes = 0;
        for (index, column) in columns.iter().enumerate() {
            let (info, range) = (column.info(), stretch.values(index, self.stretch_len));
            counted.lengths[index].extend(stretch.lengths(index));
            bytes += bytes_in(column, range.end - range.start);
            let Some(vocab) = vocabs.iter().position(|vocab| Some(&vocab.name) == info.vocab.as_ref()) else {
                continue;
            };
            column.read(range, &mut values.values)?;
            if info.kind == ColumnKind::Tags {
                values.values.retain(|&tag| tag != info.dtype.no_tag());
            }
            let largest =
                dispatch!(Level::new(), _simd => values.values.iter().fold(0, |max, &id| id.max(max)));
            if !values.values.is_empty() && largest as usize >= vocabs[vocab].size {
                let fault = format!(
                    "{} of {} holds the id {largest}, which its vocabulary lacks",
                    info.name,
                    split.info().name
                );
                return Err(damaged(split.corpus().path(), fault));
            }
            tallies[vocab].add(&[values], vocabs[vocab].size, None);
            if info.kind == ColumnKind::Tokens {
                hash(stretch, index, &values.values, super::samples::marker_count(split, column), sums);
            }
        }
        if columns.get(1).is_some_and(|second| second.info().kind == ColumnKind::Tokens) {
            counted.length_pairs.extend(stretch.lengths(0).zip(stretch.lengths(1)));
        }
        if stretch.piece.is_some() {
            add(pieces.entry(stretch.record).or_default(), sums[0].0);
        } else {
            for &(hash, has_text) in &*sums {
                if has_text { hashes.push(hash)? } else { counted.blank += 1 }
            }
        }
        let done = self.done.fetch_add(bytes, Relaxed) + bytes;
        self.context.report(Step::Read, &split.info().name, done, Some(self.total))
    }
}

fn add(sum: &mut u128, hash: u128) {
    *sum = sum.wrapping_add(hash);
}

/// Adds the `ids` of the stretch's `column` to the `sums` of its records.
///
/// A record's hash is a sum over its columns and pieces, each seeded by its place, so pieces may come in any order.
fn hash(stretch: &Stretch, column: usize, ids: &[u32], markers: u64, sums: &mut [(u128, bool)]) {
    let seed = (column as u64) << 48 | stretch.piece.unwrap_or(0);
    let add_ids = |(sum, has_text): &mut (u128, bool), ids: &[u32]| {
        // How many empty pieces a column has depends on the other columns, so they add nothing.
        if !ids.is_empty() {
            add(sum, XxHash3_128::oneshot_with_seed(seed, bytemuck::cast_slice(ids)));
            *has_text |= ids.len() as u64 > markers;
        }
    };
    if stretch.piece.is_some() {
        return add_ids(&mut sums[0], ids);
    }
    let offsets = &stretch.offsets[column];
    for (sum, pair) in sums.iter_mut().zip(offsets.windows(2)) {
        add_ids(sum, &ids[(pair[0] - offsets[0]) as usize..(pair[1] - offsets[0]) as usize]);
    }
}
