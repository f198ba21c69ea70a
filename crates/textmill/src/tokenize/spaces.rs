//! Words as Python's `text.strip().split(" ")` gives them.

use fearless_simd::{prelude::*, u8x64};

use super::table::WordTable;
use crate::Column;
use crate::read::trim;

/// Stands for the empty word, since no token is empty and no other word holds a space.
pub(super) const EMPTY: &str = " ";

/// Appends the ids of each of the whole records in `text`, with its closing line feed as the last.
#[inline(always)]
pub(super) fn split<S: Simd>(simd: S, text: &Column<u8>, table: &mut WordTable, ids: &mut Column<u32>) {
    let (mut starts, mut ends) = (Vec::new(), Vec::new());
    for line in text.iter().map(trim) {
        if line.is_empty() {
            ids.values.push(table.intern(EMPTY.as_bytes()));
        } else {
            let (stretches, rest) = line.as_chunks::<64>();
            let mut last = [0; 64];
            last[..rest.len()].copy_from_slice(rest);
            ends.clear();
            for (base, stretch) in (0..).step_by(64).zip(stretches.iter().chain([&last])) {
                let mut spaces = u8x64::from_slice(simd, stretch).simd_eq(b' ').to_bitmask();
                while spaces != 0 {
                    ends.push(base + spaces.trailing_zeros());
                    spaces &= spaces - 1;
                }
            }
            starts.clear();
            starts.push(0);
            starts.extend(ends.iter().map(|end| end + 1));
            ends.push(line.len() as u32);
            // An empty word takes in the space that ends it.
            ends.iter_mut().zip(&starts).for_each(|(end, start)| *end = (*end).max(start + 1));
            table.intern_all(line, &starts, &ends, &mut ids.values);
        }
        ids.values.push(table.intern(b"\n"));
        ids.close();
    }
}
