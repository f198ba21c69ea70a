//! Taking a split's blocks in turn. This step finds safe cuts and parses nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::ahead::Ahead;
use super::block::{Parser, Plan};
use super::chunks::{Chunks, Cuts, Joined};
use super::dataset::{Share, SplitInputs};
use super::sides::Sides;
use super::{Block, Field, Kind, Reading, Schema, conll, files, header, json, jsonl, object, squad, text};
use crate::{Checksum, Context, Error, Format, OnInvalid, RecordUnit, Result, Step};

/// A file that is being read.
pub(super) enum Open {
    Chunks(Box<Chunks>, Cuts),
    Sides(Sides),
    Files(Format),
    #[cfg(feature = "parquet")]
    Parquet(Box<super::parquet::Parquet>),
}

/// The blocks of one split, in order.
pub(crate) struct Blocks<'a> {
    split: &'a SplitInputs,
    reading: &'a Reading,
    context: &'a Context,
    schema: Option<Arc<Schema>>,
    /// The input being read.
    index: usize,
    open: Option<(Open, Arc<Plan>)>,
    ahead: Ahead,
    /// Met in filling the last block, and told after it.
    failure: Option<Error>,
    done: Arc<AtomicU64>,
    total: Option<u64>,
    /// Of the text taken so far, decompressed and in UTF-8.
    pub checksum: Checksum,
}

impl<'a> Blocks<'a> {
    /// Opens the split's first file to learn its fields. A stream can be opened only once.
    pub fn new(split: &'a SplitInputs, reading: &'a Reading, context: &'a Context) -> Result<Self> {
        Self::with_schema(split, None, reading, context)
    }

    /// The blocks of a part of a split, whose fields are those of `schema` if that is known.
    pub fn with_schema(
        split: &'a SplitInputs,
        schema: Option<Arc<Schema>>,
        reading: &'a Reading,
        context: &'a Context,
    ) -> Result<Self> {
        if let Some((_, error)) = split
            .missing
            .as_ref()
            .filter(|_| reading.on_invalid != OnInvalid::Skip || split.inputs.is_empty())
        {
            return Err(error.clone());
        }
        let total = split.size();
        let (index, open, ahead, failure, done, checksum) = Default::default();
        let mut blocks =
            Self { split, reading, context, schema, index, open, ahead, failure, done, total, checksum };
        blocks.open_next()?;
        if blocks.schema.is_none() {
            blocks.plan(Parser::Text, object::assumed_fields(reading), &split.name)?;
        }
        Ok(blocks)
    }

    /// Whether the files hold anything, without which their fields are only assumed.
    pub fn has_content(&self) -> bool {
        self.open.is_some()
    }

    /// The same blocks, with their progress going to another context.
    pub fn reporting_to(self, context: &'a Context) -> Self {
        Self { context, ..self }
    }

    /// Where the first file may be cut, if that can be told from any stretch of its bytes.
    pub(super) fn into_cuts_from_anywhere(self) -> Option<Cuts> {
        let (Open::Chunks(chunks, cuts), plan) = self.open? else { return None };
        (matches!(plan.parser, Parser::Text | Parser::Jsonl) && chunks.next.encoding == "UTF-8")
            .then_some(cuts)
    }

    /// The fields of every block.
    pub fn schema(&self) -> Arc<Schema> {
        self.schema.clone().unwrap_or_default()
    }

    /// About how many bytes of text there are, for sizing tables.
    pub fn size_hint(&self) -> usize {
        self.total.and_then(|total| usize::try_from(total).ok()).unwrap_or(usize::MAX)
    }

    /// How many of `threads` can have work. Compressed text is seldom over eight times its file's size.
    pub fn useful_threads(&self, threads: usize) -> usize {
        let blocks = self.size_hint().saturating_mul(8) / self.reading.block_size;
        threads.min(blocks.saturating_add(self.split.inputs.len())).max(1)
    }

