//! Known bytes, and the blocked paths against plain ones. In tests a block is a few values, so records cross many.

use std::io::Cursor;
use std::num::NonZeroU32;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::ExportFormat::*;
use super::*;
use crate::{ErrorKind, Options, Source};

struct Prepared {
    corpus: Corpus,
    context: Context,
    folder: TempDir,
}

impl Prepared {
    /// Each of `files` is of both train and valid, and makes shards of its own.
    fn new(files: &[&str], options: Options) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let context = Context::new(folder.path().join("cache"));
        let source =
            |split, text: &str| Source::reader("a.txt", Cursor::new(text.to_owned())).in_split(split);
        let sources = ["train", "valid"]
            .into_iter()
            .flat_map(|split| files.iter().map(move |text| source(split, text)));
        Self { corpus: crate::prepare_with(sources, &options, &context).unwrap().corpus, context, folder }
    }

    /// Words that are their own ids.
    fn numbered(text: &str) -> Self {
        let specials = Some((0..=300).map(|id| id.to_string()).collect());
        Self::new(&[text], Options { specials, no_eos: true, ..Options::default() })
    }

    fn export(&self, to: ExportFormat, options: ExportOptions, threads: usize) -> Result<Exported> {
        let out = self.folder.path().join("out");
        Export { to, out, overwrite: true, threads: NonZeroUsize::new(threads), options }
            .write(&self.corpus, &self.context)
    }

    fn files(&self, to: ExportFormat, options: ExportOptions, threads: usize) -> BTreeMap<String, Vec<u8>> {
        let Exported { path, files, .. } = self.export(to, options, threads).unwrap();
        files.into_keys().map(|name| (name.clone(), fs_err::read(path.join(name)).unwrap())).collect()
    }
}

