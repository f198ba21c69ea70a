//! A table that numbers words as it first meets them.
//!
//! Most words fit in their slot, so finding one is a single load and no branch. That lets the processor have many
//! look-ups in flight, which is what a table larger than its caches needs.

use std::hash::BuildHasher;

use bytemuck::{Pod, Zeroable};
use foldhash::fast::RandomState;
use memmap2::MmapMut;

use crate::Column;
use crate::prefetch::prefetch;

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
    #[inline(always)]
    fn of(word: &[u8], hasher: &RandomState) -> Self {
        if word.len() > INLINE {
            return Self(hasher.hash_one(word), LONG);
        }
        Self::inline(&std::array::from_fn(|at| word.get(at).copied().unwrap_or(0)), word.len())
    }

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
    batch: Batch,
}

/// Working space for [`WordTable::intern_all`].
#[derive(Default)]
struct Batch {
    probes: Vec<Probe>,
    /// The words that are not their own keys, and those that were not in their first slot.
    long: Vec<usize>,
    missed: Vec<usize>,
}

/// A word's key, and its first slot.
#[derive(Clone, Copy)]
struct Probe {
    low: u64,
    high: u32,
    home: u32,
}

/// A bit for each of up to 64 `flags`, the first one highest.
#[inline(always)]
fn bits(flags: impl ExactSizeIterator<Item = bool>) -> u64 {
    let len = flags.len();
    flags.fold(0, |bits, flag| bits << 1 | u64::from(flag)) << (64 - len)
}

/// Replaces `indices` with the places of the set bits in `masks`. Going by way of masks keeps the address of a
/// store from hanging on a slow load, which would hold up every later load.
#[inline(always)]
fn select(indices: &mut Vec<usize>, masks: impl Iterator<Item = u64>) {
    indices.clear();
    for (base, mut mask) in (0..).step_by(64).zip(masks) {
        while mask != 0 {
            indices.push(base + 63 - mask.trailing_zeros() as usize);
            mask &= mask - 1;
        }
    }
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
        Self { slots: Slots::zeroed(len), placing, hasher, words: Column::default(), batch: Batch::default() }
    }

    /// The id of `word`, which is UTF-8 and not empty.
    pub fn intern(&mut self, word: &[u8]) -> u32 {
        self.find_or_add(Key::of(word, &self.hasher), word)
    }

    /// Appends the id of each word of `text` between one of `starts` and its end.
    ///
    /// Each step is a loop of its own with no branch on a load, and asks for the memory that the next will read.
    #[inline(always)]
    pub fn intern_all(&mut self, text: &[u8], starts: &[u32], ends: &[u32], ids: &mut Vec<u32>) {
        let mut batch = std::mem::take(&mut self.batch);
        let Batch { probes, long, missed } = &mut batch;
        let (slots, placing, first) = (&*self.slots.get(), self.placing, ids.len());
        let word = |index: usize| &text[starts[index] as usize..ends[index] as usize];
        let probe = |key: Key| {
            let home = placing.home(key);
            prefetch(slots, home);
            Probe { low: key.0, high: key.1, home: home as u32 }
        };

        probes.clear();
        probes.extend(starts.iter().zip(ends).map(|(&start, &end)| {
            let bytes = text.get(start as usize..).and_then(<[u8]>::first_chunk);
            probe(bytes.map_or(Key(0, 0), |bytes| Key::inline(bytes, (end - start) as usize)))
        }));
        // The few words at the very end of the text take this way too.
        select(long, probes.chunks(64).map(|probes| bits(probes.iter().map(|probe| probe.low == 0))));
        long.iter().for_each(|&index| probes[index] = probe(Key::of(word(index), &self.hasher)));

        ids.resize(first + probes.len(), 0);
        let ids = &mut ids[first..];
        let look = |(probe, id): (&Probe, &mut u32)| {
            let slot = slots[probe.home as usize];
            *id = slot.id;
            (slot.low != probe.low) | (slot.high != probe.high)
        };
        select(missed, probes.chunks(64).zip(ids.chunks_mut(64)).map(|(probes, ids)| bits(probes.iter().zip(ids).map(look))));

        // Equal hashes are not yet equal words.
        let words = &self.words;
        long.iter().for_each(|&index| prefetch(&words.ends, ids[index] as usize));
        long.iter().for_each(|&index| prefetch(&words.values, words.ends.get(ids[index] as usize).map_or(0, |end| end - 8.min(*end))));
        long.retain(|&index| words.is_empty() || words.get(ids[index] as usize) != word(index));
        for &index in missed.iter().chain(&*long) {
            ids[index] = self.find_or_add(Key(probes[index].low, probes[index].high), word(index));
        }
        self.batch = batch;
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
        assert!(self.words.len() < 1 << 31, "memory runs out long before 2^31 words");
        let id = self.words.len() as u32;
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
