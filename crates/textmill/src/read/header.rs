//! The start of a table: its dialect, its header and its columns.

use super::block::Parser;
use super::chunks::{Chunks, Cuts, refuse_bare_carriage_returns};
use super::rows::Fault;
use super::table::{self, Cell, Dialect};
use super::text::{after_last_line, is_blank, lines, trim};
use super::{Field, Kind, Reading};
use crate::{Error, Format, Result};

/// Longer than any column's name.
const MAX_NAME: usize = 100;

/// The most rows of a title above a header.
const MAX_TITLE: usize = 5;

/// The byte that `--delimiter` or `--quote` names. None for `none`.
pub(super) fn character(option: &str, value: &str) -> Result<Option<u8>> {
    match value.as_bytes() {
        b"none" | b"" if option == "quote" => Ok(None),
        b"tab" | b"\\t" => Ok(Some(b'\t')),
        b"space" => Ok(Some(b' ')),
        &[byte] if !matches!(byte, b'\n' | b'\r') => Ok(Some(byte)),
        _ => Err(Error::argument(format!("--{option} takes one ASCII character, not {value:?}"))),
    }
}

/// The names in `--columns`: each distinct one, which of them each column has, and whether more may follow.
pub(super) fn named_columns(names: &[String]) -> (Vec<&str>, Vec<Option<usize>>, bool) {
    let ignores_more = names.last().is_some_and(|name| name == "...");
    let (mut distinct, mut places) = (Vec::new(), std::collections::HashMap::new());
    let names = names[..names.len() - usize::from(ignores_more)].iter().map(|name| name.trim());
    let columns = Vec::from_iter(names.map(|name| {
        (!matches!(name, "" | "_")).then(|| {
            *places.entry(name).or_insert_with(|| {
                distinct.push(name);
                distinct.len() - 1
            })
        })
    }));
    (distinct, columns, ignores_more)
}

struct Row {
    bytes: std::ops::Range<usize>,
    cells: Vec<Cell>,
}

/// The rows of `head` that are not blank, up to the first fault.
fn sample(head: &[u8], dialect: Dialect) -> (Vec<Row>, Option<Fault>) {
    let (mut rows, mut at) = (Vec::new(), 0);
    while at < head.len() {
        let mut cells = Vec::new();
        let end = match dialect.split(head, at, &mut cells) {
            Ok(end) => end,
            Err(fault) => return (rows, Some(fault)),
        };
        if !cells.iter().all(|cell| is_blank(&head[cell.range.clone()])) {
            rows.push(Row { bytes: at..end, cells });
        }
        at = end;
    }
    (rows, None)
}

/// The commonest number of cells, and the share of the rows that have it.
fn usual_width(rows: &[Row]) -> (usize, f64) {
    let mut widths = Vec::from_iter(rows.iter().map(|row| row.cells.len()));
    widths.sort_unstable();
    let commonest = widths.chunk_by(|a, b| a == b).max_by_key(|run| run.len());
    commonest.map_or((0, 0.0), |run| (run[0], run.len() as f64 / rows.len() as f64))
}

/// Whether tab-separated `head` was written with quotes, as spreadsheets and pandas do. In most, quotes are text.
fn is_quoted(head: &[u8], has_header: bool) -> bool {
    let plain = Dialect { delimiter: b'\t', quote: None, strips: false, is_spaced: false };
    let quoted = Dialect { quote: Some(b'"'), ..plain };
    let (rows, _) = sample(head, quoted);
    let text = |cell: &Cell| &head[cell.range.clone()];
    let is_tidy = |cell: &Cell| match cell.is_quoted {
        true => text(cell).split(|&byte| byte == b'"').skip(1).step_by(2).all(<[u8]>::is_empty),
        false => !text(cell).contains(&b'"'),
    };
    let cells = || rows.iter().flat_map(|row| &row.cells);
    // The head may end within the last row.
    let is_whole = rows.last().is_some_and(|last| last.bytes.end > head.len() / 2);
    is_whole
        && cells().all(is_tidy)
        && (has_header && rows[0].cells.iter().all(|cell| cell.is_quoted)
            || cells().all(|cell| cell.is_quoted)
            || cells().any(|cell| text(cell).contains(&b'"'))
            || usual_width(&rows).1 > usual_width(&sample(head, plain).0).1)
}

