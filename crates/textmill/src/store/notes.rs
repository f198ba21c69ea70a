//! What a store says for people to read. None of it shapes the ids, so two stores may be the same with other notes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What the ids alone cannot tell of a store. Any of it may be missing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The corpus, if a recipe describes it: `NAME` or `NAME:VARIANT`, then `+own-files` if other files were read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub corpus: Option<String>,
    /// The work that the recipe asks to be cited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub citation: Option<String>,
    /// The model on the hub whose tokenizer was used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokenizer: Option<String>,
    /// Where the vocabulary came from, unless the options say: a word `list`, or another `store`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vocab: Option<String>,
    /// How files spell the classes, if those were borrowed from a store that shows them by other names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classes: Option<Vec<String>>,
    /// By split, the commonest words outside the vocabulary.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub unknown: BTreeMap<String, UnknownWords>,
}

impl Notes {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The commonest words of a split that are outside its vocabulary.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UnknownWords {
    /// Up to 20 for each vocabulary, by falling count, ties by bytes.
    pub words: Vec<UnknownWord>,
    /// Whether only some of the unknown tokens were counted, so that the counts are lower bounds.
    pub sampled: bool,
}

/// A word outside a vocabulary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnknownWord {
    /// The word. A very long one is cut short, and ends in `…`.
    pub word: String,
    /// How often it stands in the split.
    pub count: u64,
    /// The name of the vocabulary that lacks it.
    pub vocab: String,
}
