use super::*;

/// The number of tokens in each row under the textbook's best-fit-decreasing, sorted.
fn plain_best_fit(lengths: &[usize], length: usize) -> Vec<usize> {
    let cut = |&len: &usize| std::iter::repeat_n(length, len / length).chain([len % length]);
    let mut pieces = Vec::from_iter(lengths.iter().flat_map(cut).filter(|&len| len > 0));
    pieces.sort_unstable();
    let mut rows: Vec<usize> = Vec::new();
    for piece in pieces.into_iter().rev() {
        match rows.iter_mut().filter(|used| **used + piece <= length).max() {
            Some(used) => *used += piece,
            None => rows.push(piece),
        }
    }
    rows.sort_unstable();
    rows
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn packing_is_best_fit_decreasing_over_whole_documents(
        mut lengths in prop::collection::vec(prop_oneof![0..6usize, 0..40usize], 0..80), length in 1..25usize,
        batch_size in 1..4usize, size in 1..4usize, shuffle: bool,
    ) {
        lengths.push(1);
        let (train, documents) = (counting(&lengths), records(&lengths, 0));
        let options = Options { shuffle: Some(shuffle), drop_last: Some(false), ..Options::default() };
        let ranks = world(size, &options, |options| train.packed(batch_size, length, options)).unwrap();
        let (mut pieces, mut used) = (Vec::new(), Vec::new());
        for batch in together(&ranks) {
            let Values::Offsets(cu_seqlens) = &batch.get("cu_seqlens").unwrap().values else { panic!() };
            assert_eq!((cu_seqlens[0], cu_seqlens[cu_seqlens.len() - 1]), (0, (batch_size * length) as i32));
            let mut segment = 0;
            for pair in cu_seqlens.windows(2) {
                let (start, end) = (pair[0] as usize, pair[1] as usize);
                assert!(start < end && start / length == (end - 1) / length);
                let [inputs, targets, positions, segments] =
                    ["inputs", "targets", "positions", "segments"].map(|name| &batch.ids(name)[start..end]);
                let is_real = batch.mask("mask")[start];
                assert!(batch.mask("mask")[start..end].iter().all(|&mask| mask == is_real));
                segment = if start % length == 0 { 1 } else { segment + 1 };
                for at in 0..end - start {
                    let ends_document = documents.iter().any(|document| document.last() == Some(&(inputs[at] as u32)));
                    let target = if ends_document { -100 } else { inputs[at] + 1 };
                    let expected = if is_real { [inputs[at], target, at as i64, segment] } else { [0, -100, 0, 0] };
                    assert_eq!([inputs[at], targets[at], positions[at], segments[at]], expected);
                }
                pieces.extend(is_real.then(|| Vec::from_iter(inputs.iter().map(|&id| id as u32))));
            }
            used.extend(batch.mask("mask").chunks(length).map(|row| row.iter().filter(|&&mask| mask).count()));
        }
        pieces.sort();
        assert_eq!(pieces, Vec::from_iter(documents.iter().flat_map(|document| document.chunks(length))));
        used.retain(|&used| used > 0);
        used.sort_unstable();
        assert_eq!(used, plain_best_fit(&lengths, length));
    }
}

#[test]
fn documents_change_company_by_epoch() {
    let packed = counting(&[2; 40]).packed(1, 8, &Options::default()).unwrap();
    let company = |epoch| {
        let rows = together(&[packed.epoch(epoch)]);
        BTreeSet::from_iter(rows.iter().map(|row| BTreeSet::from_iter(row.ids("inputs").to_vec())))
    };
    assert!(company(0).is_disjoint(&company(1)));
}

#[test]
fn too_little_to_pack() {
    assert_refused(
        counting(&[3, 3]).packed(2, 8, &Options::default()),
        "fill 1 rows of 8: too few for a batch of 2",
    );
    assert_refused(counting(&[0, 0]).packed(2, 8, &in_order()), "has no tokens");
}
