//! What `prepare` says of its store.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use textmill::read::SplitFiles;
use textmill::store::SplitInfo;
use textmill::{Corpus, Prepared, Result};

use crate::output::{count, facts, table, titled};

pub fn json(prepared: &Prepared) -> Value {
    let Prepared { corpus, layout, reused } = prepared;
    let splits = splits(prepared).map(|(split, files)| {
        let SplitInfo { name, records, tokens, unknown, dropped, fingerprint, .. } = split;
        let facts = json!({
            "records": records, "tokens": tokens, "unknown": unknown, "dropped": dropped,
            "fingerprint": fingerprint, "files": files,
        });
        (name.clone(), facts)
    });
    json!({
        "path": corpus.path().to_string_lossy(),
        "fingerprint": corpus.fingerprint(),
        "vocab_size": corpus.vocab_size(),
        "splits": Map::from_iter(splits),
        "left_out": layout.left_out,
        "reused": reused,
    })
}

pub fn text(prepared: &Prepared) -> Result<String> {
    let Prepared { corpus, layout, reused } = prepared;
    let rows = splits(prepared).map(|(split, files)| {
        let dropped = count(split.dropped.values().sum());
        let (records, tokens, unknown) = (count(split.records), count(split.tokens), count(split.unknown));
        [split.name.clone(), records, tokens, unknown, dropped, files.to_string()]
    });
    let counts = titled(["Split", "Records", "Tokens", "Unknown", "Dropped", "Files"], &[1, 2, 3, 4], rows);

    let drops = splits(prepared).filter(|(split, _)| !split.dropped.is_empty());
    let drops =
        drops.map(|(split, _)| ("Dropped", format!("from {}: {}", split.name, reasons(&split.dropped))));
    let tokenizer = corpus.manifest().tokenizer.kind.name();
    let facts = facts(drops.chain([
        ("Left out", layout.left_out.to_string()),
        ("Vocabulary", format!("{} tokens ({tokenizer})", count(corpus.vocab_size() as u64))),
        ("Fingerprint", corpus.fingerprint().into()),
        ("Store", format!("{}{}", corpus.path().display(), if *reused { " (already prepared)" } else { "" })),
    ]));
    Ok(format!("{counts}\n{facts}{}", first_batch(corpus)?))
}

/// A small batch of train, decoded. Nothing if train is too short, or the vocabulary too slow to read.
fn first_batch(corpus: &Corpus) -> Result<String> {
    const MAX_VOCAB: usize = 100_000;
    const MAX_CHARS: usize = 100;
    const ROWS: usize = 3;
    let length = if corpus.manifest().tokenizer.kind.splits_words() { 10 } else { 48 };
    let alone = textmill::batch::Options { world_size: Some(1), ..Default::default() };
    let windows = corpus.split("train").and_then(|train| train.windows(ROWS, length, &alone));
    let Some(windows) = windows.ok().filter(|_| corpus.vocab_size() <= MAX_VOCAB) else {
        return Ok(String::new());
    };
    let (batch, mut lines) = (windows.get(0)?, Vec::new());
    for (row, name) in (0..ROWS).flat_map(|row| [(row, "inputs"), (row, "targets")]) {
        let ids = &batch.ids(name)[row * length..][..length];
        let text = corpus.decode(ids.iter().map(|&id| id as u32))?;
        lines.push([format!("  {name}[{row}]"), text.chars().take(MAX_CHARS).collect()]);
    }
    Ok(format!("\nA batch of train.windows({ROWS}, {length}), decoded:\n{}", table(&[], lines)))
}

/// Counts by reason, such as `3 too_long, 1 invalid_text`.
pub fn reasons(dropped: &BTreeMap<String, u64>) -> String {
    Vec::from_iter(dropped.iter().map(|(reason, &n)| format!("{} {reason}", count(n)))).join(", ")
}

fn splits(Prepared { corpus, layout, .. }: &Prepared) -> impl Iterator<Item = (&SplitInfo, SplitFiles)> {
    corpus.manifest().splits.iter().map(|split| {
        let files = layout.splits.iter().find(|(name, _)| *name == split.name);
        (split, files.map(|(_, files)| files.clone()).unwrap_or_default())
    })
}
