//! The options that shape a vocabulary, and the vocabularies that need no counting.

use std::collections::HashSet;

use super::scanner::byte_token;
use super::{Marked, TokenizerKind, TokenizerSpec, Vocab, word_list};
use crate::input::Input;
use crate::{Column, Error, Options, Result, Unknown, VocabOrder};

/// What records are for, which decides their default specials and markers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Task {
    Running,
    Pairs,
    /// Text with tags, a label, answers or other texts.
    Annotated,
}

#[derive(Clone)]
pub(crate) struct VocabRules {
    /// Whether `specials` are the user's, and not the task's.
    has_own_specials: bool,
    /// The markers that the user turned off.
    no_bos: bool,
    no_eos: bool,
    needs_bos: bool,
    pub specials: Vec<String>,
    /// The markers that the user named.
    named: Marked<String>,
    needs_eos: bool,
    needs_unk: bool,
    pub size: Option<usize>,
    pub min_count: u64,
    pub order: VocabOrder,
}

/// What word lists call their markers, in any letter case. The first of each is ours.
const USUAL: Marked<&[&str]> = Marked {
    bos: Some(&["<bos>", "<s>", "<sos>", "[bos]", "<start>", "_go"]),
    eos: Some(&["<eos>", "</s>", "<e>", "[eos]", "<end>", "_eos", "<|endoftext|>"]),
    pad: Some(&["<pad>", "[pad]", "_pad"]),
    unk: Some(&["<unk>", "[unk]", "_unk", "<oov>"]),
};

impl VocabRules {
    pub fn new(options: &Options, spec: TokenizerSpec, task: Task) -> Result<Self> {
        let Options { bos, eos, pad, unk, .. } = options.clone();
        let named = Marked { bos, eos, pad, unk };
        for (flag, is_off, named) in
            [("bos", options.no_bos, &named.bos), ("eos", options.no_eos, &named.eos)]
        {
            if is_off && named.is_some() {
                return Err(Error::argument(format!("--{flag} and --no-{flag} contradict each other")));
            }
        }
        let specials = options.specials.clone().unwrap_or_else(|| {
            let usual =
                [(&named.pad, "<pad>"), (&named.unk, "<unk>"), (&named.bos, "<bos>"), (&named.eos, "<eos>")];
            let mut seen = HashSet::new();
            let usual = usual.into_iter().map(|(named, ours)| named.as_deref().unwrap_or(ours));
            usual
                .filter(|&token| task != Task::Running && options.vocab.is_none() && seen.insert(token))
                .map(String::from)
                .collect()
        });
        if specials.iter().chain(named.iter()).any(String::is_empty) {
            return Err(Error::argument("a special or a marker cannot be the empty string"));
        }
        let mut seen = HashSet::new();
        if let Some(twice) = specials.iter().find(|&special| !seen.insert(special)) {
            return Err(Error::argument(format!("--specials holds {twice:?} twice")));
        }
        let is_subword = spec.kind == TokenizerKind::Subword;
        Ok(Self {
            specials,
            named,
            has_own_specials: options.specials.is_some(),
            no_bos: options.no_bos,
            no_eos: options.no_eos,
            needs_bos: task == Task::Pairs && !options.no_bos,
            needs_eos: (task == Task::Pairs
                || task == Task::Running && (spec.kind.splits_words() || is_subword))
                && !options.no_eos,
            needs_unk: spec.unknown == Unknown::Map && spec.kind != TokenizerKind::Bytes && !is_subword,
            size: options.vocab_size,
            min_count: options.min_count.unwrap_or(1),
            order: options.vocab_order.unwrap_or_default(),
        })
    }

