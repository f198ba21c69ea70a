use super::*;

const MARKERS: Markers = Markers { pad: Some(9), unk: None, bos: Some(7), eos: Some(8) };

fn only_batch(markers: Markers, columns: &[(&str, ColumnKind, Vec<Vec<u32>>)]) -> Batch {
    written("test", markers, columns).padded(Size::Rows(8), &in_order()).unwrap().get(0).unwrap()
}

fn pairs(lengths: &[(usize, usize)]) -> Fixture {
    let (sources, targets): (Vec<_>, Vec<_>) = lengths.iter().copied().unzip();
    let columns = [("source", records(&sources, 10)), ("target", records(&targets, 10))];
    written("train", MARKERS, &columns.map(|(name, records)| (name, ColumnKind::Tokens, records)))
}

fn real_rows(batches: &[Batch]) -> Vec<i64> {
    batches.iter().flat_map(|batch| batch.ids("row_index")).copied().filter(|&index| index != -100).collect()
}

#[test]
fn a_decoder_predicts_every_target_id_but_the_start_marker() {
    let with_targets = |markers, targets: [&[u32]; 2]| {
        let source = ("source", ColumnKind::Tokens, vec![vec![1], vec![2, 3]]);
        only_batch(markers, &[source, ("target", ColumnKind::Tokens, targets.map(Vec::from).into())])
    };
    let batch = with_targets(MARKERS, [&[7, 4, 5, 8], &[7, 8]]);
    assert_eq!(rows(&batch, "source"), [[1, 9], [2, 3]]);
    assert_eq!(rows(&batch, "target"), [[7, 4, 5, 8], [7, 8, 9, 9]]);
    assert_eq!(rows(&batch, "decoder_inputs"), [[7, 4, 5], [7, 9, 9]]);
    assert_eq!(rows(&batch, "decoder_targets"), [[4, 5, 8], [8, -100, -100]]);
    assert_eq!(batch.mask("decoder_mask"), [true, true, true, true, false, false]);

    for (markers, start, pad) in
        [(Markers { bos: None, ..MARKERS }, 8, 9), (MARKERS, 8, 9), (Markers::default(), 0, 0)]
    {
        let batch = with_targets(markers, [&[4, 5, 6], &[]]);
        assert_eq!(rows(&batch, "decoder_inputs"), [[start, 4, 5], [pad; 3]]);
        assert_eq!(rows(&batch, "decoder_targets"), [[4, 5, 6], [-100; 3]]);
    }
}

#[test]
fn tags_labels_scores_and_spans() {
    let text = |name| (name, ColumnKind::Tokens, vec![vec![7, 1, 2, 8], vec![7, 3, 8]]);
    let none = u16::MAX.into();
    let tagged = only_batch(
        MARKERS,
        &[text("tokens"), ("upos", ColumnKind::Tags, vec![vec![none, 0, 5, none], vec![none, 2, none]])],
    );
    assert_eq!(rows(&tagged, "upos"), [[-100, 0, 5, -100], [-100, 2, -100, -100]]);
    assert_eq!(tagged.mask("upos_mask"), [false, true, true, false, false, true, false, false]);
    assert_eq!(tagged.ids("upos_lengths"), [4, 3]);

    let labelled = only_batch(MARKERS, &[text("text"), ("class", ColumnKind::Label, vec![vec![], vec![0]])]);
    assert_eq!(labelled.ids("label"), [-100, 0]);
    let names = Vec::from_iter(labelled.arrays.iter().map(|array| &array.name));
    assert_eq!(names, ["text", "text_mask", "text_lengths", "label", "row_mask", "row_index"]);

    let scored = only_batch(
        MARKERS,
        &[text("text"), ("score", ColumnKind::Score, vec![vec![2.5f32.to_bits()], vec![]])],
    );
    assert!(
        matches!(&scored.get("label").unwrap().values, Values::Scores(scores) if scores[0] == 2.5 && scores[1].is_nan())
    );

    let answered = only_batch(
        MARKERS,
        &[text("context"), ("answers", ColumnKind::Spans, vec![vec![1, 2, 2, 2], vec![]])],
    );
    assert_eq!([answered.ids("start_positions"), answered.ids("end_positions")], [[1, -100], [2, -100]]);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn every_record_is_in_one_row_or_counted(
        lengths in prop::collection::vec((0..9usize, prop_oneof![0..9usize, 0..40usize]), 1..330), size in 1..4usize,
        rows_or_tokens in prop_oneof![(1..4usize).prop_map(Size::Rows), (40..160usize).prop_map(Size::MaxTokens)],
        shuffle: bool, bucket: Option<bool>,
    ) {
        let (train, options) = (pairs(&lengths), Options { shuffle: Some(shuffle), bucket, ..Options::default() });
        let ranks = world(size, &options, |options| train.padded(rows_or_tokens, options));
        prop_assume!(ranks.is_ok() || !shuffle || lengths.len() >= 130);
        let ranks = ranks.unwrap();
        let batches = together(&ranks);
        for batch in &batches {
            for (column, name) in train.columns().iter().zip(["source", "target"]) {
                let width = batch.shape(name)[1];
                if let Size::MaxTokens(max_tokens) = rows_or_tokens {
                    assert!(batch.ids(name).len() <= max_tokens);
                }
                for (at, (row, &index)) in rows(batch, name).iter().zip(batch.ids("row_index")).enumerate() {
                    assert_eq!(batch.mask("row_mask")[at], index != -100);
                    let mut record = if index == -100 { Vec::new() } else { column.record::<i64>(index as u64).unwrap() };
                    let mask = Vec::from_iter((0..width).map(|at| at < record.len()));
                    assert_eq!(batch.mask(&format!("{name}_mask"))[at * width..][..width], mask);
                    assert_eq!(batch.ids(&format!("{name}_lengths"))[at], record.len() as i64);
                    assert!(record.len() <= width);
                    record.resize(width, 9);
                    assert_eq!(*row, record);
                }
            }
        }
        let (seen, left_out) = (real_rows(&batches), ranks[0].left_out().unwrap().rows as usize);
        assert_eq!((BTreeSet::from_iter(&seen).len(), seen.len() + left_out), (seen.len(), lengths.len()));
        assert!(shuffle || left_out == 0);
        let is_sorted = bucket.unwrap_or(matches!(rows_or_tokens, Size::MaxTokens(_)));
        assert!(shuffle || is_sorted || seen.is_sorted());
    }
}

