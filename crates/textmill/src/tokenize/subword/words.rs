//! From normalized text to ids: the library's pre-tokenizer and model, with the cache between them.

use tokenizers::piece_normalizers::{PrependScheme, WhitespaceMatch};
use tokenizers::pipeline::{
    Model, ModelScratch, PieceNormalizer, PreTokenize, PreTokenizerScratch, Span, Token, Tokenize,
};

use super::Subwords;
use super::cache::{Cache, Stage};
use super::seams::Seams;
use super::unigram::{Paths, Step};

/// How many strings are looked up together: of a text, and of one piece or word.
pub(super) const MANY: usize = 128;
pub(super) const FEW: usize = 8;

/// Splits normalized text into words.
#[derive(Default)]
pub(super) struct Splitter {
    marked: String,
    scratch: PreTokenizerScratch,
    spans: Vec<Span>,
    edges: [Vec<u32>; 2],
}

impl Splitter {
    /// `text` with its spaces marked as `marks` says, and the starts and ends of the words in that. `opens` if it starts its document.
    pub fn split<'a>(
        &'a mut self,
        subwords: &Subwords,
        marks: Option<&PieceNormalizer>,
        mut text: &'a str,
        opens: bool,
    ) -> tokenizers::Result<(&'a str, [&'a [u32]; 2])> {
        if let Some(marks) = marks {
            mark_spaces(marks, text, opens, &mut self.marked)?;
            text = &self.marked;
        }
        u32::try_from(text.len()).map_err(|_| "it is over 4 GiB long once normalized")?;
        self.spans.clear();
        subwords.library.get_pre_tokenizer().pre_tokenize(text, &mut self.scratch, &mut self.spans)?;
        let [starts, ends] = &mut self.edges;
        starts.clear();
        ends.clear();
        for span in self.spans.iter().filter(|span| span.start < span.end) {
            starts.push(span.start);
            ends.push(span.end);
        }
        Ok((text, [starts, ends]))
    }
}

/// The one stage that the library does not offer by itself.
pub(super) fn mark_spaces(
    marks: &PieceNormalizer,
    text: &str,
    opens: bool,
    to: &mut String,
) -> tokenizers::Result<()> {
    to.clear();
    let marks = match marks {
        PieceNormalizer::Metaspace(marks) => marks,
        PieceNormalizer::PrefixSpace(_) => {
            to.extend([if text.is_empty() || text.starts_with(' ') { "" } else { " " }, text]);
            return Ok(());
        }
        other => return Err(format!("{other:?} is not supported").into()),
    };
    let mark = marks.delimiter();
    let leads = marks.prepend() == PrependScheme::Always || marks.prepend() == PrependScheme::First && opens;
    if marks.whitespace_match() == WhitespaceMatch::AnyUnicode {
        for (index, word) in text.split_whitespace().enumerate() {
            to.extend(((leads || index > 0) && !word.starts_with(mark)).then_some(mark));
            to.push_str(word);
        }
    } else {
        for (index, word) in text.split(' ').enumerate() {
            to.extend((index > 0 || leads && !word.is_empty() && !word.starts_with(mark)).then_some(mark));
            to.push_str(word);
        }
    }
    Ok(())
}

/// A quicker way to a word's ids than the library's model.
pub(super) enum Shortcut {
    Seams(Seams),
    Paths(Paths),
}

/// Encodes the words that the cache lacks.
pub(super) struct Solver {
    scratch: ModelScratch,
    tokens: Vec<Token>,
    edges: Vec<u32>,
    steps: Vec<Step>,
}

impl Solver {
    pub fn new(subwords: &Subwords) -> Self {
        let (tokens, edges, steps) = Default::default();
        Self { scratch: subwords.library.get_model().init_scratch(), tokens, edges, steps }
    }

    /// Appends the ids of `word`, by its fragments where that pays.
    pub fn word(
        &mut self,
        subwords: &Subwords,
        cache: &Cache,
        word: &str,
        ids: &mut Vec<u32>,
    ) -> tokenizers::Result<()> {
        let (Self { scratch, tokens, edges, steps }, model) = (self, subwords.library.get_model());
        let mut ask = |text: &str, ids: &mut Vec<u32>| {
            tokens.clear();
            model.tokenize(text, scratch, tokens)?;
            ids.extend(tokens.iter().map(|token| token.id()));
            Ok(())
        };
        let edges = match (&subwords.shortcut, model) {
            (Some(Shortcut::Paths(paths)), Model::Unigram(model)) => {
                return paths.encode(model, word, steps, ids);
            }
            // A BPE has a token for nearly every pair of ASCII letters.
            (Some(Shortcut::Seams(seams)), _) if !word.is_ascii() => seams.find(word.as_bytes(), edges),
            _ => return ask(word, ids),
        };
        let (starts, ends) = (&edges[..edges.len() - 1], &edges[1..]);
        if ends.len() == 1 {
            return ask(word, ids);
        }
        cache.look_up::<FEW, _>(Stage::Word, word.as_bytes(), [starts, ends], ids, |range, ids| {
            ask(&word[range], ids)
        })
    }
}
