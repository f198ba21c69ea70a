//! Loading a `tokenizer.json`, and refusing a broken one before any text is read.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use tokenizers::pipeline::Model;

use super::family::Family;
use super::seams::Seams;
use super::unigram::Paths;
use super::words::Shortcut;
use super::{Loaded, Subwords, byte_level, cache, encode};
use crate::{Column, Error, Result, Vocab};

/// The most ids. The largest vocabularies in use have a sixteenth as many.
pub(super) const MAX_VOCAB: usize = 1 << 22;

/// What the library does not tell once it has loaded a file.
#[derive(Deserialize)]
#[serde(expecting = "a tokenizer.json")]
struct File<'a> {
    #[serde(borrow)]
    model: ModelFields<'a>,
}

#[derive(Deserialize)]
struct ModelFields<'a> {
    #[serde(borrow)]
    vocab: &'a RawValue,
    #[serde(borrow)]
    merges: Option<&'a RawValue>,
    unk_token: Option<String>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    ignore_merges: Option<bool>,
}

impl Subwords {
    /// Loads the content of the `tokenizer.json` that errors call `name`.
    pub fn load(json: String, name: &str) -> Result<Self> {
        // The library trusts some tables in the file, such as a normalizer's.
        let loaded = std::panic::catch_unwind(|| Self::with_cache(json, cache::SIZES));
        loaded.unwrap_or_else(|_| Err("a table in it is damaged".into())).map_err(|cause| {
            Error::input(format!("{name} is not a tokenizer that textmill can use: {cause}"))
                .with_hint("it must be a tokenizer.json that Hugging Face's `tokenizers` 1.0 loads")
        })
    }

    pub(super) fn with_cache(json: String, sizes: &'static [usize]) -> tokenizers::Result<Self> {
        let File { model } = serde_json::from_str(&json)?;
        // The library sizes its tables by the highest id.
        let highest = highest_id(model.vocab)?.ok_or("its vocabulary is empty")?;
        if highest >= MAX_VOCAB as u64 {
            return Err(format!("its ids go beyond {MAX_VOCAB}").into());
        }
        let has_affixes = [&model.continuing_subword_prefix, &model.end_of_word_suffix]
            .iter()
            .any(|affix| affix.as_ref().is_some_and(|affix| !affix.is_empty()));
        let only_merges = !has_affixes && model.ignore_merges != Some(true);
        let plain_merges = model.merges.filter(|_| only_merges && model.unk_token.is_none());
        let quickly = plain_merges.and_then(|merges| byte_level::load(&json, model.vocab, merges));
        let library = quickly.map_or_else(|| tokenizers::from_str(&json), Ok)?;
        let vocab = vocab_of(&library, highest as u32);

        let named_unknown = model.unk_token.and_then(|token| library.token_to_id(&token));
        let (shortcut, unknown) = match library.get_model() {
            Model::BPE(bpe) if bpe.is_byte_level() && only_merges => {
                (Some(Shortcut::Seams(Seams::of(&vocab))), named_unknown)
            }
            Model::Unigram(unigram) => (Paths::of(unigram).map(Shortcut::Paths), unigram.unk_id()),
            Model::WordPiece(_) | Model::WordLevel(_) if named_unknown.is_none() => {
                return Err("its unknown token is not in its vocabulary".into());
            }
            _ => (None, named_unknown),
        };
        let spells_spaces = match ["a", "a a"].map(|text| encode(&library, text)) {
            [Ok(word), Ok(two)] => word.repeat(2) != two,
            _ => true,
        };
        let (family, cache) = (Family::of(&library), cache::Shared::new(vocab.len(), sizes));
        let subwords =
            Self(Arc::new(Loaded { json, library, vocab, family, shortcut, cache, unknown, spells_spaces }));
        match subwords.template().concat().iter().find(|&&id| id as usize >= subwords.vocab.len()) {
            Some(id) => {
                Err(format!("its post-processor adds the id {id}, which is outside its vocabulary").into())
            }
            None => Ok(subwords),
        }
    }
}

fn highest_id(vocab: &RawValue) -> serde_json::Result<Option<u64>> {
    struct Highest;
    impl<'de> serde::de::Visitor<'de> for Highest {
        type Value = Option<u64>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a map from tokens to ids, or a list of tokens")
        }

        fn visit_map<A: serde::de::MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut highest = None;
            while let Some((serde::de::IgnoredAny, id)) = map.next_entry()? {
                highest = highest.max(Some(id));
            }
            Ok(highest)
        }

        fn visit_seq<A: serde::de::SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
            let mut len = 0u64;
            while let Some(serde::de::IgnoredAny) = list.next_element()? {
                len += 1;
            }
            Ok(len.checked_sub(1))
        }
    }
    serde::Deserializer::deserialize_any(vocab, Highest)
}

/// The tokens by id, where the model's are at most `highest`. An id that has none gets a name that no token has.
fn vocab_of(library: &tokenizers::Tokenizer, highest: u32) -> Vocab {
    let added = library.get_added_vocabulary().get_added_tokens_decoder().map(|(id, _)| id);
    let mut tokens = Column::default();
    for id in 0..=added.fold(highest, u32::max) {
        tokens.push(library.id_to_token(id).unwrap_or_else(|| format!("<no token {id}>")).as_bytes());
    }
    Vocab::from_column(tokens)
}
