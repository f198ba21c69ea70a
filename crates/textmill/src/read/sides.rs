//! Parallel text: two files whose records are paired by position.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use memchr::memchr_iter;

use super::block::{self, Raw};
use super::blocks::Open;
use super::chunks::{Chunk, Chunks, Cuts};
use super::rows::{Parsed, Rows};
use super::{Field, Kind, Reading, iwslt, text};
use crate::input::Input;
use crate::{Checksum, Column, Error, Format, Result};

/// How one side lays out its sentences.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Lines,
    Tags,
    Xml,
}

impl Layout {
    fn of(input: &Input, reading: &Reading) -> Result<Self> {
        match reading.format_of(&input.name) {
            Format::Text => Ok(Self::Lines),
            Format::IwsltTags => Ok(Self::Tags),
            Format::IwsltXml => Ok(Self::Xml),
            _ => Err(Error::input(format!(
                "{} is not plain text, so it cannot be one side of a pair",
                input.name
            ))
            .with_hint("if it holds one sentence a line, pass --format text")),
        }
    }

    fn cuts(self) -> Cuts {
        match self {
            Self::Xml => {
                Cuts::reopened(|bytes| iwslt::segments(bytes, false).last().map(|segment| segment.end.into()))
            }
            _ => Cuts::at(text::after_last_line),
        }
    }

    /// Adds the ends of the records in the column's bytes from `from` on. A record takes in what lies before it.
    fn find_ends(self, Column { values, ends }: &mut Column<u8>, from: usize) {
        let line_ends = memchr_iter(b'\n', &values[from..]).map(|at| from + at + 1);
        let mut start = from;
        match self {
            Self::Lines => ends.extend(line_ends),
            Self::Tags => ends.extend(
                line_ends
                    .filter(|&end| !iwslt::is_metadata(&values[std::mem::replace(&mut start, end)..end])),
            ),
            Self::Xml => {
                ends.extend(iwslt::segments(&values[from..], true).map(|segment| from + segment.end))
            }
        }
    }

    /// Adds the sentence of `record` to `text`.
    #[inline]
    fn sentence(self, record: &[u8], text: &mut Vec<u8>) -> Parsed {
        let line = text::without_line_end(record);
        match self {
            Self::Lines => text.extend_from_slice(line),
            Self::Tags => {
                text.extend_from_slice(text::trim(&line[text::after_last_line(line).unwrap_or(0)..]))
            }
            Self::Xml => return iwslt::segment_text(record, text),
        }
        Ok(())
    }
}

struct Side {
    chunks: Chunks,
    layout: Layout,
    /// The records that were read and not yet taken, and where they start.
    ready: Column<u8>,
    start: Chunk,
    buffer: Vec<u8>,
    taken: usize,
    /// Each side has its own, since how their chunks alternate depends on the size of a block.
    checksum: Checksum,
}

impl Side {
    fn open(input: &Input, reading: &Reading, progress: &Arc<AtomicU64>) -> Result<Self> {
        let chunks = Chunks::open(input, reading.charset, progress.clone())?;
        let (ready, buffer, taken, checksum) = Default::default();
        let (layout, start) = (Layout::of(input, reading)?, chunks.next.clone());
        Ok(Self { chunks, layout, ready, start, buffer, taken, checksum })
    }

    /// Reads until about `size` bytes of records are ready, or the file ends.
    fn fill(&mut self, size: usize) -> Result<()> {
        while self.ready.is_empty() || self.ready.values.len() < size / 2 {
            let cuts = self.layout.cuts();
            if self.chunks.next(&mut self.buffer, size, &cuts, &mut self.checksum)?.is_none() {
                break;
            }
            let (from, last_line) =
                (self.ready.values.len(), text::after_last_line(&self.buffer).unwrap_or(0));
            self.ready.values.extend_from_slice(&self.buffer);
            if self.chunks.is_done() && !text::is_blank(&self.buffer[last_line..]) {
                self.ready.values.push(b'\n');
            }
            self.layout.find_ends(&mut self.ready, from);
        }
        Ok(())
    }

    /// Moves the first `count` records to `column`.
    fn take(&mut self, count: usize, column: &mut Column<u8>) -> Chunk {
        let len = self.ready.ends[count - 1];
        std::mem::swap(column, &mut self.ready);
        self.ready.clear();
        self.ready.values.extend_from_slice(&column.values[len..]);
        self.ready.ends.extend(column.ends.drain(count..).map(|end| end - len));
        column.values.truncate(len);
        let start = self.start.clone();
        self.start.line += memchr_iter(b'\n', &column.values).count();
        self.taken += count;
        start
    }

