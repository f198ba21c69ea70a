use super::*;
use crate::mix;

/// Source `n` has ids from `1000 × n`.
fn sources(tokens: &[usize], weights: &[f64], batch_size: usize) -> Vec<(Batches, f64)> {
    let source = |(index, (&tokens, &weight))| {
        let column = ("text", ColumnKind::Tokens, records(&[tokens], 1000 * index as u32));
        (
            written("train", Markers::default(), &[column])
                .windows(batch_size, 1, &Options::default())
                .unwrap(),
            weight,
        )
    };
    tokens.iter().zip(weights).enumerate().map(source).collect()
}

fn stream(batches: &Batches) -> impl Iterator<Item = i64> + use<> {
    batches.repeat().flat_map(|batch| first_ids(&batch.unwrap()))
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn shares_hold_over_every_stretch(weights in prop::collection::vec(0.001..1.0, 1..8), seed: u64, epoch in 0..1u64 << 50) {
        let tokens = Vec::from_iter((0..weights.len()).map(|index| 5 + index));
        let mixed = mix(&sources(&tokens, &weights, 3), &Options { seed, ..Options::default() }).unwrap();
        let (mut counts, total) = (vec![0.0; weights.len()], weights.iter().sum::<f64>());
        for (rows, id) in (1..2000).zip(stream(&mixed.epoch(epoch))) {
            counts[id as usize / 1000] += 1.0;
            assert!(counts.iter().zip(&weights).all(|(count, weight)| (count - f64::from(rows) * weight / total).abs() < 3.0));
        }
    }
}

#[test]
fn a_tiny_weight_gets_its_share() {
    for scale in [1.0, 1e-300, f64::MAX] {
        let mixed = mix(&sources(&[101, 101], &[scale, scale / 49_999.0], 100), &Options::default()).unwrap();
        assert_eq!(stream(&mixed).take(200_000).filter(|&id| id >= 1000).count(), 4);
    }
}

#[test]
fn a_source_gives_every_row_before_it_repeats_one() {
    let mixed = mix(&sources(&[12, 31], &[0.6, 0.4], 4), &Options::default()).unwrap();
    assert_eq!(mixed.len(), 11);
    let small = Vec::from_iter(stream(&mixed).filter(|&id| id < 1000).take(55));
    assert!(small.chunks(11).all(|pass| BTreeSet::from_iter(pass).len() == 11));
    assert_eq!(BTreeSet::from_iter(small.chunks(11)).len(), 5);
}

#[test]
fn padded_rows_come_from_their_own_store() {
    let source = |text: Vec<u32>, label| {
        let columns =
            [("text", ColumnKind::Tokens, vec![text; 2]), ("label", ColumnKind::Label, vec![vec![label]; 2])];
        (
            written("train", Markers::default(), &columns)
                .padded(Size::Rows(2), &Options::default())
                .unwrap(),
            1.0,
        )
    };
    let batch =
        mix(&[source(vec![1], 0), source(vec![2, 3], 1)], &Options::default()).unwrap().get(0).unwrap();
    let found = BTreeSet::from_iter(rows(&batch, "text").into_iter().zip(batch.ids("label").iter().copied()));
    assert_eq!(found, [(vec![1, 0], 0), (vec![2, 3], 1)].into());
}

#[test]
fn bad_sources() {
    let (train, plain) = (counting(&[20, 20]), &Options::default());
    let first = train.windows(2, 4, plain).unwrap();
    let with =
        |second: Result<Batches>, weight| mix(&[(first.clone(), 1.0), (second.unwrap(), weight)], plain);
    for weight in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_refused(with(Ok(first.clone()), weight), "source 1 of mix has the weight");
    }
    assert_refused(mix(&[], plain), "no sources");
    assert_refused(
        with(train.windows(2, 5, plain), 1.0),
        "2 rows of windows of 5, but source 0 has 2 rows of windows of 4",
    );
    assert_refused(with(train.windows(3, 4, plain), 1.0), "same batcher, batch_size and length");
    assert_refused(with(train.packed(2, 4, plain), 1.0), "same batcher, batch_size and length");
    assert_refused(with(train.bptt(2, 4, plain), 1.0), "cannot be shared by rows");
    assert_refused(with(train.padded(Size::MaxTokens(20), plain), 1.0), "cannot be shared by rows");
    assert_refused(with(with(Ok(first.clone()), 1.0), 1.0), "cannot be shared by rows");
    assert_refused(with(prepared(&[40]).windows(2, 4, plain), 1.0), "another vocabulary");
    assert_refused(with(Ok(first.epoch(1)), 1.0), "has an epoch of its own");
    let ranked = Options { rank: Some(0), world_size: Some(2), ..Options::default() };
    assert_refused(with(train.windows(2, 4, &ranked), 1.0), "has a rank of its own");
    assert!(mix(&[(train.windows(2, 4, &ranked).unwrap(), 1.0)], &ranked).is_ok());
}
