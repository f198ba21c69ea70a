//! JSON documents that hold many records: an array of objects, objects one after another, or SQuAD's layout.
//!
//! A document is cut before an element. The next chunk is given the brackets that were open there, so that every
//! chunk reads as the start of a document.

use memchr::memmem;

use super::block::Parser;
use super::chunks::{Chunk, Chunks, Cut, Cuts};
use super::marks::mask;
use super::object::{self, Survey};
use super::rows::{Parsed, Rows};
use super::scan::Scan;
use super::text::{is_blank, lines};
use super::{Field, Reading};
use crate::{Error, Format, OnInvalid, Result};

/// Which of the JSON formats a file has. Names do not tell: many a `.json` holds lines.
pub(super) fn format(chunks: &mut Chunks, named: Format, reading: &Reading) -> Result<Format> {
    let head = chunks.head(&Cuts::at(|bytes| Some(bytes.len())))?.trim_ascii_start();
    let has = |key: &str| memmem::find(head, format!("\"{key}\"").as_bytes()).is_some();
    let first_line = lines(head).next().unwrap_or_default().trim_ascii_end();
    let is_stated = reading.options.format.is_some();
    Ok(match head.first() {
        _ if is_stated && named != Format::Json => named,
        Some(b'[') => Format::Json,
        Some(b'{') if !is_stated && named == Format::Json && has("data") && has("paragraphs") => {
            Format::Squad
        }
        Some(b'{')
            if first_line == b"{"
                || named == Format::Json && matches!(first_line, [.., b'{' | b'[' | b',']) =>
        {
            Format::Json
        }
        _ => Format::Jsonl,
    })
}

/// Calls `visit` with the place of each bracket and brace that is not in a string.
#[inline]
pub(super) fn brackets(bytes: &[u8], mut visit: impl FnMut(usize, u8)) {
    // Whether the window starts within a string, as all ones, and whether its first byte is escaped.
    let (mut in_string, mut is_escaped) = (0, false);
    for window in (0..bytes.len()).step_by(64) {
        let mut escaped = u64::from(std::mem::take(&mut is_escaped));
        let mut backslashes = mask::<64>(bytes, window, b"\\", 0) & !escaped;
        while backslashes != 0 {
            let first = backslashes & backslashes.wrapping_neg();
            (escaped, is_escaped) = (escaped | first << 1, first >> 63 == 1);
            backslashes &= !(first | first << 1);
        }
        let quotes = mask::<64>(bytes, window, b"\"", 0) & !escaped;
        // Each bit becomes the parity of the quotes up to it.
        let strings =
            [1, 2, 4, 8, 16, 32].iter().fold(quotes, |bits, shift| bits ^ bits << shift) ^ in_string;
        in_string = 0u64.wrapping_sub(strings >> 63);
        let mut found =
            if strings == u64::MAX { 0 } else { mask::<64>(bytes, window, b"[]{}", 0) & !strings };
        while found != 0 {
            let at = window + found.trailing_zeros() as usize;
            visit(at, bytes[at]);
            found &= found - 1;
        }
    }
}

/// Whether a comma comes before the element at `at`, which is then not the first of its chunk.
pub(super) fn follows_comma(bytes: &[u8], at: usize) -> bool {
    bytes[..at].trim_ascii_end().ends_with(b",")
}

fn before_last_record(bytes: &[u8]) -> Option<Cut> {
    let (mut depth, mut in_array, mut cut) = (0usize, false, None);
    brackets(bytes, |at, bracket| {
        if depth == 0 {
            in_array = bracket == b'[';
        }
        if bracket == b'{'
            && depth == usize::from(in_array)
            && at > 0
            && (!in_array || follows_comma(bytes, at))
        {
            cut = Some((at, in_array));
        }
        depth = if matches!(bracket, b'[' | b'{') { depth + 1 } else { depth.saturating_sub(1) };
    });
    cut.map(|(at, in_array)| Cut { at, reopening: if in_array { b"[".into() } else { Vec::new() } })
}

/// Calls `record` at each record.
fn records(json: &mut Scan, mut record: impl FnMut(&mut Scan) -> Parsed) -> Parsed {
    while !json.is_done() {
        if json.peek() == b'[' { json.array(&mut record)? } else { record(json)? }
    }
    Ok(())
}

pub(super) fn open(chunks: &mut Chunks, reading: &Reading) -> Result<Option<(Cuts, Parser, Vec<Field>)>> {
    let (cuts, mut survey) = (Cuts::reopened(before_last_record), Survey::new(reading));
    let head = chunks.head(&cuts)?;
    let _ = records(&mut Scan::new(head), |json| survey.add(json));
    Ok((!is_blank(head) && head.trim_ascii() != b"[]")
        .then(|| (cuts, Parser::Json, survey.fields(chunks, reading))))
}

pub(super) fn parse(bytes: &[u8], chunk: &Chunk, rows: &mut Rows) -> Result<()> {
    document(bytes, chunk, rows, |json, rows, failure| {
        records(json, |json| {
            json.peek();
            let start = json.at;
            let parsed = object::read(json, rows);
            // A record that is sound JSON can be passed over. After broken JSON there is no telling where to go on.
            if parsed.is_err() {
                json.at = start;
                json.skip()?;
            }
            rows.finish(start, parsed).map_err(|error| stop(json, failure, error))
        })
    })
}

/// Ends the walk over a document with an error that names its place already.
pub(super) fn stop(json: &Scan, failure: &mut Option<Error>, error: Error) -> super::rows::Fault {
    *failure = Some(error);
    json.expected("nothing")
}

/// Runs `walk` over a chunk of a document, which ends early unless it is the last.
pub(super) fn document(
    bytes: &[u8],
    chunk: &Chunk,
    rows: &mut Rows,
    walk: impl FnOnce(&mut Scan, &mut Rows, &mut Option<Error>) -> Parsed,
) -> Result<()> {
    let mut json = Scan { replaces: rows.reading.on_invalid == OnInvalid::Replace, ..Scan::new(bytes) };
    let mut failure = None;
    let walked = walk(&mut json, rows, &mut failure);
    rows.undo();
    match (failure, walked) {
        (Some(error), _) => Err(error),
        (None, Err(fault)) if chunk.is_last || !json.is_done() => Err(fault
            .with_hint("mend the file, or name another layout with --format")
            .at(&(rows.place)(json.at))),
        _ => Ok(()),
    }
}
