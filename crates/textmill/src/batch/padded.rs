//! `padded`: a record a row, with every column of the store.

use std::ops::Range;

use super::batches::{Tail, too_short};
use super::buckets::{Buckets, Budget, Pools};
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
        for (index, column) in source.split.columns().iter().enumerate() {
            let mut cells = Vec::with_capacity(step.len());
            for row in step {
                let column = &row.source.split.columns()[index];
                cells.push((column, column.range(row.index)?));
            }
            let longest = cells.iter().map(|(_, range)| range.end - range.start).max().unwrap_or(0);
            let (cells, name) = (Cells { cells: &cells[real.clone()], height }, &column.info().name);
            match column.info().kind {
                kind @ (ColumnKind::Tokens | ColumnKind::Tags) => {
                    let width = shape(height, longest.max(1) as usize)?.1 as usize;
                    let decoder = self.decoder.filter(|decoder| decoder.column == index);
                    let pad = if kind == ColumnKind::Tags { IGNORE.into() } else { source.pad(column) };
                    let (mut ids, mut mask) = (cells.ids(width, pad, batch), cells.mask(width, 0));
                    if kind == ColumnKind::Tags {
                        hide_missing_tags(&mut ids, &mut mask, column.info().dtype);
                    }
                    let decoder_arrays = decoder.map(|decoder| cells.for_decoder(&ids, pad, decoder, batch));
                    let lengths =
                        cells.each(0.into(), |_, range| Some(T::from_id((range.end - range.start) as u32)));
                    batch.push(name, &[height, width], Values::Ids(ids));
                    batch.push([name, "_mask"].concat(), &[height, width], Values::Mask(mask));
                    batch.push([name, "_lengths"].concat(), &[height], Values::Ids(lengths));
                    if let Some((width, arrays)) = decoder_arrays {
                        for (name, values) in
                            ["decoder_inputs", "decoder_targets", "decoder_mask"].into_iter().zip(arrays)
                        {
                            batch.push(name, &[height, width], values);
                        }
                    }
                }
                ColumnKind::Label => {
                    batch.push("label", &[height], Values::Ids(cells.nth(0, IGNORE.into(), T::from_id)))
                }
                ColumnKind::Score => {
                    batch.push("label", &[height], Values::Scores(cells.nth(0, f32::NAN, f32::from_bits)))
                }
                ColumnKind::Spans => {
                    for (n, name) in [(0, "start_positions"), (1, "end_positions")] {
                        batch.push(name, &[height], Values::Ids(cells.nth(n, IGNORE.into(), T::from_id)));
                    }
                }
            }
        }
        let mut indices = batch.filled(height, IGNORE.into());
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

/// The store marks a token that has no tag with the largest value of its type.
fn hide_missing_tags<T: Integer>(tags: &mut [T], mask: &mut [bool], dtype: Dtype) {
    let missing = T::from_id(if dtype == Dtype::U16 { u16::MAX.into() } else { u32::MAX });
    for (tag, is_real) in tags.iter_mut().zip(mask).filter(|(tag, _)| **tag == missing) {
        (*tag, *is_real) = (IGNORE.into(), false);
    }
}

/// One column of a batch: where each real row's values lie, and the number of rows with filler.
struct Cells<'a> {
    cells: &'a [(&'a StoredColumn, Range<u64>)],
    height: usize,
}

impl Cells<'_> {
    fn lengths(&self) -> impl Iterator<Item = usize> {
        self.cells.iter().map(|(_, range)| (range.end - range.start) as usize)
    }

    /// One value a row.
    fn each<V: Copy>(&self, missing: V, value: impl Fn(&StoredColumn, &Range<u64>) -> Option<V>) -> Vec<V> {
        let mut values = vec![missing; self.height];
        values
            .iter_mut()
            .zip(self.cells)
            .for_each(|(to, (column, range))| *to = value(column, range).unwrap_or(missing));
        values
    }

    /// Value `n` of each row.
    fn nth<V: Copy>(&self, n: u64, missing: V, convert: fn(u32) -> V) -> Vec<V> {
        self.each(missing, |column, range| {
            let mut value = [0];
            range.contains(&(range.start + n)).then(|| column.copy_to(range.start + n, &mut value))?;
            Some(convert(value[0]))
        })
    }

    fn ids<T: Integer>(&self, width: usize, pad: T, batch: &mut Batch<T>) -> Vec<T> {
        let mut ids = batch.filled(self.height * width, pad);
        for (row, (column, range)) in ids.chunks_exact_mut(width).zip(self.cells) {
            column.copy_to(range.start, &mut row[..(range.end - range.start) as usize]);
        }
        ids
    }

    /// True for all but `fewer` of each row's values.
    fn mask(&self, width: usize, fewer: usize) -> Vec<bool> {
        let mut mask = vec![false; self.height * width];
        mask.chunks_exact_mut(width)
            .zip(self.lengths())
            .for_each(|(row, len)| row[..len.saturating_sub(fewer)].fill(true));
        mask
    }

    /// The width of the decoder's arrays, then its inputs, targets and mask, given the padded target `ids`.
    fn for_decoder<T: Integer>(
        &self,
        ids: &[T],
        pad: T,
        decoder: Decoder,
        batch: &mut Batch<T>,
    ) -> (usize, [Values<T>; 3]) {
        // A start marker is given, never predicted.
        let (full_width, given) = (ids.len() / self.height, usize::from(decoder.start.is_none()));
        let width = (full_width - given).max(1);
        let [mut inputs, mut targets] =
            [pad, IGNORE.into()].map(|value| batch.filled(self.height * width, value));
        let rows = inputs.chunks_exact_mut(width).zip(targets.chunks_exact_mut(width));
        for (((inputs, targets), ids), len) in rows.zip(ids.chunks_exact(full_width)).zip(self.lengths()) {
            if len > given {
                inputs[0] = T::from_id(decoder.start.unwrap_or(0));
                inputs[1 - given..len - given].copy_from_slice(&ids[..len - 1]);
                targets[..len - given].copy_from_slice(&ids[given..len]);
            }
        }
        (width, [Values::Ids(inputs), Values::Ids(targets), Values::Mask(self.mask(width, given))])
    }
}
