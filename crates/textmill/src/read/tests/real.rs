//! Published counts and digests, on the real files.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::tests::shared;

/// Checks the number of records, and for some fields the digest of their texts or the number of their items.
#[track_caller]
fn check(source: &str, settings: Value, count: usize, fields: Value) {
    let Some(data) = shared("") else { return };
    let output = super::read(&data.join(source), &settings, 1 << 18, 1).unwrap();
    assert!(
        output == super::read(&data.join(source), &settings, 3000, 3).unwrap(),
        "{source} depends on blocks"
    );
    let summary = |(name, expected): (&String, &Value)| {
        let values = output.records.iter().map(|record| &record[name]);
        let found = if expected.is_string() {
            let lines = String::from_iter(values.flat_map(|text| [text.as_str().unwrap(), "\n"]));
            json!(hex::encode(Sha256::digest(lines))[..16])
        } else {
            json!(values.map(|list| list.as_array().unwrap().len()).sum::<usize>())
        };
        (name.clone(), found)
    };
    let found: Value = fields.as_object().unwrap().iter().map(summary).collect();
    assert_eq!((output.records.len(), found), (count, fields));
}

#[test]
fn translation() {
    let digests = |source, target| json!({"source": source, "target": target});
    let of = |split| json!({"pair": "de-en", "split": split});
    check("iwslt2017", of("valid"), 888, digests("955b509e0add3c88", "332bdaf3fbb29189"));
    check("iwslt2017", of("test"), 1568, digests("4535cb1b11d953c1", "92022377d2f5e269"));
    let chinese = json!({"pair": "zh-en", "test_set": "tst2017"});
    check("iwslt2017-test/archives", chinese, 1459, digests("ea848026188acd5f", "a655c3492dda7c31"));
    for (split, count) in [("train", 29_000), ("valid", 1014), ("test", 1000)] {
        check("multi30k", of(split), count, json!({}));
    }
}

#[test]
fn questions() {
    check("squad/dev-v1.1.json", json!({}), 10_570, json!({"question": "5715bb2a6473809f"}));
    check("xquad/xquad.zh.json", json!({}), 1190, json!({"answers": 1190}));
    let Some(data) = shared("") else { return };
    let records = super::read(&data.join("squad/cs224n-half"), &json!({}), 3000, 2).unwrap().records;
    let unanswered = records.iter().filter(|record| record["answers"] == json!([])).count();
    assert_eq!((records.len(), unanswered), (6078, 3168));
}

#[test]
fn tagging() {
    for (source, split, sentences, tokens) in [
        ("conll2000", "train", 8936, 211_727),
        ("conll2000", "test", 2012, 47_377),
        ("udpos", "train", 12_543, 204_605),
        ("udpos", "valid", 2002, 25_148),
        ("udpos", "test", 2077, 25_097),
        ("conll2003", "train", 3250, 51_362),
    ] {
        check(
            source,
            json!({"format": "conll", "split": split}),
            sentences,
            json!({"tokens": tokens, "tags2": tokens}),
        );
    }
    check("conllu", json!({}), 799, json!({"tokens": 12_480, "upos": 12_480}));
}

#[test]
fn stories_and_tables() {
    check("cnndm/cnn", json!({}), 16, json!({"article": "4eed391b546b6a63", "abstract": "302200a8af999b5d"}));
    for (source, settings, count) in [
        ("mrpc", json!({"format": "tsv"}), 4076),
        ("cola", json!({"columns": "source,label,_,text"}), 8551),
        ("sst2", json!({}), 67_349),
        ("stsb/sts-dev.csv", json!({"columns": "_,_,_,_,label,a,b,...", "label_type": "float"}), 1500),
        ("text/de/test.csv", json!({"columns": "label,text", "quote": "'"}), 1028),
        ("text/web", json!({}), 697),
        ("imdb", json!({"split": "test"}), 55),
        #[cfg(feature = "parquet")]
        ("parquet", json!({}), 10_004),
    ] {
        check(source, settings, count, json!({}));
    }
    let Some(data) = shared("") else { return };
    let news =
        super::read(&data.join("ag_news"), &json!({"columns": "label,text,text"}), 3000, 2).unwrap().records;
    let of_class = |class| news.iter().filter(|record| record["label"] == class).count();
    assert_eq!((news.len(), ["1", "2", "3", "4"].map(of_class)), (7600, [1900; 4]));
}
