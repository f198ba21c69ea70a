//! The one reading loop: it owns buffering, decoding and line numbers, and cuts an input into chunks that can
//! be parsed apart.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use memchr::{memchr, memchr_iter};

use super::decode::Charset;
use crate::input::{Input, Reader, fill};
use crate::{Checksum, Error, Result};

/// Finds the last place where some bytes may be cut, which is never their very start.
pub(crate) type Cutter = fn(&[u8]) -> Option<usize>;

/// The longest record that is held whole.
const MAX_RECORD: usize = 1 << 30;
/// The longest stretch with no place to cut, where records may be cut.
const MAX_WORD: usize = 16 << 20;

/// Where an input may be cut.
#[derive(Clone, Copy)]
pub(super) struct Cuts {
    /// Between records.
    pub between: Cutter,
    /// Within a record, where no chunk would hold it.
    pub within: Option<Cutter>,
    /// Whether records depend on line ends.
    pub needs_lines: bool,
}

/// Where some bytes came from, and how they join their neighbours.
#[derive(Clone, Default)]
pub(crate) struct Chunk {
    pub name: Arc<str>,
    pub encoding: &'static str,
    /// The number of the first line, from 1.
    pub line: u64,
    /// Whether the first record began in an earlier chunk.
    pub continues: bool,
    /// Whether the chunk is a piece of one record, which goes on in the next.
    pub is_open: bool,
}

pub(super) struct Chunks {
    input: Input,
    reader: Option<Reader>,
    /// What was read past the last cut.
    carry: Vec<u8>,
    next: Chunk,
    /// The first read's size: no more than a small file needs.
    first_size: Option<usize>,
    checks_for_binary: bool,
    has_cr: bool,
}

impl Chunks {
    pub fn open(input: &Input, charset: Charset, progress: Arc<AtomicU64>) -> Result<Self> {
        let decoding = if input.is_decoded { Charset::Binary } else { charset };
        let (reader, encoding) =
            decoding.decode(input.open_counting(progress)?).map_err(|cause| input.failure(cause))?;
        Ok(Self {
            input: input.clone(),
            reader: Some(reader),
            carry: Vec::new(),
            next: Chunk { name: input.name.clone(), encoding, line: 1, ..Chunk::default() },
            first_size: input.size().and_then(|size| usize::try_from(size + 1).ok()),
            checks_for_binary: charset == Charset::Unstated,
            has_cr: false,
        })
    }

    /// Fills `buffer` with the next chunk, of about `size` bytes, and adds it to `checksum`.
    pub fn next(
        &mut self,
        buffer: &mut Vec<u8>,
        size: usize,
        cuts: Cuts,
        checksum: &mut Checksum,
    ) -> Result<Option<Chunk>> {
        let Some(reader) = &mut self.reader else { return Ok(None) };
        let mut len = self.carry.len();
        let mut wanted = len + self.first_size.take().unwrap_or(size).min(size);
        buffer.resize(wanted, 0);
        buffer[..len].copy_from_slice(&self.carry);
        let (cut, is_open) = loop {
            len += fill(reader, &mut buffer[len..]).map_err(|cause| self.input.failure(cause))?;
            if std::mem::take(&mut self.checks_for_binary) {
                refuse_binary(&self.next.name, &buffer[..len])?;
            }
            if len < wanted {
                self.reader = None;
                break (len, false);
            } else if let Some(cut) = (cuts.between)(buffer) {
                break (cut, false);
            }
            // Bare whitespace after the last line feed may prove to be no record, so it is not handed out.
            let may_be_no_record = cuts.needs_lines && !self.next.continues && super::text::is_blank(buffer);
            if let Some(cut) = cuts.within.filter(|_| !may_be_no_record).and_then(|within| within(buffer)) {
                break (cut, true);
            }
            let limit = if cuts.within.is_some() { MAX_WORD } else { MAX_RECORD };
            if len > limit {
                return Err(too_long(&self.next, cuts));
            }
            wanted = (2 * len).min(limit + 1);
            buffer.resize(wanted, 0);
        };
        self.carry.clear();
        self.carry.extend_from_slice(&buffer[cut..len]);
        buffer.truncate(cut);
        checksum.update(buffer);

        let chunk = Chunk { is_open, ..self.next.clone() };
        self.next.continues = is_open;
        self.next.line += memchr_iter(b'\n', buffer).count() as u64;
        if cuts.needs_lines && self.next.line == 1 {
            self.has_cr |= memchr(b'\r', buffer).is_some();
            if self.has_cr && self.reader.is_none() {
                return Err(Error::input(format!(
                    "{} has carriage returns (CR) but no line feed (LF)",
                    chunk.name
                ))
                .with_hint(
                    r"lines end at LF or CRLF: convert it with `tr '\r' '\n'`, or pass --record file",
                ));
            }
        }
        Ok(Some(chunk))
    }
}

/// Text may hold the odd NUL. Many of them mean a binary file, or UTF-16 that would pass for UTF-8.
fn refuse_binary(name: &str, bytes: &[u8]) -> Result<()> {
    let head = &bytes[..bytes.len().min(1024)];
    let nuls = memchr_iter(0, head).count();
    if nuls > 2 && nuls * 4 > head.len() {
        return Err(Error::input(format!(
            "{name} is a binary file, or UTF-16 with no byte-order mark: it is full of NULs"
        ))
        .with_hint("if it is text, name its encoding, as in --encoding utf-16le"));
    }
    Ok(())
}

fn too_long(at: &Chunk, cuts: Cuts) -> Error {
    let Chunk { name, line, .. } = at;
    match cuts.within {
        Some(_) => Error::input(format!(
            "{name}, line {line}: a word, or a run of spaces, is over {} MiB long",
            MAX_WORD >> 20
        ))
        .with_hint("for text without spaces, use --tokenizer chars or bytes"),
        None => Error::input(format!("{name}, line {line}: a record is over {} GiB long", MAX_RECORD >> 30))
            .with_hint("with this format and these options a record is held whole: split it"),
    }
}
