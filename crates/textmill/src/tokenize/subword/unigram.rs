//! A Unigram model's best path through a word. The library allocates for every token that it considers, which took
//! half of the time on varied text. This adds and compares the same scores in the same order, so ties fall alike.

use std::sync::OnceLock;

use daachorse::{CharwiseDoubleArrayAhoCorasick, CharwiseDoubleArrayAhoCorasickBuilder};
use tokenizers::models::unigram::Unigram;

/// What the library takes off the lowest score for an unknown character.
const UNKNOWN_PENALTY: f64 = 10.0;
/// No sum of scores below this size overflows.
const MAX_SCORE: f64 = 1e100;

/// Finds each token's id and score.
type Automaton = CharwiseDoubleArrayAhoCorasick<(u32, f64)>;

pub(super) struct Paths {
    unknown: u32,
    /// Built for the first word, which a job that only decodes never has.
    tokens: OnceLock<Result<Automaton, String>>,
}

/// The best path to some place in a word: its score, and its last token.
#[derive(Clone, Copy, Default)]
pub(super) struct Step {
    score: f64,
    start: u32,
    id: u32,
}

impl Paths {
    /// None if the model is left to the library.
    pub fn of(model: &Unigram) -> Option<Self> {
        let is_usual = model.vocab().iter().all(|(_, score)| score.abs() < MAX_SCORE);
        let unknown = model.unk_id().filter(|_| is_usual && !model.byte_fallback())?;
        Some(Self { unknown, tokens: OnceLock::new() })
    }

    /// Appends the ids of `word`, which is under 4 GiB. `steps` is memory to reuse.
    pub fn encode(
        &self,
        model: &Unigram,
        word: &str,
        steps: &mut Vec<Step>,
        ids: &mut Vec<u32>,
    ) -> tokenizers::Result<()> {
        let tokens = self.tokens.get_or_init(|| automaton(model)).as_ref().map_err(String::as_str)?;
        let mut tokens = tokens.find_overlapping_stepper();
        steps.resize(steps.len().max(word.len() + 1), Step::default());
        for (at, c) in word.char_indices() {
            let (mut best, mut last_start) =
                (Step { score: f64::NEG_INFINITY, ..Step::default() }, usize::MAX);
            let mut consider = |start: usize, (id, score): (u32, f64)| {
                let score = score + steps[start].score;
                let step = Step { score, start: start as u32, id };
                best = std::hint::select_unpredictable(score > best.score, step, best);
            };
            tokens.consume(c);
            // The longest comes first.
            for token in tokens.matches() {
                last_start = token.start();
                consider(last_start, token.value());
            }
            if last_start != at {
                consider(at, (self.unknown, model.min_score() - UNKNOWN_PENALTY));
            }
            steps[at + c.len_utf8()] = best;
        }

        let (first, mut end) = (ids.len(), word.len());
        while end > 0 {
            let (mut start, mut id) = (steps[end].start as usize, steps[end].id);
            // Unknown characters in a row are one token, which the vocabulary may yet have.
            if id == self.unknown {
                while start > 0 && steps[start].id == id {
                    start = steps[start].start as usize;
                }
                id = model.token_to_id(&word[start..end]).unwrap_or(id);
            }
            ids.push(id);
            end = start;
        }
        ids[first..].reverse();
        Ok(())
    }
}

fn automaton(model: &Unigram) -> Result<Automaton, String> {
    // Of a token that is listed twice, the library takes one.
    let tokens = (0..)
        .zip(model.vocab())
        .filter(|(id, (token, _))| !token.is_empty() && model.token_to_id(token) == Some(*id))
        .map(|(id, (token, score))| (token, (id, *score)));
    let builder = CharwiseDoubleArrayAhoCorasickBuilder::new().use_prefilter(false);
    builder.build_with_values(tokens).map_err(|cause| cause.to_string())
}
