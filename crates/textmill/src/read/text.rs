//! Plain text, as lines, paragraphs or whole files.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use memchr::{memchr, memchr_iter, memrchr, memrchr_iter};

use super::chunks::Chunk;
use crate::{Column, OnInvalid, RecordUnit};

/// Whether Python's `str.split()` splits on `c`.
pub(crate) fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\x1c'..='\x1f')
}

/// Whether `bytes` hold nothing but whitespace. The last character may be cut short.
pub(super) fn is_blank(bytes: &[u8]) -> bool {
    let Some(start) = bytes.iter().position(|&byte| !(byte.is_ascii() && is_space(byte.into()))) else {
        return true;
    };
    let rest = &bytes[start..];
    let text = || match str::from_utf8(rest) {
        Err(error) if error.error_len().is_none() => str::from_utf8(&rest[..error.valid_up_to()]),
        result => result,
    };
    matches!(rest[0], 0xc2 | 0xe1..=0xe3) && text().is_ok_and(|text| text.chars().all(is_space))
}

/// `bytes` as Python's `str.strip()` leaves them.
#[inline]
pub(crate) fn trim(bytes: &[u8]) -> &[u8] {
    let bytes = bytes.trim_ascii();
    let may_start = matches!(bytes, [0..0x20 | 0xc2 | 0xe1..=0xe3, ..]);
    if may_start || matches!(bytes, [.., 0..0x20] | [.., 0xc2, _] | [.., 0xe1..=0xe3, _, _]) {
        return simdutf8::basic::from_utf8(bytes)
            .map_or(bytes, |text| text.trim_matches(is_space).as_bytes());
    }
    bytes
}

/// Trims the part of `text` from `start` on.
pub(super) fn trim_from(text: &mut Vec<u8>, start: usize) {
    let kept = trim(&text[start..]);
    let (from, len) = (kept.as_ptr().addr() - text.as_ptr().addr(), kept.len());
    text.truncate(from + len);
    text.drain(start..from);
}

pub(super) fn after_last_line(bytes: &[u8]) -> Option<usize> {
    memrchr(b'\n', bytes).map(|at| at + 1)
}

/// As `String::from_utf8_lossy`, but valid text is checked with SIMD.
#[inline]
pub(crate) fn lossy(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
}

pub(super) fn after_last_paragraph(bytes: &[u8]) -> Option<usize> {
    let ends = || memrchr_iter(b'\n', bytes);
    ends()
        .zip(ends().skip(1))
        .find(|&(end, before)| is_blank(&bytes[before + 1..end]))
        .map(|(end, _)| end + 1)
}

/// The start of the last character. Cutting there splits no character, and leaves a CR with its LF.
pub(crate) fn last_char_start(bytes: &[u8]) -> Option<usize> {
    let last = bytes.len().checked_sub(1)?;
    let start = (last.saturating_sub(3)..=last).rfind(|&at| bytes[at] & 0xc0 != 0x80).unwrap_or(last);
    (start > 0).then_some(start)
}

/// Each line of `bytes` without its LF or CRLF.
pub(super) fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let unended = (!bytes.ends_with(b"\n") && !bytes.is_empty()).then_some(bytes.len());
    memchr_iter(b'\n', bytes).chain(unended).map(move |end| {
        let line = &bytes[std::mem::replace(&mut start, end + 1)..end];
        line.strip_suffix(b"\r").filter(|_| end < bytes.len()).unwrap_or(line)
    })
}

/// `line` without its LF or CRLF.
pub(super) fn without_line_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line))
}

/// Makes `raw` UTF-8, by replacing what is not or by taking out its lines, which are then `skipped`.
pub(super) fn mend(raw: &mut Vec<u8>, chunk: &Chunk, on_invalid: OnInvalid, skipped: &mut Vec<usize>) {
    if on_invalid == OnInvalid::Replace {
        *raw = String::from_utf8_lossy(raw).into_owned().into_bytes();
        return;
    }
    for (number, line) in (chunk.line..).zip(std::mem::take(raw).split_inclusive(|&byte| byte == b'\n')) {
        match simdutf8::basic::from_utf8(line) {
            Ok(_) => raw.extend_from_slice(line),
            Err(_) => skipped.push(number),
        }
    }
}

