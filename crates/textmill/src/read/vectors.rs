//! Word vectors as GloVe and fastText publish them: on each line a word, then its numbers.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memchr::memchr;

use super::chunks::{Chunks, Cuts};
use super::decode::Charset;
use super::text::after_last_line;
use crate::input::Input;
use crate::parallel::{in_order, thread_count};
use crate::{Checksum, Column, Context, Error, Result, Step};

const BLOCK: usize = 1 << 20;

/// What a file held, besides its numbers.
#[derive(Default)]
pub(crate) struct Words {
    /// Each word, and a line feed.
    pub text: Vec<u8>,
    pub dim: usize,
    /// Rows whose word is not UTF-8.
    pub skipped: usize,
}

/// Parses up to `limit` rows on all cores, and gives their numbers to `write` in order.
pub(crate) fn read(
    input: &Input,
    limit: usize,
    context: &Context,
    mut write: impl FnMut(&[f32]) -> Result<()> + Send,
) -> Result<Words> {
    let progress = std::sync::Arc::default();
    let mut chunks = Chunks::open(input, Charset::Unstated, std::sync::Arc::clone(&progress))?;
    let cuts = Cuts::at(after_last_line);
    let layout = Layout::of(chunks.head(&cuts)?).ok_or_else(|| {
        Error::input(format!("{} does not start with a word and its numbers", input.name)).with_hint(HINT)
    })?;
    let (mut words, rows) = (Words { dim: layout.dim, ..Words::default() }, AtomicUsize::new(0));
    let mut checksum = Checksum::default();
    let mut blocks = Vec::from_iter((0..thread_count(None)).map(|_| Block::default()));
    let take = |block: &mut Block| {
        context.report(Step::Read, &input.name, progress.load(Relaxed), input.size())?;
        if rows.load(Relaxed) == limit {
            return Ok(false);
        }
        let chunk = chunks.next(&mut block.text, BLOCK, &cuts, &mut checksum)?;
        Ok(chunk.map(|chunk| block.line = chunk.line).is_some())
    };
    let parse = |block: &mut Block| {
        block.fault = block.parse(layout).err();
        Ok(())
    };
    let commit = |block: &mut Block| {
        let room = limit - rows.load(Relaxed);
        let kept = block.words.len().min(room);
        // What lies past the limit is not judged.
        if let Some(fault) = block.fault.take().filter(|_| kept < room) {
            return Err(Error::input(format!("{}, line {}: {fault}", input.name, block.line)).with_hint(HINT));
        }
        block.words.iter().take(kept).for_each(|word| words.text.extend_from_slice(word));
        words.skipped += block.skipped.partition_point(|&rows_before| rows_before < room);
        rows.fetch_add(kept, Relaxed);
        write(&block.values[..kept * layout.dim])
    };
    in_order(&mut blocks, take, parse, commit)?;
    Ok(words)
}

const HINT: &str = "each line holds a word and as many numbers as the others, as in GloVe's .txt and fastText's \
                    .vec files; .bin files are not read, and one that was cut short must be got again";

/// What the first row says of all.
#[derive(Clone, Copy)]
struct Layout {
    /// What ends a word.
    separator: u8,
    dim: usize,
}

impl Layout {
    fn of(head: &[u8]) -> Option<Self> {
        let mut lines = lines(head).filter(|line| !line.is_empty()).peekable();
        lines.next_if(|line| is_header(line));
        let first = lines.next()?;
        let at = memchr(b' ', first).or(memchr(b'\t', first))?;
        // A tab ends the word if a number follows it, as in `word<tab>1.0 2.0`.
        let is_tab = |&tab: &usize| tab < at && fast_float2::parse::<f64, _>(&first[tab + 1..at]).is_ok();
        let at = memchr(b'\t', first).filter(is_tab).unwrap_or(at);
        Some(Self { separator: first[at], dim: fields(&first[at..]).count() })
    }
}

fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr(b'\n', text).map_or(text.len(), |at| at + 1);
        text.split_off(..end).filter(|line| !line.is_empty()).map(<[u8]>::trim_ascii_end)
    })
}

fn fields(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty())
}

/// fastText's first line: the numbers of rows and of columns.
fn is_header(line: &[u8]) -> bool {
    fields(line).all(|field| field.iter().all(u8::is_ascii_digit)) && fields(line).count() == 2
}

#[derive(Default)]
struct Block {
    text: Vec<u8>,
    /// The first line's number; after a fault, that line's.
    line: usize,
    words: Column<u8>,
    values: Vec<f32>,
    /// For each skipped row, how many were kept before it.
    skipped: Vec<usize>,
    fault: Option<String>,
}

impl Block {
    fn parse(&mut self, Layout { separator, dim }: Layout) -> Result<(), String> {
        self.words.clear();
        self.values.clear();
        self.skipped.clear();
        for (number, line) in (self.line..).zip(lines(&self.text)) {
            self.line = number;
            // Files that were joined have a header each. In one column, a row can look like one.
            if line.is_empty() || (dim > 1 || number == 1) && is_header(line) {
                continue;
            }
            let (word, mut rest) = line.split_at(memchr(separator, line).unwrap_or(line.len()));
            let start = self.values.len();
            while !rest.is_empty() {
                let field = rest.trim_ascii_start();
                // By way of f64, so that each value has the bits that Python's loaders give it.
                let (value, len) = fast_float2::parse_partial::<f64, _>(field)
                    .ok()
                    .filter(|&(_, len)| field.get(len).is_none_or(u8::is_ascii_whitespace))
                    .ok_or_else(|| {
                        format!("{:?} is not a number", shown(fields(field).next().unwrap_or(field)))
                    })?;
                self.values.push(value as f32);
                rest = &field[len..];
            }
            let found = self.values.len() - start;
            if found != dim {
                return Err(format!("{:?} has {found} numbers, but the first word has {dim}", shown(word)));
            } else if str::from_utf8(word).is_ok() {
                self.words.push_text(word);
            } else {
                self.values.truncate(start);
                self.skipped.push(self.words.len());
            }
        }
        Ok(())
    }
}

fn shown(field: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(&field[..field.len().min(40)])
}
