//! Finding the commonest unknown words, which the ids no longer show.
//!
//! Words cut from a learned vocabulary were counted in learning it. Others are counted here, up to a fixed number in
//! the order of the text, so that memory stays flat and any number of threads gives the same list.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Mutex;

use foldhash::HashMap;

use super::columns::{ColumnPlan, Vocabs};
use crate::error::shortened;
use crate::parallel::lock;
use crate::store::{UnknownWord, UnknownWords};
use crate::tokenize::{NONE, Numbering, Tokenizer, TokenizerKind};
use crate::{Checksum, Column};

/// Words that a store lists for each vocabulary of a split.
pub(super) const LISTED: usize = 20;
/// Words that a part hands on to its split, for each vocabulary.
const HANDED_ON: usize = 1_000;
/// In each column of a part, unknown tokens are counted until there are so many, or they have so many bytes.
const COUNTED: usize = 1 << 18;
const COUNTED_BYTES: usize = 1 << 23;
const MAX_CHARS: usize = 100;

/// The first unknown tokens of one part, by column.
pub(super) struct Census(Vec<Mutex<Kept>>);

struct Kept {
    words: Column<u8>,
    is_open: bool,
}

/// The unknown words of one block of a column, in order.
#[derive(Clone, Default)]
pub(super) struct Missed {
    words: Column<u8>,
    provisional: Vec<u32>,
}

impl Census {
    /// Counts nothing unless it `is_wanted`.
    pub fn new(columns: &[ColumnPlan], numberings: &[Numbering], is_wanted: bool) -> Self {
        let has_words = |numbering: &Numbering| match numbering {
            Numbering::Text(Tokenizer { spec, .. }) => {
                !matches!(spec.kind, TokenizerKind::Bytes | TokenizerKind::Subword)
            }
            _ => false,
        };
        let kept = |column: &ColumnPlan| {
            let is_open = is_wanted && column.vocab.is_some_and(|vocab| has_words(&numberings[vocab]));
            Mutex::new(Kept { words: Column::default(), is_open })
        };
        Self(columns.iter().map(kept).collect())
    }

    /// As [`Numbering::renumber`], noting in `missed` which of `tokens` the `column` has no final id for.
    pub fn renumber(
        &self,
        column: usize,
        numbering: &Numbering,
        ids: &mut Column<u32>,
        (tokens, final_ids): (&Column<u8>, &[u32]),
        Missed { words, provisional }: &mut Missed,
    ) -> u64 {
        let is_open = lock(&self.0[column]).is_open;
        words.clear();
        provisional.clear();
        provisional.extend_from_slice(if is_open { &ids.values } else { &[] });
        let unknown = numbering.renumber(ids, final_ids);
        let missed = provisional.iter().map(|&id| id as usize).filter(|&id| final_ids[id] == NONE);
        missed.take(unknown as usize).for_each(|id| words.push(tokens.get(id)));
        unknown
    }

    /// Keeps what each column of the next block `missed`.
    pub fn add(&self, missed: &[Missed]) {
        for (kept, missed) in self.0.iter().zip(missed) {
            let Kept { words, is_open } = &mut *lock(kept);
            for word in missed.words.iter() {
                if *is_open {
                    words.push(word);
                    *is_open = words.len() < COUNTED && words.values.len() < COUNTED_BYTES;
                }
            }
        }
    }

    /// The part's commonest words.
    pub fn finish(self, columns: &[ColumnPlan], vocabs: &Vocabs) -> Part {
        let (kept, mut sums) = (Vec::from_iter(self.0.iter().map(lock)), HashMap::<_, u64>::default());
        for (kept, column) in kept.iter().zip(columns) {
            let vocab = &*vocabs.list[column.vocab.unwrap_or(0)].0;
            kept.words.iter().for_each(|word| *sums.entry((vocab, word)).or_default() += 1);
        }
        let handed = |(vocab, word, count)| (listed(word, vocab, count), Checksum::of(word).crc64);
        let words = Vec::from_iter(commonest(&sums, HANDED_ON).map(handed));
        Part { counted: sums.values().sum(), is_whole: words.len() == sums.len(), words }
    }
}

/// What one part found.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(super) struct Part {
    /// With checksums, which tell apart those that were cut short.
    words: Vec<(UnknownWord, u64)>,
    /// How many unknown tokens were counted.
    counted: u64,
    /// Whether `words` has every one of those.
    is_whole: bool,
}

/// The list of a split with `unknown` tokens in its `parts`.
pub(super) fn of_parts(parts: &[&Part], unknown: u64) -> UnknownWords {
    let mut sums = HashMap::<_, u64>::default();
    for (UnknownWord { word, count, vocab }, checksum) in parts.iter().flat_map(|part| &part.words) {
        *sums.entry((&**vocab, (&**word, *checksum))).or_default() += count;
    }
    let words =
        commonest(&sums, LISTED).map(|(vocab, (word, _), count)| listed(word.as_bytes(), vocab, count));
    let sampled = parts.iter().map(|part| part.counted).sum::<u64>() < unknown
        || parts.len() > 1 && parts.iter().any(|part| !part.is_whole);
    UnknownWords { words: words.collect(), sampled }
}

/// For each vocabulary, the first `len` of its words, by falling count and then in their own order.
fn commonest<'a, W: Ord + Copy>(
    counts: &HashMap<(&'a str, W), u64>,
    len: usize,
) -> impl Iterator<Item = (&'a str, W, u64)> {
    let mut by_vocab = BTreeMap::<_, BinaryHeap<_>>::new();
    for (&(vocab, word), &count) in counts {
        let (kept, entry) = (by_vocab.entry(vocab).or_default(), (Reverse(count), word));
        if kept.len() < len {
            kept.push(entry);
        } else if let Some(mut rarest) = kept.peek_mut().filter(|rarest| entry < **rarest) {
            *rarest = entry;
        }
    }
    by_vocab.into_iter().flat_map(|(vocab, kept)| {
        kept.into_sorted_vec().into_iter().map(move |(Reverse(count), word)| (vocab, word, count))
    })
}

pub(super) fn listed(word: &[u8], vocab: &str, count: u64) -> UnknownWord {
    UnknownWord { word: shortened(&String::from_utf8_lossy(word), MAX_CHARS), count, vocab: vocab.into() }
}
