//! A stored column: mapped shards that read as one sequence.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use fearless_simd::{Level, dispatch};
use memmap2::Mmap;

use super::manifest::{OFFSET_DESCR, damaged, shard_paths};
use super::{ColumnInfo, Dtype, npy};
use crate::{Error, Result};

/// Some ids, as they lie in a shard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ids<'a> {
    /// From a column of 16-bit ids.
    U16(&'a [u16]),
    /// From a column of 32-bit ids.
    U32(&'a [u32]),
}

/// A type that ids can be copied into. Narrowing wraps, so check first that the vocabulary fits.
pub trait Id: Copy + Default + Send + Sync + 'static {
    /// The id as this type.
    fn from_id(id: u32) -> Self;
}

macro_rules! id_types {
    ($($type:ty),*) => {$(
        impl Id for $type {
            #[inline(always)]
            fn from_id(id: u32) -> Self {
                id as _
            }
        }
    )*};
}
id_types!(u16, u32, i32, i64);

impl<'a> Ids<'a> {
    #[inline]
    pub(crate) fn bytes(self) -> &'a [u8] {
        match self {
            Self::U16(ids) => bytemuck::cast_slice(ids),
            Self::U32(ids) => bytemuck::cast_slice(ids),
        }
    }

    /// The number of ids.
    pub fn len(self) -> usize {
        match self {
            Self::U16(ids) => ids.len(),
            Self::U32(ids) => ids.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Copies the ids to the start of `to`.
    pub fn copy_to<T: Id>(self, to: &mut [T]) {
        dispatch!(Level::new(), _simd => match self {
            Self::U16(ids) => to.iter_mut().zip(ids).for_each(|(to, &id)| *to = T::from_id(id.into())),
            Self::U32(ids) => to.iter_mut().zip(ids).for_each(|(to, &id)| *to = T::from_id(id)),
        });
    }
}

/// Maps a store's file, which must be `len` bytes long.
pub(crate) fn map(path: &Path, len: u64) -> Result<Mmap> {
    let file = fs_err::File::open(path).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::NotFound => damaged(path, "it is missing"),
        _ => Error::store(cause),
    })?;
    let found = file.metadata().map_err(Error::store)?.len();
    if found != len {
        return Err(damaged(path, format!("it has {found} bytes, not {len}")));
    }
    // SAFETY: a store's files are never changed in place, only replaced by renaming, so the map's bytes stay as
    // they are. `Corpus::verify` reads the same bytes with no map.
    unsafe { Mmap::map(file.file()) }
        .map_err(|cause| Error::store(format!("cannot map {}: {cause}", path.display())))
}

fn map_array(path: &Path, descr: &str, width: usize, bytes: u64) -> Result<Mmap> {
    let map = map(path, bytes.saturating_add(npy::HEADER_LEN as u64))?;
    if !bytes.is_multiple_of(width as u64)
        || map[..npy::HEADER_LEN] != npy::header(descr, bytes / width as u64)
    {
        return Err(damaged(path, "its header does not fit the manifest"));
    }
    Ok(map)
}

/// Opens an array at its value `index`.
fn open_at(path: &Path, index: u64, width: usize) -> std::io::Result<fs_err::File> {
    let mut file = fs_err::File::open(path)?;
    file.seek(SeekFrom::Start(npy::HEADER_LEN as u64 + index * width as u64))?;
    Ok(file)
}

struct Shard {
    ids: Mmap,
    offsets: Mmap,
    /// Of the ids and of the offsets.
    paths: [PathBuf; 2],
    /// The column's values that lie in this shard.
    values: Range<u64>,
    /// The column's records that end in this shard.
    records: Range<u64>,
}

impl Shard {
    #[inline]
    fn ends(&self) -> &[u64] {
        &bytemuck::cast_slice(&self.offsets[npy::HEADER_LEN..])[1..]
    }
}

/// A column of a split: all its values as one sequence, and where each record lies in it.
pub struct StoredColumn {
    info: ColumnInfo,
    shards: Vec<Shard>,
    /// The split's folder, for messages.
    folder: PathBuf,
}

