//! Frequency against rank, and coverage against the size of a vocabulary.

use std::cmp::Reverse;
use std::collections::HashMap;

use rayon::slice::ParallelSliceMut;

use crate::store::VocabInfo;

/// Points to plot of one vocabulary in one split, evenly spaced on a logarithmic axis.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Curves {
    /// A rank, from 1, and the count of the split's token that has it.
    pub frequency: Vec<(u64, u64)>,
    /// A number of the first split's commonest tokens, and the share of this split's ids that are among them.
    /// The unknown marker is never among them.
    pub coverage: Vec<(u64, f64)>,
}

/// For each vocabulary, the ids that the first split has, by falling count.
#[derive(Default)]
pub(super) struct Orders(HashMap<String, Vec<u32>>);

impl Orders {
    /// The curves of the next split, which has `counts` of the ids of `vocab`.
    pub fn curves(&mut self, vocab: &VocabInfo, counts: &[u64]) -> Curves {
        let count_of = |&id: &u32| counts[id as usize];
        let mut ranked = Vec::from_iter((0..counts.len() as u32).filter(|id| count_of(id) > 0));
        // A learned vocabulary is nearly in order, which a stable sort turns to account.
        ranked.par_sort_by_key(|id| Reverse(count_of(id)));
        let frequency = spaced(ranked.len()).map(|rank| (rank as u64, count_of(&ranked[rank - 1]))).collect();

        ranked.retain(|&id| Some(id) != vocab.markers.unk);
        let order = self.0.entry(vocab.name.clone()).or_insert(ranked);
        let (total, mut size, mut covered) = (counts.iter().sum::<u64>().max(1), 0, 0);
        let coverage = spaced(order.len()).map(|larger| {
            covered += order[std::mem::replace(&mut size, larger)..larger].iter().map(count_of).sum::<u64>();
            (larger as u64, covered as f64 / total as f64)
        });
        Curves { frequency, coverage: coverage.collect() }
    }
}

/// Numbers from 1 to `last`, each about 6% above the one before.
fn spaced(last: usize) -> impl Iterator<Item = usize> {
    std::iter::successors((last > 0).then_some(1), move |&n| (n < last).then(|| last.min(n + n / 16 + 1)))
}
