//! A column from start to end, in blocks that may cut a record of any length.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;

use super::job::Job;
use super::recode::Recode;
use crate::store::{StoredColumn, pack};
use crate::{Column, Error, Result, parallel};

/// Small enough for a block to stay in a core's own cache. Tests cut far more often.
const BLOCK_VALUES: u64 = if cfg!(test) { 7 } else { 1 << 17 };
const BLOCK_RECORDS: u64 = if cfg!(test) { 3 } else { 1 << 15 };

#[derive(Default)]
struct Block {
    values: Range<u64>,
    /// Whether it starts inside a record.
    inside: bool,
    ids: Column<u32>,
    spare: Column<u32>,
    packed: Vec<u8>,
    counts: Vec<u64>,
}

#[derive(Default)]
struct Cursor {
    value: u64,
    inside: bool,
    /// The ends that are read and not yet passed, and the record after them.
    ends: VecDeque<u64>,
    record: u64,
}

impl Cursor {
    fn take(&mut self, column: &StoredColumn, block: &mut Block) -> Result<bool> {
        if self.ends.len() < BLOCK_RECORDS as usize && self.record < column.records() {
            let records = self.record..column.records().min(self.record + BLOCK_RECORDS);
            self.record = records.end;
            self.ends.extend(&column.read_offsets(records)?[1..]);
        }
        let Some(&last) = self.ends.back() else { return Ok(false) };
        let (start, end) = (self.value, last.min(self.value + BLOCK_VALUES));
        let ending = self.ends.partition_point(|&record_end| record_end <= end);
        block.ids.ends.clear();
        block.ids.ends.extend(self.ends.drain(..ending).map(|record_end| (record_end - start) as usize));
        (block.values, block.inside) = (start..end, self.inside);
        (self.value, self.inside) = (end, block.ids.ends.last() != Some(&((end - start) as usize)));
        Ok(true)
    }
}

pub(super) struct Stream<'a> {
    pub column: &'a StoredColumn,
    pub recode: Recode<'a>,
    /// The bytes in an exported value.
    pub width: usize,
    /// Takes the number of times that each exported id occurs, unless it is empty.
    pub counts: &'a mut [u64],
}

impl<'a> Stream<'a> {
    /// The column as it is stored.
    pub fn new(column: &'a StoredColumn) -> Self {
        Self { column, recode: Recode::default(), width: column.info().dtype.width(), counts: &mut [] }
    }

    /// Gives `write` each block's bytes in order, and the ends of its records, in values from the column's start.
    pub fn write(
        self,
        job: &Job,
        mut write: impl FnMut(&[u8], &[u64]) -> io::Result<()> + Send,
    ) -> Result<()> {
        let Self { column, recode, width, counts } = self;
        let threads = job.threads.min(1 + (column.len() / BLOCK_VALUES) as usize);
        let mut blocks =
            Vec::from_iter((0..threads).map(|_| Block { counts: vec![0; counts.len()], ..Block::default() }));
        let (mut cursor, mut written, mut ends) = (Cursor::default(), 0, Vec::new());
        parallel::in_order(
            &mut blocks,
            |block| cursor.take(column, block),
            |Block { values, inside, ids, spare, packed, counts }| {
                column.read(values.clone(), &mut ids.values)?;
                recode.apply(job, ids, *inside, spare)?;
                if let counts @ [_, ..] = &mut counts[..] {
                    ids.values.iter().for_each(|&id| counts[id as usize] += 1);
                }
                pack(&ids.values, width, packed);
                job.advance(column, values.end - values.start)
            },
            |Block { ids, packed, .. }| {
                ends.clear();
                ends.extend(ids.ends.iter().map(|&end| written + end as u64));
                written += ids.values.len() as u64;
                write(packed, &ends).map_err(Error::writing)
            },
        )?;
        for block in blocks {
            counts.iter_mut().zip(block.counts).for_each(|(sum, count)| *sum += count);
        }
        Ok(())
    }
}
