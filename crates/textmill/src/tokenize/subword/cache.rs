//! The ids of the strings met so far: one table of bounded size, which all threads share.
//!
//! A slot is written once and never changed, so readers take no lock. A table that fills is replaced by a larger
//! one, and the largest by an empty one. Whatever is lost on the way is simply worked out again.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};

use foldhash::fast::RandomState;
use memmap2::MmapMut;

use crate::parallel::lock;
use crate::prefetch::prefetch;
use crate::tokenize::slots::{Placing, huge_pages};
use crate::{Error, Result};

/// The slots in each table in turn. The last takes 128 MiB, and its spill half as much.
pub(super) const SIZES: &[usize] = &[1 << 17, 1 << 19, 1 << 21, 1 << 22];
/// The longest string that is its own key.
const INLINE: usize = 15;
/// The longest that are kept. Past the first they seldom come again, unless they are ASCII, like a ruled line.
const LONGEST: usize = 48;
const LONGEST_ASCII: usize = 256;
/// How many slots a key may be in.
const PROBES: usize = 12;
/// A value's top 16 bits count the ids in the rest: up to seven of 16 bits, or three of 32. With this in place of a
/// count, it says where in the spill the string and its ids are.
const SPILLED: usize = 0xffff;
/// The words of the spill that a thread takes at a time.
const LOT: usize = 1 << 9;

/// Which stage a string is on its way to. The same bytes may have other ids at another.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Raw = 1,
    Word,
}

/// A short string's bytes, inverted and padded with zeros, or a long one's hash; then a byte for the stage.
/// UTF-8 has no 0xFF, so neither half is ever zero.
#[derive(Clone, Copy, Default, PartialEq)]
struct Key(u64, u64);

impl Key {
    const LONG: u64 = 1 << 63;

    /// The key of the first `len` of `bytes`, which are at most [`INLINE`].
    #[inline(always)]
    fn inline(bytes: u128, len: usize, stage: Stage) -> Self {
        const MASKS: [u128; INLINE + 1] = {
            let (mut masks, mut len) = ([0; INLINE + 1], 0);
            while len <= INLINE {
                masks[len] = (1 << (8 * len)) - 1;
                len += 1;
            }
            masks
        };
        let key = !bytes & MASKS[len];
        Self(key as u64, (key >> 64) as u64 | (stage as u64) << 56)
    }

    /// Where it is looked for first: the two slots of one cache line.
    #[inline(always)]
    fn home(self, placing: Placing) -> usize {
        placing.home(self.0, self.1) & !1
    }
}

/// Zeroed memory, which costs nothing until it is touched.
struct Words(MmapMut);

impl Words {
    fn new(len: usize) -> Result<Self> {
        let mut map = huge_pages(8 * len).map_err(|cause| Error::store(format!("no memory: {cause}")))?;
        debug_assert!(map.as_mut_ptr().cast::<AtomicU64>().is_aligned());
        Ok(Self(map))
    }

    #[inline(always)]
    fn get(&self) -> &[AtomicU64] {
        // SAFETY: the map is writable, aligned to a page, and lives as long as `self`. It is only ever used as atomics.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / 8) }
    }
}

/// Strings and ids that do not fit their slots.
struct Spill {
    words: Words,
    used: AtomicUsize,
}

struct Table {
    /// Its place among the sizes.
    size: usize,
    words: Words,
    placing: Placing,
    filled: AtomicUsize,
    spill: Arc<Spill>,
}

impl Table {
    /// Each is a key and a value.
    #[inline(always)]
    fn slots(&self) -> &[[AtomicU64; 4]] {
        self.words.get().as_chunks().0
    }

    fn probes(&self, key: Key) -> impl Iterator<Item = &[AtomicU64; 4]> {
        self.slots()[key.home(self.placing)..].iter().take(PROBES)
    }