    /// The markers' tokens: the user's, else those that `known` has by a usual name, else ours where one is needed.
    fn markers_among<'a>(&self, known: impl Iterator<Item = &'a str> + Clone) -> Marked<String> {
        let choose = |named: &Option<String>, usual: Option<&[&str]>, is_needed: bool| {
            let found = |name: &&str| {
                known
                    .clone()
                    .find(|token| token == name)
                    .or_else(|| known.clone().find(|token| token.eq_ignore_ascii_case(name)))
            };
            let usual = usual.unwrap_or_default();
            named.clone().or_else(|| {
                usual
                    .iter()
                    .find_map(found)
                    .or(usual.first().copied().filter(|_| is_needed))
                    .map(String::from)
            })
        };
        Marked {
            bos: choose(&self.named.bos, USUAL.bos.filter(|_| self.needs_bos), true),
            eos: choose(&self.named.eos, USUAL.eos.filter(|_| self.needs_eos), true),
            pad: choose(&self.named.pad, USUAL.pad, false),
            unk: choose(&self.named.unk, USUAL.unk.filter(|_| self.needs_unk), true),
        }
    }

    /// The markers' tokens in a vocabulary that is learned.
    pub fn markers(&self) -> Marked<String> {
        self.markers_among(self.specials.iter().map(String::as_str))
    }

    /// How many ordinary tokens fit beside `reserved` specials and markers.
    pub(super) fn room(&self, reserved: usize) -> Result<usize> {
        match self.size {
            Some(size) if size <= reserved => Err(Error::argument(format!(
                "--vocab-size {size} leaves no room beside the {reserved} specials and markers"
            ))),
            size => Ok(size.map_or(usize::MAX, |size| size - reserved)),
        }
    }

    /// The vocabulary of the bytes tokenizer: the specials, the 256 bytes, then the markers.
    pub fn of_bytes(&self) -> Result<Vocab> {
        if self.size.is_some() || self.min_count > 1 || self.order != VocabOrder::default() {
            return Err(Error::argument("the bytes tokenizer has all 256 bytes, in order")
                .with_hint("leave out --vocab-size, --min-count and --vocab-order"));
        }
        let (bytes, markers) = (Vec::from_iter((0..=u8::MAX).map(byte_token)), self.markers());
        let (mut tokens, mut seen) = (Column::default(), HashSet::new());
        let all = self.specials.iter().chain(&bytes).chain(markers.iter());
        all.filter(|&token| seen.insert(token)).for_each(|token| tokens.push(token.as_bytes()));
        Vocab::from_column(tokens).with_markers(&markers)
    }

    /// The vocabulary in a word list. Specials that it lacks go before it, and default markers that it lacks after.
    pub fn of_word_list(&self, file: &Input) -> Result<Vocab> {
        let list = word_list::read(file)?;
        let listed = || list.iter().map(|(token, _)| token.as_str());
        if self.min_count > 1 && list.iter().any(|(_, count)| count.is_none()) {
            return Err(Error::argument(format!("--min-count needs counts, and {} has none", file.name)));
        }
        let known = || self.specials.iter().map(String::as_str).chain(listed());
        if let Some(missing) = self.named.iter().find(|&marker| !known().any(|token| token == marker)) {
            return Err(Error::input(format!("{missing:?} is not in {}", file.name))
                .with_hint("name the marker as the list spells it, or add it with --specials"));
        }
        let markers = self.markers_among(known().filter(|token| token.starts_with(['<', '[', '_'])));
        let reserved: HashSet<&str> =
            self.specials.iter().chain(markers.iter()).map(String::as_str).collect();
        let mut room = self.room(reserved.len())?;
        let kept = list.iter().filter(|(token, count)| {
            let fits =
                room > 0 && (self.min_count <= 1 || count.is_some_and(|count| count >= self.min_count));
            let is_reserved = reserved.contains(token.as_str());
            room -= usize::from(fits && !is_reserved);
            fits || is_reserved
        });
        let mut unplaced = &reserved - &listed().filter(|token| reserved.contains(token)).collect();
        let mut tokens = Column::default();
        let before = Vec::from_iter(self.specials.iter().filter(|token| unplaced.remove(token.as_str())));
        let after = markers.iter().filter(|token| unplaced.remove(token.as_str()));
        before
            .into_iter()
            .chain(kept.map(|(token, _)| token))
            .chain(after)
            .for_each(|token| tokens.push(token.as_bytes()));
        Vocab::from_column(tokens).with_markers(&markers)
    }

    /// Another store's vocabulary, with its markers where the user named none.
    pub fn of_store(&self, vocab: &Vocab) -> Result<Vocab> {
        if self.size.is_some()
            || self.min_count > 1
            || self.has_own_specials
            || self.order != VocabOrder::default()
        {
            return Err(Error::argument("a store's vocabulary is taken as it is")
                .with_hint("leave out --specials, --vocab-size, --min-count and --vocab-order"));
        }
        let own = vocab.marker_tokens().map(|token| token.to_string());
        let named = self.named.clone();
        let markers = Marked {
            bos: named.bos.or(own.bos).filter(|_| !self.no_bos),
            eos: named.eos.or(own.eos).filter(|_| !self.no_eos),
            pad: named.pad.or(own.pad),
            unk: named.unk.or(own.unk),
        };
        if self.needs_unk && markers.unk.is_none() {
            return Err(Error::argument("the store's vocabulary has no unknown token")
                .with_hint("pass --unknown drop or error"));
        }
        vocab.clone().with_markers(&markers)
    }
}
