//! Merging what several threads counted into one list of distinct tokens, in the vocabulary's order.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use super::encoder::UNKNOWN;
use crate::{Column, VocabOrder};

/// What one thread counted, by provisional id.
#[derive(Default)]
pub(crate) struct Tally {
    pub tokens: Column<u8>,
    counts: Vec<u64>,
    /// Where each token first stood: its block's number, then its place there. Kept only if the order needs it.
    first_seen: Vec<u64>,
}

impl Tally {
    /// Counts the `ids` of block number `block`, of which none is above `id_count`.
    pub fn add(&mut self, ids: &[u32], id_count: usize, block: u64, order: VocabOrder) {
        self.counts.resize(id_count, 0);
        let counts = &mut self.counts[..];
        if order == VocabOrder::FirstSeen {
            self.first_seen.resize(id_count, u64::MAX);
            for (place, &id) in (block << 31..).zip(ids) {
                let first = &mut self.first_seen[id as usize];
                *first = place.min(*first);
            }
        }
        ids.iter().for_each(|&id| counts[id as usize] += 1);
    }
}

/// Distinct tokens in order, with their counts.
pub(super) struct Ranking {
    pub tokens: Column<u8>,
    pub counts: Vec<u64>,
    /// For each tally, the rank of each of its tokens; [`UNKNOWN`] for one that it never counted.
    pub ranks: Vec<Vec<u32>>,
}

/// The tallies' tokens under one numbering.
struct Entries<'a> {
    tallies: &'a [Tally],
    starts: Vec<usize>,
}

/// Token bytes in a sort key. They are followed by a byte for how many are used, then by the entry's number.
const KEY_BYTES: usize = 11;

impl Entries<'_> {
    /// The tally and provisional id of the entry whose number ends `key`.
    fn locate(&self, key: u128) -> (usize, usize) {
        let entry = key as u32 as usize;
        let tally = self.starts.partition_point(|&start| start <= entry) - 1;
        (tally, entry - self.starts[tally])
    }

    fn token(&self, key: u128) -> &[u8] {
        let (tally, id) = self.locate(key);
        self.tallies[tally].tokens.get(id)
    }

    fn count(&self, key: u128) -> u64 {
        let (tally, id) = self.locate(key);
        self.tallies[tally].counts[id]
    }

    /// A key that sorts as the entry's token does from byte `depth` on, as far as it reaches.
    fn key(&self, entry: u128, depth: usize) -> u128 {
        let (tally, id) = self.locate(entry);
        let tokens = &self.tallies[tally].tokens;
        let range = tokens.range(id);
        let (from, len) = (&tokens.values[range.start + depth..], range.len() - depth);
        let bytes = from
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|at| from.get(at).copied().unwrap_or(0)));
        let kept = u128::from_be_bytes(bytes) & !(u128::MAX >> (8 * len.min(KEY_BYTES)));
        kept | (len.min(KEY_BYTES + 1) as u128) << 32 | u128::from(entry as u32)
    }

    /// Finishes sorting `run`, whose keys tie, and marks each distinct token in it.
    fn settle(&self, run: &mut [u128], depth: usize) {
        const MAX_DEPTH: usize = 16 * KEY_BYTES;
        let goes_on = (run[0] >> 32) as u8 as usize > KEY_BYTES;
        if run.len() == 1 || !goes_on {
            self.mark(run);
        } else if depth < MAX_DEPTH {
            run.iter_mut().for_each(|key| *key = self.key(*key, depth + KEY_BYTES));
            run.sort_unstable();
            run.chunk_by_mut(ties).for_each(|run| self.settle(run, depth + KEY_BYTES));
        } else {
            run.sort_unstable_by_key(|&key| self.token(key));
            run.chunk_by_mut(|&a, &b| self.token(a) == self.token(b)).for_each(|run| self.mark(run));
        }
    }

    /// Rewrites the entries of one token. The first gets their total count, then their number; the rest get zeros.
    fn mark(&self, run: &mut [u128]) {
        let total: u64 = run.iter().map(|&key| self.count(key)).sum();
        run.iter_mut().for_each(|key| *key = u128::from(*key as u32));
        run[0] |= u128::from(total) << 64 | (run.len() as u128) << 32;
    }
}