    fn get(&self, key: Key) -> Option<u128> {
        let mut used = self.probes(key).take_while(|slot| slot[1].load(Relaxed) != 0);
        used.find(|slot| key_of(slot) == key).map(value_of)
    }

    fn insert(&self, key: Key, value: u128) {
        // The key's second half claims the slot, and its first half says that the value is there.
        let claims = |slot: &&[AtomicU64; 4]| {
            slot[1].load(Relaxed) == 0 && slot[1].compare_exchange(0, key.1, Relaxed, Relaxed).is_ok()
        };
        if let Some(slot) = self.probes(key).find(claims) {
            slot[2].store(value as u64, Relaxed);
            slot[3].store((value >> 64) as u64, Relaxed);
            slot[0].store(key.0, Release);
        }
    }
}

#[inline(always)]
fn key_of(slot: &[AtomicU64; 4]) -> Key {
    Key(slot[0].load(Acquire), slot[1].load(Relaxed))
}

#[inline(always)]
fn value_of(slot: &[AtomicU64; 4]) -> u128 {
    u128::from(slot[2].load(Relaxed)) | u128::from(slot[3].load(Relaxed)) << 64
}

/// What the threads share.
pub(super) struct Shared {
    sizes: &'static [usize],
    is_wide: bool,
    hasher: RandomState,
    current: Mutex<Option<Arc<Table>>>,
    /// Held by the thread that builds the next table. The others go on with the old one.
    building: Mutex<()>,
}

impl Shared {
    /// For ids below `id_count`.
    pub fn new(id_count: usize, sizes: &'static [usize]) -> Arc<Self> {
        let (hasher, current, building) = Default::default();
        Arc::new(Self { sizes, is_wide: id_count > 1 << 16, hasher, current, building })
    }

    /// A table with all that `old` has, or an empty one.
    fn table(&self, size: usize, old: Option<&Table>) -> Result<Arc<Table>> {
        let spill = match old {
            Some(old) => old.spill.clone(),
            None => {
                Arc::new(Spill { words: Words::new(2 * self.sizes[self.sizes.len() - 1])?, used: 0.into() })
            }
        };
        let table = Table {
            size,
            words: Words::new(4 * self.sizes[size])?,
            placing: Placing::new(&self.hasher, self.sizes[size]),
            filled: old.map_or(0, |old| old.filled.load(Relaxed)).into(),
            spill,
        };
        for slot in old.iter().flat_map(|old| old.slots()).filter(|slot| key_of(slot).0 != 0) {
            table.insert(key_of(slot), value_of(slot));
        }
        Ok(Arc::new(table))
    }
}

/// One thread's way into the shared table.
pub(super) struct Cache {
    shared: Arc<Shared>,
    table: Arc<Table>,
    /// Slots filled since the table was last told.
    filled: Cell<usize>,
    /// What is left of this thread's lot in the spill.
    lot: Cell<(usize, usize)>,
}

impl Cache {
    pub fn new(shared: &Arc<Shared>) -> Result<Self> {
        let table = match &mut *lock(&shared.current) {
            Some(table) => table.clone(),
            none => none.insert(shared.table(0, None)?).clone(),
        };
        Ok(Self { shared: shared.clone(), table, filled: Cell::new(0), lot: Cell::new((0, 0)) })
    }

    /// Moves on to a newer table if there is one, or should be. Call it often.
    #[inline]
    pub fn refresh(&mut self) -> Result<()> {
        if self.filled.get() < self.table.slots().len() >> 10 { Ok(()) } else { self.catch_up() }
    }

    fn catch_up(&mut self) -> Result<()> {
        let Self { shared, table, .. } = self;
        let filled = table.filled.fetch_add(self.filled.take(), Relaxed);
        let (len, next) = (table.slots().len(), table.size + 1);
        let has_room = table.spill.used.load(Relaxed) < table.spill.words.get().len();
        let can_grow = has_room && next < shared.sizes.len();
        if has_room && filled < if can_grow { len / 2 } else { len / 8 * 7 } {
            return Ok(());
        }
        let Ok(_building) = shared.building.try_lock() else { return Ok(()) };
        let current = lock(&shared.current).clone();
        *table = match current.filter(|current| !Arc::ptr_eq(current, table)) {
            Some(newer) => newer,
            None if can_grow => shared.table(next, Some(table))?,
            None => shared.table(0, None)?,
        };
        *lock(&shared.current) = Some(table.clone());
        self.lot.set((0, 0));
        Ok(())
    }

