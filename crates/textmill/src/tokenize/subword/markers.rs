//! Which of a pretrained tokenizer's tokens start a record, end it, and pad it.

use serde_json::Value;

use super::Subwords;
use crate::tokenize::{Markers, Tokenizer};
use crate::{Error, Options, Result};

impl Subwords {
    /// This tokenizer, which errors call `name`, with the user's markers, and else with the model's own.
    pub(super) fn with_markers(self, name: &str, settings: &[Value], options: &Options) -> Result<Tokenizer> {
        let added = self.library.get_added_vocabulary().get_added_tokens_decoder();
        let mut specials =
            Vec::from_iter(added.filter(|(_, token)| token.special).map(|(id, token)| (id, token.content)));
        specials.sort();
        let some_specials = || {
            let shown = Vec::from_iter(specials.iter().take(8).map(|(_, token)| token.as_str()));
            match shown.is_empty() {
                true => "it has no special tokens".into(),
                false => format!("its special tokens include {}", shown.join(" ")),
            }
        };
        let of_user = |flag: &str, token: &Option<String>| {
            let missing = |token| {
                Error::argument(format!("--{flag} {token:?} is not a token of {name}"))
                    .with_hint(some_specials())
            };
            token
                .as_ref()
                .map(|token| self.library.token_to_id(token).ok_or_else(|| missing(token)))
                .transpose()
        };
        // The token that the model's files give `role`, or else the only special one that is spelled like it.
        let of_model = |role: &str, spellings: &[&str]| {
            let declared =
                settings.iter().find_map(|file| file[role].as_str().or(file[role]["content"].as_str()));
            let is_like = |token: &str| spellings.iter().any(|part| token.to_lowercase().contains(part));
            let alike = Vec::from_iter(specials.iter().filter(|(_, token)| is_like(token)));
            match declared.or(self.library.get_token_for_role(role)) {
                Some(token) => self.library.token_to_id(token),
                None => alike.first().filter(|_| alike.len() == 1).map(|(id, _)| *id),
            }
        };

        let [opening, closing] = self.template();
        let own_eos = || closing.last().copied().or_else(|| of_model("eos_token", &["end", "eos", "</s>"]));
        let markers = Markers {
            bos: of_user("bos", &options.bos)?.or(opening.first().copied()).filter(|_| !options.no_bos),
            eos: of_user("eos", &options.eos)?.or_else(own_eos).filter(|_| !options.no_eos),
            pad: of_user("pad", &options.pad)?.or_else(|| of_model("pad_token", &["<pad>", "[pad]"])),
            unk: self.unknown,
        };
        if markers.eos.is_none() && !options.no_eos {
            return Err(Error::argument(format!("{name} does not say which of its tokens ends a text"))
                .with_hint(format!("name one with --eos, or pass --no-eos; {}", some_specials())));
        }
        Ok(Tokenizer::of_subwords(self.vocab.clone().with_marker_ids(markers), self))
    }
}