    /// Fills `block` with the next bytes, still to be parsed. False at the end.
    pub fn take(&mut self, block: &mut Block) -> Result<bool> {
        let (size, raw) = (self.reading.block_size, &mut block.raw);
        raw.target.0.clear();
        self.failure.take().map_or(Ok(()), Err)?;
        while let Some((open, plan)) = &mut self.open {
            let chunk = match open {
                Open::Chunks(chunks, cuts) => {
                    chunks.next(&mut raw.bytes.values, size, cuts, &mut self.checksum)?
                }
                Open::Sides(sides) => sides.next(raw, size, &mut self.checksum)?,
                #[cfg(feature = "parquet")]
                Open::Parquet(parquet) => {
                    parquet.next(&mut raw.piece, &plan.places, size, &mut self.checksum)?
                }
                &mut Open::Files(format) => {
                    block.plan = plan.clone();
                    self.take_files(block, format)?;
                    return self.report();
                }
            };
            if let Some(chunk) = chunk {
                (block.chunk, block.plan) = (chunk, plan.clone());
                self.failure = self.join_files(block).err();
                return self.report();
            }
            self.index += 1;
            self.open_next()?;
        }
        Ok(false)
    }

    /// Where `block` ends a file of plain text, adds the small files after it, since a block for each would cost more
    /// than its text does.
    fn join_files(&mut self, Block { raw, chunk, plan, .. }: &mut Block) -> Result<()> {
        let Reading { unit, on_invalid, block_size, .. } = *self.reading;
        // Mending would move the ends of files that are records.
        let can_join = unit != RecordUnit::File || on_invalid == OnInvalid::Error && plan.share == Share::All;
        let Some((Open::Chunks(first, _), _)) = &self.open else { return Ok(()) };
        if !(can_join
            && matches!(plan.parser, Parser::Text)
            && chunk.is_last
            && !chunk.is_open
            && !chunk.continues)
        {
            return Ok(());
        }
        let (bytes, mut line, mut start) = (&mut raw.bytes.values, first.next.line, 0);
        while let Some(gap) = text::gap_after(&bytes[start..], unit) {
            self.index += 1;
            self.open_next()?;
            let Some((Open::Chunks(chunks, cuts), next)) = &mut self.open else { break };
            let is_alike = matches!(next.parser, Parser::Text) && chunks.next.encoding == chunk.encoding;
            if !is_alike || !chunks.is_held_in(block_size.saturating_sub(bytes.len())) {
                break;
            }
            chunks.next(&mut raw.spare, block_size, cuts, &mut self.checksum)?;
            bytes.extend_from_slice(gap);
            (start, line) = (bytes.len(), line + gap.len());
            chunk.joined.push(Joined { name: chunks.next.name.clone(), at: start, line });
            bytes.extend_from_slice(&raw.spare);
            line += chunks.next.line - 1;
        }
        Ok(())
    }

    /// Takes files that are a record each, until the block is full.
    fn take_files(&mut self, block: &mut Block, format: Format) -> Result<()> {
        block.chunk = Default::default();
        block.missing =
            self.split.missing.as_ref().filter(|_| self.index == 0).map_or(0, |(count, _)| *count);
        block.raw.bytes.clear();
        block.raw.files.clear();
        while block.raw.bytes.values.len() < self.reading.block_size
            && self.index < self.split.inputs.len()
            && self.format() == format
        {
            let mut chunks = self.open_chunks()?;
            files::take(&mut chunks, format, &mut block.raw, self.reading, &mut self.checksum)?;
            self.index += 1;
        }
        self.open_next()
    }

    fn open_chunks(&mut self) -> Result<Box<Chunks>> {
        self.ahead.open(&self.split.inputs, self.index, self.reading, &self.done)
    }

    fn report(&self) -> Result<bool> {
        let done = self.done.load(Ordering::Relaxed);
        self.context.report(Step::Read, &self.split.name, done, self.total).map(|()| true)
    }

    /// The format of the input at `index`.
    fn format(&self) -> Format {
        self.split.format.unwrap_or_else(|| self.reading.format_of(&self.split.inputs[self.index].name))
    }

    /// Opens the first input from `index` on that is not empty.
    fn open_next(&mut self) -> Result<()> {
        self.open = None;
        while let Some(input) = self.split.inputs.get(self.index) {
            if let Some((open, parser, found)) = self.open_input()? {
                self.open = Some((open, self.plan(parser, found, &input.name)?));
                break;
            }
            self.index += 1;
        }
        Ok(())
    }

