//! The page. It has no script and loads nothing, and the template escapes all but the plots and the style sheet.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use plotters::style::RGBColor;
use textmill::stats::{Curves, Sample};
use textmill::{Stats, printable};

use super::plots::{self, Line};
use super::sections::{self, Section, WordList, find, first};
use crate::output::{count, shown};

/// One HTML file that needs no other.
pub fn page(stats: &Stats) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (title(stats)) " – textmill stats" }
            }
            body { (content(stats)) }
        }
    };
    page.into_string()
}

/// The content of [`page`], to stand within another page, such as a notebook's. It takes that page's colours.
pub fn fragment(stats: &Stats) -> String {
    content(stats).into_string()
}

fn title(stats: &Stats) -> String {
    shown(stats.corpus.as_deref().unwrap_or("Your corpus"))
}

fn content(stats: &Stats) -> Markup {
    let splits = || stats.splits.iter().map(|(_, split)| split);
    let totals = [
        (splits().map(|split| split.records).sum(), "record", ""),
        (splits().map(|split| split.tokens).sum(), "token", ""),
        (first(stats).types, "type", &*format!(" in {}", shown(&stats.splits[0].0))),
    ];
    let (balances, others): (Vec<_>, Vec<_>) =
        sections::all(stats).into_iter().partition(|section| section.is_balance);
    html! {
        // The classes keep a notebook from typesetting text between dollar signs.
        div.textmill-stats.tex2jax_ignore.mathjax_ignore {
            style { (PreEscaped(include_str!("page.css"))) }
            header {
                h1 { (title(stats)) }
                p { @for (total, unit, place) in totals {
                    span { b { (count(total)) } " " (unit) @if total != 1 { "s" } (place) }
                } }
            }
            div.tables { @for section in &others { (table(stats, section)) } }
            div.figures { (figures(stats)) }
            @if !balances.is_empty() { div.tables { @for section in &balances { (table(stats, section)) } } }
            (unknown_words(stats))
            section {
                h2 { "Samples" }
                @for (index, (name, split)) in stats.splits.iter().enumerate() {
                    @for one in &split.samples { (sample(&key(index, name), one)) }
                }
            }
            footer {
                h2 { "For your paper" }
                pre.signature { (stats.signature) }
                @if let Some(citation) = &stats.citation { pre.citation { (printable(citation)) } }
            }
        }
    }
}

/// A split's name, with its colour in the plots.
fn key(index: usize, name: &str) -> Markup {
    let RGBColor(red, green, blue) = plots::colour(index);
    html! { span.key { i style={ "background:rgb(" (red) "," (green) "," (blue) ")" } {} bdi { (shown(name)) } } }
}

fn table(stats: &Stats, Section { title, rows, is_balance }: &Section) -> Markup {
    html! {
        section.table { table {
            thead { tr {
                th { h2 { (shown(title)) } }
                @for (index, (name, _)) in stats.splits.iter().enumerate() { th scope="col" { (key(index, name)) } }
            } }
            tbody { @for row in rows { tr {
                th scope="row" { bdi { (shown(&row.name)) } }
                @for cell in &row.cells {
                    @let bar = cell.share.filter(|_| *is_balance).map(|share| format!("--share:{:.1}%", 100.0 * share));
                    td style=[bar] { @if cell.share.is_some() { small { (cell.percent()) } " " } (cell.value) }
                }
            } } }
        } }
    }
}

fn figures(stats: &Stats) -> Markup {
    let splits = || stats.splits.iter().map(|(_, split)| split).enumerate();
    let all_keys =
        html! { @for (index, (name, _)) in stats.splits.iter().enumerate() { (key(index, name)) } };
    let figure = |title: String, keys: &Markup, note: &str, svg: String| {
        html! { figure { figcaption { h2 { (shown(title)) } span { (keys) } } (PreEscaped(svg)) p { (shown(note)) } } }
    };
    let lines = |vocab: &str, points: fn(&Curves) -> Vec<(f64, f64)>| -> Vec<Line> {
        splits().filter_map(|(index, split)| Some((index, points(find(&split.curves, vocab)?)))).collect()
    };
    let (train, train_name) = (first(stats), &stats.splits[0].0);
    let were_dropped = splits().any(|(_, split)| split.unknown > split.unk_tokens);
    let of_dropped = if were_dropped { " Unknown tokens were dropped, and do not count." } else { "" };
    let side = |vocab: &str| if train.curves.len() > 1 { format!(": {vocab}") } else { String::new() };
    html! {
        @for (place, (text, _)) in train.lengths.iter().enumerate() {
            @let lengths = Vec::from_iter(splits().filter_map(|(index, split)| Some((index, find(&split.lengths, text)?))));
            (figure(format!("Length of {text}"), &all_keys, "Up to the 99.5th percentile.", plots::lengths(&lengths)))
            // The texts share one vocabulary, or each has its own.
            @if let Some((vocab, _)) = train.curves.get(place) {
                @let counts = lines(vocab, |curves| curves.frequency.iter().map(|&(rank, n)| (rank as f64, n as f64)).collect());
                @let shares = lines(vocab, |curves| curves.coverage.iter().map(|&(size, share)| (size as f64, share)).collect());
                @let note = format!("By the commonest known tokens of {train_name}.{of_dropped}");
                (figure(format!("Frequency{}", side(vocab)), &all_keys, "Each split is ranked by its own counts.", plots::frequency(&counts)))
                (figure(format!("Coverage{}", side(vocab)), &all_keys, &note, plots::coverage(&shares)))
            }
        }
        @if let [(source, across), (target, up), ..] = &train.lengths[..] {
            @let reach = [across, up].map(|text| plots::reach([text].into_iter()));
            @let svg = plots::length_pairs(&train.length_pairs, reach, [source, target]);
            @let note = "A stronger colour means more records.";
            (figure(format!("Lengths of {source} and {target}"), &key(0, train_name), note, svg))
        }
    }
}

fn unknown_words(stats: &Stats) -> Markup {
    let lists = sections::unknown_words(stats);
    html! { @if !lists.is_empty() { section {
        h2 { "Commonest unknown words" }
        @for WordList { split, side, words } in &lists {
            div.entry {
                div { (key(*split, &stats.splits[*split].0)) small { (shown(side)) } }
                ul.words { @for (word, count) in words { li { bdi { (shown(word)) } " " small { (count) } } } }
            }
        }
    } } }
}

fn sample(key: &Markup, Sample { record, values, .. }: &Sample) -> Markup {
    html! {
        div.entry {
            div { (key) small { "record " (count(*record)) } }
            div { @for (column, text) in values {
                p.sample {
                    @if values.len() > 1 { small { bdi { (shown(column)) } } }
                    span dir="auto" { (printable(text)) }
                }
            } }
        }
    }
}
