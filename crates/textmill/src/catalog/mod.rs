//! The corpora that textmill knows by name. Each is a TOML recipe, in the form that users write too.

mod recipe;
mod variants;

use std::path::Path;

pub(crate) use self::recipe::canonical_split;
pub use self::recipe::{File, Recipe, Split};
use crate::{Error, Result};

/// A recipe's names stand outside its text, so that finding one parses no other.
struct Entry {
    name: &'static str,
    aliases: &'static [&'static str],
    toml: &'static str,
}

macro_rules! entries {
    ($($name:literal $(| $alias:literal)*,)*) => {
        &[$(Entry { name: $name, aliases: &[$($alias),*], toml: include_str!(concat!("recipes/", $name, ".toml")) }),*]
    };
}

const ENTRIES: &[Entry] = entries![
    "sample",
    "ptb" | "PennTreebank" | "ptb-word",
    "ptb-char" | "PennTreebank-char" | "ptb-characters",
    "wikitext2" | "wikitext-2-v1",
    "wikitext103" | "wikitext-103-v1",
    "wikitext2-raw" | "wikitext-2-raw-v1",
    "wikitext103-raw" | "wikitext-103-raw-v1",
    "enwik8",
    "text8",
    "enwik9",
    "lm1b" | "one-billion-word" | "1-billion-word",
    "tiny-shakespeare",
    "cc100",
    "ag-news",
    "amazon-review-full",
    "amazon-review-polarity",
    "dbpedia" | "dbpedia-14",
    "sogou-news",
    "yahoo-answers",
    "yelp-review-full",
    "yelp-review-polarity",
    "imdb",
    "cola",
    "sst2",
    "mrpc",
    "qqp",
    "stsb",
    "mnli" | "MultiNLI",
    "qnli",
    "rte",
    "wnli",
    "conll2000" | "CoNLL2000Chunking",
    "udpos",
    "squad1",
    "squad2",
    "cnndm" | "cnn-dailymail",
    "multi30k",
    "iwslt2016",
    "iwslt2017",
    "wmt14",
    "wmt16",
];

impl Entry {
    fn spellings(&self) -> impl Iterator<Item = String> {
        std::iter::once(&self.name).chain(self.aliases).map(|name| fold(name))
    }

    fn recipe(&self) -> Recipe {
        self.variant(None, None).expect("a recipe has its own first variant")
    }

    fn variant(&self, chosen: Option<&str>, pair: Option<&str>) -> Result<Recipe> {
        Ok(Recipe::parse(self.toml, chosen, pair)?.expect("a test reads every recipe of the catalog"))
    }
}

/// `name` without what does not tell names apart.
fn fold(name: &str) -> String {
    name.replace(['-', '_'], "").to_lowercase()
}

fn entry(name: &str) -> Option<&'static Entry> {
    let name = fold(name);
    ENTRIES.iter().find(|entry| entry.spellings().any(|spelling| spelling == name))
}

/// Every recipe of the catalog.
pub fn all() -> Vec<Recipe> {
    ENTRIES.iter().map(Entry::recipe).collect()
}

/// The recipe with this name or alias, ignoring case, `-` and `_`.
pub fn find(name: &str) -> Option<Recipe> {
    entry(name).map(Entry::recipe)
}

/// The catalog name that `name` is most likely a slip for, if any is close.
pub fn nearest(name: &str) -> Option<&'static str> {
    let name = fold(name);
    let likeness = |spelling: String| {
        let is_part = name.len() >= 4 && spelling.contains(&name);
        strsim::normalized_damerau_levenshtein(&name, &spelling) + if is_part { 0.5 } else { 0.0 }
    };
    let scored =
        ENTRIES.iter().map(|entry| (entry.spellings().map(likeness).fold(0.0, f64::max), entry.name));
    // Reversed, so that the first of equals wins.
    scored.rev().filter(|(score, _)| *score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// The catalog's recipe of this name, or the one in this `.toml` file. Either may end in `:VARIANT`.
pub fn get(name_or_path: &str) -> Result<Recipe> {
    get_for(name_or_path, None)
}

/// As [`get`]. Where the recipe's variants are pairs of languages, `pair` chooses one.
pub(crate) fn get_for(name_or_path: &str, pair: Option<&str>) -> Result<Recipe> {
    let (name, variant) = split_variant(name_or_path);
    if is_toml(Path::new(name)) {
        return Recipe::read(Path::new(name), variant, pair);
    }
    entry(name).map(|entry| entry.variant(variant, pair)).unwrap_or_else(|| {
        let guess = nearest(name).map(|name| format!("did you mean {name}? ")).unwrap_or_default();
        Err(Error::input(format!("the catalog has no corpus named {name_or_path}"))
            .with_hint(format!("{guess}`textmill list` shows them all")))
    })
}

/// Whether [`get`] would find a recipe by this name.
pub(crate) fn is_recipe(name_or_path: &str) -> bool {
    has(name_or_path) || is_recipe_file(Path::new(split_variant(name_or_path).0))
}

/// Whether one of the catalog's recipes has this very address, which then holds no secret.
pub(crate) fn has_address(url: &str) -> bool {
    let quoted = format!("\"{url}\"");
    ENTRIES.iter().any(|entry| entry.toml.contains(&quoted))
}

/// Whether this is a name in the catalog, with or without a variant.
pub(crate) fn has(name: &str) -> bool {
    entry(split_variant(name).0).is_some()
}

pub(crate) fn is_recipe_file(path: &Path) -> bool {
    is_toml(path) && path.is_file()
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("toml"))
}

fn split_variant(name: &str) -> (&str, Option<&str>) {
    match name.rsplit_once(':') {
        Some((name, variant)) if entry(name).is_some() || is_toml(Path::new(name)) => (name, Some(variant)),
        _ => (name, None),
    }
}

/// Whether two names mean one corpus.
pub(crate) fn is_same_name(a: &str, b: &str) -> bool {
    let canonical = |name| fold(entry(name).map_or(name, |entry| entry.name));
    canonical(a) == canonical(b)
}

/// The bytes of a file that is part of the program.
pub(crate) fn embedded(recipe: &Recipe, file: &File) -> Option<&'static [u8]> {
    let bytes: &[u8] = match (recipe.name.as_str(), file.name.as_str()) {
        ("sample", "sample.train.txt") => include_bytes!("sample/sample.train.txt"),
        ("sample", "sample.valid.txt") => include_bytes!("sample/sample.valid.txt"),
        ("sample", "sample.test.txt") => include_bytes!("sample/sample.test.txt"),
        _ => return None,
    };
    (file.path.is_none() && file.urls.is_empty()).then_some(bytes)
}

#[cfg(test)]
mod tests;
