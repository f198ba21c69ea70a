//! Megatron: an indexed dataset for each text, in which a record is a document of one sequence.

use super::job::{Job, split_name};
use super::options::word;
use super::stream::Stream;
use super::{indexed, records};
use crate::Result;

pub(super) fn write(job: &Job) -> Result<()> {
    records::check_lengths(job, indexed::MAX_LEN)?;
    for split in &job.splits {
        for column in job.columns(split) {
            let stem = format!("{}_{}_document", split_name(split, "valid"), word(&column.info().name));
            indexed::write(job, &stem, Stream::new(column), job.vocab_size(column))?;
        }
    }
    job.copy_vocabs(job.all_columns())
}
