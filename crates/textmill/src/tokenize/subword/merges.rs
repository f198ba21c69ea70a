//! Choosing a BPE's merges: again and again, the commonest pair of neighbours becomes one token.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::fast::RandomState;
use hashbrown::HashMap;
use memmap2::MmapMut;

use crate::prefetch::prefetch;
use crate::tokenize::slots::huge_pages;
use crate::{Error, Result};

pub(super) type Pair = [u32; 2];

/// Each byte of a word has a cell. A token's first cell holds its id, and its last, if that is another, the id and this.
const TAIL: u32 = 1 << 31;
/// The cell between words.
const GAP: u32 = u32::MAX;

/// Where a pair is, in order, or once was; and how often the text has it now.
#[derive(Default)]
struct Uses {
    count: u64,
    places: Vec<u32>,
}

/// The uses of the pairs that one merge makes on one side of its token, by the other token.
#[derive(Default)]
struct Side {
    uses: Vec<Uses>,
    touched: Vec<u32>,
}

impl Side {
    fn add(&mut self, other: u32, place: usize, weight: u64) {
        let uses = &mut self.uses[other as usize];
        self.touched.extend(uses.places.is_empty().then_some(other));
        uses.count += weight;
        uses.places.push(place as u32);
    }
}

pub(super) struct Merger {
    cells: MmapMut,
    /// Where each run of words with one count ends among the cells, and that count.
    weights: Vec<(usize, u64)>,
    /// Pairs with a lower count are forgotten. In text without spaces that is nearly all of them.
    floor: u64,
    /// The bytes in each token.
    lens: Vec<usize>,
    pairs: HashMap<Pair, Uses, RandomState>,
    /// Counts only fall, so an entry is checked when it comes to the top. Ties go to the lower ids.
    queue: BinaryHeap<(u64, Reverse<Pair>)>,
    sides: [Side; 2],
}

impl Merger {
    /// For `words` and their counts, best sorted by those, where `ids` gives each byte's token. It will give no pair
    /// with a count below `floor`, which is above zero.
    pub fn new(words: &[(&[u8], u64)], ids: &[u32; 256], floor: u64) -> Result<Self> {
        let len = 1 + words.iter().map(|(word, _)| word.len() + 1).sum::<usize>();
        u32::try_from(len).map_err(|_| {
            Error::input("the distinct words of train come to over 4 GiB")
                .with_hint("learn the BPE from a sample, and pass that store as --tokenizer")
        })?;
        let mut map = huge_pages(4 * len).map_err(|cause| Error::store(format!("no memory: {cause}")))?;
        let (cells, mut uses) =
            (bytemuck::cast_slice_mut(&mut map), Vec::from_iter((0..1 << 16).map(|_| Uses::default())));
        let (mut weights, mut start) = (Vec::new(), 1);
        cells[0] = GAP;
        for run in words.chunk_by(|a, b| a.1 == b.1) {
            for &(word, weight) in run {
                for (place, pair) in (start as u32..).zip(word.windows(2)) {
                    let uses = &mut uses[usize::from(pair[0]) << 8 | usize::from(pair[1])];
                    uses.count += weight;
                    uses.places.push(place);
                }
                cells[start..].iter_mut().zip(word).for_each(|(cell, &byte)| *cell = ids[usize::from(byte)]);
                cells[start + word.len()] = GAP;
                start += word.len() + 1;
            }
            weights.push((start, run[0].1));
        }
        let pairs = uses.into_iter().enumerate().filter(|(_, uses)| uses.count >= floor);
        let pairs: HashMap<_, _, _> =
            pairs.map(|(bytes, uses)| ([ids[bytes >> 8], ids[bytes & 0xff]], uses)).collect();
        let queue = pairs.iter().map(|(&pair, uses)| (uses.count, Reverse(pair))).collect();
        Ok(Self { cells: map, weights, floor, lens: vec![1; 256], pairs, queue, sides: Default::default() })
    }

    /// The commonest pair that has not been given yet, and its count.
    pub fn commonest(&mut self) -> Option<(Pair, u64)> {
        loop {
            let (queued, Reverse(pair)) = self.queue.pop()?;
            match self.pairs.get(&pair) {
                Some(uses) if uses.count == queued => return Some((pair, queued)),
                Some(uses) => self.queue.push((uses.count, Reverse(pair))),
                None => {}
            }
        }
    }

    /// Makes `pair` the next token, from left to right in each word.
    pub fn merge(&mut self, pair @ [left, right]: Pair) {
        let Self { cells, weights, floor, lens, pairs, queue, sides: [before, after] } = self;
        let (cells, mut weights): (&mut [u32], _) = (bytemuck::cast_slice_mut(cells), &weights[..]);
        let (new, left_len, len) =
            (lens.len() as u32, lens[left as usize], lens[left as usize] + lens[right as usize]);
        lens.push(len);
        before.uses.resize_with(lens.len(), Uses::default);
        after.uses.resize_with(lens.len(), Uses::default);
        let places = pairs.remove(&pair).unwrap_or_default().places;
        for (index, start) in places.iter().map(|&place| place as usize).enumerate() {
            prefetch(cells, places.get(index + 16).map_or(0, |&place| place as usize));
            if cells[start] != left || cells[start + left_len] != right {
                continue;
            }
            cells[start] = new;
            cells[start + left_len] = new | TAIL;
            cells[start + len - 1] = new | TAIL;
            if start >= weights[0].0 {
                weights = &weights[weights.partition_point(|&(end, _)| end <= start)..];
            }
            let (previous, next, weight) = (cells[start - 1], cells[start + len], weights[0].1);
            if previous != GAP {
                before.add(previous & !TAIL, start - lens[(previous & !TAIL) as usize], weight);
            }
            if next != GAP {
                after.add(next, start, weight);
            }
        }
        // The pairs after come first, since the merge that follows one at once takes it away again.
        for (side, is_after) in [(after, true), (before, false)] {
            for other in side.touched.drain(..) {
                let uses = &mut side.uses[other as usize];
                let (lost, made) =
                    if is_after { ([right, other], [new, other]) } else { ([other, left], [other, new]) };
                if let Some(old) = pairs.get_mut(&lost) {
                    old.count -= uses.count;
                    if old.count < *floor {
                        pairs.remove(&lost);
                    }
                }
                if uses.count >= *floor {
                    queue.push((uses.count, Reverse(made)));
                    pairs.insert(made, std::mem::take(uses));
                }
                uses.count = 0;
                uses.places.clear();
            }
        }
    }
}
