//! Splitting and counting for callers that hold their tokens as strings.

use super::rank::Merged;
use super::{Framing, Scanner, Tally, TokenizerKind, TokenizerSpec};
use crate::parallel::{in_pool, thread_count};
use crate::{Column, Result, VocabOrder};

/// Splits one short text after another, and keeps its memory between them.
pub struct Splitter {
    scanner: Scanner,
    text: Column<u8>,
    ids: Column<u32>,
}

impl Splitter {
    /// A splitter of the given kind.
    pub fn new(kind: TokenizerKind) -> Self {
        let scanner = Scanner::new(TokenizerSpec { kind, ..TokenizerSpec::NAMES }, None, None, 1024);
        Self { scanner, text: Column::default(), ids: Column::default() }
    }

    /// The tokens of the UTF-8 `text`.
    pub fn split(&mut self, text: &[u8]) -> impl ExactSizeIterator<Item = &[u8]> {
        const MAX_KEPT_BYTES: usize = 1 << 20;
        if self.scanner.tokens().values.len() > MAX_KEPT_BYTES {
            self.scanner.forget();
        }
        self.text.clear();
        self.text.push_text(text);
        self.scanner.scan(&self.text, Framing::default(), &mut self.ids);
        self.ids.values.iter().map(|&id| self.scanner.tokens().get(id as usize))
    }
}

/// Goes before each token, since a scanner holds no empty one.
const LEAD: u8 = b'_';

/// Counts tokens that are split already.
pub struct Counter {
    scanner: Scanner,
    waiting: Column<u8>,
    tally: Tally,
}

impl Default for Counter {
    fn default() -> Self {
        Self { scanner: Scanner::for_names(), waiting: Column::default(), tally: Tally::default() }
    }
}

impl Counter {
    /// Counts `token` once.
    #[inline]
    pub fn add(&mut self, token: &str) {
        self.waiting.values.push(LEAD);
        self.waiting.push_text(token.as_bytes());
        if self.waiting.values.len() > 1 << 15 {
            self.flush();
        }
    }

    /// Counts `token` so many times.
    pub fn add_many(&mut self, token: &str, count: u64) {
        let id = self.scanner.intern(&[&[LEAD], token.as_bytes()].concat()) as usize;
        self.tally.counts.resize(self.scanner.tokens().len(), 0);
        self.tally.counts[id] = self.tally.counts[id].saturating_add(count);
    }

    fn flush(&mut self) {
        let mut ids = Column::default();
        self.scanner.intern_items(&self.waiting, &mut ids.values);
        self.tally.add(&[&ids], self.scanner.tokens().len(), None);
        self.waiting.clear();
    }

    /// The tokens that have at least `min_count`, by falling count and then by bytes.
    pub fn ranked(mut self, min_count: u64) -> Result<Column<u8>> {
        self.flush();
        let tallies = [Tally { tokens: self.scanner.into_tokens(), ..self.tally }];
        in_pool(thread_count(None), || {
            let (merged, mut tokens) = (Merged::new(&tallies), Column::default());
            let places = merged.ranked(VocabOrder::Frequency).into_iter();
            let places = places.take_while(|&place| merged.count(place) >= min_count);
            places.for_each(|place| tokens.push(&merged.token(place)[1..]));
            tokens
        })
    }
}
