//! CoNLL, IOB and CoNLL-U: a token a line with its tags in columns, and a blank line after each sentence.

use super::block;
use super::chunks::{Chunks, Cuts};
use super::header::named_columns;
use super::marks::{find, mask};
use super::rows::{Parsed, Rows};
use super::table::ragged;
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
    #[inline]
    fn split<'a>(&self, bytes: &'a [u8], at: usize, cells: &mut Vec<&'a [u8]>) -> usize {
        let end = find::<32>(bytes, at, b"\n");
        let last = at + bytes[at..end].trim_ascii_end().len();
        let (space, mut start) = (if self.has_tabs { b'\t' } else { b' ' }, at);
        cells.clear();
        for window in (at..last).step_by(32) {
            let mut bits =
                mask::<32>(bytes, window, &[b'\t', space], 0) & ((1 << (last - window).min(32)) - 1);
            while bits != 0 && cells.len() <= 1 << 16 {
                let gap = window + bits.trailing_zeros() as usize;
                if gap > start || self.has_tabs {
                    cells.push(&bytes[start..gap]);
                }
                (start, bits) = (gap + 1, bits & (bits - 1));
            }
        }
        cells.push(&bytes[start..last]);
        end + 1
    }

    /// `#` is also a token, so a comment comes before its sentence and cannot pass for a row.
    fn is_comment(&self, cells: &[&[u8]]) -> bool {
        cells[0].starts_with(b"#")
            && (self.is_conllu
                || self.has_tabs && cells.len() == 1 && self.columns.len() > 1
                || cells[0] == b"#" && cells.len() > 3 && cells[2] == b"=")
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
            if cells.iter().all(|cell| is_blank(cell)) || is_document_start(cells[0]) {
                let Some((mark, parsed)) = sentence.take() else {
                    rows.undo();
                    continue;
                };
                columns.iter().for_each(|&(place, _)| rows.fields[place].close_list());
                rows.finish(mark, parsed)?;
            } else if (sentence.is_none() || self.is_conllu) && self.is_comment(&cells) {
                self.keep_comment(bytes[start..(at - 1).min(bytes.len())].trim_ascii(), places, rows);
            } else if cells.len() < width || cells.len() > width && !self.ignores_more {
                if !matches!(sentence, Some((_, Err(_)))) {
                    sentence = Some((start, Err(ragged(cells.len(), width))));
                }
            } else if !(self.is_conllu && cells[0].iter().any(|byte| matches!(byte, b'-' | b'.'))) {
                sentence.get_or_insert((start, Ok(())));
                columns.iter().for_each(|&(place, column)| rows.fields[place].items.push_text(cells[column]));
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
