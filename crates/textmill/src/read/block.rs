//! A block of records, and parsing it. Blocks are taken in turn and parsed side by side.

use std::collections::BTreeMap;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memmem};

use super::chunks::Chunk;
use super::dataset::Share;
use super::decode::Charset;
use super::rows::Rows;
use super::{Reading, Schema, Values, conll, files, json, jsonl, sides, squad, table, text};
use crate::{Checksum, Column, Error, Format, OnInvalid, RecordUnit, Result};

/// How one file's bytes become records.
#[derive(Default)]
pub(super) enum Parser {
    #[default]
    Text,
    Jsonl,
    Json,
    Squad,
    Table(table::Parser),
    Conll(conll::Parser),
    Sides(sides::Parser),
    Files(Format),
    #[cfg(feature = "parquet")]
    Parquet,
}

/// What all the blocks of one file share.
#[derive(Default)]
pub(super) struct Plan {
    pub schema: Arc<Schema>,
    pub parser: Parser,
    /// For each of the file's fields, its place in the schema.
    pub places: Vec<Option<usize>>,
    pub share: Share,
}

/// A block's bytes before they are parsed.
#[derive(Default)]
pub(super) struct Raw {
    /// With ends, where taking the bytes has found the records already.
    pub bytes: Column<u8>,
    /// The other side of parallel text.
    pub target: (Column<u8>, Chunk),
    /// Where each record is a file, those files, and room to read one.
    pub files: Vec<Chunk>,
    pub spare: Vec<u8>,
    #[cfg(feature = "parquet")]
    pub piece: super::parquet::Piece,
}

/// Some whole records, or a piece of one record of plain text. Its buffers serve block after block.
#[derive(Default)]
pub(crate) struct Block {
    /// Once parsed, the values of each of the schema's fields.
    pub fields: Vec<Values>,
    /// What fits no field, as JSON's `"name":value`, each with its record: a name that the schema lacks, or a
    /// value of another kind than its field's, which is then null. There are none with `Reading::roles_only`.
    pub extras: Vec<(usize, Vec<u8>)>,
    pub chunk: Chunk,
    /// Stories that the split's lists name in vain, which its first block counts.
    pub(super) missing: usize,
    pub(super) raw: Raw,
    pub(super) plan: Arc<Plan>,
    /// Where each record is: its line in plain text, where it is empty if the records are simply the lines; its
    /// number in a block whose records were found in taking it; else the place of its first byte.
    pub(super) marks: Vec<usize>,
    /// The lines of plain text that were dropped as invalid.
    pub(super) skipped: Vec<usize>,
}

impl Block {
    pub fn schema(&self) -> &Schema {
        &self.plan.schema
    }

    /// The number of records that end in this block.
    pub fn len(&self) -> usize {
        self.fields.first().map_or(0, Values::len)
    }

    /// Turns the bytes that were taken into records, and adds what it drops to `dropped`.
    pub fn parse(&mut self, reading: &Reading, dropped: &mut BTreeMap<String, u64>) -> Result<()> {
        let Self { fields, extras, chunk, raw, plan, marks, .. } = self;
        let Plan { schema, parser, places, share } = &**plan;
        fields.resize_with(schema.fields.len(), Values::default);
        extras.clear();
        marks.clear();
        plan.share.count(dropped, "missing_story", std::mem::take(&mut self.missing));
        if matches!(parser, Parser::Text) {
            return self.parse_text(reading, dropped);
        }
        for (values, field) in fields.iter_mut().zip(&schema.fields) {
            values.is_list = field.kind.is_list();
            values.truncate(0);
        }
        let bytes = &raw.bytes.values;
        let is_suspect = match parser {
            // Their records are checked one by one.
            Parser::Files(_) => true,
            #[cfg(feature = "parquet")]
            Parser::Parquet => true,
            _ => {
                is_suspect(bytes, chunk, reading)? | is_suspect(&raw.target.0.values, &raw.target.1, reading)?
            }
        };
        let place = &|mark| place(parser, raw, chunk, mark);
        let rows =
            &mut Rows { schema, reading, fields, extras, marks, place, dropped, share: *share, is_suspect };
        match parser {
            Parser::Text => Ok(()),
            Parser::Jsonl => jsonl::parse(bytes, rows),
            Parser::Json => json::parse(bytes, chunk, rows),
            Parser::Squad => squad::parse(bytes, chunk, places, rows),
            Parser::Table(parser) => parser.parse(bytes, chunk, places, rows),
            Parser::Conll(parser) => parser.parse(bytes, places, rows),
            Parser::Files(format) => files::parse(raw, *format, places, rows),
            #[cfg(feature = "parquet")]
            Parser::Parquet => raw.piece.parse(&chunk.name, rows),
            Parser::Sides(parser) => parser.parse(raw, places, rows),
        }
    }

