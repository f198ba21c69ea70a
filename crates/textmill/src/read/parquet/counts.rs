//! The counts in a page that the library makes room for before it reads a value.

use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::errors::Result;
use parquet::schema::types::ColumnDescriptor;

use super::{MAX_VALUES, fault};

/// Refuses a decompressed page that states more values than it can have, or than may be held.
pub(super) fn check(page: &Page, column: &ColumnDescriptor) -> Result<()> {
    let most = MAX_VALUES.min(page.num_values().into());
    let has_lengths = |runs| {
        values(page, column)
            .is_some_and(|mut bytes| (0..runs).all(|_| skip_deltas(&mut bytes, most).is_some()))
    };
    let is_sound = match page.encoding() {
        _ if page.is_dictionary_page() => {
            u64::from(page.num_values()) <= most.min(8 * page.buffer().len() as u64)
        }
        Encoding::DELTA_LENGTH_BYTE_ARRAY => has_lengths(1),
        // Those of the prefixes, then those of the rest.
        Encoding::DELTA_BYTE_ARRAY => has_lengths(2),
        _ => true,
    };
    if is_sound {
        Ok(())
    } else {
        Err(fault(&format!("a page states too many values: more than it holds, or over {MAX_VALUES}")))
    }
}

/// A page's bytes after its levels.
fn values<'a>(page: &'a Page, column: &ColumnDescriptor) -> Option<&'a [u8]> {
    let after_levels = |bytes: &'a [u8], (highest, encoding): (i16, Encoding)| match highest {
        0 => Some(bytes),
        _ => {
            let (len, rest) = bytes.split_first_chunk().filter(|_| encoding == Encoding::RLE)?;
            rest.get(u32::from_le_bytes(*len) as usize..)
        }
    };
    match page {
        Page::DataPage { buf, rep_level_encoding, def_level_encoding, .. } => {
            [(column.max_rep_level(), *rep_level_encoding), (column.max_def_level(), *def_level_encoding)]
                .into_iter()
                .try_fold(&buf[..], after_levels)
        }
        Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
            buf.get(*def_levels_byte_len as usize + *rep_levels_byte_len as usize..)
        }
        Page::DictionaryPage { .. } => None,
    }
}

/// Passes over at `most` so many numbers in the encoding `DELTA_BINARY_PACKED`.
fn skip_deltas(bytes: &mut &[u8], most: u64) -> Option<()> {
    // A page of nulls may have no values at all.
    if bytes.is_empty() {
        return Some(());
    }
    let [block_len, miniblocks, count, _first] = [(); 4].map(|()| varint(bytes));
    let miniblock_len = block_len?.checked_div(miniblocks?)?;
    let mut left = count.filter(|&count| count <= most)?.saturating_sub(1);
    while left > 0 {
        let _least = varint(bytes)?;
        for &width in bytes.split_off(..usize::try_from(miniblocks?).ok()?)? {
            // Miniblocks after the last number are left out.
            let len = if left > 0 { miniblock_len.checked_mul(width.into())? / 8 } else { 0 };
            *bytes = bytes.get(usize::try_from(len).ok()?..).unwrap_or_default();
            left = left.saturating_sub(miniblock_len);
        }
    }
    Some(())
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let len = 1 + bytes.iter().take(9).position(|&byte| byte < 0x80)?;
    Some(bytes.split_off(..len)?.iter().rfold(0, |number, &byte| number << 7 | u64::from(byte & 0x7f)))
}
