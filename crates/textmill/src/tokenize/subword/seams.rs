//! Places within a word that no token of the vocabulary spans, so that the model can encode each side apart.
//!
//! Words are many, but such fragments are few: a run of Chinese falls into characters.

use super::bytes::byte_of;
use crate::Vocab;

pub(super) struct Seams {
    /// A bit for each pair of bytes that some token has side by side.
    spanned: Box<[[u64; 4]; 256]>,
}

impl Seams {
    fn span(&mut self, left: u8, right: u8) {
        self.spanned[usize::from(left)][usize::from(right / 64)] |= 1 << (right % 64);
    }

    /// For a byte-level BPE that has no affixes and always applies its merges. A merge makes a token, so none
    /// crosses a seam, and the merges on each side keep their order.
    pub fn of(vocab: &Vocab) -> Self {
        let (mut seams, mut is_token) = (Self { spanned: Box::new([[0; 4]; 256]) }, [false; 256]);
        for token in vocab.tokens() {
            let mut bytes = token.chars().filter_map(byte_of);
            let Some(first) = bytes.next() else { continue };
            is_token[usize::from(first)] |= token.chars().nth(1).is_none();
            bytes.fold(first, |left, right| {
                seams.span(left, right);
                right
            });
        }
        // A byte that has no token is dropped, or joins other unknown ones.
        for missing in (0..=u8::MAX).filter(|&byte| !is_token[usize::from(byte)]) {
            for other in 0..=u8::MAX {
                seams.span(missing, other);
                seams.span(other, missing);
            }
        }
        seams
    }

    #[inline(always)]
    fn is_between(&self, left: u8, right: u8) -> bool {
        self.spanned[usize::from(left)][usize::from(right / 64)] >> (right % 64) & 1 == 0
    }

    /// Those of `places`, a bit for each byte of `window` but the first, that a seam goes before.
    #[inline(always)]
    pub fn among(&self, mut places: u64, window: &[u8; 64]) -> u64 {
        let mut seams = 0;
        while places != 0 {
            let at = places.trailing_zeros() as usize;
            seams |= u64::from(self.is_between(window[(at + 63) % 64], window[at])) << at;
            places &= places - 1;
        }
        seams
    }

    /// The start of each fragment of `word`, and then its end.
    pub fn find<'a>(&self, word: &[u8], edges: &'a mut Vec<u32>) -> &'a [u32] {
        edges.resize(edges.len().max(word.len() + 1), 0);
        let mut len = 1;
        for (at, pair) in (1..).zip(word.windows(2)) {
            edges[len] = at;
            len += usize::from(self.is_between(pair[0], pair[1]) & (pair[1] & 0xc0 != 0x80));
        }
        edges[len] = word.len() as u32;
        &edges[..=len]
    }
}
