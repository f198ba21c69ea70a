//! Tensor2Tensor: `tf.Example` records, dealt over the shards in turn and shuffled within each.
//!
//! The shuffle keeps memory flat. Short runs of records are taken in a seeded order, and each batch of some
//! hundred runs is shuffled whole.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;

use super::job::{Job, is_text, is_train, split_name, vocab_name};
use super::options::word;
use super::recode::Recode;
use super::records;
use super::symbols::Symbols;
use crate::batch::Order;
use crate::prefetch::prefetch;
use crate::store::{ColumnKind, StoredColumn};
use crate::tokenize::Markers;
use crate::{Column, Error, Result, Split};

const RESERVED: [&str; 2] = ["<pad>", "<EOS>"];
const ROLES: Markers = Markers { pad: Some(0), eos: Some(1), bos: None, unk: None };
const BATCH_SIZE: u64 = if cfg!(test) { 64 } else { 1 << 21 };
const RUN_SIZE: u64 = if cfg!(test) { 32 } else { 1 << 14 };
const AT_A_TIME: usize = 128;
const USUAL_SHARD_SIZE: u64 = 1 << 27;

pub(super) fn write(job: &Job) -> Result<()> {
    records::check_lengths(job, records::MAX_LEN)?;
    let (reserved, roles) = if job.options.keep_ids { Default::default() } else { (&RESERVED[..], ROLES) };
    let first = job.columns(&job.splits[0]);
    let name_of = |column: &StoredColumn| {
        let place = first.iter().position(|other| other.info().name == column.info().name);
        match (place, first.len()) {
            (Some(0), 2) => "inputs".into(),
            (Some(0), 1) | (Some(1), 2) => "targets".into(),
            _ => column.info().name.clone(),
        }
    };
    let texts = || job.all_columns().filter(|column| is_text(column));
    let is_shared = texts().all(|column| vocab_name(column) == vocab_name(first[0]));
    let mut vocabs = BTreeMap::new();
    for column in texts() {
        if !vocabs.contains_key(vocab_name(column)) {
            let symbols = Symbols::new(job, job.vocab(column)?, reserved, roles)?;
            let side = if is_shared { String::new() } else { format!(".{}", word(&name_of(column))) };
            job.write_file(format!("vocab.{}{side}.tokens", job.name()), |file| {
                symbols
                    .lines
                    .iter()
                    .try_for_each(|line| file.write_all(line).and_then(|()| file.write_all(b"\n")))
            })?;
            vocabs.insert(vocab_name(column), symbols.table);
        }
    }
    for split in &job.splits {
        let feature = |column| {
            let table = vocabs.get(vocab_name(column)).filter(|_| is_text(column) && !job.options.keep_ids);
            let recode = |table| Recode {
                old: split.markers(column),
                table: Some(table),
                before: None,
                after: ROLES.eos,
            };
            Feature {
                name: name_of(column),
                column,
                recode: table.map(Vec::as_slice).map(recode).unwrap_or_default(),
            }
        };
        write_split(
            job,
            split,
            &Vec::from_iter(job.columns(split).into_iter().map(feature)),
            first.len() == 1,
        )?;
    }
    job.copy_vocabs(job.all_columns().filter(|column| !is_text(column)))
}

struct Feature<'a> {
    name: String,
    column: &'a StoredColumn,
    recode: Recode<'a>,
}

#[derive(Default)]
struct Worker {
    ids: Column<u32>,
    spare: Column<u32>,
    /// By feature, a run's packed lists.
    lists: Vec<Column<u8>>,
    /// The batch's records, and the shard of each.
    records: Column<u8>,
    homes: Vec<u32>,
    shards: Vec<Vec<u8>>,
}

