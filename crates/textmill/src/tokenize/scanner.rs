//! One thread's pass over text: tokens in, provisional ids out, with each record's markers in place.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};

use super::edges::{Edges, STRETCH, count_words};
use super::table::WordTable;
use super::{TokenizerKind, TokenizerSpec, normalize, spaces};
use crate::Column;
use crate::read::is_space;

/// How a block's records join those of its neighbours.
#[derive(Clone, Copy, Default)]
pub(crate) struct Framing {
    /// Whether the first record began in an earlier block.
    pub continues: bool,
    /// Whether the last record goes on in the next block.
    pub is_open: bool,
}

/// Stands among tags for a token that has none. No file spells a tag so.
pub(crate) const NO_TAG: &str = "\0\n";

pub(crate) struct Scanner {
    spec: TokenizerSpec,
    table: WordTable,
    bos: Option<u32>,
    eos: Option<u32>,
    /// The characters met lately, each at its code modulo the length, with their ids.
    recent_chars: Vec<(u32, u32)>,
    lowered: Column<u8>,
    unquoted: Column<u8>,
    reframed: Column<u32>,
}

/// The token that stands for `byte`. Those above ASCII are not text, and so are spelled in hex.
pub(super) fn byte_token(byte: u8) -> String {
    if byte.is_ascii() { char::from(byte).into() } else { format!("<0x{byte:02X}>") }
}

/// The byte that `token` spells in hex.
pub(super) fn byte_of(token: &str) -> Option<u8> {
    u8::from_str_radix(token.strip_prefix("<0x")?.strip_suffix('>')?, 16).ok().filter(|byte| !byte.is_ascii())
}

impl Scanner {
    /// A scanner for about `text_len` bytes, which puts `bos` and `eos` around each record.
    pub fn new(spec: TokenizerSpec, bos: Option<&str>, eos: Option<&str>, text_len: usize) -> Self {
        let mut table = WordTable::new(if spec.kind.splits_words() { text_len } else { 1024 });
        // Such tokens' provisional ids are their own bytes.
        let own_ids = match spec.kind {
            TokenizerKind::Words
            | TokenizerKind::BasicEnglish
            | TokenizerKind::Spaces
            | TokenizerKind::Subword => 0,
            TokenizerKind::Chars => 128,
            TokenizerKind::Bytes => 256,
        };
        for byte in (0..=u8::MAX).take(own_ids) {
            table.intern(byte_token(byte).as_bytes());
        }
        let [bos, eos] = [bos, eos].map(|marker| marker.map(|marker| table.intern(marker.as_bytes())));
        let recent_len = if spec.kind == TokenizerKind::Chars {
            text_len.clamp(1, 1 << 16).next_power_of_two()
        } else {
            0
        };
        let (lowered, unquoted, reframed) = Default::default();
        Self { spec, table, bos, eos, recent_chars: vec![(0, 0); recent_len], lowered, unquoted, reframed }
    }

    /// A scanner for tags or labels, which are taken whole.
    pub fn for_names() -> Self {
        Self::new(TokenizerSpec::NAMES, None, None, 1024)
    }

    /// Starts the provisional ids afresh.
    pub fn forget(&mut self) {
        let spell = |id: u32| String::from_utf8_lossy(self.tokens().get(id as usize)).into_owned();
        *self =
            Self::new(self.spec, self.bos.map(spell).as_deref(), self.eos.map(spell).as_deref(), usize::MAX);
    }

    /// The provisional id of `name`, which is not empty.
    pub fn intern(&mut self, name: &[u8]) -> u32 {
        self.table.intern(name)
    }

    /// Appends the provisional id of each of `items`, taken whole. None is empty.
    pub fn intern_items(&mut self, items: &Column<u8>, ids: &mut Vec<u32>) {
        intern_items(&mut self.table, items, ids);
    }

