//! Parquet, laid out as Hugging Face `datasets` finds it with no card. Workers encode row groups side by side.

use std::io::{self, BufWriter};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Encoding, LogicalType, Repetition, Type as Physical};
use parquet::column::writer::{ColumnCloseResult, ColumnWriter, get_column_writer};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{SchemaDescriptor, Type};

use super::job::{Job, is_text, split_name};
use super::records;
use crate::batch::IGNORE;
use crate::store::{ColumnInfo, ColumnKind, StoredColumn};
use crate::{Column, Error, Result, Split};

const GROUP_SIZE: u64 = if cfg!(test) { 64 } else { 1 << 20 };
/// About 500 MB, as `datasets` itself cuts them.
const USUAL_SHARD_SIZE: u64 = 1 << 28;

pub(super) fn write(job: &Job) -> Result<()> {
    records::check_lengths(job, records::MAX_LEN)?;
    let count = |split: &Split| {
        let size = records::size(&job.columns(split), &(0..split.len()))?;
        match job.shards(split, size.div_ceil(USUAL_SHARD_SIZE).min(split.len())) {
            count if count <= split.len().max(1) => Ok(count),
            count => Err(Error::argument(format!(
                "{} has {} records, too few for {count} shards",
                split.info().name,
                split.len()
            ))),
        }
    };
    let counts: Vec<_> = job.splits.iter().map(count).collect::<Result<_>>()?;
    fs_err::create_dir(job.folder.join("data")).map_err(Error::writing)?;
    for (split, count) in job.splits.iter().zip(counts) {
        for shard in 0..count {
            let name = format!("data/{}-{shard:05}-of-{count:05}.parquet", split_name(split, "validation"));
            let start = |shard| split.len() * shard / count;
            write_file(job, &name, &job.columns(split), start(shard)..start(shard + 1))?;
        }
    }
    job.copy_vocabs(job.all_columns())
}

fn failure(cause: ParquetError) -> Error {
    match cause {
        ParquetError::External(cause) => {
            cause.downcast::<io::Error>().map_or_else(Error::store, |cause| Error::writing(*cause))
        }
        cause => Error::store(cause),
    }
}

fn is_list(info: &ColumnInfo) -> bool {
    !matches!(info.kind, ColumnKind::Label | ColumnKind::Score)
}

/// A lone text is called `input_ids`, as Hugging Face's trainers expect.
fn schema(columns: &[&StoredColumn]) -> ParquetResult<Type> {
    let is_lone = columns.iter().filter(|column| is_text(column)).count() == 1
        && columns.iter().all(|column| column.info().name != "input_ids");
    let field = |column: &&StoredColumn| {
        let info = column.info();
        let name = if is_lone && is_text(column) { "input_ids" } else { &info.name };
        let physical = if info.kind == ColumnKind::Score { Physical::FLOAT } else { Physical::INT32 };
        let value =
            |name| Type::primitive_type_builder(name, physical).with_repetition(Repetition::OPTIONAL).build();
        let group = |name, repetition, field| {
            Type::group_type_builder(name).with_repetition(repetition).with_fields(vec![Arc::new(field)])
        };
        if !is_list(info) {
            return value(name).map(Arc::new);
        }
        let list = group("list", Repetition::REPEATED, value("element")?).build()?;
        group(name, Repetition::OPTIONAL, list)
            .with_logical_type(Some(LogicalType::List))
            .build()
            .map(Arc::new)
    };
    Type::group_type_builder("schema")
        .with_fields(columns.iter().map(field).collect::<ParquetResult<_>>()?)
        .build()
}

#[derive(Default)]
struct Worker {
    values: Column<u32>,
    chunks: Vec<(Bytes, ColumnCloseResult)>,
}

fn write_file(job: &Job, name: &str, columns: &[&StoredColumn], records: Range<u64>) -> Result<()> {
    // Delta packing makes ids about as small as a dictionary and a codec do, at a fraction of the work.
    let properties = |encoding| {
        let plain = WriterProperties::builder().set_dictionary_enabled(false);
        Arc::new(plain.set_statistics_enabled(EnabledStatistics::None).set_encoding(encoding).build())
    };
    let schema = Arc::new(schema(columns).map_err(failure)?);
    let descriptor = SchemaDescriptor::new(schema.clone());
    let file = BufWriter::with_capacity(1 << 18, job.create(name)?);
    let mut file = SerializedFileWriter::new(file, schema, properties(Encoding::PLAIN)).map_err(failure)?;

    let encode = |Worker { values, chunks }: &mut Worker, batch: &[Range<u64>]| {
        for (column, descriptor) in columns.iter().zip(descriptor.columns()) {
            records::read(job, column, batch[0].start..batch[batch.len() - 1].end, values)?;
            let encoding =
                if is_list(column.info()) { Encoding::DELTA_BINARY_PACKED } else { Encoding::PLAIN };
            let mut chunk = TrackedWrite::new(Vec::with_capacity(3 * values.values.len()));
            let pages = Box::new(SerializedPageWriter::new(&mut chunk));
            let writer = get_column_writer(descriptor.clone(), properties(encoding), pages);
            let closed = write_column(writer, column.info(), values).map_err(failure)?;
            chunks.push((chunk.into_inner().map_err(failure)?.into(), closed));
        }
        Ok(())
    };
    let mut append = |worker: &mut Worker| {
        let mut group = file.next_row_group()?;
        worker.chunks.drain(..).try_for_each(|(chunk, closed)| group.append_column(&chunk, closed))?;
        group.close().map(drop)
    };
    let runs = Some(records).into_iter().filter(|records| !records.is_empty());
    records::in_batches(job, columns, runs, GROUP_SIZE, encode, |worker| append(worker).map_err(failure))?;
    file.close().map(drop).map_err(failure)
}

fn write_column(
    mut writer: ColumnWriter,
    info: &ColumnInfo,
    column: &mut Column<u32>,
) -> ParquetResult<ColumnCloseResult> {
    if info.kind == ColumnKind::Tags {
        let none = info.dtype.no_tag();
        column.values.iter_mut().filter(|tag| **tag == none).for_each(|tag| *tag = IGNORE as u32);
    }
    // The definition level of a value, and that of a record with none: an empty list, or a null.
    let (present, absent) = if is_list(info) { (3, 1) } else { (1, 0) };
    let (mut definitions, mut repetitions, mut start) = (Vec::new(), Vec::new(), 0);
    for (index, record) in column.iter().enumerate() {
        let levels = definitions.len() + record.len().max(1);
        definitions.resize(levels, if record.is_empty() { absent } else { present });
        repetitions.push(0);
        repetitions.resize(levels, 1);
        if levels >= 1 << 14 || index + 1 == column.len() {
            let values =
                &column.values[std::mem::replace(&mut start, column.ends[index])..column.ends[index]];
            let levels = (Some(&definitions[..]), is_list(info).then_some(&repetitions[..]));
            match &mut writer {
                ColumnWriter::Int32ColumnWriter(to) => {
                    to.write_batch(bytemuck::cast_slice(values), levels.0, levels.1)
                }
                ColumnWriter::FloatColumnWriter(to) => {
                    to.write_batch(bytemuck::cast_slice(values), levels.0, levels.1)
                }
                _ => unreachable!("the schema has no other type"),
            }?;
            definitions.clear();
            repetitions.clear();
        }
    }
    writer.close()
}
