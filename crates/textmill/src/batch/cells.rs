//! One column of a padded batch.
//!
//! Rows are short and of every length, so a loop over each row's own values would mostly wait on mispredicted
//! branches. Every row is instead written whole, in chunks of one size, choosing between value and padding.

use std::array::from_fn;
use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::source::Row;
use super::{Batch, Integer};
use crate::Result;
use crate::prefetch::prefetch;
use crate::store::{Ids, StoredColumn};

const CHUNK: usize = 16;

/// A record's values in one column.
struct Cell<'a> {
    column: &'a StoredColumn,
    start: u64,
    len: usize,
    /// From `start` on.
    rest_of_shard: Ids<'a>,
}

pub(super) struct Cells<'a> {
    /// Those of this rank's real rows.
    cells: Vec<Cell<'a>>,
    /// The number of rows with filler.
    pub height: usize,
    /// The most values in any row of the step.
    pub longest: usize,
}

impl<'a> Cells<'a> {
    pub fn find(step: &[Row<'a>], own: Range<usize>, column: usize) -> Result<Self> {
        let (mut cells, mut longest) = (Vec::with_capacity(own.len().min(step.len())), 0);
        for (index, row) in step.iter().enumerate() {
            let column = &row.source.split.columns()[column];
            let Range { start, end } = column.range(row.index)?;
            let len = (end - start) as usize;
            longest = longest.max(len);
            if own.contains(&index) {
                let rest_of_shard = column.rest_of_shard(start);
                prefetch(rest_of_shard.bytes(), 0);
                prefetch(rest_of_shard.bytes(), 63);
                cells.push(Cell { column, start, len, rest_of_shard });
            }
        }
        Ok(Self { cells, height: own.len(), longest })
    }

    fn each<V: Copy>(&self, filler: V, value: impl Fn(&Cell) -> V) -> Vec<V> {
        let mut values = Vec::from_iter(self.cells.iter().map(value));
        values.resize(self.height, filler);
        values
    }

    pub fn lengths<T: Integer>(&self) -> Vec<T> {
        self.each(0.into(), |cell| T::from_id(cell.len as u32))
    }

    /// Value `n` of each row.
    pub fn nth<V: Copy>(&self, n: usize, missing: V, convert: impl Fn(u32) -> V) -> Vec<V> {
        self.each(missing, |cell| match cell.column.rest_of_shard(cell.start + n as u64) {
            _ if n >= cell.len => missing,
            Ids::U16(values) => convert(values[0].into()),
            Ids::U32(values) => convert(values[0]),
        })
    }

    /// Each row's values but for the `first` and `last` so many, padded to `width`.
    pub fn ids<T: Integer>(
        &self,
        width: usize,
        [first, last]: [usize; 2],
        pad: T,
        batch: &mut Batch<T>,
    ) -> Result<Vec<T>> {
        let mut ids = batch.buffer(self.height * width + CHUNK)?;
        let reach = first + width.next_multiple_of(CHUNK);
        dispatch!(Level::new(), _simd => for cell in &self.cells {
            let len = cell.len.saturating_sub(first + last);
            match cell.rest_of_shard {
                Ids::U16(values) if values.len() >= reach => push_ids(&mut ids, &values[first..reach], len, width, pad),
                Ids::U32(values) if values.len() >= reach => push_ids(&mut ids, &values[first..reach], len, width, pad),
                _ => push_ids(&mut ids, &cell.copy(reach)[first..], len, width, pad),
            }
        });
        ids.resize(self.height * width, pad);
        Ok(ids)
    }

    /// True for all but `fewer` of each row's values.
    pub fn mask(&self, width: usize, fewer: usize) -> Vec<bool> {
        static EDGE: [[bool; CHUNK]; 2] = [[true; CHUNK], [false; CHUNK]];
        let mut mask = Vec::with_capacity(self.height * width + CHUNK);
        for (row, cell) in self.cells.iter().enumerate() {
            for at in (0..width).step_by(CHUNK) {
                let real = cell.len.saturating_sub(fewer + at).min(CHUNK);
                mask.extend_from_slice(&EDGE.as_flattened()[CHUNK - real..][..CHUNK]);
            }
            mask.truncate((row + 1) * width);
        }
        mask.resize(self.height * width, false);
        mask
    }
}

impl Cell<'_> {
    /// The values, then zeros up to `len`: for a record too near the end of its shard to be read in chunks.
    #[cold]
    fn copy(&self, len: usize) -> Vec<u32> {
        let mut values = self.column.to_vec(self.start..self.start + self.len as u64);
        values.resize(len, 0);
        values
    }
}

/// Appends a row of `width`, with the first `len` of `values`. Those are whole chunks, and cover the row.
#[inline(always)]
fn push_ids<S: Copy + Into<u32>, T: Integer>(
    ids: &mut Vec<T>,
    values: &[S],
    len: usize,
    width: usize,
    pad: T,
) {
    let end = ids.len() + width;
    for (index, chunk) in values.as_chunks::<CHUNK>().0.iter().enumerate() {
        let (chunk, real) = (chunk.map(|id| T::from_id(id.into())), len.saturating_sub(index * CHUNK) as u32);
        ids.extend_from_slice(&from_fn::<T, CHUNK, _>(|at| {
            select_unpredictable((at as u32) < real, chunk[at], pad)
        }));
    }
    ids.truncate(end);
}
