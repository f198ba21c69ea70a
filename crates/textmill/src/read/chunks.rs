//! The one reading loop: it owns buffering, decoding and line numbers, and cuts an input into chunks that can
//! be parsed apart.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use memchr::{memchr, memchr_iter};

use super::decode::Charset;
use super::parts::Stretch;
use crate::input::{Input, Reader, fill};
use crate::{Checksum, Error, Result};

/// Finds the last place where some bytes may be cut, which is never their very start.
pub(crate) type Cutter = fn(&[u8]) -> Option<usize>;

/// The longest record that is held whole.
pub(super) const MAX_RECORD: usize = 1 << 30;
/// The longest stretch with no place to cut, where records may be cut.
const MAX_WORD: usize = 16 << 20;

/// How much of a file tells its fields and its dialect.
const HEAD: usize = 64 << 10;
/// How much tells whether it is text.
const SNIFFED: usize = 1024;

type Between = dyn Fn(&[u8]) -> Option<Cut> + Send + Sync;

/// A place to cut between records.
pub(super) struct Cut {
    pub at: usize,
    /// Goes before the rest, to open again what the cut leaves unclosed. It holds no line feed.
    pub reopening: Vec<u8>,
}

impl From<usize> for Cut {
    fn from(at: usize) -> Self {
        Self { at, reopening: Vec::new() }
    }
}

/// Where an input may be cut.
pub(super) struct Cuts {
    /// Between records.
    pub between: Box<Between>,
    /// Within a record, where no chunk would hold it.
    pub within: Option<Cutter>,
    /// Whether `within` cuts only between lines, so that each is held whole.
    pub holds_lines: bool,
    /// Whether records depend on line ends.
    pub needs_lines: bool,
}

impl Cuts {
    /// For records of whole lines, which are held whole.
    pub fn at(between: impl Fn(&[u8]) -> Option<usize> + Send + Sync + 'static) -> Self {
        Self { needs_lines: true, ..Self::reopened(move |bytes| between(bytes).map(Cut::from)) }
    }

    /// For the elements of a document, which are held whole.
    pub fn reopened(between: impl Fn(&[u8]) -> Option<Cut> + Send + Sync + 'static) -> Self {
        Self { between: Box::new(between), within: None, holds_lines: false, needs_lines: false }
    }

    fn is_between_words(&self) -> bool {
        self.within.is_some() && !self.holds_lines
    }
}

/// Where some bytes came from, and how they join their neighbours.
#[derive(Clone, Default)]
pub(crate) struct Chunk {
    pub name: Arc<str>,
    pub encoding: &'static str,
    /// The number of the first line, from 1.
    pub line: usize,
    /// Whether the first record began in an earlier chunk.
    pub continues: bool,
    /// Whether the chunk is a piece of one record, which goes on in the next.
    pub is_open: bool,
    /// Where in the decoded file its own bytes start, and how many were put before them to reopen a document.
    pub(super) offset: u64,
    pub(super) reopened: usize,
    pub(super) is_last: bool,
    /// The small files of plain text that follow the first, whole, in the same chunk.
    pub(super) joined: Vec<Joined>,
}

/// Where a file starts in a chunk, whose lines are numbered straight through.
#[derive(Clone)]
pub(super) struct Joined {
    pub name: Arc<str>,
    pub at: usize,
    pub line: usize,
}

pub(super) struct Chunks {
    input: Input,
    /// None once all has been read.
    reader: Option<Reader>,
    is_done: bool,
    is_all_head: bool,
    /// What was read past the last cut.
    carry: Vec<u8>,
    pub next: Chunk,
    /// The first read's size: no more than a small file needs.
    first_size: Option<usize>,
    /// Bounds a chunk's size where its records are far larger once parsed.
    pub max_size: usize,
    checks_for_binary: bool,
    has_cr: bool,
    /// Whether the last record goes on in the next stretch of the file.
    ends_open: bool,
    is_stretch: bool,
}

