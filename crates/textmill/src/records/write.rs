//! Parsing a split into the file that [`Records`](super::Records) maps.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::path::Path;

use bytemuck::cast_slice;
use fs_err::File;

use super::mapped::{DATA, Extent, INFO, Info};
use super::{Field, Value};
use crate::parallel::in_order;
use crate::read::{Block, Blocks, JsonText, Kind, Reading, Values};
use crate::{Checksum, Error, Result, cache};

/// A part ends once it has this many bytes.
const PART_SIZE: usize = 4 << 20;
const MAX_FIELDS: usize = 10_000;

/// Parses `blocks` into `folder`, and returns the records' fingerprint.
pub(super) fn write(
    mut blocks: Blocks,
    split: &str,
    input: Option<String>,
    reading: &Reading,
    folder: &Path,
) -> Result<String> {
    let schema = blocks.schema();
    let stored = Vec::from_iter(schema.fields.iter().map(|field| field.kind));
    let mut kinds = Kinds::default();
    for field in &schema.fields {
        // A JSON field may only have been null so far, so its values alone tell its kind.
        kinds.add(&field.name, Some(field.kind).filter(|kind| *kind != Kind::Json));
    }
    let file = BufWriter::new(File::create(folder.join(DATA)).map_err(Error::writing)?);
    let mut writer =
        Writer { file, part: Table::default(), parts: Vec::new(), checksum: Checksum::default() };
    writer.part.reset(stored.len());

    let threads = blocks.useful_threads(reading.options.thread_count());
    let mut workers = Vec::from_iter((0..threads).map(|_| Worker::default()));
    in_order(
        &mut workers,
        |worker| blocks.take(&mut worker.block),
        |worker| worker.convert(reading),
        |worker| {
            kinds.absorb(std::mem::take(&mut worker.kinds));
            writer.part.append(&worker.table);
            if writer.part.size() >= PART_SIZE { writer.end_part() } else { Ok(()) }
        },
    )?;
    writer.end_part()?;
    writer.file.flush().map_err(Error::writing)?;
    let Writer { file, parts, checksum, .. } = writer;
    drop(file);

    let mut dropped = BTreeMap::new();
    for (reason, count) in workers.into_iter().flat_map(|worker| worker.dropped) {
        *dropped.entry(reason).or_default() += count;
    }
    let field = |(name, kind): (_, Option<_>)| Field { name, kind: kind.unwrap_or(Kind::Json) };
    let fields = Vec::from_iter(kinds.list.into_iter().map(field));
    let mut info = Info {
        split: split.into(),
        fingerprint: cache::key(&(split, &fields, &stored, &parts, &dropped, checksum)),
        input,
        output: String::new(),
        size: checksum.bytes,
        fields,
        has_unlisted: kinds.has_unlisted,
        stored,
        parts,
        dropped,
    };
    info.output = info.seal(folder);
    fs_err::write(folder.join(INFO), serde_json::to_vec(&info).map_err(Error::store)?)
        .map_err(Error::writing)?;
    Ok(info.fingerprint)
}

/// Names in the order met, each with the narrowest kind that holds its values so far.
#[derive(Default)]
struct Kinds {
    list: Vec<(String, Option<Kind>)>,
    places: foldhash::HashMap<String, usize>,
    has_unlisted: bool,
}

impl Kinds {
    fn add(&mut self, name: &str, kind: Option<Kind>) {
        if let Some(&place) = self.places.get(name) {
            self.list[place].1 = widest(self.list[place].1, kind);
        } else if self.list.len() < MAX_FIELDS {
            self.places.insert(name.into(), self.list.len());
            self.list.push((name.into(), kind));
        } else {
            self.has_unlisted = true;
        }
    }

    fn absorb(&mut self, other: Self) {
        other.list.iter().for_each(|(name, kind)| self.add(name, *kind));
        self.has_unlisted |= other.has_unlisted;
    }
}

fn widest(a: Option<Kind>, b: Option<Kind>) -> Option<Kind> {
    match (a, b) {
        (Some(Kind::Integer), Some(Kind::Float)) | (Some(Kind::Float), Some(Kind::Integer)) => {
            Some(Kind::Float)
        }
        (Some(a), Some(b)) if a != b => Some(Kind::Json),
        _ => a.or(b),
    }
}

#[derive(Default)]
struct Worker {
    block: Block,
    table: Table,
    kinds: Kinds,
    dropped: BTreeMap<String, u64>,
}

