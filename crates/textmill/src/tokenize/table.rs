//! A table that numbers words as it first meets them.
//!
//! Most words fit in their slot, so finding one is a single load and no branch. That lets the processor have many
//! look-ups in flight, which is what a table larger than its caches needs.

use std::hash::BuildHasher;
use std::hint::black_box;

use bytemuck::{Pod, Zeroable};
use foldhash::fast::RandomState;
use memmap2::MmapMut;

use super::edges::CAPACITY;
use crate::Column;

/// The longest word that is its own key.
const INLINE: usize = 12;

/// A short word's key is its bytes, inverted and padded with zeros. UTF-8 has no 0xFF, so the padding is never
/// mistaken for text. A long word's key is its hash and [`LONG`]. An empty slot is all zeros.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Slot {
    low: u64,
    high: u32,
    id: u32,
}

/// UTF-8 has no 0xFE either, so no short word's key ends like this.
const LONG: u32 = 0x0100_0000;

/// For each length, the bits of a key that hold the word. Long words get none.
const MASKS: [(u64, u32); INLINE + 2] = {
    let mut masks = [(0, 0); INLINE + 2];
    let mut len = 0;
    while len <= INLINE {
        let mask = (1u128 << (8 * len)) - 1;
        masks[len] = (mask as u64, (mask >> 64) as u32);
        len += 1;
    }
    masks
};

#[derive(Clone, Copy, PartialEq)]
struct Key(u64, u32);

impl Key {
    /// The key of the word in the first `len` of `bytes`; all zeros if it is long.
    #[inline(always)]
    fn inline(bytes: &[u8; INLINE], len: usize) -> Self {
        let (low, high) =
            (bytemuck::pod_read_unaligned(&bytes[..8]), bytemuck::pod_read_unaligned(&bytes[8..]));
        let mask = MASKS[len.min(INLINE + 1)];
        Self(!u64::from_le(low) & mask.0, !u32::from_le(high) & mask.1)
    }
}

/// Where a key is looked for first.
#[derive(Clone, Copy)]
struct Placing {
    seeds: [u64; 2],
    /// 64 less the bits of an index. Taking the hash's top bits makes growing a sequential copy.
    shift: u32,
}

