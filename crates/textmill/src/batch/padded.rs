//! `padded`: a record a row, with every column of the store.

use std::ops::Range;

use super::batches::{Tail, too_short};
use super::buckets::{Buckets, Budget, Pools};
use super::cells::Cells;
use super::options::{at_least_one, shape};
use super::source::{Layout, Row, Source};
use super::{Batch, Batches, IGNORE, Integer, Options, Values};
use crate::store::{ColumnKind, Dtype, StoredColumn};
use crate::{Error, Result, Split};

/// How large a batch of `padded` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// This many records.
    Rows(usize),
    /// As many records as fit this many tokens in each array, padding included.
    MaxTokens(usize),
}

impl Split {
    /// A record a row, shuffled, bucketed by length and padded to the longest. Takes `seed`, `shuffle`, `bucket`
    /// and `drop_last`.
    ///
    /// Gives `NAME`, `NAME_mask` and `NAME_lengths` for each column of tokens or tags; `decoder_inputs`,
    /// `decoder_targets` and `decoder_mask` for pairs; `label`; `start_positions` and `end_positions` for
    /// answers; and last `row_mask` and `row_index`.
    pub fn padded(&self, size: Size, options: &Options) -> Result<Batches> {
        options.only("padded", &["seed", "shuffle", "bucket", "drop_last"])?;
        let ranks = options.ranks()?;
        if self.is_empty() {
            return Err(Error::argument(format!("{} has no records", self.info().name))
                .with_hint("choose another split"));
        }
        let (batch_size, buckets) = match size {
            Size::Rows(rows) => {
                let is_bucketed = options.bucket.unwrap_or(options.shuffles());
                (shape(rows, 1)?.0, is_bucketed.then(|| Buckets::Pools(Pools::default())))
            }
            Size::MaxTokens(tokens) => {
                at_least_one("max_tokens", tokens)?;
                (
                    1,
                    Some(Buckets::Budget(Budget::new(
                        self,
                        shape(1, tokens)?.1,
                        options.bucket.unwrap_or(true),
                    )?)),
                )
            }
        };
        let padded = Padded { buckets, decoder: Decoder::of(self)? };
        let (len, tail) =
            (padded.len(self), if options.drops_last(self) { Tail::Drop } else { Tail::Spread });
        if tail == Tail::Drop && len < batch_size * ranks.world_size {
            return Err(match size {
                Size::Rows(_) => too_short(self, &format!("{len} records"), batch_size, ranks)
                    .with_hint("pass a smaller batch_size, or turn drop_last off"),
                Size::MaxTokens(_) => Error::argument(format!(
                    "{} makes {len} batches: too few for {} ranks",
                    self.info().name,
                    ranks.world_size
                ))
                .with_hint("pass a smaller max_tokens, or turn drop_last off"),
            });
        }
        let source = Source { split: self.clone(), layout: Layout::Padded(padded), order: options.order() };
        check_names(&source)?;
        Ok(Batches::of(source, batch_size, ranks, tail))
    }
}

/// Columns are named by users, so one may take the name of another array.
fn check_names(source: &Source) -> Result<()> {
    let mut batch = Batch::<i64>::default();
    source.build(&[], 0..1, &mut batch)?;
    for (index, array) in batch.arrays.iter().enumerate() {
        if batch.arrays[..index].iter().any(|earlier| earlier.name == array.name) {
            return Err(Error::argument(format!("a batch would have two arrays called {:?}", array.name))
                .with_hint("give the column another name, and prepare the store again"));
        }
    }
    Ok(())
}

/// How a pair's target becomes a decoder's input.
#[derive(Clone, Copy)]
struct Decoder {
    column: usize,
    /// The id to put first, where targets do not begin with a start marker of their own.
    start: Option<u32>,
}

impl Decoder {
    fn of(split: &Split) -> Result<Option<Self>> {
        let find = |name: &str| {
            let mut columns = split.columns().iter().map(StoredColumn::info);
            columns.position(|column| column.name == name && column.kind == ColumnKind::Tokens)
        };
        let Some(column) = find("source").and(find("target")).or(find("article").and(find("abstract")))
        else {
            return Ok(None);
        };
        let target = &split.columns()[column];
        let markers = split.markers(target);
        let has_bos = markers.bos.is_some() && target.record(0)?.first() == markers.bos.as_ref();
        Ok(Some(Self { column, start: (!has_bos).then(|| markers.eos.or(markers.pad).unwrap_or(0)) }))
    }