    /// Counts the records that are left, and says whether all are blank.
    fn drain(&mut self, size: usize) -> Result<bool> {
        let (mut rest, mut is_blank) = (Column::default(), true);
        while !self.ready.is_empty() {
            self.take(self.ready.len(), &mut rest);
            is_blank &= text::is_blank(&rest.values);
            self.fill(size)?;
        }
        Ok(is_blank)
    }
}

/// A source and its target, or a source alone.
pub(super) struct Sides(Vec<Side>);

impl Sides {
    pub fn open(
        source: &Input,
        target: Option<&Input>,
        reading: &Reading,
        progress: &Arc<AtomicU64>,
    ) -> Result<(Open, block::Parser, Vec<Field>)> {
        let sides = [source].into_iter().chain(target).map(|input| Side::open(input, reading, progress));
        let sides = sides.collect::<Result<Vec<_>>>()?;
        let names = if target.is_some() { &["source", "target"][..] } else { &["text"] };
        let parser = block::Parser::Sides(Parser(sides.iter().map(|side| side.layout).collect()));
        Ok((
            Open::Sides(Self(sides)),
            parser,
            names.iter().map(|&name| Field::new(name, Kind::Text)).collect(),
        ))
    }

    /// Fills `raw` with as many records of one side as of the other.
    pub fn next(&mut self, raw: &mut Raw, size: usize, checksum: &mut Checksum) -> Result<Option<Chunk>> {
        let size = size.div_ceil(self.0.len());
        self.0.iter_mut().try_for_each(|side| side.fill(size))?;
        let count = self.0.iter().map(|side| side.ready.len()).min().unwrap_or(0);
        if count > 0 {
            if let Some(target) = self.0.get_mut(1) {
                raw.target.1 = target.take(count, &mut raw.target.0);
            }
            return Ok(Some(self.0[0].take(count, &mut raw.bytes)));
        }
        if let Some(side) =
            self.0.iter().find(|side| side.layout == Layout::Xml && side.taken + side.ready.len() == 0)
        {
            return Err(Error::input(format!("{} has no <seg> element", side.start.name))
                .with_hint("to read it as it stands, pass --format text"));
        }
        // Empty lines at the end of one side shift nothing.
        if let [source, target] = &mut self.0[..]
            && !(source.drain(size)? & target.drain(size)?)
        {
            let (source_name, target_name) = (&source.start.name, &target.start.name);
            let unit = if source.layout == Layout::Lines { "lines" } else { "sentences" };
            let message =
                format!("{source_name} has {} {unit} but {target_name} has {}", source.taken, target.taken);
            return Err(Error::input(message).with_hint("the two sides of a pair must have a sentence each"));
        }
        *checksum = self.0.iter().fold(*checksum, |before, side| before.then(side.checksum));
        Ok(None)
    }
}

pub(super) struct Parser(Vec<Layout>);

impl Parser {
    pub fn parse(&self, raw: &Raw, places: &[Option<usize>], rows: &mut Rows) -> Result<()> {
        let mut unread = Vec::new();
        for record in 0..raw.bytes.len() {
            let mut is_blank = self.0.len() > 1;
            let mut sides = self.0.iter().zip([&raw.bytes, &raw.target.0]).zip(places);
            let parsed = sides.try_for_each(|((layout, column), place)| {
                unread.clear();
                let text = place.map_or(&mut unread, |place| &mut rows.fields[place].items.values);
                let start = text.len();
                layout.sentence(column.get(record), text)?;
                is_blank = is_blank && text::is_blank(&text[start..]);
                place.inspect(|&place| rows.fields[place].close_item());
                Ok(())
            });
            if is_blank && parsed.is_ok() { rows.drop("blank") } else { rows.finish(record, parsed)? }
        }
        Ok(())
    }
}

/// The files and lines on which `record` ends.
pub(super) fn place(raw: &Raw, chunk: &Chunk, record: usize) -> String {
    let sides = [(&raw.bytes, chunk), (&raw.target.0, &raw.target.1)];
    let places = sides
        .iter()
        .filter_map(|(column, chunk)| Some(chunk.line_of(&column.values, column.ends.get(record)? - 1)));
    Vec::from_iter(places).join(" and ")
}