fn write_split(job: &Job, split: &Split, features: &[Feature], lacks_inputs: bool) -> Result<()> {
    let (columns, len) = (job.columns(split), split.len());
    let size = records::size(&columns, &(0..len))?;
    let count =
        job.shards(split, size.div_ceil(USUAL_SHARD_SIZE).max(if is_train(split) { 10 } else { 1 }).min(len));
    let name = |shard| format!("{}-{}-{shard:05}-of-{count:05}", job.name(), split_name(split, "dev"));
    (0..count).try_for_each(|shard| job.create(name(shard)).map(drop))?;

    let order = Order(Some(0)).with(job.options.seed.unwrap_or(0));
    let run_len = len.div_ceil(size.div_ceil(RUN_SIZE).max(1)).max(1);
    let runs = len.div_ceil(run_len);
    let starts = (0..runs).map(|run| order.at(run, runs) * run_len);

    let encode = |worker: &mut Worker, batch: &[Range<u64>]| {
        let Worker { ids, spare, lists, records, homes, shards } = worker;
        lists.resize(features.len(), Column::default());
        records.clear();
        homes.clear();
        for run in batch {
            for (Feature { column, recode, .. }, lists) in features.iter().zip(&mut *lists) {
                records::read(job, column, run.clone(), ids)?;
                recode.apply(job, ids, false, spare)?;
                pack_lists(ids, column.info().kind == ColumnKind::Score, lists);
            }
            for (index, record) in run.clone().enumerate() {
                let own = features.iter().zip(&*lists).map(|(Feature { name, column, .. }, lists)| {
                    let kind = if column.info().kind == ColumnKind::Score { FLOATS } else { INTEGERS };
                    (name.as_str(), kind, lists.get(index))
                });
                push_record(
                    records,
                    lacks_inputs.then_some(("inputs", INTEGERS, &[0][..])).into_iter().chain(own),
                );
                homes.push((record % count) as u32);
            }
        }
        shards.resize(count as usize, Vec::new());
        let (order, len) = (order.with(batch[0].start), records.len() as u64);
        // Some are found at a time, and then copied, so that the waits for memory overlap.
        let mut found = Vec::new();
        for first in (0..len).step_by(AT_A_TIME) {
            let indices =
                Vec::from_iter((first..len).take(AT_A_TIME).map(|position| order.at(position, len) as usize));
            found.extend(indices.iter().map(|&index| (homes[index] as usize, records.get(index))));
            found.iter().for_each(|(_, record)| {
                [0, record.len() - 1].into_iter().for_each(|at| prefetch(record, at))
            });
            found.drain(..).for_each(|(home, record)| shards[home].extend_from_slice(record));
        }
        Ok(())
    };
    let append = |worker: &mut Worker| {
        for (shard, bytes) in (0..).zip(&mut worker.shards).filter(|(_, bytes)| !bytes.is_empty()) {
            // There may be more shards than a process may have open files.
            let file = fs_err::OpenOptions::new().append(true).open(job.folder.join(name(shard)));
            file.and_then(|mut file| file.write_all(bytes)).map_err(Error::writing)?;
            bytes.clear();
            bytes.shrink_to((16 * BATCH_SIZE / count) as usize);
        }
        Ok(())
    };
    records::in_batches(
        job,
        &columns,
        starts.map(|start| start..len.min(start + run_len)),
        BATCH_SIZE,
        encode,
        append,
    )
}

/// The fields of a `Feature` message.
const FLOATS: u8 = 2;
const INTEGERS: u8 = 3;

/// A varint in the low bytes of a word, and how many those are. No branch depends on the number.
#[inline(always)]
pub(super) fn varint(number: u32) -> ([u8; 8], usize) {
    let (wide, len) = (u64::from(number), ((number | 1).ilog2() as usize * 9 + 73) / 64);
    let spread = (0..5).fold(0, |spread, byte| spread | (wide << byte & 0x7f << (8 * byte)));
    ((spread | 0x80_8080_8080 >> (48 - 8 * len)).to_le_bytes(), len)
}

/// Replaces `lists` with the packed form of each record of `values`.
fn pack_lists(values: &Column<u32>, are_floats: bool, lists: &mut Column<u8>) {
    lists.ends.clear();
    lists.values.resize(lists.values.len().max(5 * values.values.len() + 8), 0);
    let (packed, mut end) = (&mut lists.values[..], 0);
    for record in values.iter() {
        for &value in record {
            let (bytes, len) = if are_floats { (u64::from(value).to_le_bytes(), 4) } else { varint(value) };
            packed[end..end + 8].copy_from_slice(&bytes);
            end += len;
        }
        lists.ends.push(end);
    }
}

/// Appends a framed `Example` of features, each a name, a kind and a packed list.
fn push_record<'a>(
    records: &mut Column<u8>,
    features: impl Iterator<Item = (&'a str, u8, &'a [u8])> + Clone,
) {
    let field_len = |len: usize| 1 + varint(len as u32).1 + len;
    // Of the list message, the `Feature` that holds it, and the map's entry that holds that.
    let lengths = |name: &str, packed: &[u8]| {
        let list = if packed.is_empty() { 0 } else { field_len(packed.len()) };
        [list, field_len(list), field_len(name.len()) + field_len(field_len(list))]
    };
    let start_field = |bytes: &mut Vec<u8>, number: u8, len: usize| {
        let (varint, used) = varint(len as u32);
        bytes.extend((u64::from_le_bytes(varint) << 8 | u64::from(number << 3 | 2)).to_le_bytes());
        bytes.truncate(bytes.len() - 7 + used);
    };
    let masked_crc =
        |bytes: &[u8]| crc_fast::crc32_iscsi(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes();

    let all = features.clone().map(|(name, _, packed)| field_len(lengths(name, packed)[2])).sum();
    let (bytes, header) = (&mut records.values, (field_len(all) as u64).to_le_bytes());
    bytes.extend(header);
    bytes.extend(masked_crc(&header));
    let payload = bytes.len();
    start_field(bytes, 1, all);
    for (name, kind, packed) in features {
        let [list, feature, entry] = lengths(name, packed);
        start_field(bytes, 1, entry);
        start_field(bytes, 1, name.len());
        bytes.extend_from_slice(name.as_bytes());
        start_field(bytes, 2, feature);
        start_field(bytes, kind, list);
        if !packed.is_empty() {
            start_field(bytes, 1, packed.len());
            bytes.extend_from_slice(packed);
        }
    }
    bytes.extend(masked_crc(&bytes[payload..]));
    records.close();
}
