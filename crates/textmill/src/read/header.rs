//! The start of a table: its dialect, its header and its columns.

use super::block::Parser;
use super::chunks::{Chunks, Cuts, only_carriage_returns};
use super::table::{self, Cell, Dialect};
use super::text::{after_last_line, is_blank, lines, trim};
use super::{Field, Kind, Reading};
use crate::{Error, Format, Result};

/// Longer than any column's name.
const MAX_NAME: usize = 100;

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
    let mut distinct = Vec::new();
    let names = names[..names.len() - usize::from(ignores_more)].iter().map(|name| name.trim());
    let columns = names.map(|name| {
        distinct
            .iter()
            .position(|&known| known == name)
            .or_else(|| (!matches!(name, "" | "_")).then(|| distinct.push(name)).map(|()| distinct.len() - 1))
    });
    let columns = columns.collect();
    (distinct, columns, ignores_more)
}

struct Row {
    bytes: std::ops::Range<usize>,
    cells: Vec<Cell>,
}

/// The rows of `head` that are not blank, up to the first fault, and whether there is none.
fn sample(head: &[u8], dialect: Dialect) -> (Vec<Row>, bool) {
    let (mut rows, mut at) = (Vec::new(), 0);
    while at < head.len() {
        let mut cells = Vec::new();
        let Ok(end) = dialect.split(head, at, &mut cells) else { return (rows, false) };
        if !cells.iter().all(|cell| is_blank(&head[cell.range.clone()])) {
            rows.push(Row { bytes: at..end, cells });
        }
        at = end;
    }
    (rows, true)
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
    let plain = Dialect { delimiter: b'\t', quote: None, strips: false };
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
            || cells().any(|cell| text(cell).contains(&b'"'))
            || usual_width(&rows).1 > usual_width(&sample(head, plain).0).1)
}

fn dialect(head: &[u8], format: Format, names: Option<&[String]>, reading: &Reading) -> Dialect {
    let with = |delimiter| {
        let is_quoted = || delimiter != b'\t' || is_quoted(head, names.is_none() && reading.pair.is_none());
        let quote = reading.quote.unwrap_or_else(|| is_quoted().then_some(b'"'));
        Dialect { delimiter, quote, strips: reading.options.strip }
    };
    let own = with(reading.delimiter.unwrap_or(if format == Format::Csv { b',' } else { b'\t' }));
    let first_line = lines(head).map(trim).find(|line| !line.is_empty()).unwrap_or_default();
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

pub(super) fn open(
    chunks: &mut Chunks,
    format: Format,
    names: Option<&[String]>,
    reading: &Reading,
) -> Result<Option<(Cuts, Parser, Vec<Field>)>> {
    let start = chunks.next.clone();
    let dialect = dialect(chunks.head(&Cuts::at(after_last_line))?, format, names, reading);
    let cuts = Cuts::at(move |bytes| dialect.after_last_row(bytes));
    let head = chunks.head(&cuts)?;
    if !head.contains(&b'\n') && head.contains(&b'\r') {
        return Err(only_carriage_returns(&start.name));
    }
    let (rows, is_sound) = sample(head, dialect);
    if rows.is_empty() {
        let fault = || dialect.split(head.trim_ascii_start(), 0, &mut Vec::new()).err();
        return fault()
            .filter(|_| !is_sound)
            .map_or(Ok(None), |fault| Err(fault.at(&start.line_of(head, 0))));
    }
    let texts = |row: &Row| {
        Vec::from_iter(row.cells.iter().map(|cell| {
            let mut text = Vec::new();
            dialect.unquote(head, cell, &mut text);
            String::from_utf8_lossy(trim(&text)).into_owned()
        }))
    };
    let names_a_field = |row: &Row| texts(row).iter().any(|name| is_wanted(name.as_bytes(), reading));
    let filled = |row: &Row| row.cells.iter().filter(|cell| !is_blank(&head[cell.range.clone()])).count();
    let is_title = |row: &&Row| filled(row) == 1 && !names_a_field(row);
    let title_rows = Some(rows.iter().take_while(is_title).count()).filter(|&count| {
        names.is_none()
            && rows.get(count).is_some_and(|next| {
                names_a_field(next) || usual_width(&rows[count..]).1 > 0.8 && count + 1 < rows.len()
            })
    });
    let title_rows = title_rows.unwrap_or(0);
    let (first, mut cells) = (&rows[title_rows], texts(&rows[title_rows]));
    cells.truncate(cells.len() - cells.iter().rev().take_while(|name| name.is_empty()).count());

    let is_named = |names: &[String]| {
        names
            .iter()
            .zip(&cells)
            .all(|(name, cell)| name.eq_ignore_ascii_case(cell) || name == "_" || name == "...")
    };
    let sides = ["source".to_owned(), "target".to_owned()];
    let (names, has_header) = match names {
        Some(names) => (names.to_vec(), reading.options.header || is_named(names)),
        None if names_a_field(first) => (header_names(cells), true),
        None if reading.pair.is_some() && !cells.iter().any(|cell| cell.starts_with("translation.")) => {
            (sides.to_vec(), reading.options.header)
        }
        None => {
            let is_below = |column: usize, name: &str| {
                let mut below = rows[title_rows + 1..].iter().filter_map(|row| {
                    row.cells.get(column).filter(|_| head[row.bytes.clone()] != head[first.bytes.clone()])
                });
                !name.is_empty() && below.any(|cell| head[cell.range.clone()] == *name.as_bytes())
            };
            let is_data = |(column, name): (usize, &String)| {
                name.len() > MAX_NAME
                    || name.bytes().any(|byte| byte.is_ascii_digit()) && name.parse::<f64>().is_ok()
                    || is_below(column, name)
            };
            if !reading.options.header && cells.iter().enumerate().any(is_data) {
                let place = start.line_of(head, first.bytes.start);
                return Err(Error::input(format!("{place} looks like data, not a header")).with_hint(
                    "name the columns, as in --columns label,text; or pass --header, or another --format",
                ));
            }
            (header_names(cells), true)
        }
    };
    let (fields, columns, ignores_more) = named_columns(&names);
    let header = if has_header { &head[first.bytes.clone()] } else { &[] };
    let parser = table::Parser {
        dialect,
        columns,
        ignores_more,
        header: header.to_vec(),
        start: if has_header { first.bytes.end } else { 0 },
        title_rows: if has_header { title_rows } else { 0 },
    };
    Ok(Some((
        cuts,
        Parser::Table(parser),
        fields.into_iter().map(|name| Field::new(name, Kind::Text)).collect(),
    )))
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
