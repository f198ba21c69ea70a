//! The library's normalizers, asked once for each character rather than each time it is met.

use tokenizers::pipeline::{Normalizer, normalize_all};

use super::family::joins;

/// For BERT's and SentencePiece's normalizers, which treat a character that is a whole grapheme the same anywhere.
pub(super) struct CharMemo {
    /// For each character below U+10000, one of the constants below, or else its place in `outputs` after them.
    fates: Vec<u32>,
    outputs: Vec<Box<str>>,
}

const UNASKED: u32 = 0;
const KEPT: u32 = 1;
/// It may share a grapheme with a neighbour.
const JOINING: u32 = 2;
const FIRST_OUTPUT: u32 = 3;

impl CharMemo {
    pub fn new() -> Self {
        Self { fates: vec![UNASKED; 1 << 16], outputs: Vec::new() }
    }

    /// Replaces `to` with `text`, normalized. Returns false if some character's fate may depend on its neighbours.
    pub fn normalize(&mut self, normalizers: &[Normalizer], text: &str, to: &mut String) -> bool {
        to.clear();
        let mut copied = 0;
        for (at, c) in text.char_indices() {
            let fate = match self.fates.get(c as usize) {
                Some(&UNASKED) => self.ask(normalizers, c),
                fate => fate.copied().unwrap_or(JOINING),
            };
            match fate {
                KEPT => continue,
                JOINING => return false,
                _ => to.extend([&text[copied..at], &self.outputs[(fate - FIRST_OUTPUT) as usize]]),
            }
            copied = at + c.len_utf8();
        }
        to.push_str(&text[copied..]);
        true
    }

    #[cold]
    fn ask(&mut self, normalizers: &[Normalizer], c: char) -> u32 {
        let (text, is_joining) = (c.to_string(), c == '\r' || joins('a', c) || joins(c, 'a') || joins(c, c));
        let fate = match normalize_all(normalizers, &text) {
            Ok(output) if !is_joining && output == text => KEPT,
            Ok(output) if !is_joining => {
                self.outputs.push(output.into());
                FIRST_OUTPUT + self.outputs.len() as u32 - 1
            }
            _ => JOINING,
        };
        self.fates[c as usize] = fate;
        fate
    }
}