fn dialect(head: &[u8], format: Format, names: Option<&[String]>, reading: &Reading) -> Dialect {
    let first_line = lines(head).map(trim).find(|line| !line.is_empty()).unwrap_or_default();
    let with = |delimiter: u8| {
        let mut later_names = first_line.split(|&byte| byte == delimiter).skip(1).peekable();
        let is_spaced = names.is_none()
            && delimiter.is_ascii_punctuation()
            && later_names.peek().is_some()
            && later_names.all(|name| name.starts_with(b" "));
        let is_quoted = || delimiter != b'\t' || is_quoted(head, names.is_none() && reading.pair.is_none());
        let quote = reading.quote.unwrap_or_else(|| is_quoted().then_some(b'"'));
        Dialect { delimiter, quote, strips: reading.options.strip, is_spaced }
    };
    let own = with(reading.delimiter.unwrap_or(if format == Format::Csv { b',' } else { b'\t' }));
    let is_one_column = names.map_or_else(|| is_wanted(first_line, reading), |names| names.len() == 1);
    if reading.delimiter.is_some()
        || is_one_column
        || format == Format::Tsv && (names.is_some() || reading.pair.is_some() || head.contains(&b'\t'))
    {
        return own;
    }
    let fit = |dialect| {
        Some(usual_width(&sample(head, dialect).0))
            .filter(|(width, _)| *width > 1)
            .map_or(0.0, |(_, share)| share)
    };
    let others = b"\t;,|".iter().filter(|&&other| other != own.delimiter && head.contains(&other));
    let better = |best: (Dialect, f64), other| {
        Some((other, fit(other))).filter(|(_, fit)| *fit > best.1.max(0.5)).unwrap_or(best)
    };
    others.map(|&delimiter| with(delimiter)).fold((own, fit(own)), better).0
}

/// Whether `name` is that of a field which the options ask for.
fn is_wanted(name: &[u8], reading: &Reading) -> bool {
    let options = &reading.options;
    let named = options.field.iter().chain(&options.label).chain(reading.pair.iter().flatten());
    let mut wanted = named.map(String::as_str).chain(["text", "label", "source", "target"]);
    wanted.any(|wanted| {
        name.eq_ignore_ascii_case(wanted.as_bytes()) || name == format!("\"{wanted}\"").as_bytes()
    })
}

/// The first rows of a table.
struct Head<'a> {
    bytes: &'a [u8],
    rows: Vec<Row>,
    dialect: Dialect,
    reading: &'a Reading,
}

