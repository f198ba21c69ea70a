use super::*;

fn run(start: i64, len: usize) -> Vec<i64> {
    (start..).take(len).collect()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn windows_are_whole_distinct_and_accounted_for(
        tokens in 1..400usize, batch_size in 1..4usize, length in 1..50usize, stride in 1..12usize, size in 1..4usize,
    ) {
        let (train, options) = (counting(&[tokens]), Options { stride: Some(stride), ..Options::default() });
        let starts = Vec::from_iter((0..tokens.saturating_sub(length)).step_by(stride));
        let ranks = world(size, &options, |options| train.windows(batch_size, length, options));
        if starts.len() < batch_size * size {
            assert_refused(ranks, "pass a smaller batch_size");
            return Ok(());
        }
        let (ranks, mut seen) = (ranks.unwrap(), BTreeSet::new());
        for batch in together(&ranks) {
            assert_eq!(batch.shape("inputs"), [batch_size, length]);
            for (inputs, targets) in rows(&batch, "inputs").into_iter().zip(rows(&batch, "targets")) {
                assert!(starts.contains(&(inputs[0] as usize)) && seen.insert(inputs[0]));
                assert_eq!((run(inputs[0], length), run(inputs[0] + 1, length)), (inputs, targets));
            }
        }
        let used = BTreeSet::from_iter(starts.iter().flat_map(|&start| start..=start + length)).len();
        let left_out = LeftOut { rows: (starts.len() - seen.len()) as u64, tokens: (tokens - used) as u64 };
        assert_eq!(ranks[0].left_out().unwrap(), left_out);
        assert!(left_out.rows < (batch_size * size) as u64);
    }

    #[test]
    fn evaluation_scores_every_target_once(
        tokens in 2..90usize, batch_size in prop::sample::select(vec![1, 3, 64]), stride in 1..6usize,
        context in 0..6usize, size in 1..4usize,
    ) {
        let (length, pad) = (stride + context, Some(9));
        let test = written("test", Markers { pad, ..Markers::default() }, &[("text", ColumnKind::Tokens, records(&[tokens], 10))]);
        let options = Options { stride: Some(stride), ..Options::default() };
        let ranks = world(size, &options, |options| test.eval_windows(batch_size, length, options)).unwrap();
        let mut scored = Vec::new();
        for batch in together(&ranks) {
            assert_eq!(batch.shape("mask"), [batch_size, length]);
            for (at, (&input, &target)) in batch.ids("inputs").iter().zip(batch.ids("targets")).enumerate() {
                assert_eq!(batch.mask("mask")[at], target != -100);
                assert!(input >= 9);
                if target != -100 {
                    // A target sees all the context that was asked for, or all that there is.
                    let seen = at % length + 1;
                    assert!(seen > context || seen as i64 == target - 10);
                    assert_eq!(batch.ids("inputs")[at + 1 - seen..=at], run(target - seen as i64, seen));
                    scored.push(target);
                }
            }
        }
        assert_eq!(scored, run(11, tokens - 1));
        assert_eq!(ranks[0].left_out().unwrap(), LeftOut::default());
    }

    #[test]
    fn bptt_lanes_continue(
        tokens in 1..150usize, batch_size in 1..4usize, length in 1..9usize, size in 1..4usize,
        time_major: bool, drop_last: Option<bool>,
    ) {
        let (train, lane_len) = (counting(&[tokens]), tokens / (batch_size * size));
        let mut kept = lane_len.saturating_sub(1);
        kept -= if drop_last.unwrap_or(!time_major) { kept % length } else { 0 };
        let options = Options { time_major, drop_last, ..Options::default() };
        let ranks = world(size, &options, |options| train.bptt(batch_size, length, options));
        if kept == 0 {
            assert_refused(ranks, "pass a smaller batch_size");
            return Ok(());
        }
        for (rank, batches) in ranks.unwrap().iter().enumerate() {
            for (name, shift) in [("inputs", 0), ("targets", 1)] {
                let mut lanes = vec![Vec::new(); batch_size];
                for batch in batches.iter().map(Result::unwrap) {
                    assert_eq!(batch.shape(name)[usize::from(time_major)], batch_size);
                    for (at, &id) in batch.ids(name).iter().enumerate() {
                        lanes[if time_major { at % batch_size } else { at / batch.shape(name)[1] }].push(id);
                    }
                }
                let expected = (0..batch_size).map(|lane| run(((rank * batch_size + lane) * lane_len + shift) as i64, kept));
                assert_eq!(lanes, Vec::from_iter(expected));
            }
            assert_eq!(batches.left_out().unwrap().tokens as usize, tokens - batch_size * size * (kept + 1));
        }
    }
}

#[test]
fn ids_over_16_bits() {
    let train = prepared(&[70_000]);
    let windows = train.windows(1, 20, &Options { stride: Some(69_979), ..in_order() }).unwrap();
    let mut narrow = Batch::<i32>::default();
    windows.fill(1, &mut narrow).unwrap();
    assert_eq!(narrow.ids("targets"), Vec::from_iter(69_980..70_000));
}

#[test]
fn bad_arguments() {
    let (train, plain) = (counting(&[40]), Options::default());
    let stride = |stride| Options { stride: Some(stride), ..Options::default() };
    let ranked = |rank, world_size| Options { rank, world_size, ..Options::default() };
    assert_refused(train.windows(0, 4, &plain), "pass a batch_size of 1 or more");
    assert_refused(train.bptt(2, 0, &plain), "pass a length of 1 or more");
    assert_refused(train.windows(2, 4, &stride(0)), "pass a stride of 1 or more");
    assert_refused(train.eval_windows(2, 4, &stride(5)), "pass a stride from 1 to 4");
    assert_refused(train.eval_windows(usize::MAX, usize::MAX, &plain), "over the limit");
    assert_refused(counting(&[1]).eval_windows(1, 1, &plain), "no target to score");
    assert_refused(train.bptt(2, 4, &stride(2)), "bptt does not take stride");
    assert_refused(train.windows(2, 4, &ranked(Some(2), Some(2))), "rank 2 is outside a world of 2");
    assert_refused(train.windows(2, 4, &ranked(Some(1), None)), "rank 1 is outside a world of 1");
    assert_refused(train.windows(2, 4, &ranked(None, Some(2))), "there is no rank");
    assert_refused(train.windows(2, 4, &ranked(Some(0), Some(0))), "pass a world_size of 1 or more");
    assert_refused(train.windows(2, 4, &ranked(Some(0), Some(usize::MAX))), "at most");
    assert_refused(train.windows(2, 4, &plain).unwrap().get(4), "no step 4 among 4");
    assert_eq!(train.windows(1, 4, &stride(usize::MAX)).unwrap().left_out().unwrap().tokens, 35);
}
