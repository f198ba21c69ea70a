//! Choosing a vocabulary from what was counted in train.

use std::cmp::Reverse;

use rayon::slice::ParallelSliceMut;

use super::rank::{Merged, Tally};
use super::{Markers, Vocab, VocabRules};
use crate::parallel::in_pool;
use crate::{Column, Result, VocabOrder};

pub(crate) struct Learned {
    pub vocab: Vocab,
    /// For each tally, the vocabulary's id for each provisional one.
    pub final_ids: Vec<Vec<u32>>,
    /// The commonest tokens that did not make the cut, with their counts.
    pub left_out: Vec<(Vec<u8>, u64)>,
}

/// The specials, then the tokens that make the cut in their order, then the markers that train never had.
///
/// Of those left out, it lists `listed`.
pub(crate) fn learn(tallies: &[Tally], rules: &VocabRules, listed: usize, threads: usize) -> Result<Learned> {
    in_pool(threads, || choose(&Merged::new(tallies), rules, listed))?
}

fn choose(merged: &Merged, rules: &VocabRules, listed: usize) -> Result<Learned> {
    let markers = rules.markers();
    let mut others = Vec::new();
    for marker in markers.iter().filter(|marker| !rules.specials.contains(marker)) {
        others.extend((!others.contains(&marker)).then_some(marker));
    }
    let mut room = rules.room(rules.specials.len() + others.len())?;
    let (mut tokens, final_ids) = (Column::default(), merged.unknown_ids());
    let mut special_places = Vec::new();
    for special in &rules.specials {
        special_places.extend(
            merged
                .find(special.as_bytes())
                .inspect(|&place| merged.set_id(place, tokens.len() as u32, &final_ids)),
        );
        tokens.push(special.as_bytes());
    }
    special_places.sort_unstable();

    // A marker that train has keeps its rank, and is never cut.
    let marker_places = Vec::from_iter(others.iter().filter_map(|marker| merged.find(marker.as_bytes())));
    let (mut ranked, mut left_out) = (merged.ranked(rules.order), Vec::new());
    ranked.retain(|place| {
        if special_places.binary_search(place).is_ok() || marker_places.contains(place) {
            return marker_places.contains(place);
        }
        let fits = room > 0 && (rules.min_count <= 1 || merged.count(*place) >= rules.min_count);
        if fits {
            room -= 1
        } else if left_out.len() < listed || rules.order != VocabOrder::Frequency {
            left_out.push((Reverse(merged.count(*place)), *place))
        }
        fits
    });
    left_out.par_sort_unstable();
    let spelled = |&(Reverse(count), place): &_| (merged.token(place).into(), count);
    merged.append(&ranked, &mut tokens, &final_ids);
    others
        .iter()
        .filter(|marker| merged.find(marker.as_bytes()).is_none())
        .for_each(|marker| tokens.push(marker.as_bytes()));

    let id_of = |marker: &String| {
        let by_rank = merged
            .find(marker.as_bytes())
            .and_then(|place| ranked.iter().position(|&ranked| ranked == place));
        let special = rules.specials.iter().position(|special| special == marker);
        let at_end = || (0..tokens.len()).rfind(|&id| tokens.get(id) == marker.as_bytes());
        special
            .or(by_rank.map(|rank| rules.specials.len() + rank))
            .or_else(at_end)
            .expect("every marker was placed") as u32
    };
    let markers: Markers = markers.map(id_of);
    Ok(Learned {
        vocab: Vocab::from_column(tokens).with_marker_ids(markers),
        final_ids: merged.by_tally(final_ids),
        left_out: left_out.iter().take(listed).map(spelled).collect(),
    })
}
