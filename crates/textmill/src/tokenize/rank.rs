//! Merging what several threads counted into one list of distinct tokens, in the vocabulary's order.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::numbering::NONE;
use crate::prefetch::prefetch;
use crate::{Column, VocabOrder};

/// What one thread counted, by provisional id.
#[derive(Default)]
pub(crate) struct Tally {
    pub tokens: Column<u8>,
    pub counts: Vec<u64>,
    /// Where each token first stood: its block's number, then its place there. Kept only if the order needs it.
    pub first_seen: Vec<u64>,
}

impl Tally {
    /// Counts a block's `columns`, whose ids are below `id_count`. With the block's number, also notes where each
    /// token first stands, record by record.
    pub fn add(&mut self, columns: &[&Column<u32>], id_count: usize, block: Option<u64>) {
        self.counts.resize(id_count, 0);
        columns.iter().for_each(|ids| self.count(&ids.values));
        if let (Some(block), Some(first)) = (block, columns.first()) {
            self.first_seen.resize(id_count, u64::MAX);
            let records = (0..first.len()).flat_map(|record| columns.iter().map(move |ids| ids.get(record)));
            for (&id, place) in records.chain([first.tail()]).flatten().zip(block << 31..) {
                self.first_seen[id as usize] = place.min(self.first_seen[id as usize]);
            }
        }
    }

    /// The number of tokens that have a count, if only of zero.
    pub(super) fn len(&self) -> usize {
        self.counts.len()
    }

    /// The tokens that were counted.
    pub fn counted(&self) -> impl Iterator<Item = &str> {
        self.with_counts().map(|(token, _)| token)
    }

    pub fn with_counts(&self) -> impl Iterator<Item = (&str, u64)> {
        let counted = self.tokens.iter().zip(&self.counts).filter(|(_, count)| **count > 0);
        counted.filter_map(|(token, &count)| Some((str::from_utf8(token).ok()?, count)))
    }

    fn count(&mut self, ids: &[u32]) {
        let counts = &mut self.counts[..];
        const AHEAD: usize = 32;
        let is_cached = counts.len() < 1 << 16;
        let (early, late) = ids.split_at(if is_cached { 0 } else { ids.len().saturating_sub(AHEAD) });
        for (at, &id) in early.iter().enumerate() {
            prefetch(counts, ids[at + AHEAD] as usize);
            counts[id as usize] += 1;
        }
        late.iter().for_each(|&id| counts[id as usize] += 1);
    }
}

/// A tally's token. While sorting it is instead one 128-bit key that ends in the same `number`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
struct Entry {
    /// Its place among the tokens of all tallies.
    number: u32,
    /// Only the first of a token's entries has its length and total count. The others have zeros.
    len: u32,
    total: u64,
}

/// Token bytes in a sort key. They are followed by a byte for how many are used, then by the entry's number.
const KEY_BYTES: usize = 11;
/// Entries handled at a time: few enough that their scattered tokens stay in the cache once asked for.
const PIECE: usize = 1 << 10;

/// The tallies' tokens under one numbering.
struct Numbering<'a> {
    tallies: &'a [Tally],
    starts: Vec<u32>,
}

