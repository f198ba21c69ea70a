//! A store's [`Stats`], as text for a terminal and as a page.

mod page;
mod plots;
mod sections;

use std::path::Path;

use textmill::{Context, Error, Result, Stats};

pub use self::page::{fragment, page};
use self::sections::{Row, Section, WordList};
use crate::output::{facts, note, print, print_json, shown, table};

pub(crate) fn run(store: &Path, html: Option<&Path>, as_json: bool, context: &Context) -> Result<()> {
    let stats = textmill::open(store)?.stats(context)?;
    html.map(|path| save(&page(&stats), path)).transpose()?;
    if as_json { print_json(&json(&stats)) } else { print(&text(&stats)) }?;
    html.inspect(|path| note(&format!("wrote {}", shown(path.display()))));
    Ok(())
}

/// What `textmill stats --json` prints.
pub fn json(stats: &Stats) -> serde_json::Value {
    serde_json::json!(stats)
}

/// Writes a `page` to `path`, where it replaces nothing but HTML.
pub fn save(page: &str, path: &Path) -> Result<()> {
    let is_html = path
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("html") || end.eq_ignore_ascii_case("htm"));
    if !is_html && path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0) {
        return Err(Error::argument(format!(
            "{} exists and is not named as a page, so it will not be replaced",
            path.display()
        ))
        .with_hint("choose a name that ends in .html"));
    }
    fs_err::write(path, page).map_err(Error::store)
}

/// What `textmill stats` prints. The corpus's own text is escaped, so a terminal only shows it.
pub fn text(stats: &Stats) -> String {
    let names = || stats.splits.iter().flat_map(|(name, _)| [name.clone(), String::new()]);
    let section = |Section { title, rows, .. }: Section| {
        let row = |Row { name, cells }: Row| {
            let cells = cells.into_iter().flat_map(|cell| [cell.percent(), cell.value].into_iter().rev());
            Vec::from_iter([format!("  {name}")].into_iter().chain(cells))
        };
        [Vec::new(), [title].into_iter().chain(names()).collect()]
            .into_iter()
            .chain(rows.into_iter().map(row))
    };
    let numbers = table(
        &Vec::from_iter(1..=names().count()),
        sections::all(stats).into_iter().flat_map(section).skip(1),
    );

    const WORDS: usize = 8;
    let unknown = sections::unknown_words(stats).into_iter().map(|WordList { split, side, words }| {
        let words = Vec::from_iter(words.iter().take(WORDS).map(|(word, count)| format!("{word} ({count})")));
        [format!("  {} {side}", stats.splits[split].0).trim_end().into(), words.join("  ")]
    });
    let unknown = Some(table(&[], unknown)).filter(|lines| !lines.is_empty());
    let unknown = unknown.map(|lines| format!("Commonest unknown words\n{lines}\n")).unwrap_or_default();
    let ending = facts([
        ("Signature", stats.signature.clone()),
        ("Citation", stats.citation.clone().unwrap_or_default()),
    ]);
    format!("{numbers}\n{unknown}{ending}")
}
