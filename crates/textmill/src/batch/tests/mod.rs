//! Each batcher against a plain description of it, on stores whose ids say where they lie.

mod epochs;
mod mix;
mod order;
mod packed;
mod padded;
mod windows;

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::*;
use crate::store::{ColumnInfo, ColumnKind, ColumnWriter, Dtype, Manifest, pack, write_manifest};
use crate::tokenize::Markers;
use crate::{Context, Result, Split};

fn config() -> ProptestConfig {
    ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() }
}

/// A store in a folder of its own.
struct Fixture {
    split: Split,
    _folder: TempDir,
}

impl std::ops::Deref for Fixture {
    type Target = Split;

    fn deref(&self) -> &Split {
        &self.split
    }
}

/// A train split whose ids count up from 0, in records of these lengths.
fn prepared(lengths: &[usize]) -> Fixture {
    let folder = tempfile::tempdir().unwrap();
    let mut words = (0..).map(|n| format!("w{n} "));
    let lines = lengths.iter().map(|&len| String::from_iter(words.by_ref().take(len)) + "\n");
    let path = folder.path().join("words.txt");
    fs_err::write(&path, String::from_iter(lines)).unwrap();
    let options = crate::Options {
        no_eos: true,
        vocab_order: Some(crate::VocabOrder::FirstSeen),
        ..Default::default()
    };
    let corpus = crate::prepare_with([path], &options, &Context::new(folder.path())).unwrap().corpus;
    Fixture { split: corpus.split("train").unwrap(), _folder: folder }
}

/// A split with exactly these columns, in shards so small that rows cross them.
fn written(name: &str, markers: Markers, columns: &[(&str, ColumnKind, Vec<Vec<u32>>)]) -> Fixture {
    let Fixture { split, _folder: folder } = prepared(&[1]);
    let (store, mut manifest): (_, Manifest) =
        (folder.path().join("written"), split.corpus().manifest().clone());
    fs_err::create_dir(&store).unwrap();
    let vocab = Vec::from_iter((0..=9).map(|id| id.to_string()));
    let vocab =
        crate::Vocab::from_json(&serde_json::to_vec(&vocab).unwrap()).unwrap().with_marker_ids(markers);
    manifest.vocabs = vec![crate::store::write_vocab(&store, "text", &vocab, None).unwrap()];
    let info = &mut manifest.splits[0];
    (info.name, info.records, info.tokens, info.columns) =
        (name.into(), columns[0].2.len() as u64, 0, Vec::new());
    for (column, kind, records) in columns {
        let dtype = match kind {
            ColumnKind::Score => Dtype::F32,
            ColumnKind::Spans => Dtype::U32,
            _ => Dtype::U16,
        };
        let vocab = (dtype == Dtype::U16).then(|| "text".into());
        let column = ColumnInfo { name: column.to_string(), kind: *kind, vocab, dtype, shards: Vec::new() };
        let (values, mut packed) = (records.concat(), Vec::new());
        let mut writer = ColumnWriter::new(&store, name, column, 7.max(values.len() as u64 / 5));
        let ends = records.iter().scan(0, |end, record| {
            *end += record.len();
            Some(*end)
        });
        pack(&values, dtype.width(), &mut packed);
        writer.append(&packed, &Vec::from_iter(ends)).unwrap();
        info.tokens += if *kind == ColumnKind::Tokens { values.len() as u64 } else { 0 };
        info.columns.push(writer.finish().unwrap());
    }
    write_manifest(&store, manifest).unwrap();
    Fixture { split: crate::open(store).unwrap().split(name).unwrap(), _folder: folder }
}

fn records(lengths: &[usize], first_id: u32) -> Vec<Vec<u32>> {
    let mut ids = first_id..;
    lengths.iter().map(|&len| ids.by_ref().take(len).collect()).collect()
}

/// Like [`prepared`], but in several shards.
fn counting(lengths: &[usize]) -> Fixture {
    written("train", Markers::default(), &[("text", ColumnKind::Tokens, records(lengths, 0))])
}

fn in_order() -> Options {
    Options { shuffle: Some(false), ..Options::default() }
}

/// The batcher of each rank.
fn world(size: usize, options: &Options, make: impl Fn(&Options) -> Result<Batches>) -> Result<Vec<Batches>> {
    (0..size)
        .map(|rank| make(&Options { rank: Some(rank), world_size: Some(size), ..options.clone() }))
        .collect()
}

/// The batches of all ranks, step by step.
fn together(ranks: &[Batches]) -> Vec<Batch> {
    assert!(ranks.iter().all(|rank| rank.len() == ranks[0].len()));
    (0..ranks[0].len()).flat_map(|step| ranks.iter().map(move |rank| rank.get(step).unwrap())).collect()
}

fn rows(batch: &Batch, name: &str) -> Vec<Vec<i64>> {
    batch.ids(name).chunks(batch.shape(name)[1]).map(Vec::from).collect()
}

/// The first id of each row of the first array.
fn first_ids(batch: &Batch) -> Vec<i64> {
    rows(batch, &batch.arrays[0].name).iter().map(|row| row[0]).collect()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), crate::ErrorKind::Argument);
    assert!(error.to_string().contains(words), "{error}");
}
