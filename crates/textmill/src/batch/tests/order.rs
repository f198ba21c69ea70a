use std::collections::HashMap;

use super::*;
use crate::batch::order::Order;

fn shuffled(seed: u64, epoch: u64, len: u64) -> Vec<u64> {
    let order = Options { seed, ..Options::default() }.order().with(epoch);
    (0..len).map(|position| order.at(position, len)).collect()
}

#[test]
fn an_order_is_a_bijection() {
    for len in (0..70).chain([255, 256, 257, 1025, 4097, 65537]) {
        let mut numbers = shuffled(len, 0, len);
        numbers.sort_unstable();
        assert_eq!(numbers, Vec::from_iter(0..len));
    }
    let far = BTreeSet::from_iter((1..1000).map(|back| Order(Some(1)).at(u64::MAX - back, u64::MAX)));
    assert_eq!(far.len(), 999);
}

#[test]
fn seed_and_epoch_do_not_stand_in_for_each_other() {
    let orders =
        BTreeSet::from_iter((0..20).flat_map(|seed| (0..20).map(move |epoch| shuffled(seed, epoch, 50))));
    assert_eq!(orders.len(), 400);
}

fn chi_square<K: std::hash::Hash + Eq>(draws: impl Iterator<Item = K>, cells: usize) -> f64 {
    let mut counts = HashMap::new();
    draws.for_each(|draw| *counts.entry(draw).or_insert(0.0) += 1.0);
    assert_eq!(counts.len(), cells);
    let expected = counts.values().sum::<f64>() / cells as f64;
    counts.values().map(|count| (count - expected).powi(2) / expected).sum()
}

#[test]
fn orders_look_random() {
    // Each limit is four standard deviations above the mean.
    assert!(chi_square((0..12_000).map(|epoch| shuffled(0, epoch, 5)), 120) < 181.0);
    let long = shuffled(0, 0, 100_000);
    assert!(chi_square(long.windows(2).map(|pair| (pair[0] / 10_000, pair[1] / 10_000)), 100) < 156.0);
    assert!(chi_square(long.windows(2).map(|pair| (pair[0] % 10, pair[1] % 10)), 100) < 156.0);
}

/// The Python tests read the same file. Its values must never change: users' checkpoints depend on them.
#[test]
fn golden_orders() {
    let golden: serde_json::Value = serde_json::from_str(include_str!("golden.json")).unwrap();
    let train = prepared(&serde_json::from_value::<Vec<usize>>(golden["lengths"].clone()).unwrap());
    let options = &Options { seed: golden["seed"].as_u64().unwrap(), ..Options::default() };
    let source = train.packed(2, 8, &Options::default()).unwrap();
    for (name, batches) in [
        ("windows", train.windows(2, 4, options)),
        ("padded", train.padded(Size::Rows(2), options)),
        ("max_tokens", train.padded(Size::MaxTokens(20), options)),
        ("packed", train.packed(2, 8, options)),
        ("mix", crate::mix(&[(source.clone(), 0.7), (source, 0.3)], options)),
    ] {
        let batches = batches.unwrap().epoch(golden["epoch"].as_u64().unwrap());
        let first_ids = Vec::from_iter(batches.iter().take(6).map(|batch| first_ids(&batch.unwrap())));
        let found =
            serde_json::json!({"first_ids": first_ids, "fingerprint": batches.repeat().state().fingerprint});
        assert_eq!(found, golden["orders"][name], "{name}");
    }
    let far = [0, 1, 9_999_999_999].map(|position| options.order().with(2).at(position, 10_000_000_000));
    assert_eq!(serde_json::json!(far), golden["among_ten_billion"]);
}