impl Numbering<'_> {
    /// The tally and provisional id of an entry.
    #[inline(always)]
    fn locate(&self, number: u32) -> (&Tally, usize) {
        let tally = self.starts[1..].partition_point(|&start| start <= number);
        (&self.tallies[tally], (number - self.starts[tally]) as usize)
    }

    #[inline(always)]
    fn token(&self, number: u32) -> &[u8] {
        let (tally, id) = self.locate(number);
        tally.tokens.get(id)
    }

    /// The entries' tokens, on their way into the cache. `also` may ask for more of each.
    fn fetch(&self, numbers: impl Iterator<Item = u32>, also: impl Fn(u32, &Tally, usize)) -> Vec<&[u8]> {
        let located = Vec::from_iter(numbers.map(|number| {
            let (tally, id) = self.locate(number);
            prefetch(&tally.tokens.ends, id);
            also(number, tally, id);
            (tally, id)
        }));
        located
            .into_iter()
            .map(|(tally, id)| tally.tokens.get(id))
            .inspect(|token| prefetch(token, 0))
            .collect()
    }

    /// A key that sorts as the entry's token does from byte `depth` on, as far as it reaches.
    #[inline(always)]
    fn key(&self, number: u32, depth: usize) -> u128 {
        let (Tally { tokens, .. }, id) = self.locate(number);
        let range = tokens.range(id);
        let (from, len) = (&tokens.values[range.start + depth..], range.len() - depth);
        let bytes = from
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|at| from.get(at).copied().unwrap_or(0)));
        let kept = u128::from_be_bytes(bytes) & !(u128::MAX >> (8 * len.min(KEY_BYTES)));
        kept | (len.min(KEY_BYTES + 1) as u128) << 32 | u128::from(number)
    }

    /// Finishes sorting `keys`, which are sorted by their tokens' bytes from `depth` on, and makes them entries.
    fn settle(&self, keys: &mut [u128], depth: usize) {
        const MAX_DEPTH: usize = 16 * KEY_BYTES;
        for run in keys.chunk_by_mut(ties) {
            let goes_on = (run[0] >> 32) as u8 as usize > KEY_BYTES;
            if run.len() == 1 || !goes_on {
                self.make_entries(run);
            } else if depth < MAX_DEPTH {
                run.iter_mut().for_each(|key| *key = self.key(*key as u32, depth + KEY_BYTES));
                run.sort_unstable();
                self.settle(run, depth + KEY_BYTES);
            } else {
                run.sort_unstable_by_key(|&key| self.token(key as u32));
                run.chunk_by_mut(|&a, &b| self.token(a as u32) == self.token(b as u32))
                    .for_each(|run| self.make_entries(run));
            }
        }
    }

    /// `keys` are all of one token.
    #[inline(always)]
    fn make_entries(&self, keys: &mut [u128]) {
        let total = keys.iter().map(|&key| self.locate(key as u32)).map(|(tally, id)| tally.counts[id]).sum();
        keys.iter_mut().for_each(|key| *key = u128::from(*key as u32));
        let number = keys[0] as u32;
        keys[0] = bytemuck::cast(Entry { number, len: self.token(number).len() as u32, total });
    }
}

fn ties(a: &u128, b: &u128) -> bool {
    a >> 32 == b >> 32
}

/// The distinct tokens of several tallies, sorted by bytes. Each is known by its place, and places have gaps.
///
/// Its methods run on the threads of the current pool.
pub(super) struct Merged<'a> {
    numbering: Numbering<'a>,
    entries: Vec<Entry>,
}

impl<'a> Merged<'a> {
    pub fn new(tallies: &'a [Tally]) -> Self {
        let lens = || tallies.iter().map(|tally| tally.counts.len());
        let entry_count =
            u32::try_from(lens().sum::<usize>()).expect("memory runs out long before 2^32 words");
        let starts =
            lens().scan(0, |start, len| Some(std::mem::replace(start, *start + len as u32))).collect();
        let numbering = Numbering { tallies, starts };

        // Sorting by bytes brings a token's entries together, and is the order that ties in count need anyway.
        let mut keys: Vec<u128> =
            (0..entry_count).into_par_iter().map(|number| numbering.key(number, 0)).collect();
        keys.par_sort_unstable();
        let mut rest = &mut keys[..];
        let pieces = std::iter::from_fn(|| {
            let end = (PIECE..rest.len()).find(|&at| !ties(&rest[at - 1], &rest[at])).unwrap_or(rest.len());
            rest.split_off_mut(..end).filter(|piece| !piece.is_empty())
        });
        Vec::from_iter(pieces).into_par_iter().for_each(|piece| {
            numbering.fetch(piece.iter().map(|&key| key as u32), |_, tally, id| prefetch(&tally.counts, id));
            numbering.settle(piece, 0);
        });
        Self { numbering, entries: keys.into_iter().map(bytemuck::cast).collect() }
    }

    pub fn count(&self, place: u32) -> u64 {
        self.entries[place as usize].total
    }

    pub fn token(&self, place: u32) -> &[u8] {
        self.numbering.token(self.entries[place as usize].number)
    }

    /// The place of `token`, if it was counted.
    pub fn find(&self, token: &[u8]) -> Option<u32> {
        let place = self.entries.partition_point(|entry| self.numbering.token(entry.number) < token) as u32;
        ((place as usize) < self.entries.len() && self.token(place) == token && self.count(place) > 0)
            .then_some(place)
    }

    /// The numbers of all entries of the token at `place`.
    fn numbers(&self, place: u32) -> impl Iterator<Item = u32> {
        let (first, rest) = self.entries[place as usize..].split_at(1);
        first.iter().chain(rest.iter().take_while(|entry| entry.len == 0)).map(|entry| entry.number)
    }

