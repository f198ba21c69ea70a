//! How long records are.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

/// The lengths of a text's records, in ids, markers included.
///
/// A percentile is the least length that so many of the records do not exceed.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Lengths {
    /// The least.
    pub min: u64,
    /// The median.
    pub p50: u64,
    /// The 90th percentile.
    pub p90: u64,
    /// The 99th percentile.
    pub p99: u64,
    /// The greatest.
    pub max: u64,
    /// The mean.
    pub mean: f64,
    /// Each length that occurs, in order, with its number of records.
    #[serde(skip)]
    pub counts: Vec<(u64, u64)>,
}

impl Lengths {
    pub(super) fn of(histogram: &Histogram) -> Self {
        let counted = Self { counts: histogram.iter().collect(), ..Self::default() };
        let [min, p50, p90, p99, max] = [0, 500, 900, 990, 1000].map(|share| counted.permille(share));
        let total: u64 = counted.counts.iter().map(|(len, count)| len * count).sum();
        Self { min, p50, p90, p99, max, mean: total as f64 / counted.records().max(1) as f64, ..counted }
    }

    fn records(&self) -> u64 {
        self.counts.iter().map(|(_, count)| count).sum()
    }

    /// The least length that `share` thousandths of the records do not exceed.
    pub fn permille(&self, share: u64) -> u64 {
        let mut left = (self.records() * share).div_ceil(1000);
        let reached = self.counts.iter().find(|&&(_, count)| {
            left = left.saturating_sub(count);
            left == 0
        });
        reached.map_or(0, |&(len, _)| len)
    }
}

/// The number of records of each length. `n` ids make at most `sqrt(2 n)` different lengths.
#[derive(Clone, Default)]
pub(super) struct Histogram {
    short: Vec<u64>,
    long: BTreeMap<u64, u64>,
}

impl Histogram {
    #[inline]
    fn add(&mut self, len: u64, count: u64) {
        const SHORT: u64 = 1 << 14;
        if let Some(counted) = self.short.get_mut(len as usize) {
            *counted += count;
        } else if len < SHORT {
            self.short.resize(len as usize, 0);
            self.short.push(count);
        } else {
            *self.long.entry(len).or_default() += count;
        }
    }

    pub fn extend(&mut self, lengths: impl Iterator<Item = u64>) {
        lengths.for_each(|len| self.add(len, 1));
    }

    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(len, count)| self.add(len, count));
    }

    /// Each length that occurs, in order, with its count.
    pub fn iter(&self) -> impl Iterator<Item = (u64, u64)> {
        let long = self.long.iter().map(|(&len, &count)| (len, count));
        (0..).zip(self.short.iter().copied()).filter(|&(_, count)| count > 0).chain(long)
    }
}

/// The number of records with each pair of lengths, rounded down so that there are few pairs.
#[derive(Default)]
pub(super) struct LengthPairs(HashMap<[u64; 2], u64>);

impl LengthPairs {
    pub fn extend(&mut self, pairs: impl Iterator<Item = (u64, u64)>) {
        let rounded = |len: u64| len & u64::MAX << (len | 1).ilog2().saturating_sub(5);
        pairs.for_each(|(first, second)| *self.0.entry([first, second].map(rounded)).or_default() += 1);
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(pair, count)| *self.0.entry(pair).or_default() += count);
    }

    pub fn into_sorted(self) -> Vec<([u64; 2], u64)> {
        BTreeMap::from_iter(self.0).into_iter().collect()
    }
}