    /// Replaces `ids` with the provisional ids of records that are ready-made `words`, none of them empty. Each of
    /// `lists` ends a record. `starts` gets the place of each word's first id in its record.
    pub fn scan_words(
        &mut self,
        words: &Column<u8>,
        lists: &[usize],
        ids: &mut Column<u32>,
        starts: &mut Vec<u32>,
    ) {
        let mut pieces = std::mem::take(&mut self.reframed);
        pieces.clear();
        let is_split = !self.spec.kind.splits_words();
        if is_split {
            dispatch!(Level::new(), simd => self.split(simd, words, &mut pieces));
            // The line feed after each word becomes the space before the next.
            pieces.ends.iter().for_each(|&end| pieces.values[end - 1] = b' '.into());
        } else {
            let is_lowered = self.spec.lowercase || self.spec.kind == TokenizerKind::BasicEnglish;
            is_lowered.then(|| normalize::lowercase(words, &mut self.lowered));
            intern_items(&mut self.table, if is_lowered { &self.lowered } else { words }, &mut pieces.values);
        }
        let start_of = |word: usize| {
            if is_split { word.checked_sub(1).map_or(0, |before| pieces.ends[before]) } else { word }
        };
        let (mut first, lead) = (0, usize::from(self.bos.is_some()));
        ids.clear();
        starts.clear();
        for &end in lists {
            starts.extend((first..end).map(|word| (lead + start_of(word) - start_of(first)) as u32));
            ids.values.extend(self.bos);
            ids.values.extend_from_slice(
                &pieces.values[start_of(first)..start_of(end) - usize::from(is_split && end > first)],
            );
            ids.values.extend(self.eos);
            ids.close();
            first = end;
        }
        self.reframed = pieces;
    }

    /// The places among the ids of `text` of the first and last token that `range` touches, if it touches any.
    pub fn token_span(&mut self, text: &[u8], range: Range<usize>) -> Option<[u32; 2]> {
        let kind = self.spec.kind;
        let is_dropped = |c: char| {
            kind.splits_words() && is_space(c) || kind == TokenizerKind::BasicEnglish && "\";:".contains(c)
        };
        let stretch = str::from_utf8(&text[range.clone()]).ok()?;
        let start = range.end - stretch.trim_start_matches(is_dropped).len();
        let stretch = stretch.trim_matches(is_dropped);
        let first_end = start + stretch.chars().next()?.len_utf8();
        if kind == TokenizerKind::Words {
            let count = |text| dispatch!(Level::new(), simd => count_words(simd, text));
            let first = u32::from(self.bos.is_some()) + count(&text[..first_end]) - 1;
            return Some([first, first + count(stretch.as_bytes()) - 1]);
        }
        // The start of a text has as many tokens as the whole has up to there.
        let (mut prefix, mut ids) = (Column::default(), Column::default());
        let mut count_until = |end: usize| {
            prefix.clear();
            prefix.push_text(&text[..end]);
            self.scan(&prefix, Framing::default(), &mut ids);
            ids.values.len() as u32 - u32::from(self.eos.is_some())
        };
        let first =
            if kind.splits_words() { count_until(first_end).checked_sub(1)? } else { count_until(start) };
        Some([first, count_until(start + stretch.len()).checked_sub(1)?])
    }

    /// The tokens met so far, by provisional id.
    pub fn tokens(&self) -> &Column<u8> {
        &self.table.words
    }

    pub fn into_tokens(self) -> Column<u8> {
        self.table.words
    }

    /// Replaces `ids` with the provisional ids of `text`.
    pub fn scan(&mut self, text: &Column<u8>, framing: Framing, ids: &mut Column<u32>) {
        ids.clear();
        dispatch!(Level::new(), simd => self.split(simd, text, ids));
        self.frame(framing, ids);
    }

    /// Leaves each record's closing line feed as its last id.
    #[inline(always)]
    fn split<S: Simd>(&mut self, simd: S, text: &Column<u8>, ids: &mut Column<u32>) {
        let Self { spec, table, recent_chars, lowered, unquoted, .. } = self;
        let mut text = text;
        if spec.lowercase || spec.kind == TokenizerKind::BasicEnglish {
            normalize::lowercase(text, lowered);
            text = lowered;
        }
        match spec.kind {
            TokenizerKind::Words => split_words::<S, false>(simd, text, table, ids),
            TokenizerKind::BasicEnglish => {
                normalize::drop_quotes_and_breaks(text, unquoted);
                split_words::<S, true>(simd, unquoted, table, ids);
            }
            TokenizerKind::Spaces => spaces::split(simd, text, table, ids),
            TokenizerKind::Chars => {
                for record in text.iter() {
                    split_chars(record, table, recent_chars, &mut ids.values);
                    ids.close();
                }
                split_chars(text.tail(), table, recent_chars, &mut ids.values);
            }
            TokenizerKind::Subword => unreachable!("subwords have an encoder of their own"),
            TokenizerKind::Bytes => {
                ids.values.extend(text.values.iter().map(|&byte| u32::from(byte)));
                ids.ends.extend_from_slice(&text.ends);
            }
        }
    }

