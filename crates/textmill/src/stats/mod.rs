//! What is in a store: counts, lengths, labels, repeats and samples, from one pass over its ids.
//!
//! ```
//! # let folder = tempfile::tempdir().unwrap();
//! # let context = textmill::Context::new(folder.path());
//! let corpus = textmill::prepare_with(["sample"], &Default::default(), &context)?.corpus;
//! let stats = corpus.stats(&context)?;
//! let (name, valid) = &stats.splits[1];
//! assert_eq!((name.as_str(), valid.records, valid.in_train), ("valid", 16, Some(0)));
//! # Ok::<(), textmill::Error>(())
//! ```

mod curves;
mod labels;
mod lengths;
mod repeats;
mod samples;
mod scan;
mod signature;
mod stretches;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

pub use self::curves::Curves;
pub use self::labels::{Balance, Scores};
pub use self::lengths::Lengths;
use self::repeats::Repeats;
pub use self::samples::Sample;
use self::scan::{Counted, Scan};
use crate::parallel::{in_pool, thread_count};
use crate::store::{ColumnKind, UnknownWord};
use crate::{Context, Corpus, Result, Split, Unknown};

/// Things by name, in the store's order. In JSON they are an object.
pub type Named<T> = Vec<(String, T)>;

fn as_object<S: Serializer>(named: &Named<impl Serialize>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(named.iter().map(|(name, value)| (name, value)))
}

/// What [`Corpus::stats`] found. It serializes as `textmill stats --json` prints it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// The corpus's name, if a recipe describes it.
    pub corpus: Option<String>,
    /// The store's fingerprint.
    pub fingerprint: String,
    /// The number of tokens in the first text's vocabulary.
    pub vocab_size: usize,
    /// The splits, train first.
    #[serde(serialize_with = "as_object")]
    pub splits: Named<SplitStats>,
    /// One line for a paper: the corpus, the options, the token counts and the fingerprint.
    pub signature: String,
    /// The work that the corpus's recipe asks to be cited.
    pub citation: Option<String>,
}

/// What is in one split.
///
/// Two records are the same if each of their texts has the same ids, whatever their labels.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SplitStats {
    /// The number of records.
    pub records: u64,
    /// The number of ids in all texts, markers included.
    pub tokens: u64,
    /// How many of the vocabularies' tokens it uses.
    pub types: u64,
    /// How many tokens of the text were outside the vocabulary.
    pub unknown: u64,
    /// Their share of `tokens`, to which they are added if they were dropped.
    pub unknown_rate: f64,
    /// How many ids are the unknown marker. Corpora such as PTB are published with some.
    pub unk_tokens: u64,
    /// The commonest unknown words. A store of subwords keeps none.
    pub unknown_words: Vec<UnknownWord>,
    /// Whether their counts are lower bounds.
    pub unknown_words_sampled: bool,
    /// How many records or lines were left out, by reason.
    pub dropped: BTreeMap<String, u64>,
    /// Records whose texts have nothing but markers. They count neither as duplicates nor as in train.
    pub blank: u64,
    /// Records that are the same as an earlier one of this split.
    pub duplicates: u64,
    /// Records that are the same as one of train. None for train itself, and where there is no train.
    pub in_train: Option<u64>,
    /// For each text, the lengths of its records.
    #[serde(serialize_with = "as_object")]
    pub lengths: Named<Lengths>,
    /// For each column of classes, tags or answers, how often each value comes.
    #[serde(serialize_with = "as_object")]
    pub labels: Named<Balance>,
    /// For each column of scores, their range.
    #[serde(serialize_with = "as_object")]
    pub scores: Named<Scores>,
    /// A few records, evenly spaced.
    pub samples: Vec<Sample>,
    /// For each vocabulary of a text, what to plot of it.
    #[serde(skip)]
    pub curves: Named<Curves>,
    /// How many records have each pair of lengths in their first two texts, to six significant bits.
    #[serde(skip)]
    pub length_pairs: Vec<([u64; 2], u64)>,
}

