//! One line that says which data a result came from.

use serde_json::Value;

use crate::printable;
use crate::store::Manifest;

pub(super) fn of(manifest: &Manifest) -> String {
    let pairs = |pairs: &mut dyn Iterator<Item = (&str, String)>| {
        Vec::from_iter(pairs.map(|(name, value)| format!("{name}={value}"))).join(" ")
    };
    let mut options = manifest.options.clone();
    // It changes a store's files, and none of its ids.
    options.shift_remove("part_size");
    options.extend(manifest.tokenizer.lowercase.then(|| ("lowercase".into(), true.into())));
    for (name, note) in [("tokenizer", &manifest.notes.tokenizer), ("vocab", &manifest.notes.vocab)] {
        options.extend(note.clone().map(|note| (name.into(), note.into())));
    }
    let options = pairs(&mut options.iter().map(|(name, value)| (&**name, spelled(value))));
    let vocabs = pairs(&mut manifest.vocabs.iter().map(|vocab| (&*vocab.name, vocab.size.to_string())));
    let tokens = pairs(&mut manifest.splits.iter().map(|split| (&*split.name, split.tokens.to_string())));
    let (corpus, fingerprint) =
        (manifest.notes.corpus.as_deref().unwrap_or("own-files"), &manifest.fingerprint);
    let line = format!(
        "textmill {corpus} | {options} | vocab {vocabs} | tokens {tokens} | fingerprint {fingerprint}"
    );
    printable(&line).replace('\n', "\\n")
}

fn spelled(value: &Value) -> String {
    match value {
        Value::String(text) if !text.is_empty() && !text.contains([' ', ',', '|', '"']) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(spelled)).join(","),
        _ => value.to_string(),
    }
}
