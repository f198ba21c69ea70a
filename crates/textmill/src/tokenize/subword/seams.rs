//! Places within a word that no token of the vocabulary spans, so that the model can encode each side apart.
//!
//! Words are many, but such fragments are few: a run of Chinese falls into characters, and a path into its names.

use std::sync::OnceLock;

use foldhash::fast::RandomState;
use hashbrown::HashMap;
use tokenizers::models::unigram::Unigram;

use super::bytes::byte_of;
use crate::Vocab;

/// The longest fragment that is checked for ties.
const LONGEST: usize = 96;
/// A lead in score that rounding cannot undo, in a word of up to [`MAX_WORD`] bytes with scores above [`MIN_SCORE`].
const MARGIN: f64 = 1e-3;
pub(super) const MAX_WORD: usize = 1 << 20;
const MIN_SCORE: f64 = -1000.0;
/// What the library takes off the lowest score for an unknown character.
const UNKNOWN_PENALTY: f64 = 10.0;

/// From a node and a character, the next node, and the score of the token that ends there, if one does.
type Trie = HashMap<(u32, char), (u32, Option<f64>), RandomState>;

pub(super) struct Seams {
    /// A bit for each pair of bytes that some token has side by side.
    spanned: Box<[[u64; 4]; 256]>,
    /// For a Unigram model, its tokens' scores.
    scores: OnceLock<Trie>,
}

impl Seams {
    fn new() -> Self {
        Self { spanned: Box::new([[0; 4]; 256]), scores: OnceLock::new() }
    }

    fn span(&mut self, left: u8, right: u8) {
        self.spanned[usize::from(left)][usize::from(right / 64)] |= 1 << (right % 64);
    }

    /// For a byte-level BPE that has no affixes and always applies its merges. A merge makes a token, so none
    /// crosses a seam, and the merges on each side keep their order.
    pub fn of_bpe(vocab: &Vocab) -> Self {
        let (mut seams, mut is_token) = (Self::new(), [false; 256]);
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

    /// Every path through a word passes each seam, so its best is the best of each fragment, ties aside.
    pub fn of_unigram(model: &Unigram) -> Option<Self> {
        let is_usual = model.vocab().iter().all(|(_, score)| (MIN_SCORE..=0.0).contains(score));
        (is_usual && model.unk_id().is_some() && !model.byte_fallback()).then(|| {
            let mut seams = Self::new();
            let pairs = model.vocab().iter().flat_map(|(token, _)| token.as_bytes().windows(2));
            pairs.for_each(|pair| seams.span(pair[0], pair[1]));
            seams
        })
    }

    /// The start of each fragment of `word`, and then its end.
    pub fn find<'a>(&self, word: &[u8], edges: &'a mut Vec<u32>) -> &'a [u32] {
        edges.resize(edges.len().max(word.len() + 1), 0);
        let mut len = 1;
        for (at, pair) in (1..).zip(word.windows(2)) {
            let is_spanned =
                self.spanned[usize::from(pair[0])][usize::from(pair[1] / 64)] >> (pair[1] % 64) & 1 == 1;
            edges[len] = at;
            len += usize::from(!is_spanned & (pair[1] & 0xc0 != 0x80));
        }
        edges[len] = word.len() as u32;
        &edges[..=len]
    }

    /// Whether two paths through `fragment` may score alike, as `0` `00` and `00` `0` do. Rounding then chooses, and
    /// so the choice depends on the score of all that comes before it in the word.
    pub fn may_tie(&self, model: &Unigram, fragment: &str) -> bool {
        if fragment.len() > LONGEST {
            return true;
        }
        let trie = self.scores.get_or_init(|| {
            let mut trie = Trie::default();
            for (token, score) in model.vocab() {
                let mut node = 0;
                for (at, c) in token.char_indices() {
                    let new = (trie.len() as u32 + 1, None);
                    let edge = trie.entry((node, c)).or_insert(new);
                    *edge = (edge.0, (at + c.len_utf8() == token.len()).then_some(*score).or(edge.1));
                    node = edge.0;
                }
            }
            trie
        });
        // The two highest scores of the paths to each place.
        let mut top = [[f64::NEG_INFINITY; 2]; LONGEST + 1];
        top[0][0] = 0.0;
        for (start, _) in fragment.char_indices() {
            let (mut node, mut end) = (0, start);
            for c in fragment[start..].chars() {
                let (edge, unknown) =
                    (trie.get(&(node, c)), (end == start).then(|| model.min_score() - UNKNOWN_PENALTY));
                end += c.len_utf8();
                if let Some(score) = edge.and_then(|edge| edge.1).or(unknown) {
                    let ([best, next], [old_best, old_next]) = (top[start].map(|sum| sum + score), top[end]);
                    top[end] = [best.max(old_best), best.min(old_best).max(next).max(old_next)];
                }
                let Some(edge) = edge else { break };
                node = edge.0;
            }
        }
        let [best, next] = top[fragment.len()];
        best - next < MARGIN
    }
}
