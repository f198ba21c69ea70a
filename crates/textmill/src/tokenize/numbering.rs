//! What provisional ids finally become: a vocabulary's ids, the numbers of tags or classes, or scores.

use std::collections::BTreeSet;

use fearless_simd::{Level, dispatch};

use super::{Markers, Subwords, Tokenizer, Vocab};
use crate::{Column, Error, LabelType, Result, Unknown};

/// In a table of final ids, a token outside the vocabulary. In a column of tags, a token that has no tag.
pub(crate) const NONE: u32 = u32::MAX;

#[derive(Clone)]
pub(crate) enum Numbering {
    Text(Tokenizer),
    /// Tags or classes: as the files spell them, and as the store does.
    Names {
        spelled: Vocab,
        shown: Vocab,
    },
    /// Each number becomes the bits of its `f32`.
    Scores,
}

fn as_number(name: &str) -> Option<f64> {
    name.parse().ok().filter(|number: &f64| number.is_finite())
}

/// By value if all are numbers, else by bytes.
fn sorted(names: BTreeSet<&str>) -> Vec<&str> {
    let mut names = Vec::from_iter(names);
    if names.iter().all(|name| as_number(name).is_some()) {
        names.sort_by(|a, b| as_number(a).unwrap_or_default().total_cmp(&as_number(b).unwrap_or_default()));
    }
    names
}

impl Numbering {
    pub fn of_names(names: Vocab) -> Self {
        Self::Names { spelled: names.clone(), shown: names }
    }

    /// The `known` tags in their order, then each of `sets` in turn, sorted.
    pub fn of_tags(known: Option<&Vocab>, sets: [BTreeSet<&str>; 2]) -> Self {
        let mut tags = Vec::from_iter(known.iter().flat_map(|known| known.tokens()));
        for mut set in sets {
            tags.iter().for_each(|tag| _ = set.remove(tag));
            tags.extend(sorted(set));
        }
        Self::of_names(tags.into_iter().collect())
    }

    /// Scores if the `labels` of the field `name` are written with fractions, else classes in sorted order.
    pub fn of_labels(name: &str, labels: BTreeSet<&str>, label_type: Option<LabelType>) -> Result<Self> {
        let fraction =
            labels.iter().find(|label| label.contains(['.', 'e', 'E']) && as_number(label).is_some());
        let is_number = |label: &&str| as_number(&label.replacen(',', ".", 1)).is_some();
        let with_comma = labels.iter().find(|label| label.contains(',') && label_type.is_none());
        if let Some(label) = with_comma.filter(|_| labels.iter().all(is_number)) {
            return Err(Error::input(format!(
                "{name} holds {label:?}, which may be a score with a decimal comma"
            ))
            .with_hint("write scores with a point, or pass --label-type text for classes"));
        }
        let word = labels.iter().find(|label| as_number(label).is_none());
        match (fraction.filter(|_| label_type.is_none()), word) {
            (Some(_), None) => Ok(Self::Scores),
            (Some(fraction), Some(word)) => {
                Err(Error::input(format!("{name} holds both {fraction} and {word:?}"))
                    .with_hint("say whether it is a class or a score with --label-type text or float"))
            }
            (None, _) => Ok(Self::of_names(sorted(labels).into_iter().collect())),
        }
    }

    /// What the store keeps.
    pub fn vocab(&self) -> Option<&Vocab> {
        match self {
            Self::Text(tokenizer) => Some(&tokenizer.vocab),
            Self::Names { shown, .. } => Some(shown),
            Self::Scores => None,
        }
    }

    /// The final id of each of a scanner's `tokens`.
    pub fn final_ids(&self, tokens: &Column<u8>) -> Vec<u32> {
        let mut final_ids = Vec::new();
        self.extend(&mut final_ids, tokens);
        final_ids
    }