impl StoredColumn {
    pub(super) fn open(store: &Path, split: &str, info: &ColumnInfo) -> Result<Self> {
        let mut column = Self { info: info.clone(), shards: Vec::new(), folder: store.join(split) };
        for (index, shard) in info.shards.iter().enumerate() {
            let [ids, offsets] = shard_paths(split, &info.name, index).map(|path| store.join(path));
            column.shards.push(Shard {
                ids: map_array(&ids, info.dtype.descr(), info.dtype.width(), shard.ids.bytes)?,
                offsets: map_array(&offsets, OFFSET_DESCR, 8, shard.offsets.bytes.max(8))?,
                paths: [ids, offsets],
                values: column.len()..column.len() + shard.ids.bytes / info.dtype.width() as u64,
                records: column.records()..column.records() + shard.records(),
            });
        }
        Ok(column)
    }

    /// What the manifest says of the column.
    pub fn info(&self) -> &ColumnInfo {
        &self.info
    }

    /// The number of values.
    pub fn len(&self) -> u64 {
        self.shards.last().map_or(0, |shard| shard.values.end)
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of records.
    pub fn records(&self) -> u64 {
        self.shards.last().map_or(0, |shard| shard.records.end)
    }

    /// The values in `range`, borrowed from each shard that holds some. Panics if the range is out of bounds.
    pub fn slices(&self, range: Range<u64>) -> impl Iterator<Item = Ids<'_>> {
        assert!(
            range.start <= range.end && range.end <= self.len(),
            "{range:?} is outside {} ids",
            self.len()
        );
        let first = self.shards.partition_point(|shard| shard.values.end <= range.start);
        self.shards[first..].iter().take_while(move |shard| shard.values.start < range.end).map(
            move |shard| {
                let local =
                    |at: u64| (at.clamp(shard.values.start, shard.values.end) - shard.values.start) as usize;
                let (bytes, local) = (&shard.ids[npy::HEADER_LEN..], local(range.start)..local(range.end));
                match self.info.dtype {
                    Dtype::U16 => Ids::U16(&bytemuck::cast_slice(bytes)[local]),
                    Dtype::U32 | Dtype::F32 => Ids::U32(&bytemuck::cast_slice(bytes)[local]),
                }
            },
        )
    }