    fn build<T: Integer>(self, target: &Cells, pad: T, batch: &mut Batch<T>) -> Result<()> {
        // A start marker is given, never predicted.
        let given = usize::from(self.start.is_none());
        let shape @ [_, width] = [target.height, target.longest.saturating_sub(given).max(1)];
        let (mut inputs, mask) = (target.ids(width, [0, 1], pad, batch)?, target.mask(width, given));
        if let Some(start) = self.start {
            for (row, mask) in inputs.chunks_mut(width).zip(mask.chunks(width)) {
                row.rotate_right(1);
                row[0] = if mask[0] { T::from_id(start) } else { pad };
            }
        }
        let targets = target.ids(width, [given, 0], IGNORE.into(), batch)?;
        batch.push("decoder_inputs", &shape, Values::Ids(inputs));
        batch.push("decoder_targets", &shape, Values::Ids(targets));
        batch.push("decoder_mask", &shape, Values::Mask(mask));
        Ok(())
    }
}

pub(super) struct Padded {
    pub buckets: Option<Buckets>,
    decoder: Option<Decoder>,
}

impl Padded {
    fn budget(&self) -> Option<&Budget> {
        if let Some(Buckets::Budget(budget)) = &self.buckets { Some(budget) } else { None }
    }

    pub fn max_tokens(&self) -> Option<u64> {
        self.budget().map(|budget| budget.max_tokens)
    }

    pub fn len(&self, split: &Split) -> u64 {
        self.budget().map_or(split.len(), Budget::len)
    }

    pub fn settings(&self) -> String {
        let is_bucketed = self.budget().map_or(self.buckets.is_some(), |budget| budget.is_sorted);
        format!("padded {} {is_bucketed}", self.max_tokens().unwrap_or(0))
    }

    /// What a row holds, in words.
    pub fn form(&self, split: &Split) -> String {
        let names = Vec::from_iter(split.columns().iter().map(|column| match column.info().kind {
            ColumnKind::Label | ColumnKind::Score => "label",
            _ => &column.info().name,
        }));
        let has_bos = self.decoder.is_some_and(|decoder| decoder.start.is_none());
        format!("padded {}{}", names.join(" and "), if has_bos { " with a start marker" } else { "" })
    }

    /// Builds `step[own]`, as wide as the whole of `step` needs. Rows of `own` beyond `step` are filler.
    pub fn build<T: Integer>(
        &self,
        source: &Source,
        step: &[Row],
        own: Range<usize>,
        batch: &mut Batch<T>,
    ) -> Result<()> {
        let (height, real) = (own.len(), own.start.min(step.len())..own.end.min(step.len()));
        let columns = source.split.columns();
        // All columns are looked up before any is copied, so that the waits for memory overlap.
        let found = (0..columns.len()).map(|column| Cells::find(step, own.clone(), column));
        for (index, (column, cells)) in columns.iter().zip(found.collect::<Result<Vec<_>>>()?).enumerate() {
            let name = &column.info().name;
            match column.info().kind {
                kind @ (ColumnKind::Tokens | ColumnKind::Tags) => {
                    let width = shape(height, cells.longest.max(1))?.1 as usize;
                    let pad = if kind == ColumnKind::Tags { IGNORE.into() } else { source.pad(column) };
                    let (mut ids, mut mask) = (cells.ids(width, [0, 0], pad, batch)?, cells.mask(width, 0));
                    if kind == ColumnKind::Tags {
                        hide_missing_tags(&mut ids, &mut mask, column.info().dtype);
                    }
                    batch.push(name, &[height, width], Values::Ids(ids));
                    batch.push([name, "_mask"].concat(), &[height, width], Values::Mask(mask));
                    batch.push([name, "_lengths"].concat(), &[height], Values::Ids(cells.lengths()));
                    if let Some(decoder) = self.decoder.filter(|decoder| decoder.column == index) {
                        decoder.build(&cells, pad, batch)?;
                    }
                }
                ColumnKind::Label => {
                    batch.push("label", &[height], Values::Ids(cells.nth(0, IGNORE.into(), T::from_id)));
                }
                ColumnKind::Score => {
                    batch.push("label", &[height], Values::Scores(cells.nth(0, f32::NAN, f32::from_bits)));
                }
                ColumnKind::Spans => {
                    for (n, name) in [(0, "start_positions"), (1, "end_positions")] {
                        batch.push(name, &[height], Values::Ids(cells.nth(n, IGNORE.into(), T::from_id)));
                    }
                }
            }
        }
        let mut indices = batch.filled(height, IGNORE.into())?;
        for (to, row) in indices.iter_mut().zip(&step[real.clone()]) {
            *to = T::try_from(row.index).map_err(|_| {
                Error::argument(format!("record {} has no 32-bit index", row.index))
                    .with_hint("use 64-bit ids")
            })?;
        }
        batch.push("row_mask", &[height], Values::Mask((0..height).map(|row| row < real.len()).collect()));
        batch.push("row_index", &[height], Values::Ids(indices));
        Ok(())
    }
}

fn hide_missing_tags<T: Integer>(tags: &mut [T], mask: &mut [bool], dtype: Dtype) {
    let missing = T::from_id(dtype.no_tag());
    for (tag, is_real) in tags.iter_mut().zip(mask).filter(|(tag, _)| **tag == missing) {
        (*tag, *is_real) = (IGNORE.into(), false);
    }
}
