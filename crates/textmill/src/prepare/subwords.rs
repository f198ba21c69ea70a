//! What `prepare` does for subword tokenizers alone: finding one, and checking the options.

use std::path::Path;

use super::job::VocabSource;
use crate::read::Cutter;
use crate::tokenize::subword::{find, learn_bpe};
use crate::tokenize::{Task, TokenizerSpec, VocabRules};
use crate::{Context, Error, OnInvalid, Options, Result, Tokenizer, Unknown};

/// The subword tokenizer that `--tokenizer` calls `name`, or none if that is a store.
pub(super) fn named(name: &str, options: &Options, context: &Context) -> Result<Option<VocabSource>> {
    if name.eq_ignore_ascii_case("bpe") {
        return Ok(Some(VocabSource::Bpe));
    } else if Path::new(name).join("manifest.json").exists() {
        return Ok(None);
    }
    let tokenizer = find(name, options, context)?.ok_or_else(|| {
        Error::argument(format!("there is no tokenizer or store called {name:?}")).with_hint(
            "use words, basic-english, spaces, chars, bytes, bpe, a tokenizer.json, the folder of a model or a \
             store, or a model on the hub, such as openai-community/gpt2",
        )
    })?;
    Ok(Some(VocabSource::Pretrained(tokenizer)))
}

/// Refuses the options that mean nothing to the tokenizer, and returns where a long record may be cut.
pub(super) fn check(options: &Options, source: &VocabSource, context: &Context) -> Result<Option<Cutter>> {
    let is_learned = matches!(source, VocabSource::Bpe);
    let flags = [
        ("vocab", options.vocab.is_some()),
        ("target-vocab", options.target_vocab.is_some()),
        ("vocab-order", options.vocab_order.is_some()),
        ("lowercase", options.lowercase),
        ("unk", options.unk.is_some()),
        ("unknown", options.unknown.is_some_and(|unknown| unknown != Unknown::Map)),
        ("vocab-size", options.vocab_size.is_some() && !is_learned),
        ("min-count", options.min_count.is_some() && !is_learned),
        ("specials", options.specials.is_some() && !is_learned),
    ];
    if let Some((flag, _)) = flags.iter().find(|(_, is_given)| *is_given) {
        let kind = if is_learned { "--tokenizer bpe" } else { "a pretrained tokenizer" };
        return Err(Error::argument(format!("--{flag} does not apply to {kind}")).with_hint("leave it out"));
    }
    let cutter_of = |tokenizer: &Tokenizer| tokenizer.subwords.as_ref()?.cutter();
    let cutter = match source {
        VocabSource::Pretrained(tokenizer) => cutter_of(tokenizer),
        VocabSource::Store(corpus) => cutter_of(&corpus.tokenizer()?),
        _ => {
            let rules = VocabRules::new(options, TokenizerSpec::SUBWORD, Task::Running)?;
            cutter_of(&learn_bpe(Vec::new(), &rules, context)?)
        }
    };
    // To skip a line the reader must cut at line ends, which can change the tokens there.
    Ok(cutter.filter(|_| options.on_invalid != Some(OnInvalid::Skip)))
}
