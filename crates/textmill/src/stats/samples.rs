//! A few records, decoded.

use serde::Serialize;

use super::{Named, as_object};
use crate::error::shortened;
use crate::store::{ColumnKind, StoredColumn};
use crate::{Result, Split};

const SAMPLES: u64 = 3;
const MAX_CHARS: usize = 300;

/// A record as a model will see it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Sample {
    /// Its number in the split, from 0.
    pub record: u64,
    /// Each column as text. A long one is cut short, and ends in `…`.
    #[serde(serialize_with = "as_object")]
    pub values: Named<String>,
}

/// The ids that each record of a text has besides its own.
pub(super) fn marker_count(split: &Split, column: &StoredColumn) -> u64 {
    let markers = split.markers(column);
    u64::from(markers.bos.is_some()) + u64::from(markers.eos.is_some())
}

/// From each of a few equal stretches of `split`, the first record that is not blank.
pub(super) fn of(split: &Split) -> Result<Vec<Sample>> {
    const LOOKED_AT: usize = 1_000;
    let (text, mut samples) = (split.tokens(), Vec::new());
    let has_text =
        |&record: &u64| text.range(record).is_ok_and(|ids| ids.end - ids.start > marker_count(split, text));
    for sample in 0..SAMPLES {
        let [start, end] = [sample, sample + 1].map(|sample| split.len() * sample / SAMPLES);
        if let Some(record) = (start..end).take(LOOKED_AT).find(has_text) {
            let value =
                |column: &StoredColumn| Ok((column.info().name.clone(), decoded(split, column, record)?));
            samples
                .push(Sample { record, values: split.columns().iter().map(value).collect::<Result<_>>()? });
        }
    }
    Ok(samples)
}

fn decoded(split: &Split, column: &StoredColumn, record: u64) -> Result<String> {
    let (corpus, info) = (split.corpus(), column.info());
    let mut ids = start_of(column, column.range(record)?);
    let text = match info.kind {
        ColumnKind::Score => ids.first().map(|&bits| f32::from_bits(bits).to_string()).unwrap_or_default(),
        ColumnKind::Spans => {
            let (context, tokenizer) = (split.column("context")?, corpus.tokenizer_of("context")?);
            let whole = context.range(record)?;
            let at = |place: u64| whole.end.min(whole.start + place);
            let answers = ids.as_chunks().0.iter().map(|&[first, last]| {
                tokenizer.decode(start_of(context, at(first.min(last).into())..at(u64::from(last) + 1)))
            });
            answers.collect::<Result<Vec<_>>>()?.join(" | ")
        }
        kind => {
            ids.retain(|&id| kind != ColumnKind::Tags || id != info.dtype.no_tag());
            corpus.tokenizer_of(&info.name)?.decode(ids)?
        }
    };
    Ok(shortened(&text, MAX_CHARS))
}

/// Enough of the `ids` of `column` for more text than is shown, even if each is one byte of a character.
fn start_of(column: &StoredColumn, ids: std::ops::Range<u64>) -> Vec<u32> {
    column.to_vec(ids.start..ids.end.min(ids.start + 4 * (MAX_CHARS as u64 + 2)))
}