    /// The places of the tokens that were counted, in `order`.
    pub fn ranked(&self, order: VocabOrder) -> Vec<u32> {
        let places = (0..self.entries.len() as u32).into_par_iter();
        if order == VocabOrder::FirstSeen {
            let mut places: Vec<_> = places.filter(|&place| self.count(place) > 0).collect();
            places.par_sort_by_cached_key(|&place| {
                self.numbers(place)
                    .map(|number| self.numbering.locate(number))
                    .map(|(tally, id)| tally.first_seen[id])
                    .min()
            });
            return places;
        }
        // Nearly all counts are tiny, so dealing into a bucket for each does most of the sorting.
        const LARGE: usize = 255;
        let deal = |mut buckets: Vec<Vec<u32>>, place: u32| {
            buckets[self.count(place).min(LARGE as u64) as usize].push(place);
            buckets
        };
        let dealt: Vec<_> = places.with_min_len(1 << 16).fold(|| vec![Vec::new(); LARGE + 1], deal).collect();
        let bucket = |count: usize| dealt.iter().map(move |buckets| &buckets[count][..]);
        let mut ranked = Vec::with_capacity(self.entries.len());
        bucket(LARGE).for_each(|places| ranked.extend_from_slice(places));
        ranked.par_sort_by_cached_key(|&place| std::cmp::Reverse(self.count(place)));
        (1..LARGE).rev().flat_map(bucket).for_each(|places| ranked.extend_from_slice(places));
        ranked
    }

    /// Appends the tokens at `places` to `tokens`, and gives each entry of theirs its new id in `final_ids`.
    pub fn append(&self, places: &[u32], tokens: &mut Column<u8>, final_ids: &FinalIds) {
        let (first_id, start) = (tokens.len(), tokens.values.len());
        tokens.ends.par_extend(places.par_iter().map(|&place| self.entries[place as usize].len as usize));
        tokens.ends[first_id..].iter_mut().fold(start, |before, end| {
            *end += before;
            *end
        });
        // Fresh zeroed memory costs nothing until it is written, which the threads then do side by side.
        let mut values = vec![0; tokens.ends.last().copied().unwrap_or(0)];
        let (before, mut rest) = values.split_at_mut(start);
        before.copy_from_slice(&tokens.values);
        let rooms = tokens.ends[first_id..].chunks(PIECE).scan(start, |start, ends| {
            let end = ends[ends.len() - 1];
            rest.split_off_mut(..end - std::mem::replace(start, end))
        });
        Vec::from_iter(rooms).into_par_iter().zip(places.par_chunks(PIECE)).enumerate().for_each(
            |(piece, (room, places))| {
                places.iter().for_each(|&place| prefetch(&self.entries, place as usize));
                let found = self.numbering.fetch(
                    places.iter().map(|&place| self.entries[place as usize].number),
                    |number, _, _| prefetch(&final_ids.0, number as usize),
                );
                found.iter().fold(0, |at, token| {
                    room[at..][..token.len()].copy_from_slice(token);
                    at + token.len()
                });
                for (id, &place) in (first_id + piece * PIECE..).zip(places) {
                    self.set_id(place, id as u32, final_ids);
                }
            },
        );
        tokens.values = values;
    }

    /// One tally of all. Its tokens are in `order`, and count as first seen so, from `first_place` on.
    pub fn into_tally(self, order: VocabOrder, first_place: u64) -> Tally {
        let (places, mut tokens) = (self.ranked(order), Column::default());
        self.append(&places, &mut tokens, &self.unknown_ids());
        let first_seen =
            (first_place..).take(if order == VocabOrder::FirstSeen { places.len() } else { 0 }).collect();
        Tally { tokens, counts: places.par_iter().map(|&place| self.count(place)).collect(), first_seen }
    }

    pub fn set_id(&self, place: u32, id: u32, final_ids: &FinalIds) {
        self.numbers(place).for_each(|number| final_ids.0[number as usize].store(id, Relaxed));
    }

    /// Ids for every entry, all of them [`NONE`] so far.
    pub fn unknown_ids(&self) -> FinalIds {
        FinalIds((0..self.entries.len()).into_par_iter().map(|_| AtomicU32::new(NONE)).collect())
    }

    /// For each tally, the final id of each provisional one.
    pub fn by_tally(&self, FinalIds(ids): FinalIds) -> Vec<Vec<u32>> {
        let of_tally = |(tally, &start): (&Tally, &u32)| {
            ids[start as usize..][..tally.counts.len()].iter().map(|id| id.load(Relaxed)).collect()
        };
        self.numbering.tallies.par_iter().zip(&self.numbering.starts).map(of_tally).collect()
    }
}

/// The vocabulary's id for each entry, filled in from any thread.
pub(super) struct FinalIds(Vec<AtomicU32>);
