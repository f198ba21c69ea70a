use std::io::Cursor;
use std::path::Path;

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::cache::Bucket;
use crate::read::Kind;
use crate::{Context, Options, Source};

fn printed(path: &Path, context: &Context) -> Vec<serde_json::Value> {
    let mut out = Vec::new();
    crate::cat([path], &Options::default(), None, None, &mut out, context).unwrap();
    serde_json::Deserializer::from_slice(&out).into_iter().map(Result::unwrap).collect()
}

fn loaded(source: impl Into<Source>, context: &Context) -> Records {
    load_with([source], &Options::default(), context).unwrap().split("train").unwrap().clone()
}

fn any_value() -> impl Strategy<Value = serde_json::Value> {
    prop_oneof![
        Just(json!(null)),
        any::<bool>().prop_map(|flag| json!(flag)),
        any::<u64>().prop_map(|number| json!(number)),
        any::<i16>().prop_map(|number| json!(f64::from(number) / 4.0)),
        "[a\"\\\\\né]{0,3}".prop_map(|text| json!(text)),
        prop::collection::vec("[aé]{0,2}", 0..3).prop_map(|list| json!(list)),
        prop::collection::vec(-2..2, 0..3).prop_map(|list| json!(list)),
        Just(json!({"deep": [1, {"x": null}]})),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default()
    })]

    #[test]
    fn records_are_what_cat_prints(
        records in prop::collection::vec(prop::collection::btree_map("[abc\"]", any_value(), 0..4), 1..12),
        surveyed in 0..3usize,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let (path, context) = (folder.path().join("a.jsonl"), Context::new(folder.path().join("cache")));
        let mut lines = Vec::from_iter(records.iter().map(|record| json!(record).to_string()));
        // Long records end the survey, so that later ones have extras.
        let at = surveyed.min(lines.len());
        lines.splice(at..at, vec![json!({"long": "x".repeat(60_000)}).to_string(); 2]);
        fs_err::write(&path, lines.join("\n")).unwrap();

        let (expected, records) = (printed(&path, &context), loaded(&*path, &context));
        prop_assert_eq!(records.len(), expected.len());
        for (record, expected) in records.iter().zip(&expected) {
            prop_assert_eq!(&json!(record), expected);
            for field in records.fields() {
                prop_assert_eq!(&json!(record.get(&field.name)), &expected[&field.name]);
            }
        }
    }
}

#[test]
fn lists_nulls_and_extras_stay_with_their_records_across_parts() {
    let folder = tempfile::tempdir().unwrap();
    let record = |index: usize| {
        let mut record = json!({"n": index, "list": vec!["x".repeat(900); index % 3], "text": null});
        if !index.is_multiple_of(5) {
            record["text"] = json!(index.to_string());
        }
        if index > 1000 && index.is_multiple_of(7) {
            (record["n"], record["late"]) = (json!(0.5), json!(true));
        }
        record
    };
    let lines = String::from_iter((0..12_000).map(|index| format!("{}\n", record(index))));
    let records = loaded(Source::reader("a.jsonl", Cursor::new(lines)), &Context::new(folder.path()));
    assert!(records.part(2).is_some());
    assert!((0..12_000).all(|index| json!(records.get(index)) == record(index)));
    assert!(records.get(12_000).is_none());
    let kinds = Vec::from_iter(records.fields().iter().map(|field| field.kind));
    assert_eq!(kinds, [Kind::Float, Kind::TextList, Kind::Text, Kind::Bool]);
}

#[test]
fn a_split_is_parsed_once_and_only_when_it_is_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let (files, cache) = (folder.path().join("data"), folder.path().join("cache"));
    fs_err::create_dir(&files).unwrap();
    fs_err::write(files.join("train.txt"), b"\xff\n").unwrap();
    fs_err::write(files.join("dev.txt"), "a\n\nb").unwrap();
    let valid = |context: &Context| {
        let data = load_with([&*files], &Options::default(), context).unwrap();
        assert_eq!(Vec::from_iter(data.split_names()), ["train", "valid"]);
        json!(Vec::from_iter(data.split("dev").unwrap().iter().map(|record| record.get("text"))))
    };
    let context = Context::new(&cache);
    assert_eq!(valid(&context), json!(["a", "", "b"]));
    assert_eq!(valid(&Context::new(&cache).on_progress(|_| panic!("it was read"))), json!(["a", "", "b"]));

    let [entry] = &context.cache().list().unwrap()[..] else { panic!("not one entry") };
    assert_eq!((entry.bucket, entry.file.as_deref()), (Bucket::Records, Some("valid")));
    context.cache().clean(&[files.display().to_string()]).unwrap();
    assert!(!entry.path.exists());
}
