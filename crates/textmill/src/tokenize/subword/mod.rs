//! Subword tokenizers in Hugging Face's format.
//!
//! The `tokenizers` crate is the one definition of each: it normalizes, splits and runs the model. What is here
//! spares it nearly all of that work, by cutting text where that is known to change nothing and remembering the ids
//! of the parts. Only a Unigram model's search has a faster twin here.

mod bpe;
mod byte_level;
mod bytes;
mod cache;
mod encoder;
mod family;
mod find;
mod load;
mod markers;
mod merges;
mod normalize;
mod pieces;
mod seams;
#[cfg(test)]
mod tests;
mod text;
mod unigram;
mod words;

use std::sync::Arc;

use tokenizers::pipeline::Model;
use tokenizers::{DecodeOptions, EncodeOptions};

pub(crate) use self::bpe::{PieceCounter, learn_bpe};
pub(crate) use self::encoder::Encoder;
pub(crate) use self::find::find;
use crate::read::Cutter;
use crate::{Error, Result, Vocab};

/// A loaded tokenizer. Clones share it, and its cache.
#[derive(Clone)]
pub(crate) struct Subwords(Arc<Loaded>);

pub(crate) struct Loaded {
    /// The `tokenizer.json`, as it came.
    json: String,
    library: tokenizers::Tokenizer,
    vocab: Vocab,
    family: family::Family,
    shortcut: Option<words::Shortcut>,
    cache: Arc<cache::Shared>,
    /// The model's id for text that it has no token for.
    unknown: Option<u32>,
    /// Whether a word needs the space before it to get the ids that it has in a sentence.
    spells_spaces: bool,
}

impl std::ops::Deref for Subwords {
    type Target = Loaded;

    fn deref(&self) -> &Loaded {
        &self.0
    }
}

impl std::fmt::Debug for Subwords {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Subwords").finish_non_exhaustive()
    }
}

impl Subwords {
    /// The `tokenizer.json`.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// Finds where a long document may be cut with no change to its ids, if any such place is known.
    pub fn cutter(&self) -> Option<Cutter> {
        self.family.cutter
    }

    /// The ids of `text`, with no markers, from the library alone.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        encode(&self.library, text)
            .map_err(|cause| Error::input(format!("the tokenizer fails on this text: {cause}")))
    }

    /// The text of `ids`, which are in the vocabulary, with markers spelled out.
    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        let text = self.library.decode(ids, &DecodeOptions::keep_specials());
        text.map_err(|cause| Error::argument(format!("the tokenizer cannot decode these ids: {cause}")))
    }

    /// What the post-processor adds before a text, and what after.
    fn template(&self) -> [Vec<u32>; 2] {
        let template = self.library.get_post_processor().single();
        [&template.prefix, &template.suffix].map(|added| added.iter().map(|(token, _)| token.id()).collect())
    }

    /// How much of a word the token `id` spells. An unknown token does not say.
    fn width(&self, id: u32) -> Option<usize> {
        let token = self.vocab.token(id).filter(|_| Some(id) != self.unknown)?;
        Some(match self.library.get_model() {
            Model::BPE(model) if model.is_byte_level() => token.chars().count(),
            Model::WordPiece(model) => {
                token.strip_prefix(model.continuing_subword_prefix()).unwrap_or(token).len()
            }
            _ if token.len() == 6 && token.starts_with("<0x") => 1,
            _ => token.len(),
        })
    }
}

fn encode(library: &tokenizers::Tokenizer, text: &str) -> tokenizers::Result<Vec<u32>> {
    let options =
        EncodeOptions::no_specials().with_encode_special_tokens(true).without_padding().without_truncation();
    let mut tokens = Vec::new();
    library.encode_into(text, &options, &mut tokens)?;
    Ok(tokens.into_iter().map(u32::from).collect())
}
