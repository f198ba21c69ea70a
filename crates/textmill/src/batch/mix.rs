//! `mix`: one endless stream of rows, drawn from several sources in fixed shares.

use std::ops::Range;
use std::sync::Arc;

use super::batches::{Rows, Tail};
use super::order::hash;
use super::source::{Layout, Row, Source};
use super::windows::{Cut, Windows};
use super::{Batches, Options};
use crate::store::{ColumnKind, StoredColumn};
use crate::{Checksum, Error, Result};

/// Deals a stream of rows to a run of sources: a tree, each fork of which sends an exact fraction to its left.
enum Dealer {
    Source(usize),
    /// Of the first `n` rows, `⌊(n × left + phase) / 2^64⌋` go to the first side.
    Fork {
        left: u64,
        phase: u64,
        sides: Box<[Dealer; 2]>,
    },
}

impl Dealer {
    fn new(weights: &[f64], sources: Range<usize>, seed: u64) -> Self {
        if sources.len() == 1 {
            return Self::Source(sources.start);
        }
        let middle = sources.start + sources.len() / 2;
        let total = |side: &Range<usize>| weights[side.clone()].iter().sum::<f64>();
        let mut sides = [sources.start..middle, middle..sources.end];
        // The lighter side goes left, since a float holds a tiny share better than one just under 1.
        sides.sort_by(|a, b| total(a).total_cmp(&total(b)));
        let left = ((total(&sides[0]) / total(&sources) * (1u128 << 64) as f64) as u64).max(1);
        let sides = Box::new(sides.map(|side| Self::new(weights, side, seed)));
        Self::Fork { left, phase: hash(seed, middle as u64), sides }
    }

    /// The source of the row at `position`, and how many rows it has given before.
    fn deal(&self, position: u64) -> (usize, u64) {
        match self {
            Self::Source(source) => (*source, position),
            Self::Fork { left, phase, sides } => {
                let before = u128::from(position) * u128::from(*left) + u128::from(*phase);
                let (went_left, after) = ((before >> 64) as u64, before + u128::from(*left));
                if (after >> 64) as u64 > went_left {
                    sides[0].deal(went_left)
                } else {
                    sides[1].deal(position - went_left)
                }
            }
        }
    }
}

pub(super) struct Mix {
    sources: Vec<Arc<Source>>,
    weights: Vec<f64>,
    seed: u64,
    dealer: Dealer,
}

/// Batches whose rows come from `sources` in proportion to their weights. Takes `seed`, and the rank.
///
/// The sources are `windows`, `packed` or `padded` by rows, all alike in shape and vocabulary. Each starts its next
/// epoch when it runs out. An epoch of the mix has as many rows as all sources together, rounded up to whole
/// steps, and the next goes on where it stopped.
pub fn mix(sources: &[(Batches, f64)], options: &Options) -> Result<Batches> {
    options.only("mix", &["seed"])?;
    let ranks = options.ranks()?;
    let Some((first, _)) = sources.first() else {
        return Err(Error::argument("mix has no sources").with_hint("pass pairs of a batcher and its weight"));
    };
    let mut mixed: Vec<Arc<Source>> = Vec::new();
    for (index, (batches, weight)) in sources.iter().enumerate() {
        let plan = &batches.plan;
        let refuse = |problem: &str, hint| {
            Err(Error::argument(format!("source {index} of mix {problem}")).with_hint(hint))
        };
        let (Rows::One(source), Some(form)) = (&plan.rows, form(plan.source())) else {
            return refuse(
                "cannot be shared by rows",
                "mix takes windows, packed, and padded with a batch_size",
            );
        };
        if !(weight.is_finite() && *weight > 0.0) {
            return refuse(
                &format!("has the weight {weight}"),
                "pass a finite weight above 0, or leave the source out",
            );
        } else if batches.epoch != 0 {
            return refuse("has an epoch of its own", "choose the epoch of the mix instead");
        } else if plan.ranks.world_size > 1 && plan.ranks != ranks {
            return refuse(
                "has a rank of its own",
                "pass rank and world_size to mix, and world_size=1 to its sources",
            );
        } else if Some(&form) != self::form(first.plan.source()).as_ref()
            || plan.batch_size != first.plan.batch_size
        {
            let problem = format!(
                "has {} rows of {form}, but source 0 has {} rows of {}",
                plan.batch_size,
                first.plan.batch_size,
                self::form(first.plan.source()).unwrap_or_default()
            );
            return refuse(&problem, "use the same batcher, batch_size and length for all");
        } else if !vocabs(source).eq(vocabs(first.plan.source())) {
            return refuse(
                "has another vocabulary than source 0",
                "prepare it with the other store as its tokenizer",
            );
        }
        mixed.push(source.clone());
    }
    // Scaled, so that no sum overflows.
    let heaviest = sources.iter().map(|source| source.1).fold(0.0, f64::max);
    let weights = Vec::from_iter(sources.iter().map(|source| source.1 / heaviest));
    let dealer = Dealer::new(&weights, 0..weights.len(), options.seed);
    let mix = Mix { sources: mixed, weights, seed: options.seed, dealer };
    Ok(Batches::new(Rows::Mix(mix), first.plan.batch_size, ranks, Tail::Drop))
}

/// What a source's rows look like, if they stand alone.
fn form(source: &Source) -> Option<String> {
    match &source.layout {
        Layout::Windows(Windows { cut: Cut::Whole { .. }, length, .. }) => {
            Some(format!("windows of {length}"))
        }
        Layout::Packed(packing) => Some(format!("packed documents of {}", packing.length)),
        Layout::Padded(padded) if padded.max_tokens().is_none() => Some(padded.form(&source.split)),
        _ => None,
    }
}

/// What the ids in a source's rows mean.
fn vocabs(source: &Source) -> impl Iterator<Item = (ColumnKind, Option<Checksum>)> {
    let split = &source.split;
    let columns = match source.layout {
        Layout::Padded(_) => split.columns(),
        _ => std::slice::from_ref(split.tokens()),
    };
    let checksum = |column| split.corpus().manifest().vocab_of(column).map(|vocab| vocab.checksum);
    columns.iter().map(StoredColumn::info).map(move |column| (column.kind, checksum(column)))
}

impl Mix {
    pub fn first(&self) -> &Source {
        &self.sources[0]
    }

    pub fn steps(&self, step_size: u64) -> u64 {
        self.sources.iter().map(|source| source.len()).sum::<u64>().div_ceil(step_size)
    }

    /// The rows at `positions` from the start of `epoch`.
    pub fn rows(&self, epoch: u64, step_size: u64, positions: Range<u64>) -> Vec<Row<'_>> {
        let start = epoch.wrapping_mul(self.steps(step_size) * step_size);
        let row = |position: u64| {
            let (index, given) = self.dealer.deal(start.wrapping_add(position));
            let source = &self.sources[index];
            let order = source.order.with(hash(self.seed, index as u64)).with(given / source.len());
            source.row(order, given % source.len())
        };
        positions.map(row).collect()
    }

    pub fn identity(&self) -> String {
        let sources = self.sources.iter().zip(&self.weights);
        let sources = sources.map(|(source, weight)| format!(", {} {}", source.identity(), weight.to_bits()));
        format!("mix {}{}", self.seed, String::from_iter(sources))
    }
}