    /// The values from `start` to the end of the shard that holds it. There are none past the column's end.
    #[inline]
    pub(crate) fn rest_of_shard(&self, start: u64) -> Ids<'_> {
        let Some(shard) = self.shards.get(self.shards.partition_point(|shard| shard.values.end <= start))
        else {
            return Ids::U16(&[]);
        };
        let bytes =
            &shard.ids[npy::HEADER_LEN + (start - shard.values.start) as usize * self.info.dtype.width()..];
        match self.info.dtype {
            Dtype::U16 => Ids::U16(bytemuck::cast_slice(bytes)),
            Dtype::U32 | Dtype::F32 => Ids::U32(bytemuck::cast_slice(bytes)),
        }
    }

    /// Fills `to` with the values from `start` on. Panics if there are too few.
    pub fn copy_to<T: Id>(&self, start: u64, to: &mut [T]) {
        self.slices(start..start + to.len() as u64).fold(0, |done, ids| {
            ids.copy_to(&mut to[done..]);
            done + ids.len()
        });
    }

    /// The values in `range`. Panics if it is out of bounds.
    pub fn to_vec<T: Id>(&self, range: Range<u64>) -> Vec<T> {
        let mut values = vec![T::default(); (range.end - range.start) as usize];
        self.copy_to(range.start, &mut values);
        values
    }

    /// Asks the system to start reading the values in `range`, and returns at once.
    #[cfg_attr(not(unix), expect(unused_variables))]
    pub(crate) fn read_ahead(&self, range: Range<u64>) {
        let first = self.shards.partition_point(|shard| shard.values.end <= range.start);
        #[cfg(unix)]
        for (shard, ids) in self.shards[first..].iter().zip(self.slices(range.clone())) {
            let (start, width) = (range.start.saturating_sub(shard.values.start), self.info.dtype.width());
            // Advice that is refused costs only time.
            let _ = shard.ids.advise_range(
                memmap2::Advice::WillNeed,
                npy::HEADER_LEN + start as usize * width,
                ids.len() * width,
            );
        }
    }

    /// Where record `index` lies among the values.
    #[inline]
    pub fn range(&self, index: u64) -> Result<Range<u64>> {
        if let Some(shard) = self.shards.get(self.shards.partition_point(|shard| shard.records.end <= index))
            && let Some(before) = (index - shard.records.start).checked_sub(1)
            && let [start, end] = shard.ends()[before as usize..][..2]
            && start <= end
            && end <= shard.values.end - shard.values.start
        {
            return Ok(shard.values.start + start..shard.values.start + end);
        }
        self.range_across_shards(index)
    }

    /// For the first record of a shard, which may begin in an earlier one, and for errors.
    #[cold]
    fn range_across_shards(&self, index: u64) -> Result<Range<u64>> {
        if index >= self.records() {
            return Err(Error::argument(format!("there is no record {index} among {}", self.records())));
        }
        let end_of = |index: u64| {
            let shard = &self.shards[self.shards.partition_point(|shard| shard.records.end <= index)];
            shard.values.start.saturating_add(shard.ends()[(index - shard.records.start) as usize])
        };
        self.checked(index.checked_sub(1).map_or(0, end_of)..end_of(index))
    }

    /// Where each record lies among the values, in order.
    pub fn ranges(&self) -> impl Iterator<Item = Result<Range<u64>>> {
        let ends = self
            .shards
            .iter()
            .flat_map(|shard| shard.ends().iter().map(|end| shard.values.start.saturating_add(*end)));
        ends.scan(0, |start, end| Some(self.checked(std::mem::replace(start, end)..end)))
    }

    /// Opening a store does not read its offsets, so they are checked as they are used.
    fn checked(&self, range: Range<u64>) -> Result<Range<u64>> {
        if range.start > range.end || range.end > self.len() {
            return Err(damaged(
                &self.folder,
                format!("the offsets of {} do not fit its ids", self.info.name),
            ));
        }
        Ok(range)
    }

    /// The values of record `index`.
    pub fn record<T: Id>(&self, index: u64) -> Result<Vec<T>> {
        Ok(self.to_vec(self.range(index)?))
    }

    /// Replaces `to` with the values in `range`, read from their files, since mapped pages stay resident.
    ///
    /// Files are opened by name, so check afterwards that the store is still the same.
    pub(crate) fn read(&self, range: Range<u64>, to: &mut Vec<u32>) -> Result<()> {
        to.resize((range.end - range.start) as usize, 0);
        let (mut rest, mut narrow) = (&mut to[..], Vec::new());
        let first = self.shards.partition_point(|shard| shard.values.end <= range.start);
        for (shard, ids) in self.shards[first..].iter().zip(self.slices(range.clone())) {
            let start = range.start.saturating_sub(shard.values.start);
            let mut file = open_at(&shard.paths[0], start, self.info.dtype.width()).map_err(Error::store)?;
            for part in rest.split_off_mut(..ids.len()).unwrap_or_default().chunks_mut(1 << 15) {
                if self.info.dtype == Dtype::U16 {
                    narrow.resize(part.len(), 0);
                    file.read_exact(bytemuck::cast_slice_mut(&mut narrow)).map_err(Error::store)?;
                    Ids::U16(&narrow).copy_to(part);
                } else {
                    file.read_exact(bytemuck::cast_slice_mut(part)).map_err(Error::store)?;
                }
            }
        }
        Ok(())
    }

    /// Where the first of `records` starts, and where each ends. As [`Self::read`], it uses no map.
    pub(crate) fn read_offsets(&self, records: Range<u64>) -> Result<Vec<u64>> {
        let mut offsets = vec![0; (records.end - records.start) as usize + 1];
        let (mut next, mut rest) =
            (records.start.saturating_sub(1), &mut offsets[usize::from(records.start == 0)..]);
        while !rest.is_empty() {
            let shard = &self.shards[self.shards.partition_point(|shard| shard.records.end <= next)];
            let len = shard.records.end.min(records.end) - next;
            let ends = rest.split_off_mut(..len as usize).unwrap_or_default();
            open_at(&shard.paths[1], next - shard.records.start + 1, 8)
                .and_then(|mut file| file.read_exact(bytemuck::cast_slice_mut(ends)))
                .map_err(Error::store)?;
            ends.iter_mut().for_each(|end: &mut u64| *end = end.saturating_add(shard.values.start));
            next += len;
        }
        offsets.iter().try_fold(0, |start, &end| self.checked(start..end).map(|_| end))?;
        Ok(offsets)
    }
}