impl Corpus {
    /// Reads the store once, on all cores. Memory grows with the vocabulary, and not with the text.
    pub fn stats(&self, context: &Context) -> Result<Stats> {
        let threads = thread_count(None);
        let records = self.splits().map(|split| split.len()).sum();
        let (scan, repeats) = (Scan::new(self, threads, context), Repeats::new(records, context));
        // A large vocabulary takes as long to parse as its ids do to count.
        let (stats, _) = in_pool(threads, || rayon::join(|| of(self, &scan, repeats), || self.tokenizer()))?;
        self.manifest().check_current(self.path())?;
        stats
    }
}

fn of<'a>(corpus: &Corpus, scan: &Scan<'a>, mut repeats: Repeats<'a>) -> Result<Stats> {
    let (manifest, &Scan { threads, context, .. }) = (corpus.manifest(), scan);
    let (mut splits, mut orders) = (Named::new(), curves::Orders::default());
    for split in corpus.splits() {
        let counted = scan.split(&split, &mut repeats)?;
        splits.push((split.info().name.clone(), of_split(&split, counted, &mut orders, context)?));
    }
    let has_train = splits[0].0 == "train";
    for (index, ((_, split), found)) in splits.iter_mut().zip(repeats.count(threads)?).enumerate() {
        (split.duplicates, split.in_train) =
            (found.duplicates, (has_train && index > 0).then_some(found.in_first));
    }
    Ok(Stats {
        corpus: manifest.notes.corpus.clone(),
        fingerprint: manifest.fingerprint.clone(),
        vocab_size: corpus.vocab_size(),
        splits,
        signature: signature::of(manifest),
        citation: manifest.notes.citation.clone(),
    })
}

/// All but the repeats, which are known only after every split.
fn of_split(
    split: &Split,
    counted: Counted,
    orders: &mut curves::Orders,
    context: &Context,
) -> Result<SplitStats> {
    let (manifest, info) = (split.corpus().manifest(), split.info());
    let words = manifest.notes.unknown.get(&info.name).cloned().unwrap_or_default();
    let were_dropped = if manifest.tokenizer.unknown == Unknown::Drop { info.unknown } else { 0 };
    let mut stats = SplitStats {
        records: info.records,
        tokens: info.tokens,
        types: 0,
        unknown: info.unknown,
        unknown_rate: info.unknown as f64 / info.tokens.saturating_add(were_dropped).max(1) as f64,
        unk_tokens: 0,
        unknown_words: words.words,
        unknown_words_sampled: words.sampled,
        dropped: info.dropped.clone(),
        blank: counted.blank,
        duplicates: 0,
        in_train: None,
        lengths: Named::new(),
        labels: Named::new(),
        scores: Named::new(),
        samples: samples::of(split)?,
        curves: Named::new(),
        length_pairs: counted.length_pairs.into_sorted(),
    };
    for (column, lengths) in split.columns().iter().zip(&counted.lengths) {
        let name = column.info().name.clone();
        match column.info().kind {
            ColumnKind::Tokens => stats.lengths.push((name, Lengths::of(lengths))),
            ColumnKind::Score => stats.scores.push((name, Scores::of(column, context)?)),
            ColumnKind::Spans => stats.labels.push((name, Balance::of_answers(lengths))),
            ColumnKind::Label | ColumnKind::Tags => {
                stats.labels.push((name, Balance::of_names(split, column, &counted.ids, lengths)?));
            }
        }
    }
    for (vocab, counts) in manifest.vocabs.iter().zip(&counted.ids) {
        let mut texts = info.columns.iter().filter(|column| column.kind == ColumnKind::Tokens);
        if texts.any(|column| column.vocab.as_ref() == Some(&vocab.name)) {
            stats.types += counts.iter().filter(|&&count| count > 0).count() as u64;
            stats.unk_tokens += vocab.markers.unk.map_or(0, |unk| counts[unk as usize]);
            stats.curves.push((vocab.name.clone(), orders.curves(vocab, counts)));
        }
    }
    Ok(stats)
}
