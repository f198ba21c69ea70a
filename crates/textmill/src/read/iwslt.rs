//! The two layouts of IWSLT: lines of speech among lines of tags, and XML with a `seg` for each sentence.
//!
//! Many such files, and WMT's `.sgm`, are not well-formed, so segments are found by their tags alone. No document
//! type is read, and so no entity but XML's own is ever expanded.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr3, memmem};

use super::rows::{Fault, Parsed};
use super::text::trim;

const METADATA: [&str; 9] =
    ["url", "keywords", "talkid", "description", "reviewer", "translator", "title", "speaker", "doc"];

/// Whether `bytes` start with `name` as a whole tag name.
fn starts_with_name(bytes: &[u8], name: &str) -> bool {
    bytes.split_at_checked(name.len()).is_some_and(|(start, rest)| {
        start.eq_ignore_ascii_case(name.as_bytes())
            && matches!(rest, [b'>' | b'/' | b' ' | b'\t' | b'\r' | b'\n', ..])
    })
}

/// Whether a line of a tags file describes the talk, rather than being part of it.
#[inline]
pub(super) fn is_metadata(line: &[u8]) -> bool {
    let ([b'<', b'/', tag @ ..] | [b'<', tag @ ..]) = line.trim_ascii_start() else { return false };
    METADATA.iter().any(|name| starts_with_name(tag, name))
}

/// The length of the comment or CDATA section that `bytes` start with, or all of them if it does not end.
fn opaque_len(bytes: &[u8]) -> Option<usize> {
    let end = match bytes {
        [b'<', b'!', b'-', b'-', ..] => b"-->",
        [b'<', b'!', b'[', ..] => b"]]>",
        _ => return None,
    };
    Some(memmem::find(&bytes[3..], end).map_or(bytes.len(), |at| at + 6))
}

/// One `seg` element.
pub(super) struct Segment {
    /// None if the next one opens before this is closed, or if it was never opened.
    content: Option<Range<usize>>,
    pub end: usize,
}

/// The segments that end in `bytes`, and with `is_last` one that is left open.
pub(super) fn segments(bytes: &[u8], is_last: bool) -> impl Iterator<Item = Segment> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let mut content = None;
        while let Some(tag) = memchr(b'<', &bytes[at..]).map(|offset| at + offset) {
            let rest = &bytes[tag + 1..];
            let closes = rest.first() == Some(&b'/');
            at = tag + opaque_len(&bytes[tag..]).unwrap_or(1);
            // A comment that never ends would hide the segments after it.
            if at == bytes.len() && at > tag + 1 && !bytes.ends_with(b"-->") {
                content = Some(at);
            }
            if !starts_with_name(&rest[usize::from(closes)..], "seg") {
                continue;
            }
            let Some(len) = memchr(b'>', rest) else { break };
            at = tag + len + 2;
            if closes {
                return Some(Segment { content: content.map(|start| start..tag), end: at });
            } else if content.replace(at).is_some() {
                at = tag;
                return Some(Segment { content: None, end: at });
            } else if bytes[at - 2] == b'/' {
                return Some(Segment { content: Some(at..at), end: at });
            }
        }
        at = bytes.len();
        (is_last && content.is_some()).then_some(Segment { content: None, end: at })
    })
}

/// Adds the text of the segment that ends `record` to `text`.
pub(super) fn segment_text(record: &[u8], text: &mut Vec<u8>) -> Parsed {
    let content = segments(record, true).next().and_then(|segment| segment.content);
    let mut rest = trim(
        &record[content
            .ok_or_else(|| Fault::new("a <seg> or a comment is not closed, or a </seg> was not opened"))?],
    );
    // With no closing tag about, a word such as <unk> is text.
    let has_markup = memchr_iter(b'<', rest).any(|at| rest.get(at + 1) == Some(&b'/'));
    let start = text.len();
    while let Some(at) = memchr3(b'<', b'&', b'\n', rest) {
        text.extend_from_slice(&rest[..at]);
        rest = &rest[at..];
        let len = match rest[0] {
            b'\n' => {
                text.truncate(start + text[start..].trim_ascii_end().len());
                text.push(b' ');
                Some(rest.len() - rest.trim_ascii_start().len())
            }
            b'&' => entity(rest).map(|(c, len)| {
                text.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
                len
            }),
            _ => markup(rest, has_markup, text),
        };
        text.extend(len.is_none().then_some(rest[0]));
        rest = &rest[len.unwrap_or(1)..];
    }
    text.extend_from_slice(rest);
    super::text::trim_from(text, start);
    Ok(())
}

/// The character that the reference at the start of `bytes` stands for, and the reference's length.
fn entity(bytes: &[u8]) -> Option<(char, usize)> {
    let end = bytes.iter().take(12).position(|&byte| byte == b';')?;
    let c = match str::from_utf8(&bytes[1..end]).ok()? {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "quot" => '"',
        "apos" => '\'',
        name => {
            let number = name.strip_prefix('#')?;
            let code =
                number.strip_prefix(['x', 'X']).map_or(number.parse(), |hex| u32::from_str_radix(hex, 16));
            char::from_u32(code.ok()?)?
        }
    };
    Some((c, end + 1))
}

/// The length of the markup that `bytes` start with, whose own text goes to `text`. None if `<` is just text.
fn markup(bytes: &[u8], has_markup: bool, text: &mut Vec<u8>) -> Option<usize> {
    if let Some(len) = opaque_len(bytes) {
        let data = bytes[..len].strip_prefix(b"<![CDATA[").and_then(|data| data.strip_suffix(b"]]>"));
        text.extend_from_slice(data.unwrap_or_default());
        return Some(len);
    }
    let end = 1 + memchr::memchr2(b'<', b'>', &bytes[1..])?;
    let is_tag = bytes[end] == b'>' && (bytes[1] == b'/' || bytes[1].is_ascii_alphabetic());
    let is_empty_element = is_tag && bytes[end - 1] == b'/';
    text.extend((is_empty_element && starts_with_name(&bytes[1..], "br")).then_some(b' '));
    (is_tag && has_markup || is_empty_element).then_some(end + 1)
}
