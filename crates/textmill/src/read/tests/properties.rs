//! The scanners against plain twins, on random input.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::read::json::brackets;
use crate::read::scan::Scan;
use crate::read::table::Dialect;

fn strung(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn json_is_sound_where_serde_says_so(
        text in strung(&["[", "]", "{\"a\":", "}", ",", " ", "\"", "\"é\\n\"", "\\u00e9", "\\", "\t", "0", "1", "-", ".", "e", "null"], 7),
    ) {
        let (mut json, mut copy) = (Scan::new(text.as_bytes()), Vec::new());
        let is_sound = json.copy(&mut copy).is_ok() && json.is_done();
        prop_assert_eq!(is_sound, serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok());
        if is_sound {
            prop_assert_eq!(serde_json::from_slice::<Value>(&copy).ok(), serde_json::from_str(&text).ok());
        }
    }

    #[test]
    fn strings_unescape_as_in_serde(
        text in strung(&["a", "0123456789abcdef", "é", "\\\\", "\\\"", "\\/", "\\b", "\\f", "\\t", "\\u0000", "\\u4E2d", "\\ud83d", "\\ude00", "\\u12"], 12),
    ) {
        let (json, mut found) = (format!("\"{text}\""), Vec::new());
        let found = Scan::new(json.as_bytes()).string(&mut found).ok().map(|()| found);
        prop_assert_eq!(found, serde_json::from_str::<String>(&json).ok().map(String::into_bytes));
    }

    #[test]
    fn brackets_in_strings_are_passed_over(
        strings in prop::collection::vec(strung(&["\\\\", "\\\"", "[", "}", "abcdefg"], 40), 0..6),
    ) {
        let (mut text, mut expected, mut found) = (String::new(), Vec::new(), Vec::new());
        for string in strings {
            expected.extend([text.len(), text.len() + string.len() + 3]);
            text += &format!("[\"{string}\"}}");
        }
        brackets(text.as_bytes(), |at, _| found.push(at));
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn a_table_is_cut_where_a_row_ends(
        text in strung(&["\"", "\"\"", ",", ", ", "\n", "\r\n", "a", "0123456789abcdefghij"], 30), is_spaced: bool,
    ) {
        let dialect = Dialect { delimiter: b',', quote: Some(b'"'), strips: false, is_spaced };
        let (bytes, mut ends) = (text.as_bytes(), vec![0]);
        let mut is_sound = true;
        while is_sound && ends[ends.len() - 1] < bytes.len() {
            is_sound = dialect.split(bytes, ends[ends.len() - 1], &mut Vec::new()).map(|end| ends.push(end)).is_ok();
        }
        let last = ends.into_iter().rfind(|&end| bytes[..end].ends_with(b"\n"));
        let cut = dialect.after_last_row(bytes);
        prop_assert!(cut == last || !is_sound && cut > last);
    }
}