/// The line feeds that keep the records of `file` as they are if another's follow. None if that is in doubt.
pub(super) fn gap_after(file: &[u8], unit: RecordUnit) -> Option<&'static [u8]> {
    let tail = &file[after_last_line(file).unwrap_or(0)..];
    match unit {
        RecordUnit::File => Some(b"\n"),
        _ if tail.ends_with(b"\r") => None,
        RecordUnit::Paragraph => Some(b"\n\n"),
        RecordUnit::Line if tail.is_empty() => Some(b""),
        RecordUnit::Line => (!is_blank(tail)).then_some(b"\n"),
    }
}

/// Makes each line a record. Without CRs the chunk is already the column, and nothing is copied.
pub(super) fn parse_lines(raw: &mut Vec<u8>, chunk: &Chunk, text: &mut Column<u8>) {
    if chunk.is_open {
        return std::mem::swap(raw, &mut text.values);
    }
    let tail = after_last_line(raw).unwrap_or(0);
    let has_last_record =
        chunk.continues && tail == 0 || !is_blank(&raw[tail..]) || str::from_utf8(&raw[tail..]).is_err();
    if !has_last_record {
        raw.truncate(tail);
    }
    if memchr(b'\r', raw).is_some() {
        text.clear();
        return lines(raw).for_each(|line| text.push_text(line));
    }
    raw.extend(has_last_record.then_some(b'\n'));
    std::mem::swap(raw, &mut text.values);
    dispatch!(Level::new(), simd => find_line_ends(simd, &text.values, &mut text.ends));
}

/// A search that starts anew at each line would be slow where lines are short.
#[inline(always)]
fn find_line_ends<S: Simd>(simd: S, bytes: &[u8], ends: &mut Vec<usize>) {
    let (stretches, rest) = bytes.as_chunks::<64>();
    for (base, stretch) in (0..).step_by(64).zip(stretches) {
        let mut feeds = u8x64::from_slice(simd, stretch).simd_eq(b'\n').to_bitmask();
        while feeds != 0 {
            ends.push(base + feeds.trailing_zeros() as usize + 1);
            feeds &= feeds - 1;
        }
    }
    ends.extend(memchr_iter(b'\n', rest).map(|at| bytes.len() - rest.len() + at + 1));
}

/// Makes each run of lines between blank ones a record.
pub(super) fn parse_paragraphs(
    raw: &[u8],
    numbers: impl Iterator<Item = usize>,
    text: &mut Column<u8>,
    first_lines: &mut Vec<usize>,
) {
    text.clear();
    for (number, line) in numbers.zip(lines(raw).chain([&b""[..]])) {
        match (text.tail().is_empty(), is_blank(line)) {
            (true, true) => {}
            (false, true) => text.close(),
            (is_first, false) => {
                first_lines.extend(is_first.then_some(number));
                text.values.extend_from_slice(line);
                text.values.push(b'\n');
            }
        }
    }
}

/// Makes each file one record, newlines and all.
pub(super) fn parse_files(
    raw: &mut Vec<u8>,
    chunk: &Chunk,
    text: &mut Column<u8>,
    first_lines: &mut Vec<usize>,
) {
    std::mem::swap(raw, &mut text.values);
    text.ends.extend(chunk.joined.iter().map(|file| file.at));
    first_lines.extend([chunk.line].into_iter().chain(chunk.joined.iter().map(|file| file.line)));
    if !chunk.is_open {
        text.push_text(b"");
    }
}

/// The numbers of a chunk's lines, once the `skipped` ones have been taken out.
pub(super) fn numbered(chunk: &Chunk, skipped: &[usize]) -> impl Iterator<Item = usize> {
    (chunk.line..).filter(|number| skipped.binary_search(number).is_err())
}