impl Chunks {
    pub fn open(input: &Input, charset: Charset, progress: Arc<AtomicU64>) -> Result<Self> {
        let decoding = if input.is_decoded { Charset::Binary } else { charset };
        let (reader, encoding) =
            decoding.decode(input.open_counting(progress)?).map_err(|cause| input.failure(cause))?;
        Ok(Self {
            input: input.clone(),
            reader: Some(reader),
            is_done: false,
            is_all_head: false,
            carry: Vec::new(),
            next: Chunk { name: input.name.clone(), encoding, line: 1, ..Chunk::default() },
            first_size: input.size().and_then(|size| usize::try_from(size + 1).ok()),
            max_size: usize::MAX,
            checks_for_binary: charset == Charset::Unstated,
            has_cr: false,
            ends_open: false,
            is_stretch: false,
        })
    }

    /// Takes the input as a stretch of a larger file.
    pub fn enter(&mut self, stretch: &Stretch) {
        (self.next.line, self.next.continues) = (stretch.line.unwrap_or(1), stretch.continues);
        self.checks_for_binary &= !self.input.is_decoded;
        (self.is_stretch, self.ends_open) = (true, stretch.is_open);
    }

    /// Reads and closes the file, before anything else is done with it. Of no use after false, which says that it
    /// has over `limit` bytes or cannot be read.
    pub fn hold(&mut self, limit: u64) -> bool {
        self.carry.reserve_exact(self.first_size.take().unwrap_or(0));
        let read = self.reader.take().map(|reader| reader.take(limit + 1).read_to_end(&mut self.carry));
        matches!(read, Some(Ok(len)) if len as u64 <= limit)
    }

    /// Whether all that is left has been read, and is under `size` bytes, so that it is one chunk of that size.
    pub fn is_held_in(&self, size: usize) -> bool {
        self.reader.is_none() && self.carry.len() < size
    }

    /// Whether the last chunk has been handed out.
    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// The file's first records, which stay to be read: the same ones, however it is packed or cut into blocks.
    pub fn head(&mut self, cuts: &Cuts) -> Result<&[u8]> {
        let (mut head, mut size) = (std::mem::take(&mut self.carry), HEAD);
        self.first_size = None;
        loop {
            let (Cut { at, .. }, _) = self.read_to_cut(head.len(), &mut head, size, cuts)?;
            self.is_all_head = self.reader.is_none() && at == head.len();
            if at >= HEAD / 2 || self.is_all_head {
                self.carry = head;
                return Ok(&self.carry[..at]);
            } else if size > MAX_RECORD {
                let line = self.next.line + memchr_iter(b'\n', &head[..at]).count();
                return Err(too_long(&Chunk { line, ..self.next.clone() }, cuts));
            }
            size = (2 * size).min(MAX_RECORD + 1);
        }
    }

    /// For a head with no record: fails unless that is all there is.
    pub fn require_empty(&self) -> Result<()> {
        if self.is_all_head {
            return Ok(());
        }
        Err(Error::input(format!("{} has no record in its first {} KiB", self.next.name, HEAD >> 11))
            .with_hint("remove what comes before its first record, or name another layout with --format"))
    }

    /// Adds to the first `len` bytes of `buffer` until it has about `size` and a cut. The cut may be an open one.
    fn read_to_cut(
        &mut self,
        mut len: usize,
        buffer: &mut Vec<u8>,
        size: usize,
        cuts: &Cuts,
    ) -> Result<(Cut, bool)> {
        let mut wanted = self.first_size.take().unwrap_or(size).min(size);
        loop {
            if let Some(reader) = self.reader.as_mut().filter(|_| len < wanted) {
                buffer.resize(if self.checks_for_binary { wanted.max(SNIFFED) } else { wanted }, 0);
                len += fill(reader, &mut buffer[len..]).map_err(|cause| self.input.failure(cause))?;
                self.reader.take_if(|_| len < buffer.len());
            }
            buffer.truncate(len);
            if std::mem::take(&mut self.checks_for_binary) {
                refuse_binary(&self.next.name, buffer)?;
            }
            if len < wanted {
                return Ok((len.into(), self.ends_open));
            } else if let Some(cut) = (cuts.between)(&buffer[..wanted]) {
                return Ok((cut, false));
            }
            // Bare whitespace after the last line feed may prove to be no record, so it is not handed out.
            let may_be_no_record =
                cuts.needs_lines && !self.next.continues && super::text::is_blank(&buffer[..wanted]);
            if let Some(cut) =
                cuts.within.filter(|_| !may_be_no_record).and_then(|within| within(&buffer[..wanted]))
            {
                return Ok((cut.into(), true));
            }
            let limit = if cuts.is_between_words() { MAX_WORD } else { MAX_RECORD };
            if wanted > limit {
                return Err(too_long(&self.next, cuts));
            }
            wanted = (2 * wanted).max(size).min(limit + 1);
        }
    }

