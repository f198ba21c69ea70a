//! What the word table and the subword cache share: where a key goes, and memory for many slots.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use memmap2::MmapMut;

/// Where a key is looked for first.
#[derive(Clone, Copy)]
pub(super) struct Placing {
    seeds: [u64; 2],
    /// 64 less the bits of an index. Taking the hash's top bits makes growing a sequential copy.
    shift: u32,
}

impl Placing {
    /// For `len` slots, a power of two.
    pub fn new(hasher: &RandomState, len: usize) -> Self {
        // No key has this bit in its second half, so that factor is never zero.
        Self { seeds: [hasher.hash_one(0u8), hasher.hash_one(1u8) | 1 << 62], shift: 64 - len.ilog2() }
    }

    #[inline(always)]
    pub fn home(self, low: u64, high: u64) -> usize {
        let product = u128::from(low ^ self.seeds[0]) * u128::from(high ^ self.seeds[1]);
        ((product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize
    }
}

/// Zeroed memory on huge pages, which spare most of a large table's page faults and TLB misses.
pub(super) fn huge_pages(bytes: usize) -> std::io::Result<MmapMut> {
    let map = MmapMut::map_anon(bytes)?;
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
    Ok(map)
}
