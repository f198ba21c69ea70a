//! How classes, tags, answers and scores are spread.

use serde::Serialize;

use super::lengths::Histogram;
use super::{Named, as_object};
use crate::store::{ColumnKind, StoredColumn, damaged};
use crate::{Context, Result, Split};

/// How often each class or tag comes. Answers count as `answerable` and `unanswerable` questions.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Balance {
    /// Every class or tag of the store, in the order of their ids.
    #[serde(serialize_with = "as_object")]
    pub counts: Named<u64>,
    /// Records with no class, as in a test set whose labels are withheld.
    pub missing: u64,
}

/// How many records are empty, and how many are not.
fn by_emptiness(lengths: &Histogram) -> [u64; 2] {
    [true, false].map(|is_empty| {
        lengths.iter().filter(|(len, _)| (*len == 0) == is_empty).map(|(_, count)| count).sum()
    })
}

impl Balance {
    /// `ids` are the counts of each of the store's vocabularies.
    pub(super) fn of_names(
        split: &Split,
        column: &StoredColumn,
        ids: &[Vec<u64>],
        lengths: &Histogram,
    ) -> Result<Self> {
        let (corpus, info) = (split.corpus(), column.info());
        let mut vocabs = corpus.manifest().vocabs.iter().zip(ids);
        let (vocab, counts) = vocabs
            .find(|(vocab, _)| Some(&vocab.name) == info.vocab.as_ref())
            .ok_or_else(|| damaged(corpus.path(), format!("{} has no vocabulary", info.name)))?;
        let names = corpus.vocab_named(&vocab.name)?.tokens().map(String::from);
        let missing = if info.kind == ColumnKind::Label { by_emptiness(lengths)[0] } else { 0 };
        Ok(Self { counts: names.zip(counts.iter().copied()).collect(), missing })
    }

    pub(super) fn of_answers(lengths: &Histogram) -> Self {
        let [without, with] = by_emptiness(lengths);
        Self { counts: vec![("answerable".into(), with), ("unanswerable".into(), without)], missing: 0 }
    }
}

/// The range of a column of scores. The figures are none if no record has one.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The least.
    pub min: Option<f32>,
    /// The mean.
    pub mean: Option<f64>,
    /// The greatest.
    pub max: Option<f32>,
    /// Records with no score.
    pub missing: u64,
}

impl Scores {
    /// Scores are few beside the tokens. One thread adds them up, so that the mean is the same on any machine.
    pub(super) fn of(column: &StoredColumn, context: &Context) -> Result<Self> {
        const STEP: u64 = 1 << 16;
        let (mut bits, mut min, mut max, mut sum) = (Vec::new(), f32::INFINITY, f32::NEG_INFINITY, 0.0);
        for start in (0..column.len()).step_by(STEP as usize) {
            column.read(start..column.len().min(start + STEP), &mut bits)?;
            for score in bits.iter().copied().map(f32::from_bits) {
                (min, max, sum) = (min.min(score), max.max(score), sum + f64::from(score));
            }
            context.check()?;
        }
        let has_any = !column.is_empty();
        Ok(Self {
            min: has_any.then_some(min),
            mean: has_any.then(|| sum / column.len() as f64),
            max: has_any.then_some(max),
            missing: column.records().saturating_sub(column.len()),
        })
    }
}