    /// Fills `buffer` with the next chunk, of about `size` bytes, and adds it to `checksum`.
    pub fn next(
        &mut self,
        buffer: &mut Vec<u8>,
        size: usize,
        cuts: &Cuts,
        checksum: &mut Checksum,
    ) -> Result<Option<Chunk>> {
        if self.is_done {
            return Ok(None);
        }
        buffer.resize(buffer.len().max(self.carry.len()), 0);
        buffer[..self.carry.len()].copy_from_slice(&self.carry);
        let size = size.min(self.max_size);
        let (Cut { at: cut, reopening }, is_open) = self.read_to_cut(self.carry.len(), buffer, size, cuts)?;
        self.is_done = self.reader.is_none() && cut == buffer.len() && is_open == self.ends_open;
        self.carry.clear();
        self.carry.extend_from_slice(&reopening);
        self.carry.extend_from_slice(&buffer[cut..]);
        buffer.truncate(cut);
        checksum.update(&buffer[self.next.reopened..]);

        let chunk = Chunk { is_open, is_last: self.is_done, ..self.next.clone() };
        self.next.offset += (cut - self.next.reopened) as u64;
        self.next.reopened = reopening.len();
        self.next.continues = is_open;
        self.next.line += memchr_iter(b'\n', buffer).count();
        if cuts.needs_lines && self.next.line == 1 && !self.is_stretch {
            self.has_cr |= memchr(b'\r', buffer).is_some();
            if self.has_cr && self.is_done {
                return Err(only_carriage_returns(&chunk.name));
            }
        }
        Ok(Some(chunk))
    }
}

/// Fails if `bytes`, which are whole lines, end them with CR alone.
pub(super) fn refuse_bare_carriage_returns(bytes: &[u8], name: &str) -> Result<()> {
    let is_bare = memchr(b'\n', bytes).is_none() && memchr(b'\r', bytes).is_some();
    if is_bare { Err(only_carriage_returns(name)) } else { Ok(()) }
}

fn only_carriage_returns(name: &str) -> Error {
    Error::input(format!("{name} has carriage returns (CR) but no line feed (LF)")).with_hint(
        r"lines end at LF or CRLF: convert it with `tr '\r' '\n'`, or for plain text pass --record file",
    )
}

/// Text may hold the odd NUL. Many of them mean a binary file, or UTF-16 that would pass for UTF-8.
fn refuse_binary(name: &str, bytes: &[u8]) -> Result<()> {
    let head = &bytes[..bytes.len().min(SNIFFED)];
    let nuls = memchr_iter(0, head).count();
    if nuls > 2 && nuls * 4 > head.len() {
        return Err(Error::input(format!(
            "{name} is a binary file, or UTF-16 with no byte-order mark: it is full of NULs"
        ))
        .with_hint("if it is text, name its encoding, as in --encoding utf-16le"));
    }
    Ok(())
}

fn too_long(at: &Chunk, cuts: &Cuts) -> Error {
    let Chunk { name, line, .. } = at;
    match cuts.is_between_words() {
        true => Error::input(format!(
            "{name}, line {line}: a word, or a run of spaces, is over {} MiB long",
            MAX_WORD >> 20
        ))
        .with_hint("for text without spaces, use --tokenizer chars or bytes"),
        false => Error::input(format!("{name}, line {line}: a record is over {} GiB long", MAX_RECORD >> 30))
            .with_hint("with this format and these options a record is held whole: split it, or look for an unclosed quote"),
    }
}
