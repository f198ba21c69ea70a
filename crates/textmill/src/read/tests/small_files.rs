//! Small files are read ahead and share blocks, which must not show. In blocks of one byte they share none.

use serde_json::{Value, json};

use super::{Output, outcome};

const CONTENTS: &[&[u8]] = &[
    b"a b\n",
    b"unended",
    b"",
    b"\n",
    b"a\n \t",
    b"a\r\nb\r\n",
    b"a\nb\r",
    b"one\n\ntwo\n",
    b"\xef\xbb\xbfmarked\n",
    b"\xff\xfew\0i\0d\0e\0",
];

/// Each of `contents` after each other.
fn all_pairs(contents: &[&'static [u8]], settings: &Value) -> Result<Output, String> {
    let pairs = contents.iter().flat_map(|first| contents.iter().flat_map(move |second| [*first, *second]));
    let files = Vec::from_iter(pairs.enumerate().map(|(number, bytes)| (format!("{number:03}.txt"), bytes)));
    outcome(&Vec::from_iter(files.iter().map(|(name, bytes)| (name.as_str(), *bytes))), settings)
}

#[test]
fn each_file_keeps_its_records() {
    for (record, per_round) in [("line", 13), ("paragraph", 9), ("file", 10)] {
        let output = all_pairs(CONTENTS, &json!({ "record": record })).unwrap();
        assert_eq!(output.records.len(), 2 * CONTENTS.len() * per_round, "{record}");
    }
}

#[test]
fn bad_bytes_stay_in_their_file() {
    for record in ["line", "paragraph", "file"] {
        let contents: &[&[u8]] = &[b"a\nb", b"c\n\xe4\xb8", b"\xadd\n"];
        let message = all_pairs(contents, &json!({ "record": record })).unwrap_err();
        assert!(message.starts_with("003.txt, line 2: not valid UTF-8"), "{message}");
        let skipped = all_pairs(contents, &json!({ "record": record, "on_invalid": "skip" })).unwrap();
        assert_eq!(skipped.dropped, json!({ "invalid": 12 }));
    }
}

#[test]
fn the_first_fault_is_told() {
    let message = all_pairs(&[b"a\n", b"\xff\n", b"only\rreturns"], &json!({})).unwrap_err();
    assert!(message.starts_with("003.txt, line 1: not valid UTF-8"), "{message}");
}
