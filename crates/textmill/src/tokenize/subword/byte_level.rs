//! A quick way to load a plain byte-level BPE, such as GPT-2's.
//!
//! The library's reader still reads all but the vocabulary and the merges. Those are nearly the whole file, and it
//! would parse, print and parse them again. The model also does without its own cache, which would only ever miss.

use serde_json::value::RawValue;
use tokenizers::Tokenizer;
use tokenizers::models::bpe::{BPE, BpeConfig, Merges};
use tokenizers::pipeline::{Model, Normalizer, PostProcessor};
use tokenizers::vocab::AddedVocabulary;

use super::family::Family;
use super::pieces::Rule;

/// The tokenizer in `json`, whose model has no settings but these parts of it. None if it is unusual or broken.
pub(super) fn load(json: &str, vocab: &RawValue, merges: &RawValue) -> Option<Tokenizer> {
    let place = |part: &RawValue| part.get().as_ptr().addr() - json.as_ptr().addr();
    let (before, after) = (&json[..place(vocab)], &json[place(merges) + merges.get().len()..]);
    let between = json.get(place(vocab) + vocab.get().len()..place(merges))?;
    let rest = tokenizers::from_str(&[before, r#"{"a": 0}"#, between, "[]", after].concat()).ok()?;
    let is_byte_level = matches!(rest.get_model(), Model::BPE(model) if model.is_byte_level());
    let is_gpt2 = matches!(Family::of(&rest).rule, Some(Rule::Gpt2 { .. }));
    if !is_byte_level || !is_gpt2 || rest.get_piece_normalizer().is_some() {
        return None;
    }

    let mut config = BpeConfig::default();
    (config.vocab, config.merges) = (serde_json::from_str(vocab.get()).ok()?, pairs(merges)?);
    (config.byte_level, config.cache_capacity) = (true, 0);
    // Added tokens that the model lacks are numbered in their order, which their ids in `rest` keep.
    let mut in_order = Vec::from_iter(rest.get_added_vocabulary().get_added_tokens_decoder());
    in_order.sort_by_key(|&(id, _)| id);
    let (mut added, id_of) = (AddedVocabulary::new(), |token: &str| config.vocab.get(token).copied());
    let tokens = in_order.into_iter().map(|(_, token)| token);
    added.add_tokens(tokens, config.vocab.len(), id_of, None::<&Normalizer>).ok()?;

    let templates = rest.get_post_processor();
    let templates = PostProcessor::new(templates.single().clone(), templates.pair().clone()).ok()?;
    let roles = rest.get_role_to_token().map(|(role, token)| (role.into(), token.into())).collect();
    let (split, model) = (rest.get_pre_tokenizer().clone(), Model::BPE(BPE::from_config(config).ok()?));
    // A byte-level model decodes by itself.
    Some(Tokenizer::from_parts(added, Vec::new(), None, split, model, templates, None, roles, None, None))
}

/// Older files join each pair with a space.
fn pairs(merges: &RawValue) -> Option<Merges> {
    let split = |mut left: String| {
        let (len, right) = left.split_once(' ').map(|(left, right)| (left.len(), right.to_owned()))?;
        left.truncate(len);
        Some((left, right))
    };
    let joined = || serde_json::from_str::<Vec<String>>(merges.get()).ok()?.into_iter().map(split).collect();
    serde_json::from_str(merges.get()).ok().or_else(joined)
}
