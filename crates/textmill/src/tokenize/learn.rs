//! Choosing a vocabulary from what was counted in train.

use rayon::prelude::*;

use super::encoder::UNKNOWN;
use super::rank::{Ranking, Tally, rank};
use super::{Markers, Vocab, VocabRules};
use crate::parallel::in_pool;
use crate::{Column, Result};

pub(crate) struct Learned {
    pub vocab: Vocab,
    /// For each tally, the vocabulary's id for each provisional one.
    pub final_ids: Vec<Vec<u32>>,
    /// The first token that did not make the cut.
    pub first_left_out: Option<String>,
}

/// The specials, then the tokens that make the cut in their order, then the markers that train never had.
pub(crate) fn learn(tallies: Vec<Tally>, rules: &VocabRules, threads: usize) -> Result<Learned> {
    in_pool(threads, || {
        let ranking = rank(&tallies, rules.order);
        drop(tallies);
        choose(ranking, rules)
    })?
}

fn choose(Ranking { tokens: ranked, counts, mut ranks }: Ranking, rules: &VocabRules) -> Result<Learned> {
    let markers = rules.markers();
    // Specials and markers are never cut. Each one's id is filled in when it gets its place.
    let mut reserved = foldhash::HashMap::<&[u8], Option<u32>>::default();
    let mut tokens = Column::default();
    for special in &rules.specials {
        reserved.insert(special.as_bytes(), Some(tokens.len() as u32));
        tokens.push(special.as_bytes());
    }
    markers.iter().for_each(|marker| _ = reserved.entry(marker.as_bytes()).or_default());
    let mut leads = [false; 256];
    reserved.keys().for_each(|token| leads[usize::from(token[0])] = true);

    let (mut room, mut first_left_out) = (rules.room(reserved.len())?, None);
    let mut place = |token: &[u8]| {
        tokens.push(token);
        tokens.len() as u32 - 1
    };
    let ids = Vec::from_iter(ranked.iter().zip(counts).map(|(token, count)| {
        if let Some(id) = leads[usize::from(token[0])].then(|| reserved.get_mut(token)).flatten() {
            *id.get_or_insert_with(|| place(token))
        } else if room > 0 && count >= rules.min_count {
            room -= 1;
            place(token)
        } else {
            first_left_out.get_or_insert_with(|| String::from_utf8_lossy(token).into_owned());
            UNKNOWN
        }
    }));
    let markers: Markers = markers.map(|marker| {
        *reserved.entry(marker.as_bytes()).or_default().get_or_insert_with(|| place(marker.as_bytes()))
    });
    ranks
        .par_iter_mut()
        .flatten()
        .for_each(|rank| *rank = ids.get(*rank as usize).copied().unwrap_or(UNKNOWN));
    Ok(Learned {
        vocab: Vocab::from_column(tokens).with_marker_ids(markers),
        final_ids: ranks,
        first_left_out,
    })
}
