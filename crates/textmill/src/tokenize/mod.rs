//! From text to ids.
//!
//! Each thread's `Scanner` numbers tokens as it first meets them. Those provisional ids are cheap to count and to
//! keep, and one table look-up turns them into a vocabulary's, whether that is known already or learned from them.

mod edges;
mod learn;
mod normalize;
mod numbering;
mod pile;
mod plain;
mod rank;
mod rules;
mod scanner;
mod slots;
mod spaces;
#[cfg_attr(not(feature = "subword"), path = "no_subword.rs")]
pub(crate) mod subword;
mod table;
mod vocab;
mod word_list;

use serde::{Deserialize, Serialize};

pub(crate) use self::learn::{Learned, learn};
pub(crate) use self::numbering::{NONE, Numbering};
pub(crate) use self::pile::Pile;
pub use self::plain::{Counter, Splitter};
pub(crate) use self::rank::Tally;
pub(crate) use self::rules::{Task, VocabRules};
pub(crate) use self::scanner::{Framing, NO_TAG, Scanner};
use self::subword::Subwords;
pub use self::vocab::{Marked, Markers, Vocab};
use crate::read::{Cutter, last_char_start};
use crate::{Column, Error, Result, Unknown};

/// How text is split into tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TokenizerKind {
    /// At whitespace, as Python's `str.split()` does.
    Words,
    /// As torchtext's `basic_english` does: lower case, with some punctuation set apart.
    BasicEnglish,
    /// At each single space of a stripped record, as MLX's examples do. The empty word is spelled as a space.
    Spaces,
    /// Into Unicode code points.
    Chars,
    /// Into bytes.
    Bytes,
    /// As a `tokenizer.json` says.
    Subword,
}

impl TokenizerKind {
    /// The kind that `--tokenizer` calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase().replace('_', "-");
        [Self::Words, Self::BasicEnglish, Self::Spaces, Self::Chars, Self::Bytes]
            .into_iter()
            .find(|kind| kind.name() == name)
    }

    /// What `--tokenizer` calls this kind.
    pub fn name(self) -> &'static str {
        match self {
            Self::Words => "words",
            Self::BasicEnglish => "basic-english",
            Self::Spaces => "spaces",
            Self::Chars => "chars",
            Self::Bytes => "bytes",
            Self::Subword => "subword",
        }
    }

    /// Whether whitespace only separates tokens, and so is not kept.
    pub fn splits_words(self) -> bool {
        matches!(self, Self::Words | Self::BasicEnglish | Self::Spaces)
    }
}

/// All of a tokenizer but its vocabulary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenizerSpec {
    /// How text is split.
    pub kind: TokenizerKind,
    /// Whether text is lower-cased first.
    pub lowercase: bool,
    /// What becomes of a token outside the vocabulary.
    pub unknown: Unknown,
}

impl TokenizerSpec {
    /// For tags and classes.
    const NAMES: Self = Self { kind: TokenizerKind::Words, lowercase: false, unknown: Unknown::Error };
    pub(crate) const SUBWORD: Self =
        Self { kind: TokenizerKind::Subword, lowercase: false, unknown: Unknown::Map };

    /// Finds where a long record may be cut with no change to its tokens. None if it must stay whole.
    pub(crate) fn cutter(self) -> Option<Cutter> {
        match (self.kind.splits_words(), self.lowercase) {
            // Stripping needs the whole record.
            _ if self.kind == TokenizerKind::Spaces => None,
            (true, _) => Some(normalize::before_last_space),
            (false, true) => Some(normalize::between_cases),
            (false, false) => Some(last_char_start),
        }
    }
}

/// Turns text into ids and back.
#[derive(Clone, Debug)]
pub struct Tokenizer {
    /// How text is split.
    pub spec: TokenizerSpec,
    /// The tokens and their ids.
    pub vocab: Vocab,
    pub(crate) subwords: Option<Subwords>,
}

impl Tokenizer {
    pub(crate) fn new(spec: TokenizerSpec, vocab: Vocab) -> Self {
        Self { spec, vocab, subwords: None }
    }

    pub(crate) fn of_subwords(vocab: Vocab, subwords: Subwords) -> Self {
        Self { spec: TokenizerSpec::SUBWORD, vocab, subwords: Some(subwords) }
    }

    /// Spells out tags or classes.
    pub(crate) fn of_names(vocab: Vocab) -> Self {
        Self::new(TokenizerSpec::NAMES, vocab)
    }

    /// The ids of `text`, with no markers.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        if let Some(subwords) = &self.subwords {
            return subwords.encode(text);
        }
        let mut record = Column::default();
        record.push_text(text.as_bytes());
        let mut scanner = Scanner::new(self.spec, None, None, record.values.len());
        let (numbering, mut ids) = (Numbering::Text(self.clone()), Column::default());
        scanner.scan(&record, Framing::default(), &mut ids);
        let final_ids = numbering.final_ids(scanner.tokens());
        if let Some(&id) =
            ids.values.iter().find(|&&id| numbering.is_closed() && final_ids[id as usize] == NONE)
        {
            return Err(numbering.refusal("the text", scanner.tokens().get(id as usize)));
        }
        numbering.renumber(&mut ids, &final_ids);
        Ok(ids.values)
    }

    /// The text of `ids`. Words are joined by spaces, markers are spelled out, and bytes that are not UTF-8
    /// become U+FFFD.
    pub fn decode(&self, ids: impl IntoIterator<Item = u32>) -> Result<String> {
        let bytes = self.decode_bytes(ids)?;
        Ok(String::from_utf8(bytes)
            .unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned()))
    }

    /// As [`Self::decode`], leaving the bytes of the bytes tokenizer as they are.
    pub fn decode_bytes(&self, ids: impl IntoIterator<Item = u32>) -> Result<Vec<u8>> {
        let token_of = |id| {
            self.vocab.token(id).ok_or_else(|| {
                Error::argument(format!("id {id} is outside the vocabulary of {} tokens", self.vocab.len()))
            })
        };
        if let Some(subwords) = &self.subwords {
            let ids: Vec<_> = ids.into_iter().map(|id| token_of(id).map(|_| id)).collect::<Result<_>>()?;
            return subwords.decode(&ids).map(String::into_bytes);
        }
        let mut text = Vec::new();
        for (index, id) in ids.into_iter().enumerate() {
            let token = token_of(id)?;
            text.extend((index > 0 && self.spec.kind.splits_words()).then_some(b' '));
            match scanner::byte_of(token).filter(|_| self.spec.kind == TokenizerKind::Bytes) {
                Some(byte) => text.push(byte),
                None if self.spec.kind == TokenizerKind::Spaces && token == spaces::EMPTY => {}
                None => text.extend_from_slice(token.as_bytes()),
            }
        }
        Ok(text)
    }
}
