//! What every batcher promises of ranks, epochs and checkpoints.

use super::*;

type Make = fn(&Split, usize, &Options) -> Result<Batches>;

const WINDOWS: Make = |split, rows, options| split.windows(rows, 5, options);
const PADDED: Make = |split, rows, options| split.padded(Size::Rows(rows), options);
const PACKED: Make = |split, rows, options| split.packed(rows, 9, options);
const MAX_TOKENS: Make = |split, _, options| split.padded(Size::MaxTokens(20), options);
const BPTT: Make = |split, rows, options| split.bptt(rows, 5, options);
const EVAL: Make = |split, rows, options| split.eval_windows(rows, 5, options);
const MIX: Make = |split, rows, options| {
    let source = split.packed(rows, 9, &Options::default())?;
    crate::mix(&[(source.clone(), 2.0), (source, 1.0)], options)
};

fn train() -> Fixture {
    counting(&Vec::from_iter((0..53).map(|record| 1 + record * 5 % 11)))
}

fn resumed(ranks: Vec<Batches>, state: &State) -> Vec<Repeat> {
    let mut repeats = Vec::from_iter(ranks.iter().map(Batches::repeat));
    repeats.iter_mut().for_each(|repeat| repeat.load_state(state).unwrap());
    repeats
}

#[test]
fn a_step_holds_the_same_rows_for_any_world_size() {
    let train = train();
    for make in [WINDOWS, PADDED, PACKED, BPTT, EVAL, MIX] {
        let all_rows = |size: usize| {
            let ranks =
                world(size, &Options::default(), |options| Ok(make(&train, 6 / size, options)?.epoch(2)));
            Vec::from_iter(
                together(&ranks.unwrap()).iter().flat_map(|batch| rows(batch, &batch.arrays[0].name)),
            )
        };
        assert!([2, 3, 6].iter().all(|&size| all_rows(size) == all_rows(1)));
    }
    let dealt =
        |size| together(&world(size, &Options::default(), |options| MAX_TOKENS(&train, 0, options)).unwrap());
    assert!(
        (2..5).all(|size| dealt(1).starts_with(&dealt(size)) && dealt(1).len() - dealt(size).len() < size)
    );
}

#[test]
fn what_is_left_out_differs_by_epoch() {
    let train = train();
    for make in [WINDOWS, PADDED, PACKED, MAX_TOKENS] {
        let ranks = world(5, &Options::default(), |options| make(&train, 2, options)).unwrap();
        assert_ne!(ranks[0].left_out().unwrap().rows, 0);
        let ids = |epoch| {
            let batches = together(&Vec::from_iter(ranks.iter().map(|rank| rank.epoch(epoch))));
            BTreeSet::from_iter(batches.iter().flat_map(|batch| batch.ids(&batch.arrays[0].name).to_vec()))
        };
        assert_ne!(ids(0), ids(1));
        let ever = BTreeSet::from_iter((0..9).flat_map(ids)).len() as u64;
        assert!(ever + ranks[0].left_out().unwrap().tokens + 1 >= train.tokens().len());
    }
}

#[test]
fn resuming_after_any_step_gives_the_rest() {
    let train = train();
    for make in [WINDOWS, PADDED, PACKED, MAX_TOKENS, BPTT, EVAL, MIX] {
        let ranks = || world(2, &Options::default(), |options| make(&train, 3, options)).unwrap();
        let batches = ranks().remove(1);
        let whole = Vec::from_iter((0..3).flat_map(|epoch| together(&[batches.epoch(epoch)])));
        let (mut running, mut reused) = (ranks()[0].repeat(), Batch::default());
        for step in 0..2 * batches.len() + 1 {
            let mut rest = resumed(ranks(), &running.state()).remove(1);
            for batch in &whole[step..] {
                rest.fill(&mut reused).unwrap();
                assert_eq!(reused, *batch);
            }
            running.next().unwrap().unwrap();
        }
    }
}

