//! Whole records of several columns, in batches of about one size.

use std::ops::Range;

use super::job::Job;
use crate::store::StoredColumn;
use crate::{Column, Error, Result, parallel};

/// The most ids in a record that must be held in memory.
pub(super) const MAX_LEN: u64 = 1 << 25;

/// Refuses a record of more than `limit` values.
pub(super) fn check_lengths(job: &Job, limit: u64) -> Result<()> {
    const STEP: u64 = 1 << 15;
    for split in &job.splits {
        for column in job.columns(split).into_iter().filter(|column| column.len() > limit) {
            for start in (0..column.records()).step_by(STEP as usize) {
                job.advance(column, 0)?;
                let offsets = column.read_offsets(start..column.records().min(start + STEP))?;
                let lengths = offsets.windows(2).map(|pair| pair[1] - pair[0]);
                if let Some((record, len)) = (start..).zip(lengths).find(|(_, len)| *len > limit) {
                    let (split, to) = (&split.info().name, job.to);
                    return Err(Error::input(format!(
                        "record {record} of {split} has {len} ids, and one in {to} has at most {limit}"
                    ))
                    .with_hint("prepare shorter records, with --record line or --record paragraph"));
                }
            }
        }
    }
    Ok(())
}

/// Replaces `to` with `records` of `column`.
pub(super) fn read(
    job: &Job,
    column: &StoredColumn,
    records: Range<u64>,
    to: &mut Column<u32>,
) -> Result<()> {
    let offsets = column.read_offsets(records)?;
    to.ends.clear();
    to.ends.extend(offsets[1..].iter().map(|end| (end - offsets[0]) as usize));
    column.read(offsets[0]..offsets[offsets.len() - 1], &mut to.values)?;
    job.advance(column, to.values.len() as u64)
}

/// What `records` take in memory, in values. Even an empty record takes some.
pub(super) fn size(columns: &[&StoredColumn], records: &Range<u64>) -> Result<u64> {
    let offset =
        |column: &StoredColumn, record| column.read_offsets(record..record).map(|offsets| offsets[0]);
    let values = |column| Ok(offset(column, records.end)?.saturating_sub(offset(column, records.start)?));
    columns.iter().map(|&column| Ok(values(column)? + 8 * (records.end - records.start))).sum()
}

/// Gathers `runs` of records, cutting the large ones, into batches of `batch_size` to twice that. Workers `encode`
/// batches side by side, and `write` them in order.
pub(super) fn in_batches<W: Default + Send>(
    job: &Job,
    columns: &[&StoredColumn],
    mut runs: impl Iterator<Item = Range<u64>> + Send,
    batch_size: u64,
    encode: impl Fn(&mut W, &[Range<u64>]) -> Result<()> + Sync,
    mut write: impl FnMut(&mut W) -> Result<()> + Send,
) -> Result<()> {
    let mut rest = None;
    parallel::in_order(
        &mut Vec::from_iter((0..job.threads).map(|_| (Vec::new(), W::default()))),
        |(batch, _)| {
            batch.clear();
            let mut filled = 0;
            while filled < batch_size
                && let Some(Range { start, end }) = rest.take().or_else(|| runs.next())
            {
                let mut cut = end;
                filled += loop {
                    match size(columns, &(start..cut))? {
                        size if size <= batch_size || cut - start == 1 => break size,
                        _ => cut = start.midpoint(cut),
                    }
                };
                batch.push(start..cut);
                rest = (cut < end).then_some(cut..end);
            }
            Ok(!batch.is_empty())
        },
        |(batch, worker)| encode(worker, batch),
        |(_, worker)| write(worker),
    )
}