    /// The subword tokenizer, if this is one's numbering, and its markers.
    pub fn subwords(&self) -> Option<(&Subwords, Markers)> {
        let Self::Text(Tokenizer { vocab, subwords, .. }) = self else { return None };
        Some((subwords.as_ref()?, vocab.markers()))
    }

    /// Brings `final_ids` up to date with the `tokens` of a scanner.
    pub fn extend(&self, final_ids: &mut Vec<u32>, tokens: &Column<u8>) {
        let id_of = |token: &[u8]| match self {
            Self::Text(Tokenizer { vocab, .. }) | Self::Names { spelled: vocab, .. } => {
                vocab.id_of_bytes(token)
            }
            Self::Scores => {
                let score = as_number(str::from_utf8(token).ok()?)? as f32;
                score.is_finite().then_some(score.to_bits())
            }
        };
        final_ids.extend((final_ids.len()..tokens.len()).map(|id| id_of(tokens.get(id)).unwrap_or(NONE)));
    }

    /// Turns provisional `ids` into final ones, and returns how many tokens of a text were outside its vocabulary.
    pub fn renumber(&self, ids: &mut Column<u32>, final_ids: &[u32]) -> u64 {
        // Subwords have their final ids from the start.
        if let Some((_, markers)) = self.subwords() {
            let count = |unk| ids.values.iter().map(|&id| u32::from(id == unk)).sum::<u32>();
            return markers.unk.map_or(0, |unk| dispatch!(Level::new(), _simd => count(unk)).into());
        }
        let unknown = dispatch!(Level::new(), _simd => look_up(&mut ids.values, final_ids));
        let Self::Text(Tokenizer { spec, vocab, .. }) = self else { return 0 };
        match vocab.markers().unk.filter(|_| spec.unknown == Unknown::Map) {
            _ if unknown == 0 => {}
            Some(unk) => ids.values.iter_mut().for_each(|id| *id = if *id == NONE { unk } else { *id }),
            None => {
                let (mut start, mut dropped) = (0, 0);
                for end in &mut ids.ends {
                    dropped += ids.values[std::mem::replace(&mut start, *end)..*end]
                        .iter()
                        .filter(|&&id| id == NONE)
                        .count();
                    *end -= dropped;
                }
                ids.values.retain(|&id| id != NONE);
            }
        }
        unknown
    }

    /// Whether a token that has no final id is an error.
    pub fn is_closed(&self) -> bool {
        !matches!(self, Self::Text(tokenizer) if tokenizer.spec.unknown != Unknown::Error)
    }

    /// The error for `token`, which has no final id, at `place`.
    pub fn refusal(&self, place: &str, token: &[u8]) -> Error {
        let token = String::from_utf8_lossy(token);
        match self {
            Self::Text(_) => Error::input(format!("{place}: {token:?} is not in the vocabulary"))
                .with_hint("prepare with --unknown map or --unknown drop"),
            Self::Names { spelled, .. } => {
                let known =
                    Vec::from_iter(spelled.tokens().take(10).chain((spelled.len() > 10).then_some("…")));
                Error::input(format!("{place}: the label {token:?} is none of train's: {}", known.join(", ")))
                    .with_hint("mend the label, or list all the classes with --classes: train may have lost it to --valid-fraction or dropping, or --tokenizer may lend others")
            }
            Self::Scores => {
                Error::input(format!("{place}: the score {token:?} is not a number that fits 32 bits"))
                    .with_hint("mend it, or read the labels as classes with --label-type text")
            }
        }
    }
}

#[inline(always)]
fn look_up(ids: &mut [u32], final_ids: &[u32]) -> u64 {
    let Some(last) = final_ids.len().checked_sub(1) else { return 0 };
    // No id is past the last. Saying so spares a bounds check.
    ids.iter_mut().for_each(|id| *id = final_ids[(*id as usize).min(last)]);
    ids.iter().map(|&id| u32::from(id == NONE)).sum::<u32>().into()
}