#[test]
fn a_resize_neither_loses_nor_repeats_a_row() {
    let train = train();
    let keep_all = Options { drop_last: Some(false), ..Options::default() };
    for (make, options) in
        [(PADDED, &keep_all), (MAX_TOKENS, &keep_all), (PACKED, &keep_all), (WINDOWS, &Options::default())]
    {
        for sizes in [[1, 3, 2], [3, 1, 2], [2, 3, 1]] {
            let ranks = |size| world(size, options, |options| make(&train, 2, options)).unwrap();
            let (mut state, mut seen) = (ranks(sizes[0])[0].repeat().state(), Vec::new());
            for (size, steps) in sizes.into_iter().zip([1, 2, usize::MAX]) {
                let mut repeats = resumed(ranks(size), &state);
                for _ in 0..steps {
                    let step =
                        Vec::from_iter(repeats.iter_mut().map(|repeat| repeat.next().unwrap().unwrap()));
                    state = repeats[0].state();
                    if state.epoch == 1 {
                        assert_eq!(step[0], ranks(size)[0].epoch(1).get(0).unwrap());
                        break;
                    }
                    // Id 0 is also the padding.
                    seen.extend(
                        step.iter()
                            .flat_map(|batch| batch.ids(&batch.arrays[0].name))
                            .filter(|&&id| id > 0)
                            .copied(),
                    );
                }
            }
            assert_eq!(BTreeSet::from_iter(&seen).len(), seen.len());
            // Windows leave out less than a step of rows, and a short tail.
            let allowed = if options.drop_last.is_some() { 0 } else { 2 * sizes[2] * 5 };
            assert!(seen.len() + allowed + 1 >= train.tokens().len() as usize);
        }
    }
}

#[test]
fn a_resized_mix_goes_on_with_its_stream() {
    let (train, plain) = (train(), Options::default());
    let mut before = MIX(&train, 5, &plain).unwrap().epoch(1).repeat();
    before.nth(20);
    let mut after = resumed(world(2, &plain, |options| MIX(&train, 4, options)).unwrap(), &before.state());
    let stream = (0..50).flat_map(|turn| first_ids(&after[turn % 2].next().unwrap().unwrap()));
    assert!(stream.eq(before.take(40).flat_map(|batch| first_ids(&batch.unwrap()))));
}

#[test]
fn a_state_is_refused_by_other_data_or_options() {
    let (train, plain) = (train(), &Options::default());
    let other_data = counting(&[400]);
    let mut others = Vec::from_iter(
        [WINDOWS, PADDED, PACKED, MAX_TOKENS, BPTT, EVAL, MIX].map(|make| make(&train, 2, plain)),
    );
    others.extend([
        WINDOWS(&other_data, 2, plain),
        WINDOWS(&train, 3, plain),
        WINDOWS(&train, 2, &in_order()),
        WINDOWS(&train, 2, &Options { seed: 1, ..Options::default() }),
        WINDOWS(&train, 2, &Options { stride: Some(1), ..Options::default() }),
        PADDED(&train, 2, &Options { bucket: Some(false), ..Options::default() }),
        PADDED(&train, 2, &Options { drop_last: Some(false), ..Options::default() }),
        BPTT(&train, 2, &Options { drop_last: Some(false), ..Options::default() }),
        BPTT(&train, 2, &Options { time_major: true, ..Options::default() }),
        BPTT(&train, 2, &Options { rank: Some(0), world_size: Some(2), ..Options::default() }),
        MIX(&train, 2, &Options { seed: 1, ..Options::default() }),
        train.windows(2, 6, plain),
        train.packed(2, 10, plain),
        train.padded(Size::MaxTokens(21), plain),
    ]);
    let repeats = Vec::from_iter(others.into_iter().map(|batches| batches.unwrap().repeat()));
    for (saver, saved) in repeats.iter().enumerate() {
        for (loader, loading) in repeats.iter().enumerate() {
            assert_eq!(
                loading.clone().load_state(&saved.state()).is_ok(),
                saver == loader,
                "{saver} into {loader}"
            );
        }
        for damaged in
            [State { step_size: 0, ..saved.state() }, State { position: u64::MAX, ..saved.state() }]
        {
            assert_refused(saved.clone().load_state(&damaged), "the state");
        }
    }
}

#[test]
fn every_row_can_be_read_ahead() {
    let train = train();
    for make in [WINDOWS, PADDED, PACKED, MAX_TOKENS, BPTT, EVAL, MIX] {
        let batches = make(&train, 2, &Options::default()).unwrap();
        let plain = together(std::slice::from_ref(&batches));
        batches.plan.read_ahead.start();
        assert_eq!(together(&[batches]), plain);
    }
}