    fn parse_text(&mut self, reading: &Reading, dropped: &mut BTreeMap<String, u64>) -> Result<()> {
        let Self { fields, chunk, raw, plan, marks, skipped, .. } = self;
        // The column's old bytes stay: they become the next buffer to read into, which then needs no zeroing.
        let (raw, text) = (&mut raw.bytes.values, &mut fields[0].items);
        text.ends.clear();
        skipped.clear();
        if is_suspect(raw, chunk, reading)? {
            text::mend(raw, chunk, reading.on_invalid, skipped);
        }
        match reading.unit {
            RecordUnit::Line => text::parse_lines(raw, chunk, text),
            RecordUnit::Paragraph => text::parse_paragraphs(raw, text::numbered(chunk, skipped), text, marks),
            RecordUnit::File => text::parse_files(raw, chunk, text, marks),
        }
        if plan.share != Share::All {
            let mut lines = std::mem::take(marks).into_iter().chain(text::numbered(chunk, skipped));
            text.retain(|_, record| {
                let (line, is_ours) = (
                    lines.next(),
                    if text::is_blank(record) {
                        // Blank lines are all alike, and are too many to go to valid together.
                        matches!(plan.share, Share::From(_))
                    } else {
                        plan.share.holds(Checksum::of(record))
                    },
                );
                marks.extend(line.filter(|_| is_ours));
                is_ours
            });
        }
        plan.share.count(dropped, "invalid", skipped.len());
        Ok(())
    }

    /// The file and line of record `index`. In plain text it is the line of `token`, and the record may be open.
    pub fn locate(&self, index: usize, token: &[u8]) -> String {
        if !matches!(self.plan.parser, Parser::Text) {
            return place(&self.plan.parser, &self.raw, &self.chunk, self.marks[index]);
        }
        let text = &self.fields[0].items;
        let record = if index < text.len() { text.get(index) } else { text.tail() };
        let mut lines = self.marks.iter().copied().chain(text::numbered(&self.chunk, &self.skipped));
        let start = Chunk { line: lines.nth(index).unwrap_or(0), ..self.chunk.clone() };
        start.line_of(record, memmem::find(record, token).unwrap_or(0))
    }
}

fn place(parser: &Parser, raw: &Raw, chunk: &Chunk, mark: usize) -> String {
    match parser {
        Parser::Sides(_) => sides::place(raw, chunk, mark),
        Parser::Files(_) => raw.files[mark].name.to_string(),
        #[cfg(feature = "parquet")]
        Parser::Parquet => format!("{}, row {}", chunk.name, chunk.line + mark),
        // A document is often one long line.
        Parser::Json | Parser::Squad => {
            let byte = chunk.offset + mark.saturating_sub(chunk.reopened) as u64;
            format!("{}, byte {}", chunk.line_of(&raw.bytes.values, mark), byte + 1)
        }
        _ => chunk.line_of(&raw.bytes.values, mark),
    }
}

/// Whether `bytes` are not all UTF-8, which is an error unless the options say otherwise.
pub(super) fn is_suspect(bytes: &[u8], chunk: &Chunk, reading: &Reading) -> Result<bool> {
    if reading.charset == Charset::Binary {
        return Ok(false);
    }
    let Err(error) = simdutf8::compat::from_utf8(bytes) else { return Ok(false) };
    if reading.on_invalid != OnInvalid::Error {
        return Ok(true);
    }
    let place = chunk.line_of(bytes, error.valid_up_to());
    let kind = if memchr(0, bytes).is_some() { "; it looks like a binary file" } else { "" };
    Err(Error::input(format!("{place}: not valid {}{kind}", chunk.encoding)).with_hint(
        "name the file's encoding, as in --encoding latin1, or pass --on-invalid replace or skip; \
         --tokenizer bytes --encoding binary takes any bytes",
    ))
}

impl Chunk {
    /// The file and line of `bytes[at]`, where `bytes` start this chunk.
    pub(super) fn line_of(&self, bytes: &[u8], at: usize) -> String {
        let line = self.line + memchr_iter(b'\n', &bytes[..at]).count();
        match self.joined.iter().rfind(|file| file.line <= line) {
            Some(file) => format!("{}, line {}", file.name, line - file.line + 1),
            None => format!("{}, line {line}", self.name),
        }
    }
}
