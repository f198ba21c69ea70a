//! One thread's encoding with a vocabulary that is already known.

use fearless_simd::{Level, dispatch};

use super::{Framing, Scanner, Tokenizer};
use crate::{Column, Error, Result, Unknown};

/// Stands for a token outside the vocabulary in a table of final ids.
pub(super) const UNKNOWN: u32 = u32::MAX;

/// With this many distinct tokens met, an encoder starts afresh, so that its memory stays flat.
const MAX_REMEMBERED: usize = 1 << 22;

pub(crate) struct Encoder<'a> {
    tokenizer: &'a Tokenizer,
    markers: [Option<&'a str>; 2],
    scanner: Scanner,
    /// The vocabulary's id for each provisional one.
    final_ids: Vec<u32>,
    /// The ids of the last block.
    pub ids: Column<u32>,
    /// How many tokens so far were outside the vocabulary.
    pub unknown: u64,
}

impl<'a> Encoder<'a> {
    /// An encoder for about `text_len` bytes, which puts `bos` and `eos` around each record.
    pub fn new(
        tokenizer: &'a Tokenizer,
        bos: Option<&'a str>,
        eos: Option<&'a str>,
        text_len: usize,
    ) -> Self {
        let scanner = Scanner::new(tokenizer.spec, bos, eos, text_len);
        Self {
            tokenizer,
            markers: [bos, eos],
            scanner,
            final_ids: Vec::new(),
            ids: Column::default(),
            unknown: 0,
        }
    }

    /// Encodes `text` into [`Self::ids`], without the records of over `max_len` ids. For an error, `locate` says
    /// where a record's token came from.
    pub fn encode(
        &mut self,
        text: &Column<u8>,
        framing: Framing,
        max_len: Option<usize>,
        locate: impl Fn(usize, &[u8]) -> String,
    ) -> Result<()> {
        let Tokenizer { spec, vocab } = self.tokenizer;
        if self.final_ids.len() > MAX_REMEMBERED {
            self.scanner = Scanner::new(*spec, self.markers[0], self.markers[1], usize::MAX);
            self.final_ids.clear();
        }
        self.scanner.scan(text, framing, &mut self.ids);
        let tokens = self.scanner.tokens();
        let new_tokens = (self.final_ids.len()..tokens.len()).map(|id| tokens.get(id));
        self.final_ids.extend(new_tokens.map(|token| vocab.id_of_bytes(token).unwrap_or(UNKNOWN)));

        let is_kept = |record: &[u32]| max_len.is_none_or(|max_len| record.len() <= max_len);
        if spec.unknown == Unknown::Error {
            let records =
                self.ids.iter().chain([self.ids.tail()]).enumerate().filter(|(_, record)| is_kept(record));
            for (index, record) in records {
                if let Some(&id) = record.iter().find(|&&id| self.final_ids[id as usize] == UNKNOWN) {
                    let token = tokens.get(id as usize);
                    let (place, token) = (locate(index, token), String::from_utf8_lossy(token));
                    return Err(Error::input(format!("{place}: {token:?} is not in the vocabulary"))
                        .with_hint("prepare with --unknown map or --unknown drop"));
                }
            }
        }
        if max_len.is_some() {
            self.ids.retain(|_, record| is_kept(record));
        }
        self.unknown += renumber(&mut self.ids, &self.final_ids, self.tokenizer);
        Ok(())
    }
}

/// Turns provisional `ids` into the tokenizer's, and returns how many were outside its vocabulary.
pub(crate) fn renumber(ids: &mut Column<u32>, final_ids: &[u32], tokenizer: &Tokenizer) -> u64 {
    let unknown = dispatch!(Level::new(), _simd => look_up(&mut ids.values, final_ids));
    if unknown > 0 {
        match tokenizer.vocab.markers().unk.filter(|_| tokenizer.spec.unknown == Unknown::Map) {
            Some(unk) => ids.values.iter_mut().for_each(|id| *id = if *id == UNKNOWN { unk } else { *id }),
            None => {
                let (mut start, mut dropped) = (0, 0);
                for end in &mut ids.ends {
                    dropped += ids.values[std::mem::replace(&mut start, *end)..*end]
                        .iter()
                        .filter(|&&id| id == UNKNOWN)
                        .count();
                    *end -= dropped;
                }
                ids.values.retain(|&id| id != UNKNOWN);
            }
        }
    }
    unknown
}

#[inline(always)]
fn look_up(ids: &mut [u32], final_ids: &[u32]) -> u64 {
    let Some(last) = final_ids.len().checked_sub(1) else { return 0 };
    // No id is past the last. Saying so spares a bounds check, and lets the loop be vectorized.
    ids.iter_mut().for_each(|id| *id = final_ids[(*id as usize).min(last)]);
    ids.iter().map(|&id| u32::from(id == UNKNOWN)).sum::<u32>().into()
}
