//! The tables that the terminal and the page both show. Each has a column for each split.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use textmill::Stats;
use textmill::stats::{Balance, Lengths, Named, Scores, SplitStats};

use crate::output::count;

pub(super) struct Section {
    pub title: String,
    pub rows: Vec<Row>,
    /// Whether its shares are parts of one whole.
    pub is_balance: bool,
}

pub(super) struct Row {
    pub name: String,
    pub cells: Vec<Cell>,
}

#[derive(Default)]
pub(super) struct Cell {
    pub value: String,
    pub share: Option<f64>,
}

impl Cell {
    fn plain(value: String) -> Self {
        Self { value, share: None }
    }

    fn count(n: u64) -> Self {
        Self::plain(count(n))
    }

    fn part(n: u64, whole: u64) -> Self {
        Self { share: (n > 0).then(|| n as f64 / whole as f64), ..Self::count(n) }
    }

    /// Neither a little nor nearly all is rounded away.
    pub fn percent(&self) -> String {
        match self.share {
            None => String::new(),
            Some(share) if share < 0.0005 => "<0.1%".into(),
            Some(share) if (0.9995..1.0).contains(&share) => ">99.9%".into(),
            Some(share) => format!("{:.1}%", 100.0 * share),
        }
    }
}

/// A split that has no such figure gets an empty cell.
fn row(stats: &Stats, name: &str, cell: impl Fn(&SplitStats) -> Option<Cell>) -> Row {
    Row {
        name: name.into(),
        cells: stats.splits.iter().map(|(_, split)| cell(split).unwrap_or_default()).collect(),
    }
}

pub(super) fn find<'a, T>(named: &'a Named<T>, name: &str) -> Option<&'a T> {
    named.iter().find(|(own, _)| own == name).map(|(_, value)| value)
}

/// The first split has every column that another has.
pub(super) fn first(stats: &Stats) -> &SplitStats {
    &stats.splits[0].1
}

pub(super) fn all(stats: &Stats) -> Vec<Section> {
    let SplitStats { lengths: texts, labels, scores: numbers, .. } = first(stats);
    let texts = texts.iter().map(|(name, _)| lengths(stats, name));
    let labels = labels.iter().map(|(name, all)| balance(stats, name, all));
    let numbers = numbers.iter().map(|(name, _)| scores(stats, name));
    [counts(stats)].into_iter().chain(texts).chain(labels).chain(numbers).collect()
}

fn counts(stats: &Stats) -> Section {
    let splits = || stats.splits.iter().map(|(_, split)| split);
    let always = |name: &str, cell: &dyn Fn(&SplitStats) -> Cell| row(stats, name, |split| Some(cell(split)));
    let mut rows = vec![
        always("Records", &|split| Cell::count(split.records)),
        always("Tokens", &|split| Cell::count(split.tokens)),
        always("Types", &|split| Cell::count(split.types)),
        always("Unknown tokens", &|split| Cell {
            share: (split.unknown > 0).then_some(split.unknown_rate),
            ..Cell::count(split.unknown)
        }),
    ];
    if splits().any(|split| split.unk_tokens > split.unknown) {
        rows.push(always("Unknown markers", &|split| Cell::part(split.unk_tokens, split.tokens)));
    }
    let reasons = BTreeSet::from_iter(splits().flat_map(|split| split.dropped.keys()));
    rows.extend(reasons.is_empty().then(|| always("Dropped", &|_| Cell::count(0))));
    rows.extend(reasons.into_iter().map(|reason| {
        always(&format!("Dropped as {reason}"), &|split| {
            Cell::count(split.dropped.get(reason).copied().unwrap_or(0))
        })
    }));
    rows.push(always("Blank records", &|split| Cell::part(split.blank, split.records)));
    rows.push(always("Duplicates", &|split| Cell::part(split.duplicates, split.records)));
    if splits().any(|split| split.in_train.is_some()) {
        rows.push(row(stats, "Also in train", |split| Some(Cell::part(split.in_train?, split.records))));
    }
    Section { title: "Counts".into(), rows, is_balance: false }
}

