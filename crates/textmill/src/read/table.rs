//! CSV and TSV: rows of cells, quoted as Python's `csv` module reads them.

use std::ops::Range;

use memchr::{memchr, memrchr};

use super::chunks::Chunk;
use super::marks::find;
use super::rows::{Fault, Parsed, Rows};
use super::text::{is_blank, trim_from};
use crate::Result;

/// The most cells in a row.
pub(super) const MAX_CELLS: usize = 1 << 16;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: u8,
    pub quote: Option<u8>,
    pub strips: bool,
    /// Whether a space follows each delimiter, as in a table typed by hand.
    pub is_spaced: bool,
}

/// A cell's bytes, within its quotes if it has them.
#[derive(Clone)]
pub(super) struct Cell {
    pub range: Range<usize>,
    pub is_quoted: bool,
    /// Whether the bytes are not yet the text: they hold doubled quotes, CRs, or a closing quote with more after it.
    pub is_escaped: bool,
}

impl Dialect {
    /// The end of the last whole row. Only quotes are looked at.
    pub fn after_last_row(self, bytes: &[u8]) -> Option<usize> {
        // The stretches outside quotes that may hold the last line feed.
        let (mut outside, mut at, mut cut) = (0, 0, None);
        let mut note = |stretch: Range<usize>| {
            let found = match bytes[stretch.clone()] {
                [] => None,
                [byte] => (byte == b'\n').then_some(0),
                ref longer => memrchr(b'\n', longer),
            };
            cut = found.map(|at| stretch.start + at + 1).or(cut);
        };
        while let Some(quote) = self.quote {
            let open = find::<64>(bytes, at, &[quote]);
            at = open + 1;
            if open == bytes.len() {
                break;
            } else if self.starts_cell(&bytes[..open]) {
                note(outside..open);
                at = find::<64>(bytes, at, &[quote]) + 1;
                while bytes.get(at) == Some(&quote) {
                    at = find::<64>(bytes, at + 1, &[quote]) + 1;
                }
                outside = at.min(bytes.len());
            }
        }
        note(outside..bytes.len());
        cut
    }

    /// Whether a cell starts after `before`, which starts with a row.
    #[inline]
    fn starts_cell(self, before: &[u8]) -> bool {
        match *before {
            [.., last] if last == self.delimiter || last == b'\n' => true,
            [.., delimiter, b' '] => self.is_spaced && delimiter == self.delimiter,
            _ => before.is_empty(),
        }
    }

    /// Finds the cells of the row that starts at `at`, and returns where the next one starts.
    #[inline]
    pub fn split(self, bytes: &[u8], mut at: usize, cells: &mut Vec<Cell>) -> Parsed<usize> {
        cells.clear();
        loop {
            let (start, is_quoted) = (at, self.quote.is_some() && bytes.get(at) == self.quote.as_ref());
            let mut is_escaped = false;
            if is_quoted {
                loop {
                    at = find::<32>(bytes, at + 1, &[bytes[start], b'\r']);
                    match bytes[at..] {
                        [] => return Err(bad_quote("a quote is never closed")),
                        [b'\r', ..] => {}
                        [quote, next, ..] if next == quote => at += 1,
                        _ => break,
                    }
                    is_escaped = true;
                }
                at += 1;
            }
            let closed = at;
            at = find::<32>(bytes, at, &[self.delimiter, b'\n']);
            let ends_row = bytes.get(at) != Some(&self.delimiter);
            let end = at - usize::from(ends_row && at > closed && at < bytes.len() && bytes[at - 1] == b'\r');
            let range = match is_quoted {
                false => start..end,
                true if end == closed => start + 1..end - 1,
                // Two stray quotes would swallow the rows between them.
                true if memchr(b'\n', &bytes[start..closed]).is_some() && !is_blank(&bytes[closed..end]) => {
                    return Err(bad_quote("a quote is closed lines later, in the middle of a cell"));
                }
                true => {
                    is_escaped = true;
                    start + 1..end
                }
            };
            cells.push(Cell { range, is_quoted, is_escaped });
            at += 1;
            if ends_row {
                return Ok(at.min(bytes.len()));
            }
            at += usize::from(self.is_spaced && bytes.get(at) == Some(&b' '));
            if cells.len() == MAX_CELLS {
                return Err(too_many_cells());
            }
        }
    }

