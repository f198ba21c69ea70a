//! Blocks of records. Taking a block from a split is sequential; parsing it is not.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use memchr::{memchr, memchr_iter, memmem};

use super::chunks::{Chunk, Chunks, Cuts, Cutter};
use super::dataset::{Share, SplitInputs};
use super::decode::Charset;
use super::{jsonl, text};
use crate::input::strip_compression;
use crate::{Checksum, Column, Context, Error, Format, OnInvalid, Options, RecordUnit, Result, Step};

/// How to read a dataset's files.
#[derive(Clone)]
pub(crate) struct Reading {
    pub(super) format: Option<Format>,
    pub(super) charset: Charset,
    field: String,
    on_invalid: OnInvalid,
    pub unit: RecordUnit,
    /// Where a record that outgrows a block may be cut. With none, records are held whole.
    pub cutter: Option<Cutter>,
    /// Small enough that a block and its ids stay in a core's own cache.
    pub block_size: usize,
}

impl Reading {
    /// `takes_bytes` says whether the records' user can do with bytes that are not text.
    pub fn new(options: &Options, takes_bytes: bool) -> Result<Self> {
        let charset = match Charset::named(options.encoding.as_deref())? {
            Charset::Binary if !takes_bytes => Charset::Unstated,
            charset => charset,
        };
        let field = match &options.field[..] {
            [] => "text".into(),
            [field] => field.clone(),
            _ => return Err(Error::argument("running text has one --field")),
        };
        Ok(Self {
            format: options.format,
            charset,
            field,
            on_invalid: options.on_invalid.unwrap_or_default(),
            unit: options.record.unwrap_or_default(),
            cutter: Some(text::last_char_start),
            block_size: 256 << 10,
        })
    }

    pub(super) fn format_of(&self, name: &str) -> Format {
        let extension =
            strip_compression(name).rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
        self.format.unwrap_or(match extension.as_deref() {
            Some("jsonl" | "ndjson") => Format::Jsonl,
            _ => Format::Text,
        })
    }

    fn cuts(&self, format: Format, share: Share) -> Cuts {
        let skips_lines = self.on_invalid == OnInvalid::Skip;
        let within = self.cutter.filter(|_| share == Share::All);
        let lines = Cuts { between: text::after_last_line, within: None, needs_lines: true };
        match (format, self.unit) {
            (Format::Jsonl, _) => lines,
            (Format::Text, RecordUnit::Line) => Cuts { within: within.filter(|_| !skips_lines), ..lines },
            (Format::Text, RecordUnit::Paragraph) => Cuts { between: text::after_last_paragraph, ..lines },
            (Format::Text, RecordUnit::File) => {
                let within = within.map(|cutter| if skips_lines { text::after_last_line } else { cutter });
                Cuts { between: |_| None, within, needs_lines: false }
            }
        }
    }
}

/// Some records of one file, or a piece of one record. Its buffers serve block after block.
#[derive(Default)]
pub(crate) struct Block {
    /// The records, once parsed.
    pub text: Column<u8>,
    pub chunk: Chunk,
    /// Which part of the plan the block belongs to.
    pub part: usize,
    pub(super) raw: Vec<u8>,
    /// The line on which each record starts. Empty where the records are simply the lines.
    pub(super) lines: Vec<u64>,
    /// The lines that were dropped as invalid.
    pub(super) skipped: Vec<u64>,
    format: Format,
    share: Share,
}

impl Block {
    /// Turns the bytes that were taken into records, and adds what it drops to `dropped`.
    pub fn parse(&mut self, reading: &Reading, dropped: &mut BTreeMap<String, u64>) -> Result<()> {
        self.text.ends.clear();
        self.lines.clear();
        self.skipped.clear();
        if reading.charset != Charset::Binary {
            self.validate(reading.on_invalid)?;
        }
        match (self.format, reading.unit) {
            (Format::Jsonl, _) => jsonl::parse(self, &reading.field, reading.on_invalid)?,
            (Format::Text, RecordUnit::Line) => text::parse_lines(self),
            (Format::Text, RecordUnit::Paragraph) => text::parse_paragraphs(self),
            (Format::Text, RecordUnit::File) => text::parse_file(self),
        }
        if self.share != Share::All {
            let mut numbers = Vec::from_iter(self.line_numbers().take(self.text.len())).into_iter();
            self.lines.clear();
            self.text.retain(|_, record| {
                let (number, is_ours) = (numbers.next(), self.share.holds(record));
                self.lines.extend(number.filter(|_| is_ours));
                is_ours
            });
        }
        // Both shares of a file meet the same invalid lines, which only train counts.
        if !self.skipped.is_empty() && !matches!(self.share, Share::Below(_)) {
            *dropped.entry("invalid".into()).or_default() += self.skipped.len() as u64;
        }
        Ok(())
    }

