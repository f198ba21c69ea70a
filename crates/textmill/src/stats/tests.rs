//! The pass over a store against plain counting, for any stretch length, run length and thread count.

use std::collections::{BTreeMap, HashSet};
use std::io::Cursor;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::Options;
use crate::Source;

type Record = [Vec<String>; 2];

/// Few words and short texts, so that records repeat, and some long ones that differ only at one end.
fn records() -> impl Strategy<Value = Vec<Record>> {
    let text = || {
        let words = |len| prop::collection::vec("[abc]", len);
        (words(0..3), prop::sample::select(&[0, 0, 0, 70][..]), words(0..2))
            .prop_map(|(start, padding, end)| [start, vec!["x".into(); padding], end].concat())
    };
    prop::collection::vec([text(), text()], 0..150).prop_map(|mut records| {
        records.push([vec!["a".into(), "b".into(), "c".into(), "x".into()], vec!["a".into()]]);
        records
    })
}

fn prepared(splits: &[Vec<Record>; 3], context: &Context) -> Corpus {
    let sources = ["train", "valid", "test"].iter().zip(splits).map(|(name, records)| {
        let line = |(index, [first, second]): (usize, &Record)| {
            let (first, second) = (first.join(" "), second.join(" "));
            format!("{}\n", serde_json::json!({"first": first, "second": second, "class": index % 3 / 2}))
        };
        let lines = String::from_iter(records.iter().enumerate().map(line));
        Source::reader("rows.jsonl", Cursor::new(lines)).in_split(name)
    });
    let options = Options {
        field: vec!["first".into(), "second".into()],
        label: Some("class".into()),
        classes: Some(vec!["0".into(), "1".into()]),
        ..Options::default()
    };
    crate::prepare_with(sources, &options, context).unwrap().corpus
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_pass_equals_plain_counting(
        splits in [records(), records(), records()],
        stretch_len in prop_oneof![3..80u64, Just(1 << 17)],
        run_len in prop_oneof![1..60usize, Just(1 << 20)],
        buckets in 1..9u64,
        threads in 1..4usize,
    ) {
        let cache = tempfile::tempdir().unwrap();
        let context = Context::new(cache.path());
        let corpus = prepared(&splits, &context);
        let (mut scan, mut repeats) = (Scan::new(&corpus, threads, &context), Repeats::new(buckets << 15, &context));
        (scan.stretch_len, repeats.run_len) = (stretch_len, run_len);
        let stats = in_pool(threads, || of(&corpus, &scan, repeats)).unwrap().unwrap();
        prop_assert_eq!(&stats, &corpus.stats(&context).unwrap());

        let markers = samples::marker_count(&corpus.split("train").unwrap(), corpus.split("train").unwrap().tokens());
        let has_text = |record: &&Record| record.iter().any(|text| !text.is_empty());
        let of_train = HashSet::<_>::from_iter(splits[0].iter());
        for ((name, found), records) in stats.splits.iter().zip(&splits) {
            let texts = Vec::from_iter(records.iter().filter(has_text));
            prop_assert_eq!(found.blank as usize, records.len() - texts.len());
            prop_assert_eq!(found.duplicates as usize, texts.len() - HashSet::<_>::from_iter(&texts).len());
            let in_train = texts.iter().filter(|record| of_train.contains(**record)).count() as u64;
            prop_assert_eq!(found.in_train, (name != "train").then_some(in_train));
            prop_assert_eq!(found.types, 4 + markers);
            prop_assert_eq!(found.labels[0].1.counts[1].1 as usize, records.len() / 3);

            let mut lengths = Vec::from_iter(records.iter().map(|[_, second]| second.len() as u64 + markers));
            lengths.sort_unstable();
            let Lengths { min, p50, p90, max, .. } = found.lengths[1].1;
            let ranks = [1, lengths.len().div_ceil(2), (9 * lengths.len()).div_ceil(10), lengths.len()];
            prop_assert_eq!([min, p50, p90, max], ranks.map(|rank| lengths[rank - 1]));

            let mut pairs = BTreeMap::<_, u64>::new();
            let rounded = |text: &Vec<String>| match text.len() as u64 + markers { len @ ..64 => len, len => len / 2 * 2 };
            records.iter().for_each(|record| *pairs.entry(record.each_ref().map(rounded)).or_default() += 1);
            prop_assert_eq!(&found.length_pairs, &Vec::from_iter(pairs));
        }
    }
}

#[test]
fn curves_rank_by_count_and_cover_by_the_order_of_train() {
    let cache = tempfile::tempdir().unwrap();
    let context = Context::new(cache.path());
    let sources = [("train", "c b b a a a a"), ("valid", "c c c a new")]
        .map(|(split, text)| Source::reader("text", Cursor::new(text)).in_split(split));
    let options =
        Options { no_eos: true, vocab_order: Some(crate::VocabOrder::FirstSeen), ..Options::default() };
    let stats = crate::prepare_with(sources, &options, &context).unwrap().corpus.stats(&context).unwrap();
    let [train, valid] = [0, 1].map(|split| &stats.splits[split].1.curves[0].1);
    assert_eq!(train.frequency, [(1, 4), (2, 2), (3, 1)]);
    assert_eq!(train.coverage, [(1, 4.0 / 7.0), (2, 6.0 / 7.0), (3, 1.0)]);
    assert_eq!(valid.frequency, [(1, 3), (2, 1), (3, 1)]);
    assert_eq!(valid.coverage, [(1, 0.2), (2, 0.2), (3, 0.8)]);
}
