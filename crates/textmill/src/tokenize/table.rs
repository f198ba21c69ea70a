//! A table that numbers words as it first meets them.
//!
//! Most words fit in their slot, so finding one is a single load and no branch. That lets the processor have many
//! look-ups in flight, which is what a table larger than its caches needs.

use std::hash::BuildHasher;

use bytemuck::{Pod, Zeroable};
use foldhash::fast::RandomState;
use memmap2::MmapMut;

use super::slots::{Placing, huge_pages};
use crate::Column;
use crate::prefetch::prefetch;

/// From this many slots on, clearing and copying a table cost more than collisions in it do.
const LARGE: usize = 1 << 21;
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

impl Slot {
    fn key(self) -> Key {
        Key(self.low, self.high)
    }

    fn is_empty(self) -> bool {
        self.low == 0
    }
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
            return Self(hasher.hash_one(word) | 1, LONG);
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

    #[inline(always)]
    fn home(self, placing: Placing) -> usize {
        placing.home(self.0, self.1.into())
    }
}

/// Slots on the heap, or for a large table on huge pages.
enum Slots {
    Small(Vec<Slot>),
    Large(MmapMut),
}

impl Slots {
    fn zeroed(len: usize) -> Self {
        let bytes = len * size_of::<Slot>();
        match (bytes >= 2 << 20).then(|| huge_pages(bytes)) {
            Some(Ok(map)) => Self::Large(map),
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
#[derive(Clone, Copy, Default)]
struct Probe {
    low: u64,
    high: u32,
    home: u32,
}

impl Probe {
    fn key(self) -> Key {
        Key(self.low, self.high)
    }
}

/// Appends `base` plus the place of each of up to 64 `flags` that is set. Going by way of a mask keeps the address of
/// a store from hanging on a slow load, which would hold up every later load.
#[inline(always)]
fn select(indices: &mut Vec<usize>, base: usize, flags: impl ExactSizeIterator<Item = bool>) {
    let (last, mut mask) = (base + flags.len() - 1, 0u64);
    for flag in flags {
        mask = mask * 2 + u64::from(flag);
    }
    while mask != 0 {
        indices.push(last - mask.trailing_zeros() as usize);
        mask &= mask - 1;
    }
}

impl WordTable {
    /// A table for the words of about `text_len` bytes. It grows as needed.
    pub fn new(text_len: usize) -> Self {
        let len = text_len.clamp(16, 1 << 17).next_power_of_two();
        let hasher = RandomState::default();
        let placing = Placing::new(&hasher, len);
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
            let home = key.home(placing);
            prefetch(slots, home);
            Probe { low: key.0, high: key.1, home: home as u32 }
        };

        probes.resize(starts.len(), Probe::default());
        for ((&start, &end), to) in starts.iter().zip(ends).zip(probes.iter_mut()) {
            let bytes = text.get(start as usize..start as usize + INLINE).and_then(<[u8]>::first_chunk);
            *to = probe(bytes.map_or(Key(0, 0), |bytes| Key::inline(bytes, (end - start) as usize)));
        }
        // The few words at the very end of the text take this way too.
        long.clear();
        for (base, probes) in (0..).step_by(64).zip(probes.chunks(64)) {
            select(long, base, probes.iter().map(|probe| probe.low == 0));
        }
        for &index in &*long {
            probes[index] = probe(Key::of(word(index), &self.hasher));
        }

        ids.resize(first + probes.len(), 0);
        let ids = &mut ids[first..];
        let look = |(probe, id): (&Probe, &mut u32)| {
            let slot = slots[probe.home as usize];
            *id = slot.id;
            (slot.low != probe.low) | (slot.high != probe.high)
        };
        missed.clear();
        for ((base, probes), ids) in (0..).step_by(64).zip(probes.chunks(64)).zip(ids.chunks_mut(64)) {
            select(missed, base, probes.iter().zip(ids).map(look));
        }

        missed.iter().for_each(|&index| prefetch(slots, probes[index].home as usize + 3));
        missed.retain(|&index| {
            let probe = probes[index];
            let slot = slots[search(slots, probe.home as usize, |slot| slot.key() == probe.key())];
            ids[index] = if slot.is_empty() { u32::MAX } else { slot.id };
            slot.is_empty()
        });

        // Equal hashes are not yet equal words.
        let words = &self.words;
        long.retain(|&index| ids[index] != u32::MAX);
        long.iter().for_each(|&index| prefetch(&words.ends, ids[index] as usize));
        long.iter().for_each(|&index| prefetch(words.get(ids[index] as usize), 0));
        missed.extend(long.iter().filter(|&&index| words.get(ids[index] as usize) != word(index)));
        for &index in &*missed {
            ids[index] = self.find_or_add(probes[index].key(), word(index));
        }
        self.batch = batch;
    }

    #[inline(always)]
    fn find_or_add(&mut self, key: Key, word: &[u8]) -> u32 {
        let slots = self.slots.get();
        let is_word =
            |slot: Slot| slot.key() == key && (key.1 != LONG || self.words.get(slot.id as usize) == word);
        let at = search(slots, key.home(self.placing), is_word);
        if !slots[at].is_empty() {
            return slots[at].id;
        }
        assert!(self.words.len() < 1 << 31, "memory runs out long before 2^31 words");
        let id = self.words.len() as u32;
        slots[at] = Slot { low: key.0, high: key.1, id };
        self.words.push(word);
        // Common words come early and have their first slots, so a large table can be left to fill with rare ones.
        let most = if slots.len() < LARGE { slots.len() / 2 } else { slots.len() / 5 * 4 };
        if self.words.len() > most {
            self.grow();
        }
        id
    }

    #[cold]
    fn grow(&mut self) {
        // Small tables grow fast, since each size has its pages to clear.
        let doublings = if self.slots.get().len() < LARGE { 2 } else { 1 };
        let len = self.slots.get().len() << doublings;
        let mut old = std::mem::replace(&mut self.slots, Slots::zeroed(len));
        self.placing = Placing::new(&self.hasher, len);
        let slots = self.slots.get();
        for &slot in old.get().iter().filter(|slot| !slot.is_empty()) {
            slots[search(slots, slot.key().home(self.placing), |_| false)] = slot;
        }
    }
}

/// The first slot from `at` on that is wanted or empty.
#[inline(always)]
fn search(slots: &[Slot], mut at: usize, is_wanted: impl Fn(Slot) -> bool) -> usize {
    while !(slots[at].is_empty() | is_wanted(slots[at])) {
        at = (at + 1) & (slots.len() - 1);
    }
    at
}
