//! The tuned path against a plain one, for any text, block size, shard size and thread count.

use std::collections::{BTreeMap, HashMap};
use std::io::Cursor;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{RecordUnit, Unknown, VocabOrder};

fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

fn plain_records(text: &str, unit: RecordUnit) -> Vec<String> {
    let mut lines = Vec::from_iter(text.split_inclusive('\n'));
    lines.pop_if(|last| !last.ends_with('\n') && last.chars().all(is_space));
    let lines = Vec::from_iter(
        lines.iter().map(|line| line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line)),
    );
    match unit {
        RecordUnit::File => vec![text.into()],
        RecordUnit::Line => lines.iter().map(|line| line.to_string()).collect(),
        RecordUnit::Paragraph => lines
            .split(|line| line.chars().all(is_space))
            .filter(|run| !run.is_empty())
            .map(|run| run.join("\n"))
            .collect(),
    }
}

fn plain_tokens(record: &str, options: &Options) -> Vec<String> {
    let kind = options.tokenizer.as_deref().unwrap();
    let mut text =
        if options.lowercase || kind == "basic-english" { record.to_lowercase() } else { record.into() };
    if kind == "basic-english" {
        text = text
            .replace('\'', " ' ")
            .replace('"', "")
            .replace('.', " . ")
            .replace("<br />", " ")
            .replace([';', ':'], " ");
        text = ",()!?".chars().fold(text, |text, mark| text.replace(mark, &format!(" {mark} ")));
    }
    let tokens: Vec<String> = match kind {
        "chars" => text.chars().map(String::from).collect(),
        "bytes" => text
            .bytes()
            .map(|byte| if byte < 128 { char::from(byte).into() } else { format!("<0x{byte:02X}>") })
            .collect(),
        _ => text.split(is_space).filter(|word| !word.is_empty()).map(String::from).collect(),
    };
    let eos = options
        .eos
        .clone()
        .or((!options.no_eos && !matches!(kind, "chars" | "bytes")).then(|| "<eos>".into()));
    options.bos.iter().cloned().chain(tokens).chain(eos).collect()
}

fn plain_vocab(train: &[Vec<String>], options: &Options) -> Vec<String> {
    let is_bytes = options.tokenizer.as_deref() == Some("bytes");
    let unk = (options.unknown == Some(Unknown::Map) && !is_bytes).then(|| "<unk>".to_string());
    let markers = Vec::from_iter(plain_tokens("", options).into_iter().chain(unk));
    let mut seen = BTreeMap::new();
    for (place, token) in train.iter().flatten().enumerate() {
        seen.entry(token.clone()).or_insert((0, place)).0 += 1;
    }
    let mut ranked = Vec::from_iter(seen);
    match options.vocab_order {
        Some(VocabOrder::FirstSeen) => ranked.sort_by_key(|(_, (_, place))| *place),
        _ => ranked.sort_by_key(|(_, (count, _))| -*count),
    }
    ranked.retain(|(token, (count, _))| {
        *count as u64 >= options.min_count.unwrap_or(1) || markers.contains(token)
    });
    let mut vocab = Vec::from_iter(ranked.into_iter().map(|(token, _)| token));
    if is_bytes {
        vocab = (0..=255u8)
            .map(|byte| if byte < 128 { char::from(byte).into() } else { format!("<0x{byte:02X}>") })
            .collect();
    }
    let missing = Vec::from_iter(markers.into_iter().filter(|marker| !vocab.contains(marker)));
    [vocab, missing].concat()
}

/// Pieces that sit on the edges of the tuned path: wide spaces, long words with one start, case and markup.
fn texts() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        8 => "[ab]{1,3}",
        8 => "[ \n]",
        2 => "(\r\n|\r|\n\n|\t|\x0b|\x0c|\x1c|\x1f|\u{85}|\u{a0}|\u{1680}|\u{2000}|\u{200a}|\u{200b}|\u{2028}|\u{2029}|\u{202f}|\u{205f}|\u{3000}|\u{3001})",
        2 => "x{9,14}[ab\0]?|y{20,24}|z{170,190}[ab]",
        2 => "[ΣΑσİKẞȺЖÉQＡ𐐀\u{301}\u{feff}]",
        2 => "<br />|<BR\" /\">|<br|<eos>|<unk>|['\".,()!?;:]",
        1 => any::<char>().prop_map(String::from),
    ];
    (prop::collection::vec(piece, 0..200), 1..30usize).prop_map(|(pieces, repeats)| {
        format!("a\n{}", pieces.concat().repeat(if repeats > 25 { repeats } else { 1 }))
    })
}

