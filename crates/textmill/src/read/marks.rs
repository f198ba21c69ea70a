//! Finding the few bytes that a parser cares about, many at a time.
//!
//! Marks lie too close together for a call to `memchr` each. These searches use only the instructions that every
//! processor of its family has, so they are inlined with no dispatch.

use fearless_simd::{Level, dispatch, prelude::*, u8x16};

/// A bit for each of the `N` bytes from `at` that is one of `wanted`, or is below `floor`.
#[inline(always)]
pub(super) fn mask<const N: usize>(bytes: &[u8], at: usize, wanted: &[u8], floor: u8) -> u64 {
    let Some(window) = bytes.get(at..at + N) else {
        return slow_mask(bytes.get(at..).unwrap_or_default(), wanted, floor);
    };
    dispatch!(Level::baseline(), simd => {
        let mut bits = 0;
        for (index, piece) in window.as_chunks::<16>().0.iter().enumerate() {
            let piece = u8x16::from_slice(simd, piece);
            let mut hits = piece.simd_lt(u8x16::splat(simd, floor));
            for &byte in wanted {
                hits |= piece.simd_eq(u8x16::splat(simd, byte));
            }
            bits |= hits.to_bitmask() << (16 * index);
        }
        bits
    })
}

/// The place of the first byte from `at` on that is one of `wanted`, or else the length of `bytes`.
#[inline(always)]
pub(super) fn find<const N: usize>(bytes: &[u8], at: usize, wanted: &[u8]) -> usize {
    find_below::<N>(bytes, at, wanted, 0)
}

/// The same, but any byte below `floor` is wanted too.
#[inline(always)]
pub(super) fn find_below<const N: usize>(bytes: &[u8], mut at: usize, wanted: &[u8], floor: u8) -> usize {
    while at < bytes.len() {
        match mask::<N>(bytes, at, wanted, floor) {
            0 => at += N,
            bits => return at + bits.trailing_zeros() as usize,
        }
    }
    bytes.len()
}

fn slow_mask(bytes: &[u8], wanted: &[u8], floor: u8) -> u64 {
    bytes.iter().rfold(0, |bits, byte| bits << 1 | u64::from(wanted.contains(byte) || *byte < floor))
}

#[test]
fn masks_equal_their_slow_twin() {
    let bytes = Vec::from_iter((0..600u32).map(|index| (index * 37 % 256) as u8));
    for at in 0..=bytes.len() {
        let slow = slow_mask(&bytes[at..bytes.len().min(at + 64)], b"\"\xe2", 0x20);
        assert_eq!(mask::<64>(&bytes, at, b"\"\xe2", 0x20), slow);
    }
}
