//! Cutting a split into stretches of about one size, so that threads share even a single long record.

use std::ops::Range;

use crate::store::StoredColumn;
use crate::{Result, Split};

/// Some whole records, or a piece of one that is too long for a stretch.
#[derive(Clone, Default)]
pub(super) struct Stretch {
    /// The number of its first record.
    pub record: u64,
    /// For each column, where the first record starts and where each ends.
    pub offsets: Vec<Vec<u64>>,
    /// Which of the record's pieces this is, if it is cut.
    pub piece: Option<u64>,
}

pub(super) struct Stretches<'a> {
    columns: &'a [StoredColumn],
    /// The most values in a stretch of whole records, and in each column of a piece.
    len: u64,
    /// The offsets of some records, by column.
    window: Vec<Vec<u64>>,
    /// Those of its records that are still to be dealt.
    left: Range<usize>,
    record: u64,
    records: u64,
    piece: u64,
}

impl<'a> Stretches<'a> {
    pub fn new(split: &'a Split, len: u64) -> Self {
        let (columns, records) = (split.columns(), split.len());
        Self { columns, len, window: Vec::new(), left: 0..0, record: 0, records, piece: 0 }
    }

    /// Makes `stretch` the next one, unless there is none.
    pub fn take(&mut self, stretch: &mut Stretch) -> Result<bool> {
        const WINDOW: u64 = 1 << 15;
        if self.record == self.records {
            return Ok(false);
        } else if self.left.is_empty() {
            let records = self.record..self.records.min(self.record + WINDOW);
            self.left = 0..(records.end - records.start) as usize;
            self.window = self
                .columns
                .iter()
                .map(|column| column.read_offsets(records.clone()))
                .collect::<Result<_>>()?;
        }
        let start = self.left.start;
        let lens = |end: usize| self.window.iter().map(move |offsets| offsets[end] - offsets[start]);
        let mut end = self.left.end;
        while end > start + 1 && lens(end).sum::<u64>() > self.len {
            end = start.midpoint(end);
        }
        let pieces = lens(end).max().unwrap_or(0).div_ceil(self.len);
        (stretch.record, stretch.piece) = (self.record, (pieces > 1).then_some(self.piece));
        stretch.offsets = self.window.iter().map(|offsets| offsets[start..=end].to_vec()).collect();
        self.piece += 1;
        if self.piece >= pieces {
            (self.record, self.left.start, self.piece) = (self.record + (end - start) as u64, end, 0);
        }
        Ok(true)
    }
}

impl Stretch {
    /// The values of a `column` that it covers, where stretches have the length `len`.
    pub fn values(&self, column: usize, len: u64) -> Range<u64> {
        let offsets = &self.offsets[column];
        let (start, end) = (offsets[0], offsets[offsets.len() - 1]);
        self.piece
            .map_or(start..end, |piece| end.min(start + piece * len)..end.min(start + (piece + 1) * len))
    }

    /// The length in a `column` of each record that starts here.
    pub fn lengths(&self, column: usize) -> impl Iterator<Item = u64> + Clone {
        let offsets = if self.piece.unwrap_or(0) == 0 { &self.offsets[column][..] } else { &[] };
        offsets.windows(2).map(|pair| pair[1] - pair[0])
    }
}
