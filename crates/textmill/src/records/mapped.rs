//! A parsed split in the cache: one mapped file of parts, and a description of it.
//!
//! A part holds a run of records as columns: one for each field that the reader knew of, and a last one with the
//! name and the value of each extra. A column is four buffers, each at a multiple of eight bytes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::Mmap;
use serde::{Deserialize, Serialize, Serializer};

use super::{List, Value};
use crate::cache::{self, Stamp};
use crate::read::Kind;
use crate::{Error, Result, store};

pub(super) const INFO: &str = "records.json";
pub(super) const DATA: &str = "records.bin";

/// A name that a split's records have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// The name.
    pub name: String,
    /// The narrowest kind that holds all of its values. Any of them may be null.
    pub kind: Kind,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Info {
    pub split: String,
    /// A digest of the records.
    pub fingerprint: String,
    /// A digest of the stamps of the input's files, if they can be trusted.
    pub input: Option<String>,
    /// A digest of the data file's stamp and of this description.
    pub output: String,
    pub size: u64,
    pub fields: Vec<Field>,
    pub has_unlisted: bool,
    /// How the first fields are stored. The others are extras.
    pub stored: Vec<Kind>,
    pub parts: Vec<Extent>,
    pub dropped: BTreeMap<String, u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Extent {
    pub records: Range<usize>,
    /// Where the file has each column's buffers, in the order of [`Buffers`].
    pub columns: Vec<[(usize, usize); 4]>,
}

impl Info {
    /// What `output` must be. Records are read by these places and kinds with no further check.
    pub fn seal(&self, folder: &Path) -> String {
        let Self { split, size, fields, has_unlisted, stored, parts, dropped, .. } = self;
        cache::key(&(
            Stamp::of(&folder.join(DATA)),
            split,
            size,
            fields,
            has_unlisted,
            stored,
            parts,
            dropped,
        ))
    }
}

/// The records of one split. Clones share one map.
#[derive(Clone, Debug)]
pub struct Records(Arc<(Info, Mmap, PathBuf)>);

/// A run of records that lie together, of a few megabytes unless one record is larger.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    info: &'a Info,
    map: &'a [u8],
    extent: &'a Extent,
}

/// One field of a part, laid out as Arrow's `large_utf8`, or a `large_list` of that.
#[derive(Clone, Copy, Debug)]
pub struct Buffers<'a> {
    /// The items, end to end.
    pub bytes: &'a [u8],
    /// Where each item starts in `bytes`, and where the last ends.
    pub offsets: &'a [u64],
    /// For lists, the same of each record among the items.
    pub lists: &'a [u64],
    /// The records whose value is null, in order.
    pub nulls: &'a [u64],
}

/// One record.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    part: Part<'a>,
    index: usize,
}

impl Records {
    /// Maps the split that was at `path` with this `fingerprint`, as another process would.
    pub fn reopen(path: &Path, fingerprint: &str) -> Result<Self> {
        Self::open(path).ok().filter(|records| records.fingerprint() == fingerprint).ok_or_else(|| {
            Error::store(format!("the records in {} have been removed or replaced", path.display()))
                .with_hint("load them again")
        })
    }

    pub(super) fn open(path: &Path) -> Result<Self> {
        let json = fs_err::read(path.join(INFO)).map_err(Error::store)?;
        let info: Info = serde_json::from_slice(&json).map_err(Error::store)?;
        let map = store::map(&path.join(DATA), info.size)?;
        if info.output != info.seal(path) {
            return Err(Error::store(format!("{} has changed", path.display())).with_hint("load it again"));
        }
        Ok(Self(Arc::new((info, map, path.into()))))
    }

    pub(super) fn info(&self) -> &Info {
        &self.0.0
    }

    /// Its folder in the cache.
    pub fn path(&self) -> &Path {
        &self.0.2
    }

    /// Such as `train`.
    pub fn name(&self) -> &str {
        &self.info().split
    }

    /// What [`reopen`](Self::reopen) tells these records by.
    pub fn fingerprint(&self) -> &str {
        &self.info().fingerprint
    }

    /// The fields, in the order in which they were met.
    pub fn fields(&self) -> &[Field] {
        &self.info().fields
    }

    /// Whether the records have more names than [`fields`](Self::fields) can list, which is 10,000.
    pub fn has_unlisted_fields(&self) -> bool {
        self.info().has_unlisted
    }

    /// The place of the field `name`.
    pub fn field(&self, name: &str) -> Result<usize> {
        let names = || self.fields().iter().map(|field| field.name.as_str());
        names().position(|known| known == name).ok_or_else(|| {
            let names = Vec::from_iter(names()).join(", ");
            Error::argument(format!("{} has no field {name:?}; it has: {names}", self.name()))
        })
    }

    /// How many records or lines were left out, by reason.
    pub fn dropped(&self) -> &BTreeMap<String, u64> {
        &self.info().dropped
    }

