//! Changes made to text before it is split, and the places where cutting it makes no difference to them.

use std::sync::LazyLock;

use memchr::{memchr2_iter, memmem};

use crate::Column;
use crate::read::{is_space, last_char_start};

/// Lower-cases `text` into `lower`, as Python's `str.lower()` does. Bytes that are not UTF-8 stay as they are.
#[inline(always)]
pub(super) fn lowercase(text: &Column<u8>, lower: &mut Column<u8>) {
    lower.clear();
    lower.values.extend(text.values.iter().map(u8::to_ascii_lowercase));
    lower.ends.extend_from_slice(&text.ends);
    // Nearly every capital has a small form of the same length, and is replaced in place.
    let mut odd = Vec::new();
    for (base, bytes) in (0..).step_by(64).zip(text.values.chunks(64)).filter(|(_, bytes)| !bytes.is_ascii())
    {
        let leads = |bits, (place, &byte)| bits | u64::from(may_lead_capital(byte)) << place;
        let mut candidates = bytes.iter().enumerate().fold(0, leads);
        while candidates != 0 {
            let at = base + candidates.trailing_zeros() as usize;
            candidates &= candidates - 1;
            if !lower_in_place(&mut lower.values[at..]) {
                odd.push(at);
            }
        }
    }
    if !odd.is_empty() {
        lower_odd_words(text, lower, &odd);
    }
}

#[inline(always)]
fn may_lead_capital(byte: u8) -> bool {
    (byte.wrapping_sub(0xc3) <= 0xd5 - 0xc3)
        | (byte.wrapping_sub(0xe1) <= 1)
        | (byte == 0xea)
        | (byte.wrapping_sub(0xef) <= 1)
}

/// The small form of `c`, unless it has another length or, as for a capital sigma, depends on the word.
fn same_length_lowercase(c: char) -> Option<char> {
    let mut lower = c.to_lowercase();
    lower.next().filter(|small| c != 'Σ' && lower.next().is_none() && small.len_utf8() == c.len_utf8())
}

/// [`same_length_lowercase`] in UTF-8 for each two-byte character; zeros where there is none.
static TWO_BYTE: LazyLock<[[u8; 2]; 0x800]> = LazyLock::new(|| {
    std::array::from_fn(|code| {
        let mut bytes = [0; 2];
        char::from_u32(code as u32)
            .and_then(same_length_lowercase)
            .map(|small| small.encode_utf8(&mut bytes));
        bytes
    })
});

/// Lower-cases the character that starts `bytes`, and says whether that could be done in place.
#[inline(always)]
fn lower_in_place(bytes: &mut [u8]) -> bool {
    match *bytes {
        [lead @ ..0xe0, next @ 0x80..0xc0, ..] => {
            let small = TWO_BYTE[usize::from(lead & 0x1f) << 6 | usize::from(next & 0x3f)];
            bytes[..2].copy_from_slice(&small);
            small != [0; 2]
        }
        // General punctuation and the forms that Chinese text is full of have no case.
        [0xe2, 0x80, ..] | [0xef, 0xbc, ..0xa1, ..] => true,
        _ => {
            let c = bytes[..bytes.len().min(4)]
                .utf8_chunks()
                .next()
                .and_then(|chunk| chunk.valid().chars().next());
            c.is_none_or(|c| same_length_lowercase(c).map(|small| small.encode_utf8(bytes)).is_some())
        }
    }
}

/// Redoes the words around `odd` with the standard library's full rules.
#[cold]
fn lower_odd_words(text: &Column<u8>, lower: &mut Column<u8>, odd: &[usize]) {
    let source = &text.values;
    let mut edits = Vec::new();
    let mut done = 0;
    for &at in odd {
        if at >= done {
            let start = source[..at].iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1);
            done = source[at..].iter().position(u8::is_ascii_whitespace).map_or(source.len(), |len| at + len);
            let chunks = source[start..done].utf8_chunks();
            let small =
                chunks.flat_map(|chunk| [chunk.valid().to_lowercase().as_bytes(), chunk.invalid()].concat());
            edits.push((start..done, Vec::from_iter(small)));
        }
    }
    let unedited = std::mem::take(lower);
    splice(&unedited, edits.into_iter(), lower);
}

