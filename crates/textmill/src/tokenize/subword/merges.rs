//! Choosing a BPE's merges: again and again, the commonest pair of neighbours becomes one token.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::fast::RandomState;
use hashbrown::HashMap;

use crate::prefetch::prefetch;

pub(super) type Pair = [u32; 2];

/// One byte of a word. A token's first cell holds its id, and its last, if that is another, the id and [`TAIL`].
#[derive(Clone, Copy)]
struct Cell {
    token: u32,
    /// How often the text has the word.
    weight: u32,
}

const TAIL: u32 = 1 << 31;
/// Stands between words.
const GAP: Cell = Cell { token: u32::MAX, weight: 0 };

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
    fn add(&mut self, other: u32, place: usize, weight: u32) {
        let uses = &mut self.uses[other as usize];
        self.touched.extend(uses.places.is_empty().then_some(other));
        uses.count += u64::from(weight);
        uses.places.push(place as u32);
    }
}

pub(super) struct Merger {
    cells: Vec<Cell>,
    /// The bytes in each token.
    lens: Vec<usize>,
    pairs: HashMap<Pair, Uses, RandomState>,
    /// Counts only fall, so an entry is checked when it comes to the top. Ties go to the lower ids.
    queue: BinaryHeap<(u64, Reverse<Pair>)>,
    sides: [Side; 2],
}

impl Merger {
    /// For `words` and their counts, where `ids` gives each byte's token. None if they come to 4 GiB.
    pub fn new<'a>(words: impl Iterator<Item = (&'a [u8], u64)>, ids: &[u32; 256]) -> Option<Self> {
        let (mut cells, mut uses) = (vec![GAP], Vec::from_iter((0..1 << 16).map(|_| Uses::default())));
        for (word, mut count) in words.filter(|(word, _)| word.len() > 1) {
            while count > 0 {
                let weight = u32::try_from(count).unwrap_or(u32::MAX);
                count -= u64::from(weight);
                u32::try_from(cells.len() + word.len()).ok()?;
                for (place, pair) in (cells.len() as u32..).zip(word.windows(2)) {
                    let uses = &mut uses[usize::from(pair[0]) << 8 | usize::from(pair[1])];
                    uses.count += u64::from(weight);
                    uses.places.push(place);
                }
                cells.extend(word.iter().map(|&byte| Cell { token: ids[usize::from(byte)], weight }));
                cells.push(GAP);
            }
        }
        let pairs = uses.into_iter().enumerate().filter(|(_, uses)| uses.count > 0);
        let pairs: HashMap<_, _, _> =
            pairs.map(|(bytes, uses)| ([ids[bytes >> 8], ids[bytes & 0xff]], uses)).collect();
        let queue = pairs.iter().map(|(&pair, uses)| (uses.count, Reverse(pair))).collect();
        Some(Self { cells, lens: vec![1; 256], pairs, queue, sides: Default::default() })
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
        let Self { cells, lens, pairs, queue, sides: [before, after] } = self;
        let (new, left_len, len) =
            (lens.len() as u32, lens[left as usize], lens[left as usize] + lens[right as usize]);
        lens.push(len);
        before.uses.resize_with(lens.len(), Uses::default);
        after.uses.resize_with(lens.len(), Uses::default);
        let places = pairs.remove(&pair).unwrap_or_default().places;
        for (index, start) in places.iter().map(|&place| place as usize).enumerate() {
            prefetch(cells, places.get(index + 16).map_or(0, |&place| place as usize));
            if cells[start].token != left || cells[start + left_len].token != right {
                continue;
            }
            cells[start].token = new;
            cells[start + left_len].token = new | TAIL;
            cells[start + len - 1].token = new | TAIL;
            let (previous, next, weight) =
                (cells[start - 1].token, cells[start + len].token, cells[start].weight);
            if previous != GAP.token {
                before.add(previous & !TAIL, start - lens[(previous & !TAIL) as usize], weight);
            }
            if next != GAP.token {
                after.add(next, start, weight);
            }
        }
        // The pairs after come first, since the merge that follows one at once takes it away again.
        for (side, is_after) in [(after, true), (before, false)] {
            for other in side.touched.drain(..) {
                let uses = std::mem::take(&mut side.uses[other as usize]);
                let (lost, made) =
                    if is_after { ([right, other], [new, other]) } else { ([other, left], [other, new]) };
                if let Some(old) = pairs.get_mut(&lost) {
                    old.count -= uses.count;
                    if old.count == 0 {
                        pairs.remove(&lost);
                    }
                }
                queue.push((uses.count, Reverse(made)));
                pairs.insert(made, uses);
            }
        }
    }
}
