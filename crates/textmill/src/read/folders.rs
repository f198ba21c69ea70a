//! A folder for each class and a file for each record, as IMDB has.

use std::collections::{BTreeMap, BTreeSet};

use super::Reading;
use super::splits::split_of_word;
use crate::Format;
use crate::input::Input;

/// IMDB's reviews that have no label.
const UNLABELLED: &str = "unsup";
/// A file of more is a corpus, not an example of a class.
const MAX_EXAMPLE: u64 = 1 << 20;

/// The folder that lies `up` levels above the file `name`.
fn folder(name: &str, up: usize) -> &str {
    name.rsplit(['/', '\\']).nth(up).unwrap_or_default()
}

pub(super) fn class_of(name: &str) -> &str {
    folder(name, 1)
}

fn split_of(input: &Input) -> Option<&'static str> {
    split_of_word(&folder(&input.name, 2).to_lowercase())
}

/// Tells the files that lie in a class's folder from those beside the folders.
pub(super) fn examples<'a>(
    inputs: impl Iterator<Item = &'a Input> + Clone,
    reading: &Reading,
) -> impl Fn(&Input) -> bool {
    let depth = |input: &Input| input.name.matches(['/', '\\']).count();
    let has_splits = inputs.clone().any(|input| split_of(input).is_some());
    let deepest = inputs.map(depth).max();
    let takes_unlabelled = reading.options.classes.iter().flatten().any(|class| class == UNLABELLED);
    move |input| {
        let is_in_class = if has_splits { split_of(input).is_some() } else { Some(depth(input)) == deepest };
        is_in_class && (takes_unlabelled || class_of(&input.name) != UNLABELLED)
    }
}

/// Whether `inputs` are in this layout beyond doubt: small text files in `pos` and `neg`, or in the same few
/// folders under each of several splits. Text that is merely sorted into folders is not labelled unasked.
pub(super) fn is_layout<'a>(inputs: impl Iterator<Item = &'a Input> + Clone, reading: &Reading) -> bool {
    let options = &reading.options;
    if options.format.is_some()
        || options.record.is_some()
        || options.pair.is_some()
        || !options.target.is_empty()
    {
        return options.format == Some(Format::Folders);
    }
    let is_example = examples(inputs.clone(), reading);
    let mut classes: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for input in inputs.filter(|input| is_example(input)) {
        if reading.format_of(&input.name) != Format::Text
            || input.size().is_none_or(|size| size > MAX_EXAMPLE)
        {
            return false;
        }
        classes.entry(split_of(input)).or_default().insert(class_of(&input.name));
    }
    let Some(first) = classes.values().next().filter(|first| first.len() > 1) else { return false };
    let is_asked = options.label.is_some() || options.classes.is_some();
    let is_sentiment = first.iter().eq(&["neg", "pos"]);
    is_asked || is_sentiment || classes.len() > 1 && classes.values().all(|other| other == first)
}