prop_compose! {
    fn options()(
        kind in prop::sample::select(&["words", "words", "basic-english", "chars", "bytes"][..]),
        record in prop::sample::select(&[RecordUnit::Line, RecordUnit::Line, RecordUnit::Paragraph, RecordUnit::File][..]),
        unknown in prop::sample::select(&[Unknown::Map, Unknown::Drop][..]),
        (lowercase, bos, eos, first_seen, min_count) in (any::<bool>(), any::<bool>(), 0..3, any::<bool>(), 1..3u64),
        drop_longer_than in prop::option::weighted(0.2, 4..30usize),
        part_size in prop::option::weighted(0.3, 150..1500u64),
    ) -> Options {
        let is_learned = kind != "bytes";
        Options {
            tokenizer: Some(kind.into()),
            encoding: Some("utf-8".into()),
            record: Some(record),
            unknown: Some(unknown),
            lowercase,
            bos: bos.then(|| "<s>".into()),
            eos: (eos == 1).then(|| "</s>".into()),
            no_eos: eos == 2,
            vocab_order: (first_seen && is_learned).then_some(VocabOrder::FirstSeen),
            min_count: is_learned.then_some(min_count),
            drop_longer_than: drop_longer_than.filter(|_| record == RecordUnit::Line),
            part_size: part_size.and_then(|size| size.try_into().ok()),
..Options::default()
        }
    }
}

fn tuned(texts: &[String; 2], options: &Options, context: &Context, tune: impl FnOnce(&mut Job)) -> Corpus {
    let sources = ["train", "valid"].iter().zip(texts).map(|(split, text)| {
        let path = context.cache_dir.join(split);
        fs_err::write(&path, text).unwrap();
        let is_cut = options.part_size.is_some();
        if is_cut { Source::from(path) } else { Source::reader(split, Cursor::new(text.clone())) }
            .in_split(split)
    });
    let mut job = Job::new(options, context).unwrap();
    tune(&mut job);
    run(Located::new(sources.collect(), options, None, context).unwrap(), &job).unwrap().corpus
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 120, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_tuned_path_equals_a_plain_one(
        texts in [texts(), texts()],
        options in options(),
        block_size in prop_oneof![1..10usize, 10..300usize, 300..9000usize],
        shard_len in prop_oneof![100..1000u64, Just(1 << 30)],
        threads in 1..5usize,
    ) {
        let cache = tempfile::tempdir().unwrap();
        let context = Context::new(cache.path());
        let corpus = tuned(&texts, &options, &context, |job| (job.reading.block_size, job.shard_len, job.threads) = (block_size, shard_len, threads));

        let mut splits = texts.each_ref().map(|text| Vec::from_iter(plain_records(text, options.record.unwrap()).iter().map(|record| plain_tokens(record, &options))));
        let all_of_train = splits[0].len();
        splits[0].retain(|record| record.len() <= options.drop_longer_than.unwrap_or(usize::MAX));
        let vocab = plain_vocab(&splits[0], &options);
        prop_assert_eq!(Vec::from_iter(corpus.vocab().unwrap().tokens()), Vec::from_iter(&vocab));
        let ids: HashMap<_, _> = vocab.iter().map(String::as_str).zip(0u32..).collect();
        let unk = ids.get("<unk>").filter(|_| options.unknown == Some(Unknown::Map));
        for (split, records) in corpus.splits().zip(&splits) {
            let expected = records.iter().map(|record| Vec::from_iter(record.iter().filter_map(|token| ids.get(&**token).or(unk).copied())));
            let found = (0..split.len()).map(|index| split.tokens().record::<u32>(index).unwrap());
            prop_assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));
            prop_assert_eq!(split.info().unknown as usize, records.iter().flatten().filter(|token| !ids.contains_key(&***token)).count());

            let mut unknown = BTreeMap::<_, u64>::new();
            records.iter().flatten().filter(|token| !ids.contains_key(&***token)).for_each(|token| *unknown.entry(token).or_default() += 1);
            let mut unknown = Vec::from_iter(unknown.into_iter().map(|(word, count)| (crate::shortened(word, 100), count)));
            unknown.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
            unknown.truncate(20);
            let listed = corpus.manifest().notes.unknown.get(&split.info().name).cloned().unwrap_or_default();
            prop_assert!(!listed.sampled);
            prop_assert_eq!(Vec::from_iter(listed.words.into_iter().map(|word| (word.word, word.count))), unknown);
        }
        prop_assert_eq!(corpus.manifest().splits[0].dropped.values().sum::<u64>() as usize, all_of_train - splits[0].len());

        // Blocks and threads change no byte, and shards and parts do not change the fingerprint.
        corpus.verify(&context).unwrap();
        let in_one_block = tuned(&texts, &options, &context, |job| (job.shard_len, job.threads) = (shard_len, 1));
        prop_assert_eq!(corpus.manifest(), in_one_block.manifest());
        let in_one_shard = tuned(&texts, &Options { part_size: None, ..options }, &context, |_| ());
        prop_assert_eq!(corpus.fingerprint(), in_one_shard.fingerprint());
    }
}