    /// Adds the text of `cell` to `text`.
    #[inline]
    pub fn unquote(self, bytes: &[u8], cell: &Cell, text: &mut Vec<u8>) {
        let (mut rest, start) = (&bytes[cell.range.clone()], text.len());
        while let Some(quote) = self.quote.filter(|_| cell.is_escaped) {
            let (plain, marked) = rest.split_at(find::<32>(rest, 0, &[quote, b'\r']));
            text.extend_from_slice(plain);
            rest = marked.get(1..).unwrap_or_default();
            match marked {
                [b'\r', b'\n', ..] => {}
                [b'\r', ..] => text.push(b'\r'),
                [_, next, after @ ..] if *next == quote => {
                    text.push(quote);
                    rest = after;
                }
                _ => break,
            }
        }
        text.extend_from_slice(rest);
        if self.strips {
            trim_from(text, start);
        }
    }
}

pub(super) fn too_many_cells() -> Fault {
    Fault::new(format_args!("a row has over {MAX_CELLS} cells")).with_hint("check --format")
}

fn bad_quote(message: &str) -> Fault {
    Fault::new(message).with_hint("if quotes in this file are ordinary text, pass --quote none")
}

pub(super) struct Parser {
    pub dialect: Dialect,
    /// For each column, which of the file's fields it goes to.
    pub columns: Vec<Option<usize>>,
    /// Whether cells past the last column are ignored.
    pub ignores_more: bool,
    /// The header's bytes, and where they end in the file.
    pub header: Vec<u8>,
    pub start: usize,
    /// The rows of a title above the header.
    pub title_rows: usize,
}

impl Parser {
    pub fn parse(
        &self,
        bytes: &[u8],
        chunk: &Chunk,
        places: &[Option<usize>],
        rows: &mut Rows,
    ) -> Result<()> {
        if chunk.offset == 0 {
            rows.share.count(rows.dropped, "above_header", self.title_rows);
        }
        // For each of the schema's fields, the columns that it joins.
        let mut joined = vec![Vec::new(); rows.fields.len()];
        for (column, field) in self.columns.iter().enumerate() {
            field.and_then(|field| places[field]).inspect(|&place| joined[place].push(column));
        }
        let (dialect, width) = (self.dialect, self.columns.len());
        let (mut at, mut cells) = ((self.start as u64).saturating_sub(chunk.offset) as usize, Vec::new());
        while at < bytes.len() {
            let start = at;
            at = dialect.split(bytes, at, &mut cells).map_err(|fault| fault.at(&(rows.place)(start)))?;
            let is_empty = |cell: &Cell| is_blank(&bytes[cell.range.clone()]);
            if cells.iter().all(is_empty) {
                rows.drop("blank");
                continue;
            } else if bytes[start..at] == self.header[..] && width > 1 {
                rows.drop("repeated_header");
                continue;
            }
            let mut cells = &cells[..];
            if dialect.strips && dialect.delimiter.is_ascii_whitespace() {
                cells = &cells[cells.iter().take_while(|cell| is_empty(cell)).count()..];
                cells = &cells[..cells.len() - cells.iter().rev().take_while(|cell| is_empty(cell)).count()];
            }
            if cells.len() < width || !self.ignores_more && !cells[width..].iter().all(is_empty) {
                rows.finish(start, Err(ragged(cells.len(), width)))?;
                continue;
            }
            for (values, columns) in rows.fields.iter_mut().zip(&joined) {
                for (index, &column) in columns.iter().enumerate() {
                    values.items.values.extend((index > 0).then_some(b' '));
                    dialect.unquote(bytes, &cells[column], &mut values.items.values);
                }
                values.close_item();
            }
            rows.finish(start, Ok(()))?;
        }
        Ok(())
    }
}

pub(super) fn ragged(cells: usize, width: usize) -> Fault {
    let plural = if cells == 1 { "" } else { "s" };
    Fault::new(format_args!("the row has {cells} column{plural}, not {width}")).with_hint(
        "check --format, --delimiter and --quote; --on-invalid skip drops such rows, and a last `...` in \
         --columns ignores extra columns",
    )
}
