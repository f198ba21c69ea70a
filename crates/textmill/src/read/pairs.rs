//! Finding the two sides of `--pair` by their file names, and IWSLT's valid and test sets.

use std::collections::{BTreeMap, BTreeSet};

use super::Reading;
use super::splits::split_of_word;
use crate::input::{Input, base_name, strip_compression};
use crate::{Error, Format, Result};

/// The places of a source and its target among some files.
pub(super) type Pair = [usize; 2];

/// A file's name before its language, and that language: `train.tags.de-en.` and `de`.
fn language<'a>(name: &'a str, pair: &[String; 2]) -> Option<(&'a str, &'a str)> {
    let name = strip_compression(name);
    let name =
        [".xml", ".sgm", ".sgml", ".txt"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    let ends_with = |language: &&String| {
        let before = name.strip_suffix(language.as_str());
        before.is_some_and(|before| before.is_empty() || before.ends_with(['.', '_', '-', '/', '\\']))
    };
    let last = base_name(name).rsplit('.').next().filter(|last| {
        (2..=3).contains(&last.len())
            && last.bytes().all(|byte| byte.is_ascii_lowercase())
            && split_of_word(last).is_none()
    });
    let language = pair.iter().find(ends_with).map(String::as_str).or(last)?;
    Some(name.split_at(name.len() - language.len()))
}

/// The set that an IWSLT file belongs to: `tst2013` for TED's, `TEDX.tst2013` for others.
fn iwslt_set(name: &str) -> Option<&str> {
    let (_, rest) = base_name(name).strip_prefix("IWSLT")?.split_once('.')?;
    let rest = rest.strip_prefix("TED.").unwrap_or(rest);
    let end = rest
        .match_indices('.')
        .map(|(at, _)| at)
        .find(|&at| rest[..at].ends_with(|c: char| c.is_ascii_digit()));
    end.map(|end| &rest[..end])
}

fn is_iwslt(name: &str) -> bool {
    iwslt_set(name).is_some() || base_name(name).starts_with("train.tags.")
}

/// The pairs among `inputs`. None if no file is named for a language, so that the sides must be columns.
pub(super) fn find(inputs: &[&Input], reading: &Reading) -> Result<Option<Vec<Pair>>> {
    let Some(pair @ [source, target]) = &reading.pair else { return Ok(None) };
    let (forth, back) = (format!("{source}-{target}"), format!("{target}-{source}"));
    // Files that differ only in language and direction, by language, in the order that they came.
    let (mut groups, mut group_of): (Vec<BTreeMap<&str, Vec<usize>>>, BTreeMap<_, _>) = Default::default();
    for (index, input) in inputs.iter().enumerate() {
        let is_text =
            matches!(reading.format_of(&input.name), Format::Text | Format::IwsltTags | Format::IwsltXml);
        let Some((stem, language)) = language(&input.name, pair).filter(|_| is_text) else { continue };
        let stem = if is_iwslt(stem) { base_name(stem) } else { stem };
        let key = stem.replace(&back, &forth).replace("-ref.", "-src.");
        let group = *group_of.entry(key).or_insert(groups.len());
        groups.resize_with(groups.len().max(group + 1), BTreeMap::new);
        groups[group].entry(language).or_default().push(index);
    }
    let one_of = |indices: &[usize]| {
        let mut best = Vec::from_iter(indices.iter().filter(|&&index| inputs[index].name.contains(&forth)));
        if best.is_empty() {
            best.extend(indices);
        }
        match best[..] {
            [&one] => Ok(one),
            _ => Err(Error::input(format!(
                "{} and {} look like one file twice",
                inputs[*best[0]].name, inputs[*best[1]].name
            ))
            .with_hint("name only one of them")),
        }
    };
    let has_iwslt = inputs.iter().any(|input| is_iwslt(&input.name));
    let (mut pairs, mut others, mut lone) = (Vec::new(), BTreeSet::new(), None);
    for group in &groups {
        match [source, target].map(|language| group.get(language.as_str())) {
            [Some(sources), Some(targets)] => pairs.push([one_of(sources)?, one_of(targets)?]),
            [Some(side), None] | [None, Some(side)] if group.len() == 1 => {
                // IWSLT also ships text in one language, and test sets without their translations.
                let name = &inputs[side[0]].name;
                let is_table = [&forth, &back].iter().any(|pair| {
                    language(name, &[pair.to_string(), pair.to_string()])
                        .is_some_and(|(_, last)| last == *pair)
                });
                if !is_table && (!has_iwslt || name.contains(&format!("train.tags.{forth}."))) {
                    lone.get_or_insert(name);
                }
            }
            _ => {
                let languages = Vec::from_iter(group.keys());
                for (index, one) in languages.iter().enumerate() {
                    others.extend(languages[index + 1..].iter().map(|other| format!("{one}-{other}")));
                }
            }
        }
    }
    if pairs.is_empty() && !others.is_empty() {
        return Err(Error::input(format!(
            "there is no pair {forth}; there are: {}",
            Vec::from_iter(others).join(", ")
        ))
        .with_hint("give one of those to --pair, in either direction"));
    } else if let Some(name) =
        lone.or(inputs.first().map(|input| &input.name).filter(|_| pairs.is_empty() && has_iwslt))
    {
        return Err(Error::input(format!("{name} has no other side for the pair {forth}"))
            .with_hint("the names of two sides differ only in their language; name others with --target"));
    }
    Ok((!pairs.is_empty()).then_some(pairs))
}

/// The sources among `sources` that make the set chosen for `split`. None if no set is chosen or usual.
pub(super) fn of_set(split: &str, sources: &[&Input], reading: &Reading) -> Result<Option<Vec<usize>>> {
    let (option, prefix) = match split {
        "valid" => (&reading.options.valid_set, "dev"),
        "test" => (&reading.options.test_set, "tst"),
        _ => return Ok(None),
    };
    let sets: BTreeSet<_> = sources.iter().filter_map(|input| iwslt_set(&input.name)).collect();
    let Some(set) = option.as_deref().or(sets.iter().copied().find(|set| set.starts_with(prefix))) else {
        return Ok(None);
    };
    let is_in_set = |name: &str| {
        iwslt_set(name)
            .map_or_else(|| base_name(name).split(['.', '-']).any(|word| word == set), |own| own == set)
    };
    let found = Vec::from_iter((0..sources.len()).filter(|&index| is_in_set(&sources[index].name)));
    if found.is_empty() {
        let names = sources.iter().map(|input| base_name(&input.name));
        let known = if sets.is_empty() { Vec::from_iter(names) } else { Vec::from_iter(sets) };
        return Err(Error::input(format!("this pair has no set {set}; it has: {}", known.join(", ")))
            .with_hint(format!("give one of those to --{split}-set")));
    }
    Ok(Some(found))
}

/// Whether `input` is one of IWSLT's sets, which are never train.
pub(super) fn is_a_set(input: &Input) -> bool {
    iwslt_set(&input.name).is_some()
}
