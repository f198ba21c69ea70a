//! The sets of vectors that are known by name, as recipes for the fetch stage.

use std::collections::HashMap;

use serde::Deserialize;

use crate::catalog::{File, Recipe};

#[derive(Deserialize)]
struct Published {
    glove: Vec<Archive>,
    fasttext: Languages,
}

/// It holds `NAME.DIMd.txt` for each of `dims`.
#[derive(Deserialize)]
struct Archive {
    name: String,
    dims: Vec<u32>,
    file: File,
}

#[derive(Deserialize)]
struct Languages {
    folder: String,
    sha256: HashMap<String, String>,
}

impl Archive {
    fn sets(&self) -> impl Iterator<Item = String> {
        self.dims.iter().map(|dim| format!("{}.{dim}d", self.name))
    }
}

fn published() -> Published {
    toml::from_str(include_str!("published.toml")).expect("a test reads this file")
}

pub(super) fn names() -> String {
    Vec::from_iter(published().glove.iter().flat_map(Archive::sets)).join(", ")
        + " and fasttext.LANGUAGE.300d"
}

/// The recipe of the set `name`, in any letter case, and its member if it comes in an archive.
pub(super) fn find(name: &str) -> Option<(Recipe, Option<String>)> {
    let (Published { glove, mut fasttext }, name) = (published(), name.to_ascii_lowercase());
    for archive in &glove {
        if let Some(set) = archive.sets().find(|set| set.eq_ignore_ascii_case(&name)) {
            return Some((recipe(&archive.name, archive.file.clone()), Some(set + ".txt")));
        }
    }
    let language = name.strip_prefix("fasttext.")?.strip_suffix(".300d")?;
    let file = format!("wiki.{language}.vec");
    let (urls, sha256) = (vec![format!("{}/{file}", fasttext.folder)], fasttext.sha256.remove(language));
    let is_plain = language.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    is_plain.then(|| (recipe(&name, File { name: file, urls, sha256, ..File::default() }), None))
}

fn recipe(name: &str, file: File) -> Recipe {
    let split = serde_json::json!({ "name": "all", "files": [file.name] });
    serde_json::from_value(serde_json::json!({ "name": name, "files": [file], "splits": [split] }))
        .expect("a recipe needs no other key")
}