fn lengths(stats: &Stats, column: &str) -> Section {
    let of =
        |name, cell: fn(&Lengths) -> Cell| row(stats, name, |split| find(&split.lengths, column).map(cell));
    let rows = vec![
        of("Shortest", |lengths| Cell::count(lengths.min)),
        of("Median", |lengths| Cell::count(lengths.p50)),
        of("90th percentile", |lengths| Cell::count(lengths.p90)),
        of("99th percentile", |lengths| Cell::count(lengths.p99)),
        of("Longest", |lengths| Cell::count(lengths.max)),
        of("Mean", |lengths| match lengths.mean {
            ..1000.0 => Cell::plain(format!("{:.1}", lengths.mean)),
            mean => Cell::count(mean.round() as u64),
        }),
    ];
    Section { title: format!("Length of {column}"), rows, is_balance: false }
}

/// A few classes keep their order. Of many, the first split's commonest are shown.
fn balance(stats: &Stats, column: &str, all: &Balance) -> Section {
    const SHOWN: usize = 16;
    let mut ids = Vec::from_iter(0..all.counts.len());
    if ids.len() > SHOWN + 1 {
        ids.sort_by_key(|&id| Reverse(all.counts[id].1));
    }
    let (shown, others) = ids.split_at(if ids.len() > SHOWN + 1 { SHOWN } else { ids.len() });
    let of = |name: &str, part: &dyn Fn(&Balance) -> u64| {
        row(stats, name, |split| {
            let balance = find(&split.labels, column)?;
            Some(Cell::part(
                part(balance),
                balance.missing + balance.counts.iter().map(|(_, n)| n).sum::<u64>(),
            ))
        })
    };
    let sum = |balance: &Balance, ids: &[usize]| {
        ids.iter().filter_map(|&id| balance.counts.get(id)).map(|(_, n)| n).sum()
    };
    let mut rows =
        Vec::from_iter(shown.iter().map(|&id| of(&cut(&all.counts[id].0), &|balance| sum(balance, &[id]))));
    if !others.is_empty() {
        rows.push(of(&format!("({} others)", count(others.len() as u64)), &|balance| sum(balance, others)));
    }
    let missing = |split: &SplitStats| find(&split.labels, column).map_or(split.records, |own| own.missing);
    if stats.splits.iter().any(|(_, split)| missing(split) > 0) {
        rows.push(row(stats, "(no label)", |split| Some(Cell::part(missing(split), split.records))));
    }
    Section { title: format!("Balance of {column}"), rows, is_balance: true }
}

fn scores(stats: &Stats, column: &str) -> Section {
    let of = |name, cell: fn(&Scores) -> Option<String>| {
        row(stats, name, |split| find(&split.scores, column).and_then(cell).map(Cell::plain))
    };
    let rows = vec![
        of("Least", |scores| Some(scores.min?.to_string())),
        of("Mean", |scores| Some((scores.mean? as f32).to_string())),
        of("Greatest", |scores| Some(scores.max?.to_string())),
        of("(no score)", |scores| Some(count(scores.missing))),
    ];
    Section { title: format!("Range of {column}"), rows, is_balance: false }
}

/// A class or a word, in quotes if it could not be seen otherwise.
fn cut(name: &str) -> String {
    let name = textmill::shortened(name, 32);
    if name.trim().is_empty() { format!("{name:?}") } else { name }
}

/// The commonest words of a split that one vocabulary lacks.
pub(super) struct WordList<'a> {
    pub split: usize,
    /// The vocabulary's name, if each text has its own.
    pub side: &'a str,
    /// Each with its count.
    pub words: Vec<(String, String)>,
}

pub(super) fn unknown_words(stats: &Stats) -> Vec<WordList<'_>> {
    let mut lists = Vec::new();
    for (index, (_, split)) in stats.splits.iter().enumerate() {
        let at_least = if split.unknown_words_sampled { "≥" } else { "" };
        lists.extend(split.unknown_words.chunk_by(|a, b| a.vocab == b.vocab).map(|words| {
            WordList {
                split: index,
                side: if split.curves.len() > 1 { &words[0].vocab } else { "" },
                words: words
                    .iter()
                    .map(|word| (cut(&word.word), format!("{at_least}{}", count(word.count))))
                    .collect(),
            }
        }));
    }
    lists
}