impl Placing {
    #[inline(always)]
    fn home(self, key: Key) -> usize {
        let product = u128::from(key.0 ^ self.seeds[0]) * u128::from(u64::from(key.1) ^ self.seeds[1]);
        ((product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize
    }
}

/// Slots on the heap, or for a large table on huge pages, which spare most of its page faults and TLB misses.
enum Slots {
    Small(Vec<Slot>),
    Large(MmapMut),
}

impl Slots {
    fn zeroed(len: usize) -> Self {
        let bytes = len * size_of::<Slot>();
        match (bytes >= 2 << 20).then(|| MmapMut::map_anon(bytes)) {
            Some(Ok(map)) => {
                #[cfg(target_os = "linux")]
                let _ = map.advise(memmap2::Advice::HugePage);
                Self::Large(map)
            }
            _ => Self::Small(vec![Slot::zeroed(); len]),
        }
    }

    #[inline(always)]
    fn get(&mut self) -> &mut [Slot] {
        match self {
            Self::Small(slots) => slots,
            Self::Large(map) => bytemuck::cast_slice_mut(map),
        }
    }
}

pub(super) struct WordTable {
    slots: Slots,
    placing: Placing,
    hasher: RandomState,
    /// The words, by id.
    pub words: Column<u8>,
    /// Words that were not in their first slot, with their keys.
    misses: Vec<(usize, Key)>,
}

impl WordTable {
    /// A table for the words of about `text_len` bytes. It grows as needed.
    pub fn new(text_len: usize) -> Self {
        let len = text_len.clamp(16, 1 << 17).next_power_of_two();
        let hasher = RandomState::default();
        let placing = Placing {
            seeds: [hasher.hash_one(0u8), hasher.hash_one(1u8) | 1 << 63],
            shift: 64 - len.ilog2(),
        };
        Self { slots: Slots::zeroed(len), placing, hasher, words: Column::default(), misses: Vec::new() }
    }

    /// The id of `word`, which is UTF-8 and not empty.
    pub fn intern(&mut self, word: &[u8]) -> u32 {
        self.find_or_add(self.key(word, word.len()), word)
    }

    /// Appends the id of each word of `text` between one of `starts` and its end.
    #[inline(always)]
    pub fn intern_all(&mut self, text: &[u8], starts: &[u32], ends: &[u32], ids: &mut Vec<u32>) {
        let (slots, placing, first) = (&*self.slots.get(), self.placing, ids.len());
        ids.resize(first + starts.len(), 0);
        let ids = &mut ids[first..];
        let (mut missed, mut miss_count) = ([0u16; CAPACITY], 0);
        for (index, ((&start, &end), id)) in starts.iter().zip(ends).zip(&mut *ids).enumerate() {
            let bytes = text.get(start as usize..).and_then(<[u8]>::first_chunk);
            let key = bytes.map_or(Key(0, 0), |bytes| Key::inline(bytes, (end - start) as usize));
            let slot = slots[placing.home(key)];
            *id = slot.id;
            missed[miss_count] = index as u16;
            miss_count += usize::from((Key(slot.low, slot.high) != key) | (key.0 == 0));
        }

        let word = |index: usize| &text[starts[index] as usize..ends[index] as usize];
        let mut misses = std::mem::take(&mut self.misses);
        misses.clear();
        misses.extend(missed[..miss_count].iter().map(|&index| {
            let index = usize::from(index);
            (index, self.key(&text[starts[index] as usize..], word(index).len()))
        }));
        // Touch what the slow path will need, so that the waits for memory overlap.
        let (slots, words) = (&*self.slots.get(), &self.words);
        let long = misses.iter().filter(|(_, key)| key.1 == LONG);
        black_box(long.fold(0, |sum, &(_, key)| {
            sum ^ words.ends.get(slots[placing.home(key)].id as usize).map_or(0, |&end| words.values[end - 1])
        }));
        for &(index, key) in &misses {
            ids[index] = self.find_or_add(key, word(index));
        }
        self.misses = misses;
    }

    /// The key of the word in the first `len` of `bytes`.
    #[inline(always)]
    fn key(&self, bytes: &[u8], len: usize) -> Key {
        if len > INLINE {
            return Key(self.hasher.hash_one(&bytes[..len]), LONG);
        }
        let padded = || std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
        Key::inline(&bytes.first_chunk().copied().unwrap_or_else(padded), len)
    }

    #[inline(always)]
    fn find_or_add(&mut self, key: Key, word: &[u8]) -> u32 {
        let slots = self.slots.get();
        let mut at = self.placing.home(key);
        while slots[at].low | u64::from(slots[at].high) != 0 {
            let slot = slots[at];
            if Key(slot.low, slot.high) == key && (key.1 != LONG || self.words.get(slot.id as usize) == word)
            {
                return slot.id;
            }
            at = (at + 1) & (slots.len() - 1);
        }
        let id = u32::try_from(self.words.len()).expect("memory runs out long before 2^32 words");
        slots[at] = Slot { low: key.0, high: key.1, id };
        self.words.push(word);
        if self.words.len() * 2 > slots.len() {
            self.grow();
        }
        id
    }

    #[cold]
    fn grow(&mut self) {
        let len = self.slots.get().len() * 2;
        let mut old = std::mem::replace(&mut self.slots, Slots::zeroed(len));
        self.placing.shift -= 1;
        let slots = self.slots.get();
        for &slot in old.get().iter().filter(|slot| slot.low | u64::from(slot.high) != 0) {
            let mut at = self.placing.home(Key(slot.low, slot.high));
            while slots[at].low | u64::from(slots[at].high) != 0 {
                at = (at + 1) & (len - 1);
            }
            slots[at] = slot;
        }
    }
}