#[test]
fn five_rows_on_two_ranks() {
    let train = counting(&[1, 2, 3, 4, 5]);
    let indices = |size, batch_size| {
        let ranks =
            world(size, &in_order(), |options| train.padded(Size::Rows(batch_size), options)).unwrap();
        Vec::from_iter(
            together(&ranks).iter().map(|batch| (batch.ids("row_index").to_vec(), batch.shape("text")[1])),
        )
    };
    assert_eq!(indices(2, 2), [(vec![0, 1], 4), (vec![2, 3], 4), (vec![4], 5), (vec![-100], 5)]);
    assert_eq!(indices(1, 4), [(vec![0, 1, 2, 3], 4), (vec![4], 5)]);
}

#[test]
fn evaluation_splits_lose_nothing_even_when_shuffled() {
    let valid = written("valid", MARKERS, &[("text", ColumnKind::Tokens, records(&[2; 5], 10))]);
    for batch_size in [2, 64] {
        let padded = valid.padded(Size::Rows(batch_size), &Options::default()).unwrap();
        assert_eq!(real_rows(&together(&[padded])).len(), 5);
        assert_eq!(valid.packed(batch_size, 2, &Options::default()).unwrap().left_out().unwrap().rows, 0);
    }
}

#[test]
fn buckets_cut_the_padding() {
    let train = counting(&Vec::from_iter((0..2000).map(|record| 1 + record * 7 % 30)));
    let padding = |size, bucket| {
        let batches = together(&[train.padded(size, &Options { bucket, ..Options::default() }).unwrap()]);
        let masks = Vec::from_iter(batches.iter().flat_map(|batch| batch.mask("text_mask")));
        masks.iter().filter(|mask| !**mask).count() as f64 / masks.len() as f64
    };
    for size in [Size::Rows(8), Size::MaxTokens(200)] {
        assert!(padding(size, None) < 0.02 && padding(size, Some(false)) > 0.3);
    }
}

#[test]
fn bad_arguments() {
    let (train, plain) = (pairs(&[(2, 3), (2, 12), (9, 2)]), Options::default());
    assert_refused(train.padded(Size::MaxTokens(8), &plain), "record 1 of train has 12 tokens");
    assert_refused(train.padded(Size::MaxTokens(0), &plain), "pass a max_tokens of 1 or more");
    assert_refused(train.padded(Size::Rows(0), &plain), "pass a batch_size of 1 or more");
    assert_refused(train.padded(Size::Rows(4), &plain), "train has 3 records: too few for a batch of 4");
    assert_refused(
        world(2, &plain, |options| train.padded(Size::MaxTokens(99), options)),
        "too few for 2 ranks",
    );
    assert_refused(counting(&[]).padded(Size::Rows(1), &in_order()), "has no records");
    let clash = written("train", MARKERS, &[("row", ColumnKind::Tokens, vec![vec![1]])]);
    assert_refused(clash.padded(Size::Rows(1), &plain), "two arrays called \"row_mask\"");
}