fn ties(a: &u128, b: &u128) -> bool {
    a >> 32 == b >> 32
}

/// Merges `tallies`, on the threads of the current pool.
pub(super) fn rank(tallies: &[Tally], order: VocabOrder) -> Ranking {
    let lens = || tallies.iter().map(|tally| tally.counts.len());
    let starts = lens().scan(0, |start, len| Some(std::mem::replace(start, *start + len))).collect();
    let entries = Entries { tallies, starts };
    let entry_count = u32::try_from(lens().sum::<usize>()).expect("memory runs out long before 2^32 words");

    // Sorting by bytes brings a token's entries together, and is the order that ties in count need anyway.
    let mut sorted: Vec<u128> =
        (0..entry_count).into_par_iter().map(|entry| entries.key(entry.into(), 0)).collect();
    sorted.par_sort_unstable();
    sorted.par_chunk_by_mut(ties).for_each(|run| entries.settle(run, 0));
    let run_at = |at: u32| &sorted[at as usize..][..(sorted[at as usize] >> 32) as u32 as usize];
    let total_at = |at: u32| (sorted[at as usize] >> 64) as u64;

    let mut ranked = Vec::from_iter((0..entry_count).filter(|&at| total_at(at) > 0));
    match order {
        VocabOrder::Frequency => sort_by_falling_count(&mut ranked, total_at),
        VocabOrder::FirstSeen => ranked.par_sort_by_cached_key(|&at| {
            run_at(at)
                .iter()
                .map(|&key| entries.locate(key))
                .map(|(tally, id)| tallies[tally].first_seen[id])
                .min()
        }),
    }

    const PIECE: usize = 1 << 12;
    let ranks: Vec<Vec<AtomicU32>> =
        lens().map(|len| (0..len).map(|_| AtomicU32::new(UNKNOWN)).collect()).collect();
    let mut counts = vec![0; ranked.len()];
    let pieces = ranked.par_chunks(PIECE).zip(counts.par_chunks_mut(PIECE)).enumerate().map(
        |(number, (piece, counts))| {
            // Finding the tokens apart from copying them lets the waits for memory overlap.
            let found = Vec::from_iter(piece.iter().map(|&at| entries.token(sorted[at as usize])));
            let mut tokens = Column::default();
            found.iter().for_each(|token| tokens.push(token));
            for ((rank, &at), count) in (number * PIECE..).zip(piece).zip(counts) {
                *count = total_at(at);
                run_at(at)
                    .iter()
                    .map(|&key| entries.locate(key))
                    .for_each(|(tally, id)| ranks[tally][id].store(rank as u32, Relaxed));
            }
            tokens
        },
    );
    let pieces: Vec<_> = pieces.collect();
    drop(sorted);
    let mut tokens = Column::default();
    pieces.into_iter().for_each(|piece| tokens.append(&piece));
    let ranks =
        ranks.into_iter().map(|ranks| ranks.into_iter().map(AtomicU32::into_inner).collect()).collect();
    Ranking { tokens, counts, ranks }
}

/// A stable sort. Nearly all counts are tiny, so dealing into a bucket for each does most of the work.
fn sort_by_falling_count(items: &mut Vec<u32>, count: impl Fn(u32) -> u64 + Sync) {
    const LARGE: usize = 255;
    let mut buckets = vec![Vec::new(); LARGE + 1];
    items.drain(..).for_each(|item| buckets[count(item).min(LARGE as u64) as usize].push(item));
    buckets[LARGE].par_sort_by_cached_key(|&item| std::cmp::Reverse(count(item)));
    items.extend(buckets.into_iter().rev().flatten());
}