impl Worker {
    fn convert(&mut self, reading: &Reading) -> Result<()> {
        let Self { block, table, kinds, dropped } = self;
        block.parse(reading, dropped)?;
        table.reset(block.fields.len());
        table.len = block.len();
        for ((field, values), column) in
            block.schema().fields.iter().zip(&block.fields).zip(&mut table.columns)
        {
            column.fill(values);
            let kind_of = |item| Value::of(item, false).kind();
            let kind = match field.kind {
                Kind::Text | Kind::TextList => None,
                Kind::IntegerList => {
                    values.items.texts().filter_map(kind_of).find(|kind| *kind != Kind::Integer)
                }
                _ => values.items.texts().map(kind_of).fold(None, widest),
            };
            kinds.add(&field.name, kind);
        }
        let column = &mut table.columns[block.fields.len()];
        for (record, extra) in &block.extras {
            let mut member = serde_json::Deserializer::from_slice(extra).into_iter();
            let JsonText(name) = member.next().and_then(Result::ok).expect("an extra starts with its name");
            let json = &extra[member.byte_offset() + ":".len()..];
            kinds.add(&name, Value::of(json, false).kind());
            column.push(name.as_bytes());
            column.push(json);
            column.nulls.push(*record as u64);
        }
        Ok(())
    }
}

/// Some records, as a part holds them.
#[derive(Default)]
struct Table {
    len: usize,
    columns: Vec<Column>,
}

/// What [`Buffers`](super::Buffers) borrows.
#[derive(Default)]
struct Column {
    bytes: Vec<u8>,
    offsets: Vec<u64>,
    lists: Vec<u64>,
    nulls: Vec<u64>,
}

impl Table {
    fn reset(&mut self, fields: usize) {
        self.len = 0;
        self.columns.resize_with(fields + 1, Column::default);
        for Column { bytes, offsets, lists, nulls } in &mut self.columns {
            bytes.clear();
            nulls.clear();
            offsets.splice(.., [0]);
            lists.splice(.., [0]);
        }
    }

    fn size(&self) -> usize {
        self.columns.iter().flat_map(Column::buffers).map(<[u8]>::len).sum()
    }

    fn append(&mut self, other: &Self) {
        let extend = |to: &mut Vec<u64>, from: &[u64], base: usize| {
            to.extend(from.iter().map(|number| number + base as u64))
        };
        for (column, other) in self.columns.iter_mut().zip(&other.columns) {
            extend(&mut column.nulls, &other.nulls, self.len);
            extend(&mut column.lists, &other.lists[1..], column.offsets.len() - 1);
            extend(&mut column.offsets, &other.offsets[1..], column.bytes.len());
            column.bytes.extend_from_slice(&other.bytes);
        }
        self.len += other.len;
    }
}

impl Column {
    fn push(&mut self, item: &[u8]) {
        self.bytes.extend_from_slice(item);
        self.offsets.push(self.bytes.len() as u64);
    }

    fn fill(&mut self, values: &Values) {
        values.items.texts().for_each(|item| self.push(item));
        self.lists.extend(values.lists.iter().map(|&end| end as u64));
        self.nulls.extend(values.nulls.iter().map(|&record| record as u64));
    }

    fn buffers(&self) -> [&[u8]; 4] {
        [&self.bytes, cast_slice(&self.offsets), cast_slice(&self.lists), cast_slice(&self.nulls)]
    }
}

struct Writer {
    file: BufWriter<File>,
    part: Table,
    parts: Vec<Extent>,
    /// Of all that was written.
    checksum: Checksum,
}

impl Writer {
    fn end_part(&mut self) -> Result<()> {
        if self.part.len == 0 {
            return Ok(());
        }
        let mut columns = vec![[(0, 0); 4]; self.part.columns.len()];
        let buffers = self.part.columns.iter().flat_map(Column::buffers);
        for (buffer, place) in buffers.zip(columns.as_flattened_mut()) {
            let start = self.checksum.bytes as usize;
            *place = (start, start + buffer.len());
            for bytes in [buffer, &[0; 8][..buffer.len().next_multiple_of(8) - buffer.len()]] {
                self.file.write_all(bytes).map_err(Error::writing)?;
                self.checksum.update(bytes);
            }
        }
        let start = self.parts.last().map_or(0, |part| part.records.end);
        self.parts.push(Extent { records: start..start + self.part.len, columns });
        self.part.reset(self.part.columns.len() - 1);
        Ok(())
    }
}
