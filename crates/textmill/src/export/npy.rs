//! NumPy: for each column one array of values and one of offsets, however many shards the store has.

use std::io::Write;

use super::job::{Job, split_name};
use super::options::word;
use super::stream::Stream;
use crate::store::OFFSET_DESCR;
use crate::store::npy::header;
use crate::{Error, Result};

pub(super) fn write(job: &Job) -> Result<()> {
    for split in &job.splits {
        for column in job.columns(split) {
            let stem = format!("{}.{}", split_name(split, "valid"), word(&column.info().name));
            let mut values = job.create(format!("{stem}.npy"))?;
            let mut offsets = job.create(format!("{stem}.offsets.npy"))?;
            let mut append =
                |ids: &[u8], ends: &[u8]| values.write_all(ids).and_then(|()| offsets.write_all(ends));
            let up_to_first_end = [header(OFFSET_DESCR, column.records() + 1), vec![0; 8]].concat();
            append(&header(column.info().dtype.descr(), column.len()), &up_to_first_end)
                .map_err(Error::writing)?;
            Stream::new(column).write(job, |ids, ends| append(ids, bytemuck::cast_slice(ends)))?;
            values.flush().and_then(|()| offsets.flush()).map_err(Error::writing)?;
        }
    }
    job.copy_vocabs(job.all_columns())
}
