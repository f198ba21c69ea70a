//! The formats, through `cat`, `load` and `prepare`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::{Run, damage, options, pick, stream};

/// Each target's file names and options.
const CASES: &[(&str, &str, &str)] = &[
    ("text", "a.txt", "{}"),
    ("text", "a.txt", r#"{"record": "paragraph"}"#),
    ("text", "a.txt", r#"{"record": "file"}"#),
    ("text", "a.txt", r#"{"valid_fraction": 0.5}"#),
    ("text", "a.txt", r#"{"valid_fraction": 0.5, "record": "file"}"#),
    ("text", "a.txt", r#"{"encoding": "latin1"}"#),
    ("text", "a.txt", r#"{"encoding": "utf-16be"}"#),
    ("text", "a.txt", r#"{"encoding": "shift_jis", "record": "paragraph"}"#),
    ("text", "a.txt", r#"{"encoding": "gb18030"}"#),
    ("text", "a.txt", r#"{"encoding": "iso-2022-jp", "record": "file"}"#),
    ("table", "a.csv", "{}"),
    ("table", "a.tsv", "{}"),
    ("table", "a.csv", r#"{"columns": "label,text,_,text,...", "label_type": "float"}"#),
    ("table", "a.csv", r#"{"delimiter": "space", "quote": "'", "strip": true, "header": true}"#),
    ("table", "a.csv", r#"{"classes": "0,1", "drop_other_labels": true, "label_type": "integer"}"#),
    ("table", "a.tsv", r#"{"columns": "source,target", "quote": "none", "strip": true}"#),
    ("table", "a.txt", r#"{"pair": "de-en"}"#),
    ("jsonl", "a.jsonl", r#"{"format": "jsonl"}"#),
    ("jsonl", "a.jsonl", r#"{"field": "meta.title", "label_type": "integer"}"#),
    ("jsonl", "a.jsonl", r#"{"pair": "de-en", "valid_fraction": 0.5}"#),
    ("json", "a.json", "{}"),
    ("json", "a.json", r#"{"format": "json", "field": "tokens", "label": "tags"}"#),
    ("squad", "a.json", r#"{"format": "squad"}"#),
    ("conll", "a.conll", "{}"),
    ("conll", "a.conll", r#"{"columns": "tokens,_,ner,..."}"#),
    ("conll", "a.conllu", "{}"),
    ("iwslt", "a.xml", "{}"),
    ("iwslt", "a.xml", r#"{"target": "b.xml"}"#),
    ("iwslt", "train.tags.de", r#"{"target": "train.tags.en"}"#),
    ("iwslt", "a.de", r#"{"target": "a.en"}"#),
    ("story", "a.story", "{}"),
    ("story", "a.txt", r#"{"format": "folders"}"#),
    ("parquet", "a.parquet", "{}"),
    ("packed", "a", "{}"),
    ("packed", "a.zip", r#"{"pair": "de-en"}"#),
];

/// Writes the input as a case of `family`, or of any, and returns its path and its options.
fn case(run: &Run, family: Option<&str>) -> (PathBuf, Value) {
    let cases = Vec::from_iter(CASES.iter().filter(|(own, ..)| family.is_none_or(|family| family == *own)));
    let (_, name, settings) = pick(&cases, run.choices[0]);
    let mut settings: Value = serde_json::from_str(settings).unwrap();
    settings["on_invalid"] = pick(&["error", "skip", "replace"], run.choices[1]).into();
    let Some(target) = settings["target"].as_str() else { return (run.write(name, run.bytes), settings) };
    settings["target"] = json!(run.write(target, run.halves()[1]));
    (run.write(name, run.halves()[0]), settings)
}

/// Small parts make small blocks.
fn in_pieces(run: &Run) -> Value {
    json!({ "part_size": 1 + run.choices[1], "threads": pick(&[1, 1, 1, 3], run.choices[1]) })
}

/// The JSON lines, and what was dropped. None for a refusal.
fn printed(run: &Run, path: &PathBuf, layers: &[Value]) -> Option<(String, BTreeMap<String, u64>)> {
    let mut out = Vec::new();
    let dropped = textmill::cat([&**path], &options(layers), None, None, &mut out, &run.context).ok()?;
    Some((String::from_utf8(out).unwrap(), dropped))
}

/// The records are JSON, do not depend on blocks or threads, and with those dropped make up the file's lines.
pub fn cat(run: &Run, family: &str) {
    let (path, settings) = case(run, Some(family));
    let whole = printed(run, &path, std::slice::from_ref(&settings));
    assert_eq!(whole, printed(run, &path, &[settings.clone(), in_pieces(run)]));
    let Some((lines, dropped)) = whole else { return };
    lines.lines().for_each(|line| _ = serde_json::from_str::<&RawValue>(line).unwrap());

    let Some(text) = str::from_utf8(run.bytes).ok().filter(|text| !text.starts_with(['\u{feff}', 'B', 'P']))
    else {
        return;
    };
    let is_row = |line: &&str| match settings["format"].as_str() {
        Some(_) => !line.chars().all(crate::loaders::is_space),
        None => line.ends_with('\n') || !line.chars().all(crate::loaders::is_space),
    };
    if settings["format"] == "jsonl" || family == "text" && settings.as_object().unwrap().len() == 1 {
        let accounted = lines.lines().count() + dropped.values().sum::<u64>() as usize;
        assert_eq!(accounted, text.split_inclusive('\n').filter(is_row).count());
    }
}

/// The cache gives the records that `cat` prints.
pub fn load(run: &Run) {
    let (path, settings) = case(run, None);
    let Some((lines, dropped)) = printed(run, &path, std::slice::from_ref(&settings)) else { return };
    let source = stream(path.to_str().unwrap(), &fs_err::read(&path).unwrap());
    // Any of the other splits may be broken.
    let Ok(data) = textmill::load_with([source], &options(&[settings, in_pieces(run)]), &run.context) else {
        return;
    };
    let records = data.split(data.split_names().next().unwrap()).unwrap();
    assert_eq!((records.len(), records.dropped()), (lines.lines().count(), &dropped));
    for (record, line) in records.iter().zip(lines.lines()) {
        let found = serde_json::to_string(&record).unwrap();
        if let (Ok(Value::Object(found)), Ok(Value::Object(expected))) =
            (serde_json::from_str(&found), serde_json::from_str(line))
        {
            // Numbers may be spelled otherwise.
            for (name, text) in expected.iter().filter(|(_, value)| value.is_string()) {
                assert_eq!(&found[name], text);
            }
        }
    }
}

/// A store is sound and usable, and its ids do not depend on parts, blocks or threads.
pub fn prepare(run: &Run) {
    let (path, settings) = case(run, None);
    let tokenizer = ["words", "basic-english", "spaces", "chars", "bytes", "words", "bpe"];
    let tokenizer = pick(&tokenizer, run.choices[1]);
    let tokenizing = json!({
        // A first part of a few bytes is too little to tell a binary file by.
        "encoding": "utf-8",
        "tokenizer": tokenizer,
        "lowercase": run.choices[1] % 5 == 4,
        "vocab_size": (tokenizer == "bpe").then_some(280),
    });
    let [whole, pieces] = [json!({}), in_pieces(run)].map(|cuts| {
        let options = options(&[tokenizing.clone(), settings.clone(), cuts]);
        textmill::prepare_with([&*path], &options, &run.context).ok().map(|prepared| prepared.corpus)
    });
    assert_eq!(whole.as_ref().map(|one| one.fingerprint()), pieces.as_ref().map(|one| one.fingerprint()));
    if let Some(corpus) = pieces {
        corpus.verify(&run.context).unwrap();
        damage::use_store(run, &corpus);
    }
}