/// Copies `from` into `to`, replacing each range. The ranges are in order and hold no record's closing line feed.
fn splice(
    from: &Column<u8>,
    edits: impl Iterator<Item = (std::ops::Range<usize>, impl AsRef<[u8]>)>,
    to: &mut Column<u8>,
) {
    to.clear();
    let (mut done, mut ends) = (0, from.ends.iter().peekable());
    let mut copy_until = |until: usize, resume: usize, to: &mut Column<u8>| {
        while let Some(end) = ends.next_if(|&&end| end <= until) {
            to.ends.push(to.values.len() + end - done);
        }
        to.values.extend_from_slice(&from.values[done..until]);
        done = resume;
    };
    for (range, replacement) in edits {
        copy_until(range.start, range.end, to);
        to.values.extend_from_slice(replacement.as_ref());
    }
    copy_until(from.values.len(), 0, to);
}

/// Copies `lower` without its double quotes and with each `<br />` made a space, as `basic_english` does.
pub(super) fn drop_quotes_and_breaks(lower: &Column<u8>, to: &mut Column<u8>) {
    let text = &lower.values;
    // Quotes go first, so one inside a tag does not hide it.
    let break_end = |at: usize| {
        let mut unquoted = (at..).zip(&text[at..]).filter(|(_, byte)| **byte != b'"');
        b"<br />".iter().try_fold(at, |_, expected| {
            unquoted.next().filter(|(_, byte)| *byte == expected).map(|(at, _)| at + 1)
        })
    };
    let mut done = 0;
    let edits = memchr2_iter(b'"', b'<', text).filter_map(|at| {
        let (end, replacement) = if text[at] == b'"' { (at + 1, "") } else { (break_end(at)?, " ") };
        (at >= done).then(|| {
            done = end;
            (at..end, replacement)
        })
    });
    splice(lower, edits, to);
}

/// The start of the last whitespace character, other than the space in a `<br />`.
pub(super) fn before_last_space(bytes: &[u8]) -> Option<usize> {
    (1..bytes.len()).rfind(|&at| match bytes[at] {
        b' ' => !bytes[..at]
            .iter()
            .rev()
            .filter(|&&byte| byte != b'"')
            .take(3)
            .map(u8::to_ascii_lowercase)
            .eq(*b"rb<"),
        b'\n' => bytes[at - 1] != b'\r',
        byte @ ..0x80 => is_space(byte.into()),
        0xc2 | 0xe1..=0xe3 => bytes[at..bytes.len().min(at + 3)]
            .utf8_chunks()
            .any(|chunk| chunk.valid().starts_with(is_space) && chunk.valid().as_bytes()[0] == bytes[at]),
        _ => false,
    })
}

/// A cut between characters that cannot change how a capital sigma is lower-cased, which depends on its word.
pub(super) fn between_cases(bytes: &[u8]) -> Option<usize> {
    const FAR_FROM_THE_NEXT_BLOCK: usize = 1024;
    before_last_space(bytes).or_else(|| {
        let has_sigma = memmem::find(bytes, "Σ".as_bytes()).is_some();
        last_char_start(&bytes[..bytes.len().saturating_sub(FAR_FROM_THE_NEXT_BLOCK)]).filter(|_| !has_sigma)
    })
}

#[test]
fn every_character_is_lowered_as_the_standard_library_does() {
    let all: String = (char::MIN..=char::MAX).flat_map(|c| [c, ' ']).collect();
    let (mut text, mut lower) = (Column::default(), Column::default());
    text.push_text(all.as_bytes());
    lowercase(&text, &mut lower);
    assert!(lower.text(0) == all.to_lowercase().as_bytes());
}