impl Head<'_> {
    /// A row's cells as names, without the empty ones at its end.
    fn names(&self, row: usize) -> Vec<String> {
        let mut names = Vec::from_iter(self.rows[row].cells.iter().map(|cell| {
            let mut text = Vec::new();
            self.dialect.unquote(self.bytes, cell, &mut text);
            String::from_utf8_lossy(trim(&text)).into_owned()
        }));
        while names.pop_if(|name| name.is_empty()).is_some() {}
        names
    }

    /// Whether a row names a field that is wanted, or with `--pair` both sides.
    fn names_fields(&self, row: usize) -> bool {
        let names = self.names(row);
        let has = |side: &str| {
            names.iter().any(|name| name.trim_start_matches("translation.").eq_ignore_ascii_case(side))
        };
        match &self.reading.pair {
            Some([source, target]) => has(source) && has(target) || has("source") && has("target"),
            None => names.iter().any(|name| is_wanted(name.as_bytes(), self.reading)),
        }
    }

    /// How many rows of one cell stand above a wider header.
    fn title_rows(&self) -> usize {
        let is_title = |&row: &usize| self.names(row).len() == 1 && !self.names_fields(row);
        let count = (0..self.rows.len().min(MAX_TITLE)).take_while(is_title).count();
        let table = &self.rows[count..];
        let is_table = || {
            self.names_fields(count)
                || self.reading.pair.is_none() && table.len() > 1 && usual_width(table).1 > 0.8
        };
        if !table.is_empty() && self.names(count).len() > 1 && is_table() { count } else { 0 }
    }

    /// Whether the first row is the header that `--columns` gives.
    fn spells(&self, columns: &[String]) -> bool {
        let names = self.names(0);
        let mut named =
            columns.iter().enumerate().filter(|(_, name)| !matches!(name.as_str(), "" | "_" | "..."));
        named.all(|(column, name)| names.get(column).is_some_and(|own| own.eq_ignore_ascii_case(name.trim())))
    }

    /// Whether a row holds a number, a long text, or a value that comes again in its column.
    fn looks_like_data(&self, row: usize) -> bool {
        let line = |row: &Row| &self.bytes[row.bytes.clone()];
        let others = || self.rows[row..].iter().filter(|other| line(other) != line(&self.rows[row]));
        self.names(row).iter().enumerate().filter(|(_, name)| !name.is_empty()).any(|(column, name)| {
            let is_name = |cell: &Cell| self.bytes[cell.range.clone()] == *name.as_bytes();
            name.len() > MAX_NAME
                || name.parse().is_ok_and(f64::is_finite)
                || others().filter_map(|other| other.cells.get(column)).any(is_name)
        })
    }
}

pub(super) fn open(
    chunks: &mut Chunks,
    format: Format,
    columns: Option<&[String]>,
    reading: &Reading,
) -> Result<Option<(Cuts, Parser, Vec<Field>)>> {
    let start = chunks.next.clone();
    let dialect = dialect(chunks.head(&Cuts::at(after_last_line))?, format, columns, reading);
    let cuts = Cuts::at(move |bytes| dialect.after_last_row(bytes));
    let bytes = chunks.head(&cuts)?;
    refuse_bare_carriage_returns(bytes, &start.name)?;
    let (rows, fault) = sample(bytes, dialect);
    if rows.is_empty() {
        return fault.map_or(Ok(None), |fault| Err(fault.at(&start.line_of(bytes, 0))));
    }
    let head = Head { bytes, rows, dialect, reading };
    let title_rows = if columns.is_some() { 0 } else { head.title_rows() };
    let (first, is_told) = (head.rows[title_rows].bytes.clone(), reading.options.header);
    let (names, has_header) = match columns {
        Some(columns) => (columns.to_vec(), is_told || head.spells(columns)),
        None if head.names_fields(title_rows) => (header_names(head.names(title_rows)), true),
        None if reading.pair.is_some() => (vec!["source".into(), "target".into()], is_told),
        None if !is_told && head.looks_like_data(title_rows) => {
            let place = start.line_of(bytes, first.start);
            return Err(Error::input(format!("{place} looks like data, not a header")).with_hint(
                "name the columns, as in --columns label,text; or pass --header, or another --format",
            ));
        }
        None => (header_names(head.names(title_rows)), true),
    };
    let (fields, columns, ignores_more) = named_columns(&names);
    let header = if has_header { first } else { 0..0 };
    let parser = table::Parser {
        dialect,
        columns,
        ignores_more,
        start: header.end,
        header: bytes[header].to_vec(),
        title_rows,
    };
    let fields = fields.into_iter().map(|name| Field::new(name, Kind::Text)).collect();
    Ok(Some((cuts, Parser::Table(parser), fields)))
}

/// A header's names, with `column3` and the like for those that are empty or taken.
fn header_names(mut names: Vec<String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    for (index, name) in names.iter_mut().enumerate() {
        if matches!(name.as_str(), "" | "_" | "...") || !seen.insert(name.clone()) {
            *name = format!("column{}", index + 1);
        }
    }
    names
}
