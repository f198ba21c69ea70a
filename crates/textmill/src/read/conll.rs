//! CoNLL, IOB and CoNLL-U: a token a line with its tags in columns, and a blank line after each sentence.

use std::ops::Range;

use super::block;
use super::chunks::{Chunks, Cuts};
use super::header::named_columns;
use super::marks::mask;
use super::rows::{Parsed, Rows};
use super::table::{MAX_CELLS, ragged, too_many_cells};
use super::text::{after_last_paragraph, is_blank, lines};
use super::{Field, Kind, Reading, Role};
use crate::{Format, Result};

const CONLLU: [&str; 10] =
    ["_", "tokens", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"];
/// The comments of CoNLL-U that are kept as fields.
const COMMENTS: [&str; 2] = ["sent_id", "text"];

pub(super) struct Parser {
    /// Whether only tabs part the columns, so that a token may hold a space.
    has_tabs: bool,
    is_conllu: bool,
    /// For each column, which of the file's fields it is.
    columns: Vec<Option<usize>>,
    ignores_more: bool,
}

pub(super) fn open(
    chunks: &mut Chunks,
    format: Format,
    names: Option<&[String]>,
    reading: &Reading,
) -> Result<Option<(Cuts, block::Parser, Vec<Field>)>> {
    let cuts = Cuts::at(after_last_paragraph);
    let head = chunks.head(&cuts)?;
    let rows =
        || lines(head).map(<[u8]>::trim_ascii).filter(|line| !is_blank(line) && !is_document_start(line));
    let Some(first) = rows().find(|line| !line.starts_with(b"#")).or(rows().next()) else { return Ok(None) };
    let has_tabs = reading.delimiter.map_or(first.contains(&b'\t'), |delimiter| delimiter == b'\t');
    let mut parser = Parser { has_tabs, is_conllu: false, columns: Vec::new(), ignores_more: false };
    let mut cells = Vec::new();
    parser.split(first, 0, &mut cells);
    if cells.len() > MAX_CELLS {
        return Err(too_many_cells().at(&chunks.next.name));
    }
    // Treebanks are often named .conll too.
    let looks_like_conllu =
        has_tabs && cells.len() == CONLLU.len() && matches!(first, [b'1', b'\t' | b'-', ..]);
    parser.is_conllu =
        format == Format::Conllu || reading.options.format.is_none() && names.is_none() && looks_like_conllu;
    parser.has_tabs |= parser.is_conllu;

    let names = match names {
        _ if parser.is_conllu => CONLLU.map(String::from).into(),
        Some(names) => names.to_vec(),
        None => ["tokens".into()]
            .into_iter()
            .chain((1..cells.len()).map(|number| format!("tags{number}")))
            .collect(),
    };
    let (names, columns, ignores_more) = named_columns(&names);
    let tokens = names.iter().position(|&name| name == "tokens").unwrap_or(0);
    let mut fields = Vec::from_iter(names.iter().enumerate().map(|(index, &name)| {
        Field::new(name, Kind::TextList).with_role(match name {
            _ if index == tokens => Role::Tokens,
            "lemma" | "feats" | "head" | "deps" | "misc" => Role::Other,
            _ => Role::Tags,
        })
    }));
    fields.extend(COMMENTS.iter().filter(|_| parser.is_conllu).map(|&name| Field::new(name, Kind::Text)));
    Ok(Some((cuts, block::Parser::Conll(Parser { columns, ignores_more, ..parser }), fields)))
}

fn is_document_start(line: &[u8]) -> bool {
    line.starts_with(b"-DOCSTART-")
}

impl Parser {
    /// Finds the cells of the line that starts at `at`, and returns where the next one starts.
    #[inline(always)]
    fn split(&self, bytes: &[u8], at: usize, cells: &mut Vec<Range<usize>>) -> usize {
        let (space, mut start, mut window) = (if self.has_tabs { b'\t' } else { b' ' }, at, at);
        cells.clear();
        let end = loop {
            let line_ends = mask::<32>(bytes, window, b"\n", 0);
            let in_line = line_ends.wrapping_sub(1) & !line_ends;
            let mut gaps = mask::<32>(bytes, window, &[b'\t', space], 0) & in_line;
            while gaps != 0 && cells.len() < MAX_CELLS {
                let gap = window + gaps.trailing_zeros() as usize;
                if gap > start || self.has_tabs {
                    cells.push(start..gap);
                }
                (start, gaps) = (gap + 1, gaps & (gaps - 1));
            }
            if line_ends != 0 || window + 32 >= bytes.len() {
                break bytes.len().min(window + line_ends.trailing_zeros() as usize);
            }
            window += 32;
        };
        cells.push(start..start + bytes[start..end].trim_ascii_end().len());
        while cells.pop_if(|cell| Range::is_empty(cell)).is_some() {}
        end + 1
    }

    /// `#` is also a token, so a comment comes before its sentence and cannot pass for a row.
    fn is_comment(&self, bytes: &[u8], cells: &[Range<usize>]) -> bool {
        let cell = |index: usize| &bytes[cells[index].clone()];
        cell(0).starts_with(b"#")
            && (self.is_conllu
                || self.has_tabs && cells.len() == 1 && self.columns.len() > 1
                || cell(0) == b"#" && cells.len() > 3 && cell(2) == b"=")
    }

    pub fn parse(&self, bytes: &[u8], places: &[Option<usize>], rows: &mut Rows) -> Result<()> {
        let mut columns = Vec::from_iter(
            (0..self.columns.len()).filter_map(|column| Some((places[self.columns[column]?]?, column))),
        );
        columns.sort_unstable();
        columns.dedup_by_key(|(place, _)| *place);
        let (mut at, mut cells, width) = (0, Vec::new(), self.columns.len());
        // The sentence so far: where its first token or its first fault is, and that fault.
        let mut sentence: Option<(usize, Parsed)> = None;
        while at <= bytes.len() + 1 {
            let start = at.min(bytes.len());
            at = self.split(bytes, start, &mut cells).max(at + 1);
            let first = cells.first().map_or(&[][..], |cell| &bytes[cell.clone()]);
            let is_plain = first.first().is_some_and(u8::is_ascii_alphanumeric);
            if !is_plain
                && (cells.iter().all(|cell| is_blank(&bytes[cell.clone()])) || is_document_start(first))
            {
                let Some((mark, parsed)) = sentence.take() else {
                    rows.undo();
                    continue;
                };
                columns.iter().for_each(|&(place, _)| rows.fields[place].close_list());
                rows.finish(mark, parsed)?;
            } else if (sentence.is_none() || self.is_conllu) && self.is_comment(bytes, &cells) {
                self.keep_comment(bytes[start..(at - 1).min(bytes.len())].trim_ascii(), places, rows);
            } else if cells.len() < width || cells.len() > width && !self.ignores_more {
                if !matches!(sentence, Some((_, Err(_)))) {
                    sentence = Some((start, Err(ragged(cells.len(), width))));
                }
            } else if !(self.is_conllu && first.iter().any(|byte| matches!(byte, b'-' | b'.'))) {
                sentence.get_or_insert((start, Ok(())));
                for &(place, column) in &columns {
                    rows.fields[place].push_short(bytes, cells[column].clone());
                }
            }
        }
        Ok(())
    }

    fn keep_comment(&self, line: &[u8], places: &[Option<usize>], rows: &mut Rows) {
        let Some(equals) = line.iter().position(|&byte| byte == b'=').filter(|_| self.is_conllu) else {
            return;
        };
        let kept = COMMENTS.iter().position(|name| name.as_bytes() == line[1..equals].trim_ascii());
        if let Some(place) = kept.and_then(|index| places[places.len() - COMMENTS.len() + index]) {
            let record = rows.len();
            rows.fields[place].truncate(record);
            rows.fields[place].items.push_text(line[equals + 1..].trim_ascii());
        }
    }
}