fn numbers(bytes: &[u8], width: usize) -> Vec<u64> {
    bytes
        .chunks(width)
        .map(|bytes| bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
        .collect()
}

fn sharded(shards: u32) -> ExportOptions {
    ExportOptions { shards: NonZeroU32::new(shards), ..ExportOptions::default() }
}

#[test]
fn megatron_has_the_known_bytes() {
    let files = Prepared::numbered("5 300 1\n7 1\n").files(Megatron, ExportOptions::default(), 1);
    let index = "4d4d49444944580000 0100000000000000 08 0200000000000000 0300000000000000 03000000 02000000 \
        0000000000000000 0600000000000000 0000000000000000 0100000000000000 0200000000000000";
    assert_eq!(hex::encode(&files["train_text_document.idx"]), index.replace(' ', ""));
    assert_eq!(numbers(&files["train_text_document.bin"], 2), [5, 300, 1, 7, 1]);
}

#[test]
fn tfrecord_has_the_known_bytes() {
    let files =
        Prepared::numbered("5 300 2\n").files(Tfrecord, ExportOptions { keep_ids: true, ..sharded(1) }, 1);
    let record = "2800000000000000 ff70164a 0a26 0a0f0a06696e7075747312051a030a0100 \
        0a130a077461726765747312081a060a0405ac0202 a4115bd6";
    assert_eq!(hex::encode(&files["data-train-00000-of-00001"]), record.replace(' ', ""));
}

#[test]
fn varints_of_every_length() {
    for number in (0..32).flat_map(|bit| [(1 << bit) - 1, 1 << bit]).chain([u32::MAX]) {
        let (mut plain, mut rest) = (Vec::new(), number);
        while rest >= 0x80 {
            plain.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        plain.push(rest as u8);
        let (bytes, len) = tfrecord::varint(number);
        assert_eq!(bytes[..len], plain, "{number}");
    }
}

#[test]
fn byte_offsets_pass_32_bits() {
    for (to, header_len) in [(Megatron, 34), (Fairseq, 26)] {
        let mut index = indexed::Index::new(Cursor::new(Vec::new()), to, 2, 3).unwrap();
        index.extend(&[1 << 30]).and_then(|()| index.extend(&[2 << 30, 3 << 30])).unwrap();
        let (lengths, offsets) = index.file.get_ref()[header_len..][..36].split_at(12);
        assert_eq!((numbers(lengths, 4), numbers(offsets, 8)), (vec![1 << 30; 3], vec![0, 1 << 31, 1 << 32]));
    }
}

#[test]
fn a_record_over_the_limit_is_named() {
    let Prepared { corpus, context, folder } = &Prepared::numbered("1\n1 2 3\n1 2\n");
    let export = Export::new(Megatron, "unused");
    let job = Job::new(&export, corpus, folder.path(), context).unwrap();
    assert!(records::check_lengths(&job, 3).is_ok());
    assert!(
        records::check_lengths(&job, 2).unwrap_err().message().starts_with("record 1 of train has 3 ids")
    );
}

#[test]
fn cancelling_midway_leaves_nothing() {
    for to in [Nanogpt, Llmc, Megatron, Fairseq, Tfrecord, Npy]
        .into_iter()
        .chain(cfg!(feature = "parquet").then_some(Parquet))
    {
        let mut prepared = Prepared::numbered(&"1 2 3\n".repeat(200));
        let canceller = prepared.context.clone();
        prepared.context = prepared.context.on_progress(move |progress| match progress.done {
            ..300 => {}
            300..1000 => canceller.cancel(),
            _ => panic!("the work went on"),
        });
        assert_eq!(
            prepared.export(to, ExportOptions::default(), 1).unwrap_err().kind(),
            ErrorKind::Interrupted
        );
        assert_eq!(fs_err::read_dir(prepared.folder.path()).unwrap().count(), 1, "only the cache");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn blocks_shards_and_threads_change_nothing(
        files in prop::collection::vec("[a-e] (([a-e] ){0,12}\n{1,5}){1,8}", 1..4),
        has_bos: bool,
        no_eos: bool,
        threads in 2..5usize,
    ) {
        let options = Options { bos: has_bos.then(|| "<bos>".into()), no_eos, ..Options::default() };
        let prepared = Prepared::new(&Vec::from_iter(files.iter().map(String::as_str)), options);
        let text = files.concat();
        let framed = |before: &[&'static str], after: &[&'static str]| {
            Vec::from_iter(text.lines().map(|line| [before, &Vec::from_iter(line.split_whitespace()), after].concat()))
        };
        let ends = |records: &[Vec<&str>]| Vec::from_iter((0..=records.len()).map(|len| records[..len].concat().len() as u64));
        let (bos, eos) = (has_bos.then_some("<bos>"), (!no_eos).then_some("<eos>"));
        let own = Vec::from_iter(prepared.corpus.vocab().unwrap().tokens());
        fn spelled<'a>(ids: &[u8], tokens: &[&'a str]) -> Vec<&'a str> {
            numbers(ids, 2).into_iter().map(|id| tokens[id as usize]).collect()
        }

        let (npy, stored) = (prepared.files(Npy, ExportOptions::default(), threads), framed(bos.as_slice(), eos.as_slice()));
        prop_assert_eq!(spelled(&npy["train.text.npy"][128..], &own), stored.concat());
        prop_assert_eq!(numbers(&npy["train.text.offsets.npy"][128..], 8), ends(&stored));

        let leading = framed(bos.or(eos).as_slice(), &[]).concat();
        let llmc = prepared.files(Llmc, sharded(leading.len().min(3) as u32), threads);
        let shards = || llmc.iter().filter(|(name, _)| name.starts_with("data_train")).map(|(_, bytes)| bytes);
        prop_assert_eq!(Vec::from_iter(shards().flat_map(|bytes| spelled(&bytes[1024..], &own))), &leading[..]);
        for bytes in shards() {
            let len = (bytes.len() - 1024) / 2;
            prop_assert_eq!(numbers(&bytes[..12], 4), [20_240_520, 1, len as u64]);
            prop_assert!(len.abs_diff(leading.len() / shards().count()) <= 1);
        }

        let (fairseq, ended) = (prepared.files(Fairseq, ExportOptions::default(), threads), framed(&[], &["</s>"]));
        let entries = Vec::from_iter(str::from_utf8(&fairseq["dict.txt"]).unwrap().lines().map(|line| line.split_once(' ').unwrap()));
        let symbols = Vec::from_iter(["<s>", "<pad>", "</s>", "<unk>"].into_iter().chain(entries.iter().map(|entry| entry.0)));
        prop_assert_eq!(spelled(&fairseq["train.bin"], &symbols), ended.concat());
        prop_assert!(entries.iter().all(|(symbol, count)| text.matches(symbol).count().to_string() == *count));
        let offsets = numbers(&fairseq["train.idx"][26 + 4 * ended.len()..], 8);
        prop_assert_eq!(offsets, Vec::from_iter(ends(&ended)[..ended.len()].iter().map(|start| 2 * start)));

        // With so few tokens an id is one byte, and the ids follow 36 bytes of the payload.
        let tfrecord = prepared.files(Tfrecord, sharded(3), threads);
        let symbols = Vec::from_iter(str::from_utf8(&tfrecord["vocab.data.tokens"]).unwrap().lines());
        for shard in 0..3 {
            let (mut rest, mut found) = (&tfrecord[&format!("data-train-0000{shard}-of-00003")][..], Vec::new());
            while !rest.is_empty() {
                let len = numbers(&rest[..8], 8)[0] as usize;
                found.push(Vec::from_iter(rest[12 + 36..12 + len].iter().map(|&id| symbols[usize::from(id)])));
                rest = &rest[16 + len..];
            }
            let mut dealt = Vec::from_iter(framed(&[], &["<EOS>"]).into_iter().skip(shard).step_by(3));
            dealt.sort();
            found.sort();
            prop_assert_eq!(found, dealt);
        }
        prop_assert_eq!(tfrecord, prepared.files(Tfrecord, sharded(3), 1));
        if cfg!(feature = "parquet") {
            prop_assert_eq!(prepared.files(Parquet, sharded(1), threads), prepared.files(Parquet, sharded(1), 1));
        }
    }
}
