//! What the batchers differ in: which rows a split has, and how rows become arrays.

use std::ops::Range;

use super::order::Order;
use super::packed::{self, Packing};
use super::padded::Padded;
use super::windows::Windows;
use super::{Batch, Integer};
use crate::store::StoredColumn;
use crate::{Result, Split};

pub(super) enum Layout {
    Windows(Windows),
    Padded(Padded),
    Packed(Packing),
}

/// A split, cut into numbered rows.
pub(super) struct Source {
    pub split: Split,
    pub layout: Layout,
    /// Before the epoch is hashed in.
    pub order: Order,
}

/// A row of a source, in the epoch that has `order`.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub source: &'a Source,
    pub order: Order,
    pub index: u64,
}

impl Source {
    /// The positions in an epoch: rows, or whole batches where those are sized by tokens.
    pub fn len(&self) -> u64 {
        match &self.layout {
            Layout::Windows(windows) => windows.rows,
            Layout::Padded(padded) => padded.len(&self.split),
            Layout::Packed(packing) => packing.rows(),
        }
    }

    /// The row at `position` of the epoch that has `order`, before any bucketing.
    pub fn row(&self, order: Order, position: u64) -> Row<'_> {
        Row { source: self, order, index: order.at(position, self.len()) }
    }

    /// The rows at `positions` of an epoch that is laid out for steps of `step_size`.
    pub fn rows(&self, epoch: u64, step_size: u64, positions: Range<u64>) -> Result<Vec<Row<'_>>> {
        let order = self.order.with(epoch);
        if let Layout::Padded(Padded { buckets: Some(buckets), .. }) = &self.layout {
            let records = buckets.records(&self.split, order, step_size, positions)?;
            return Ok(records.into_iter().map(|index| Row { source: self, order, index }).collect());
        }
        Ok(positions.map(|position| self.row(order, position)).collect())
    }

    /// The id that stands in for a missing input.
    pub fn pad<T: Integer>(&self, column: &StoredColumn) -> T {
        T::from_id(self.split.markers(column).pad.unwrap_or(0))
    }

    /// Builds the arrays of `rows[own]`, with filler for the part of `own` that lies beyond `rows`.
    pub fn build<T: Integer>(&self, rows: &[Row], own: Range<usize>, batch: &mut Batch<T>) -> Result<()> {
        let real = &rows[own.start.min(rows.len())..own.end.min(rows.len())];
        match &self.layout {
            Layout::Windows(windows) => windows.build(self, real, own.len(), batch),
            Layout::Padded(padded) => padded.build(self, rows, own, batch),
            Layout::Packed(packing) => packed::build(self, packing.length, real, own.len(), batch),
        }
    }

    /// Everything but the size of a step that decides the rows and their order.
    pub fn identity(&self) -> String {
        let layout = match &self.layout {
            Layout::Windows(windows) => windows.settings(),
            Layout::Padded(padded) => padded.settings(),
            Layout::Packed(packing) => format!("packed {}", packing.length),
        };
        let order = self.order.0.map_or("in order".into(), |key| key.to_string());
        format!("{} {layout} {order}", self.split.info().fingerprint)
    }
}

impl Row<'_> {
    /// Asks the system to start reading the row's values.
    pub fn read_ahead(self) {
        let split = &self.source.split;
        match &self.source.layout {
            Layout::Windows(windows) => {
                let inputs = windows.inputs(self.index);
                split.tokens().read_ahead(inputs.start..inputs.end + 1);
            }
            // A damaged offset is reported when the row is built.
            Layout::Padded(_) => split.columns().iter().for_each(|column| {
                column.read_ahead(column.range(self.index).unwrap_or_default());
            }),
            Layout::Packed(packing) => {
                let mut pieces = Vec::new();
                packing.pieces(self, &mut pieces);
                pieces.into_iter().for_each(|piece| split.tokens().read_ahead(piece));
            }
        }
    }
}