    fn validate(&mut self, on_invalid: OnInvalid) -> Result<()> {
        let Err(error) = simdutf8::compat::from_utf8(&self.raw) else { return Ok(()) };
        match on_invalid {
            OnInvalid::Replace => self.raw = String::from_utf8_lossy(&self.raw).into_owned().into_bytes(),
            OnInvalid::Skip => {
                let raw = std::mem::take(&mut self.raw);
                for (number, line) in (self.chunk.line..).zip(raw.split_inclusive(|&byte| byte == b'\n')) {
                    match simdutf8::basic::from_utf8(line) {
                        Ok(_) => self.raw.extend_from_slice(line),
                        Err(_) => self.skipped.push(number),
                    }
                }
            }
            OnInvalid::Error => {
                let Chunk { name, encoding, line, .. } = &self.chunk;
                let line = line + memchr_iter(b'\n', &self.raw[..error.valid_up_to()]).count() as u64;
                let is_binary = memchr(0, &self.raw).is_some();
                let kind = if is_binary { "; it looks like a binary file" } else { "" };
                return Err(Error::input(format!("{name}, line {line}: not valid {encoding}{kind}")).with_hint(
                    "name the file's encoding, as in --encoding latin1, or pass --on-invalid replace or skip; \
                     --tokenizer bytes --encoding binary takes any bytes",
                ));
            }
        }
        Ok(())
    }

    fn line_numbers(&self) -> impl Iterator<Item = u64> {
        self.lines.iter().copied().chain(text::numbered(self.chunk.line, &self.skipped))
    }

    /// The file and line of `token` in record `index`, which may be the open one.
    pub fn locate(&self, index: usize, token: &[u8]) -> String {
        let record = if index < self.text.len() { self.text.get(index) } else { self.text.tail() };
        let before = memmem::find(record, token).filter(|_| self.format == Format::Text).unwrap_or(0);
        let line = self.line_numbers().nth(index).unwrap_or(0)
            + memchr_iter(b'\n', &record[..before]).count() as u64;
        format!("{}, line {line}", self.chunk.name)
    }
}

/// The blocks of one split, in order.
pub(crate) struct Blocks<'a> {
    split: &'a SplitInputs,
    reading: &'a Reading,
    context: &'a Context,
    /// The input being read, and its chunks once it is open.
    index: usize,
    chunks: Option<(Chunks, Format)>,
    parts: Vec<usize>,
    done: Arc<AtomicU64>,
    total: Option<u64>,
    /// Of the text taken so far, decompressed and in UTF-8.
    pub checksum: Checksum,
}

impl<'a> Blocks<'a> {
    pub fn new(split: &'a SplitInputs, reading: &'a Reading, context: &'a Context) -> Self {
        let total = split.inputs.iter().map(|input| input.size()).sum();
        let (done, checksum) = Default::default();
        Self { split, reading, context, index: 0, chunks: None, parts: split.parts(), done, total, checksum }
    }

    /// About how many bytes of text there are, for sizing tables.
    pub fn size_hint(&self) -> usize {
        self.total.and_then(|total| usize::try_from(total).ok()).unwrap_or(usize::MAX)
    }

    /// How many of `threads` can have work. Compressed text is seldom over eight times its file's size.
    pub fn useful_threads(&self, threads: usize) -> usize {
        let blocks = self.size_hint().saturating_mul(8) / self.reading.block_size;
        threads.min(blocks.saturating_add(self.split.inputs.len()))
    }

    /// Fills `block` with the next bytes, still to be parsed. False at the end.
    pub fn take(&mut self, block: &mut Block) -> Result<bool> {
        while let Some(input) = self.split.inputs.get(self.index) {
            let (chunks, format) = match &mut self.chunks {
                Some(open) => open,
                unopened => {
                    let chunks = Chunks::open(input, self.reading.charset, self.done.clone())?;
                    unopened.insert((chunks, self.reading.format_of(&input.name)))
                }
            };
            let cuts = self.reading.cuts(*format, self.split.share);
            if let Some(chunk) =
                chunks.next(&mut block.raw, self.reading.block_size, cuts, &mut self.checksum)?
            {
                (block.chunk, block.part) = (chunk, self.parts[self.index]);
                (block.format, block.share) = (*format, self.split.share);
                self.context.report(
                    Step::Read,
                    &self.split.name,
                    self.done.load(Ordering::Relaxed),
                    self.total,
                )?;
                return Ok(true);
            }
            (self.index, self.chunks) = (self.index + 1, None);
        }
        Ok(false)
    }
}