    /// Trades each record's closing line feed for its markers.
    fn frame(&mut self, framing: Framing, ids: &mut Column<u32>) {
        let Self { bos, eos, reframed, .. } = self;
        if bos.is_none() && (eos.is_some() || ids.is_empty()) {
            return ids
                .ends
                .iter()
                .zip(eos.iter().cycle())
                .for_each(|(&end, &eos)| ids.values[end - 1] = eos);
        }
        reframed.clear();
        let bos_of = |index: usize| bos.filter(|_| index > 0 || !framing.continues);
        for (index, record) in ids.iter().enumerate() {
            reframed.values.extend(bos_of(index));
            reframed.values.extend_from_slice(&record[..record.len() - 1]);
            reframed.values.extend(*eos);
            reframed.close();
        }
        reframed.values.extend(bos_of(ids.len()).filter(|_| framing.is_open));
        reframed.values.extend_from_slice(ids.tail());
        std::mem::swap(ids, reframed);
    }
}

#[inline(always)]
fn split_words<S: Simd, const PUNCTUATION: bool>(
    simd: S,
    text: &Column<u8>,
    table: &mut WordTable,
    ids: &mut Column<u32>,
) {
    let mut edges = Edges::new();
    for from in (0..=text.values.len()).step_by(STRETCH) {
        let (starts, ends) =
            edges.find::<S, PUNCTUATION>(simd, &text.values, from, &text.ends, &mut ids.ends);
        table.intern_all(&text.values, starts, ends, &mut ids.values);
    }
}

fn intern_items(table: &mut WordTable, items: &Column<u8>, ids: &mut Vec<u32>) {
    const BATCH: usize = 512;
    for first in (0..items.len()).step_by(BATCH) {
        let ranges = (first..items.len().min(first + BATCH)).map(|item| items.range(item));
        let (starts, ends): (Vec<_>, Vec<_>) =
            ranges.map(|item| (item.start as u32, item.end as u32 - 1)).unzip();
        table.intern_all(&items.values, &starts, &ends, ids);
    }
}

/// `text` is valid UTF-8.
#[inline(always)]
fn split_chars(mut text: &[u8], table: &mut WordTable, recent: &mut [(u32, u32)], ids: &mut Vec<u32>) {
    const RUN: usize = 32;
    while let Some(&lead) = text.first() {
        if let Some(run) = text.first_chunk::<RUN>().filter(|_| lead.is_ascii() && text[1].is_ascii()) {
            // Widen a whole run, and keep as much of it as is ASCII.
            let wide =
                run.iter().enumerate().fold(0u32, |bits, (place, byte)| bits | u32::from(byte >> 7) << place);
            let (len, before) = (wide.trailing_zeros() as usize, ids.len());
            ids.extend_from_slice(&run.map(u32::from));
            ids.truncate(before + len);
            text = &text[len..];
            continue;
        }
        let (code, len) = match *text {
            [..0x80, ..] => (u32::from(lead), 1),
            [..0xe0, b, ..] => (u32::from(lead & 0x1f) << 6 | u32::from(b & 0x3f), 2),
            [..0xf0, b, c, ..] => {
                (u32::from(lead & 0x0f) << 12 | u32::from(b & 0x3f) << 6 | u32::from(c & 0x3f), 3)
            }
            _ => (
                text[1..4]
                    .iter()
                    .fold(u32::from(lead & 0x07), |code, byte| code << 6 | u32::from(byte & 0x3f)),
                4,
            ),
        };
        let entry = &mut recent[code as usize & (recent.len() - 1)];
        if entry.0 != code {
            *entry = (code, table.intern(&text[..len]));
        }
        ids.push(entry.1);
        text = &text[len..];
    }
}