    /// The input at `index`, how to parse it, and its fields. None if it is too empty to have any.
    fn open_input(&mut self) -> Result<Option<(Open, Parser, Vec<Field>)>> {
        let (input, reading) = (&self.split.inputs[self.index], self.reading);
        let (mut format, target) = (self.format(), self.split.targets.get(self.index));
        let of_files = |names: [&str; 2]| {
            let fields = names.map(|name| Field::new(name, Kind::Text)).into();
            Ok(Some((Open::Files(format), Parser::Files(format), fields)))
        };
        match format {
            _ if target.is_some() => return Sides::open(input, target, reading, &self.done).map(Some),
            Format::IwsltXml | Format::IwsltTags => {
                return Sides::open(input, None, reading, &self.done).map(Some);
            }
            Format::Story => return of_files(["article", "abstract"]),
            Format::Folders => return of_files(["text", "label"]),
            Format::Parquet => return self.open_parquet().map(Some),
            _ => {}
        }
        let mut chunks = self.open_chunks()?;
        if let Some(stretch) = &self.split.stretch {
            chunks.enter(stretch);
            format = if format == Format::Json { Format::Jsonl } else { format };
        } else if matches!(format, Format::Json | Format::Jsonl) {
            format = json::format(&mut chunks, format, reading)?;
        }
        let columns = self.split.columns.as_deref().or(reading.options.columns.as_deref());
        let described = match format {
            Format::Jsonl => jsonl::open(&mut chunks, reading)?,
            Format::Json => json::open(&mut chunks, reading)?,
            Format::Squad => Some(squad::open(reading)),
            Format::Csv | Format::Tsv => header::open(&mut chunks, format, columns, reading)?,
            Format::Conll | Format::Conllu => conll::open(&mut chunks, format, columns, reading)?,
            _ if reading.pair.is_some() => header::open(&mut chunks, Format::Tsv, columns, reading)?,
            _ => Some((self.text_cuts(), Parser::Text, vec![Field::new("text", Kind::Text)])),
        };
        if described.is_none() {
            chunks.require_empty()?;
        }
        Ok(described.map(|(cuts, parser, found)| (Open::Chunks(chunks, cuts), parser, found)))
    }

    #[cfg(feature = "parquet")]
    fn open_parquet(&self) -> Result<(Open, Parser, Vec<Field>)> {
        let input = &self.split.inputs[self.index];
        let (parquet, found) = super::parquet::Parquet::open(input, self.done.clone(), self.context)?;
        Ok((Open::Parquet(parquet.into()), Parser::Parquet, found))
    }

    #[cfg(not(feature = "parquet"))]
    fn open_parquet(&self) -> Result<(Open, Parser, Vec<Field>)> {
        let message =
            format!("{} is Parquet, which this build cannot read", self.split.inputs[self.index].name);
        Err(crate::Error::input(message).with_hint("turn on the crate's `parquet` feature"))
    }

    fn plan(&mut self, parser: Parser, found: Vec<Field>, file: &str) -> Result<Arc<Plan>> {
        let schema = match &self.schema {
            Some(schema) => schema.clone(),
            None => Arc::new(Schema::choose(found.clone(), file, self.split.name == "train", self.reading)?),
        };
        self.schema = Some(schema.clone());
        // Each JSON record names its own fields.
        let is_json = matches!(parser, Parser::Jsonl | Parser::Json);
        let places = if is_json { Vec::new() } else { schema.places(&found, file, self.reading)? };
        Ok(Arc::new(Plan { schema, parser, places, share: self.split.share }))
    }

    fn text_cuts(&self) -> Cuts {
        let skips_lines = self.reading.on_invalid == OnInvalid::Skip;
        let within = self.reading.cutter.filter(|_| self.split.share == Share::All);
        match self.reading.unit {
            RecordUnit::Line => {
                Cuts { within: within.filter(|_| !skips_lines), ..Cuts::at(text::after_last_line) }
            }
            RecordUnit::Paragraph => Cuts::at(text::after_last_paragraph),
            RecordUnit::File => {
                let within = within.map(|cutter| if skips_lines { text::after_last_line } else { cutter });
                Cuts { within, holds_lines: skips_lines, needs_lines: false, ..Cuts::at(|_| None) }
            }
        }
    }
}