    /// The number of records.
    pub fn len(&self) -> usize {
        self.info().parts.last().map_or(0, |part| part.records.end)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The record at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Record<'_>> {
        let part = self.part(self.info().parts.partition_point(|part| part.records.end <= index))?;
        Some(Record { part, index: index - part.extent.records.start })
    }

    /// The records, in order.
    pub fn iter(&self) -> impl Iterator<Item = Record<'_>> {
        (0..).map_while(|index| self.part(index)).flat_map(Part::iter)
    }

    /// The part at `index`. Together they hold all records, in order.
    #[inline]
    pub fn part(&self, index: usize) -> Option<Part<'_>> {
        let (info, map, _) = &*self.0;
        Some(Part { info, map, extent: info.parts.get(index)? })
    }
}

impl<'a> Part<'a> {
    /// Its records.
    pub fn iter(self) -> impl ExactSizeIterator<Item = Record<'a>> {
        (0..self.extent.records.len()).map(move |index| Record { part: self, index })
    }

    /// The buffers of the field at `field`, if it is text or lists of text, and they hold all of its values.
    pub fn text_buffers(self, field: usize) -> Option<Buffers<'a>> {
        let kind = *self.info.stored.get(field)?;
        // An extra would have widened the kind, since it is a value that did not fit.
        (kind.is_text() && kind == self.info.fields[field].kind).then(|| self.column(field))
    }

    #[inline]
    fn column(self, column: usize) -> Buffers<'a> {
        let buffer = |index: usize| {
            let (start, end) = self.extent.columns[column][index];
            &self.map[start..end]
        };
        let numbers = |index| bytemuck::cast_slice(buffer(index));
        Buffers { bytes: buffer(0), offsets: numbers(1), lists: numbers(2), nulls: numbers(3) }
    }
}

impl<'a> Buffers<'a> {
    #[inline]
    fn item(self, index: usize) -> &'a [u8] {
        &self.bytes[self.offsets[index] as usize..self.offsets[index + 1] as usize]
    }
}

impl<'a> Record<'a> {
    /// The value of the field `name`; null if the record has none.
    pub fn get(self, name: &str) -> Value<'a> {
        match self.part.info.fields.iter().position(|field| field.name == name) {
            Some(field) => self.at(field),
            None => self.extra(name).unwrap_or(Value::Null),
        }
    }

    /// The value of the field at `field` among [`Records::fields`].
    #[inline]
    pub fn at(self, field: usize) -> Value<'a> {
        self.extra(&self.part.info.fields[field].name).unwrap_or_else(|| self.stored(field))
    }

    /// The values of the first of [`Records::fields`]: those that every record has.
    #[inline]
    pub fn values(self) -> impl ExactSizeIterator<Item = Value<'a>> {
        (0..self.part.info.stored.len()).map(move |field| self.at(field))
    }

    /// The names and values that only some records have: keys that a JSON file's first records lack.
    #[inline]
    pub fn others(self) -> impl Iterator<Item = (Cow<'a, str>, Value<'a>)> {
        let usual = &self.part.info.fields[..self.part.info.stored.len()];
        self.extras()
            .filter(|(name, _)| !usual.iter().any(|field| field.name.as_bytes() == *name))
            .map(|(name, json)| (String::from_utf8_lossy(name), Value::of(json, false)))
    }

    #[inline]
    fn stored(self, field: usize) -> Value<'a> {
        let Some(kind) = self.part.info.stored.get(field) else { return Value::Null };
        let column = self.part.column(field);
        if column.nulls.binary_search(&(self.index as u64)).is_ok() {
            Value::Null
        } else if kind.is_list() {
            let items = column.lists[self.index] as usize..=column.lists[self.index + 1] as usize;
            Value::List(List {
                bytes: column.bytes,
                offsets: &column.offsets[items],
                is_text: kind.is_text(),
            })
        } else {
            Value::of(column.item(self.index), kind.is_text())
        }
    }

    /// Of two equal keys the last counts.
    #[inline]
    fn extra(self, name: &str) -> Option<Value<'a>> {
        self.extras().rfind(|(known, _)| *known == name.as_bytes()).map(|(_, json)| Value::of(json, false))
    }

    /// In the column of extras, `nulls` holds the record of each.
    #[inline]
    fn extras(self) -> impl DoubleEndedIterator<Item = (&'a [u8], &'a [u8])> {
        let column = self.part.column(self.part.info.stored.len());
        let first_of = |record: usize| column.nulls.partition_point(|&owner| owner < record as u64);
        (first_of(self.index)..first_of(self.index + 1))
            .map(move |extra| (column.item(2 * extra), column.item(2 * extra + 1)))
    }
}

/// The object that `cat` prints.
impl Serialize for Record<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let names = self.part.info.fields.iter().map(|field| Cow::from(&field.name));
        to.collect_map(names.zip(self.values()).chain(self.others()))
    }
}