    #[inline(always)]
    fn key(&self, stage: Stage, text: &[u8], range: Range<usize>) -> Key {
        let len = range.end - range.start;
        match text.get(range.start..range.start + 16).and_then(<[u8]>::first_chunk) {
            Some(bytes) if len <= INLINE => Key::inline(u128::from_le_bytes(*bytes), len, stage),
            None if len <= INLINE => Key::inline(short_number(&text[range]), len, stage),
            _ => Key(self.shared.hasher.hash_one(&text[range]) | 1, Key::LONG | (stage as u64) << 56),
        }
    }

    /// Appends the ids of each string of `text` between one of `starts` and its end. None is empty. Those of an
    /// unknown string are appended by `solve`, which is given its range.
    ///
    /// It asks for the first slots of `BATCH` strings, and only then reads them, so that the waits for memory overlap.
    #[inline(always)]
    pub fn look_up<const BATCH: usize, E>(
        &self,
        stage: Stage,
        text: &[u8],
        [starts, ends]: [&[u32]; 2],
        ids: &mut Vec<u32>,
        mut solve: impl FnMut(Range<usize>, &mut Vec<u32>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (slots, placing, is_wide) = (self.table.slots(), self.table.placing, self.shared.is_wide);
        let (mut probes, mut found) = ([(Key::default(), 0); BATCH], [0u128; BATCH]);
        let found: &mut [u8] = bytemuck::cast_slice_mut(&mut found);
        for (starts, ends) in starts.chunks(BATCH).zip(ends.chunks(BATCH)) {
            for ((&start, &end), probe) in starts.iter().zip(ends).zip(&mut probes) {
                let key = self.key(stage, text, start as usize..end as usize);
                let home = key.home(placing);
                prefetch(slots, home);
                *probe = (key, home);
            }
            let mut len = 0;
            for (index, &(key, home)) in probes[..starts.len()].iter().enumerate() {
                let line = &slots[home..home + 2];
                let slot = &line[usize::from(line[0][0].load(Relaxed) != key.0)];
                let (first, value) = (key_of(slot), value_of(slot));
                if first == key && count(value) != SPILLED {
                    // The next value overwrites what is not an id in this one.
                    found[len..len + 16].copy_from_slice(&value.to_le_bytes());
                    len += count(value) << (1 + usize::from(is_wide));
                } else {
                    widen(&found[..std::mem::take(&mut len)], is_wide, ids);
                    let range = starts[index] as usize..ends[index] as usize;
                    if !self.append_known(key, &text[range.clone()], ids) {
                        let first = ids.len();
                        solve(range.clone(), ids)?;
                        self.keep(key, &text[range], &ids[first..]);
                    }
                }
            }
            widen(&found[..len], is_wide, ids);
        }
        Ok(())
    }

    #[inline(never)]
    fn append_known(&self, key: Key, string: &[u8], ids: &mut Vec<u32>) -> bool {
        let Some(value) = self.table.get(key) else { return false };
        if count(value) == SPILLED {
            return self.read_spilled(value, string, ids);
        }
        let len = count(value) << (1 + usize::from(self.shared.is_wide));
        widen(&bytemuck::bytes_of(&value)[..len], self.shared.is_wide, ids);
        true
    }

    #[inline(never)]
    fn keep(&self, key: Key, string: &[u8], ids: &[u32]) {
        let (bits, most) = if self.shared.is_wide { (32, 3) } else { (16, 7) };
        let value = if string.len() <= INLINE && ids.len() <= most {
            Some(
                ids.iter().rfold(0, |value, &id| value << bits | u128::from(id)) | (ids.len() as u128) << 112,
            )
        } else if string.len() <= LONGEST && !is_clause(string)
            || string.len() <= LONGEST_ASCII && string.is_ascii()
        {
            self.spill(string, ids)
        } else {
            return;
        };
        value.inspect(|&value| self.table.insert(key, value));
        self.filled.set(self.filled.get() + 1);
    }

    /// Writes a string and its ids to the spill, if there is room, and returns the value that finds them.
    fn spill(&self, string: &[u8], ids: &[u32]) -> Option<u128> {
        let spill = &self.table.spill;
        let len = string.len().div_ceil(8) + ids.len().div_ceil(2);
        let (mut start, mut end) = self.lot.get();
        if end - start < len {
            start = spill.used.fetch_add(LOT.max(len), Relaxed);
            end = start + LOT.max(len);
        }
        self.lot.set((start + len, end));
        let pairs = ids.chunks(2).map(|pair| pair.iter().rfold(0, |word, &id| word << 32 | u64::from(id)));
        let to = spill.words.get().get(start..start + len)?;
        to.iter().zip(words_of(string).chain(pairs)).for_each(|(to, word)| to.store(word, Relaxed));
        Some(
            start as u128
                | (string.len() as u128) << 32
                | (ids.len() as u128) << 64
                | (SPILLED as u128) << 112,
        )
    }

    /// Appends the spilled ids that `value` points to, unless they are another string's with the same hash.
    fn read_spilled(&self, value: u128, string: &[u8], ids: &mut Vec<u32>) -> bool {
        let [start, string_len, id_count] = [0, 32, 64].map(|shift| (value >> shift) as u32 as usize);
        let mut words = self.table.spill.words.get()[start..].iter().map(|word| word.load(Relaxed));
        let is_same = string_len == string.len() && words_of(string).all(|word| Some(word) == words.next());
        if is_same {
            let len = ids.len() + id_count;
            words.take(id_count.div_ceil(2)).for_each(|pair| ids.extend([pair as u32, (pair >> 32) as u32]));
            ids.truncate(len);
        }
        is_same
    }
}

/// Whether `string` is a run of Chinese or Japanese, too long to be a word. Those seldom come again either.
#[inline]
pub(super) fn is_clause(string: &[u8]) -> bool {
    // U+3000 to U+9FFF, near the middle.
    string.len() > INLINE && string[string.len() / 2..][..3].iter().any(|byte| (0xe3..=0xe9).contains(byte))
}

/// Up to 16 `bytes` as a little-endian number, by loads that overlap: a copy of unknown length would stall the next load.
#[inline(always)]
fn short_number(bytes: &[u8]) -> u128 {
    let len = bytes.len();
    if let Some((first, last)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        u128::from(u64::from_le_bytes(*first)) | u128::from(u64::from_le_bytes(*last)) << (8 * (len - 8))
    } else if let Some((first, last)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        (u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << (8 * (len - 4)))
            .into()
    } else {
        let placed = |at: usize| u32::from(bytes[at]) << (8 * at);
        (placed(0) | placed(len / 2) | placed(len - 1)).into()
    }
}

fn words_of(string: &[u8]) -> impl Iterator<Item = u64> {
    string.chunks(8).map(|bytes| short_number(bytes) as u64)
}

#[inline(always)]
fn count(value: u128) -> usize {
    (value >> 112) as usize
}

/// Appends the ids that are `packed`.
#[inline(always)]
fn widen(packed: &[u8], is_wide: bool, ids: &mut Vec<u32>) {
    match is_wide {
        true => ids.extend(packed.as_chunks().0.iter().map(|&id| u32::from_le_bytes(id))),
        false => ids.extend(packed.as_chunks().0.iter().map(|&id| u32::from(u16::from_le_bytes(id)))),
    }
}
