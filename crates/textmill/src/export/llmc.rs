//! llm.c and modded-nanogpt: shards of ids behind a header, with a marker before each document.

use std::collections::VecDeque;
use std::io::{self, Write};

use fs_err::{File, OpenOptions};

use super::job::{Job, is_train, split_name};
use super::recode::Recode;
use super::stream::Stream;
use crate::store::{Dtype, damaged};
use crate::{Error, Result, Split};

const USUAL_SHARD_LEN: u64 = 100_000_000;
/// The C loader seeks with a 32-bit number.
const MAX_SHARD_BYTES: u64 = (1 << 31) - 2048;
/// The ids that llm.c's default batch, 4 rows of 1024, takes from a shard.
const DEFAULT_STEP: u64 = 4 * 1024 + 1;
const GPT2_VOCAB: usize = 50_257;

pub(super) fn write(job: &Job) -> Result<()> {
    let texts = job.texts()?;
    let (split, [first]) = texts[0];
    let (dtype, size, old) = (first.info().dtype, job.vocab_size(first), split.markers(first));
    if dtype == Dtype::U16 && size > GPT2_VOCAB {
        job.note(format!(
            "the trainer assumes GPT-2's {GPT2_VOCAB} tokens, so set its vocabulary size to {size}"
        ));
    }
    let recode = Recode { old, before: old.bos.or(old.eos), ..Recode::default() };
    let planned = texts.into_iter().map(|(split, [column])| {
        let dropped = if old.bos.and(old.eos).is_some() { column.records() } else { 0 };
        Ok((column, plan(job, split, column.len().saturating_sub(dropped), dtype)?))
    });
    for (column, mut shards) in planned.collect::<Result<Vec<_>>>()? {
        let mut is_over = false;
        Stream { recode, ..Stream::new(column) }.write(job, |mut ids, _| {
            while let Some(shard) = shards.front_mut().filter(|_| !ids.is_empty()) {
                shard.fill(&mut ids)?;
                shards.pop_front_if(|shard| shard.room == 0);
            }
            is_over |= !ids.is_empty();
            Ok(())
        })?;
        if is_over || !shards.is_empty() {
            return Err(damaged(job.corpus.path(), "a record lacks its markers"));
        }
    }
    job.copy_vocabs([first])
}

/// A file that has its header.
struct Shard {
    path: std::path::PathBuf,
    file: Option<File>,
    /// The bytes that it still takes.
    room: usize,
}

impl Shard {
    fn fill(&mut self, ids: &mut &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(OpenOptions::new().append(true).open(&self.path)?),
        };
        let part = ids.split_off(..self.room.min(ids.len())).unwrap_or_default();
        self.room -= part.len();
        file.write_all(part)
    }
}

/// Starts the shards for `len` ids. They are of one length, give or take an id, so the last is never a stub.
fn plan(job: &Job, split: &Split, len: u64, dtype: Dtype) -> Result<VecDeque<Shard>> {
    let (count, name) = (job.shards(split, len.div_ceil(USUAL_SHARD_LEN)), split_name(split, "val"));
    let (shortest, width) = (len / count, dtype.width() as u64);
    let flag = if is_train(split) { "--shards" } else { "--valid-shards" };
    if len.div_ceil(count) * width > MAX_SHARD_BYTES {
        return Err(Error::argument(format!("{count} shards of {name} would be over llm.c's 2 GiB each"))
            .with_hint(format!("raise {flag} to {} or more", (len * width).div_ceil(MAX_SHARD_BYTES))));
    } else if shortest == 0 {
        return Err(Error::input(format!("{name} has {len} ids, too few for {count} shards"))
            .with_hint(format!("lower {flag}, or prepare more text")));
    } else if shortest < DEFAULT_STEP && matches!(&*name, "train" | "val") {
        job.note(format!("a shard of {name} has only {shortest} ids, and ranks x B x T must be below that"));
    }
    let start = |index| {
        let name = format!("{}_{name}_{:06}.bin", job.name(), index + u64::from(is_train(split)));
        let (len, mut header) = (shortest + u64::from(index < len % count), [0i32; 256]);
        let [magic, version] = if dtype == Dtype::U16 { [20_240_520, 1] } else { [20_240_801, 7] };
        header[..3].copy_from_slice(&[magic, version, len as i32]);
        job.write_file(&name, |file| file.write_all(bytemuck::cast_slice(&header)))?;
        Ok(Shard { path: job.folder.join(name), file: None, room: (len * width) as usize })
    };
    (0..count).map(start).collect()
}
