//! Finding the records that repeat, from their 128-bit hashes.
//!
//! Hashes are dealt into buckets by their leading bits, and each bucket is counted alone, in a table that fits a
//! core's cache. Those of a large store wait on disk, so memory stays flat.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Mutex;

use fs_err::File;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::parallel::{in_any_order, lock};
use crate::{Context, Error, Result};

/// Its halves are independent: one picks the bucket, and the other the place in a table.
type Hash = [u64; 2];

pub(super) struct Repeats<'a> {
    context: &'a Context,
    buckets: usize,
    /// The most hashes that a thread holds, and that all splits together keep in memory.
    pub run_len: usize,
    splits: Vec<Vec<Hashes<'a>>>,
}

/// What repeats in a split.
#[derive(Clone, Copy, Default)]
pub(super) struct Found {
    pub duplicates: u64,
    /// Of a later split, the records that the first has too.
    pub in_first: u64,
}

/// The hashes that one thread made of one split.
pub(super) struct Hashes<'a> {
    context: &'a Context,
    buckets: usize,
    run_len: usize,
    /// In the first split, some hashes that were met lately. Short records repeat so often that most stop here.
    recent: Vec<Option<Hash>>,
    /// How many did.
    stopped: u64,
    unsorted: Vec<Hash>,
    /// The last run, unless it is in the file.
    sorted: Vec<Hash>,
    /// For each run, where each bucket starts in it, and where the last ends.
    runs: Vec<Vec<u32>>,
    /// Runs, each but the last of full length.
    file: Option<Mutex<File>>,
}

impl<'a> Repeats<'a> {
    pub fn new(records: u64, context: &'a Context) -> Self {
        // With more buckets than this, a run's share of each would be too small to read.
        const MAX_BUCKETS: u64 = 1 << 12;
        let buckets = (records >> 15).clamp(1, MAX_BUCKETS) as usize;
        Self { context, buckets, run_len: 1 << 20, splits: Vec::new() }
    }

    pub fn hashes(&self) -> Hashes<'a> {
        let (Self { context, buckets, run_len, .. }, (unsorted, sorted, runs, file)) =
            (self, Default::default());
        let recent = vec![None; if self.splits.is_empty() { 1 << 14 } else { 0 }];
        Hashes {
            context,
            buckets: *buckets,
            run_len: *run_len,
            recent,
            stopped: 0,
            unsorted,
            sorted,
            runs,
            file,
        }
    }

    /// Takes the hashes of the next split.
    pub fn add_split(&mut self, mut all: Vec<Hashes<'a>>) -> Result<()> {
        let mut held: usize = self.splits.iter().flatten().map(|hashes| hashes.sorted.len()).sum();
        for hashes in &mut all {
            hashes.sort();
            hashes.unsorted = Vec::new();
            if held + hashes.sorted.len() > self.run_len {
                hashes.spill()?;
                hashes.sorted = Vec::new();
            }
            held += hashes.sorted.len();
        }
        self.splits.push(all);
        Ok(())
    }

    /// What repeats in each split.
    pub fn count(&self, threads: usize) -> Result<Vec<Found>> {
        let none = vec![Found::default(); self.splits.len()];
        let mut workers = vec![(none, HashTable::new(), Vec::new()); threads.min(self.buckets)];
        let mut buckets = 0..self.buckets;
        in_any_order(
            &mut workers,
            |_| Ok(buckets.next().is_some()),
            |(found, table, buffer), bucket| {
                table.clear();
                for (split, (all, found)) in (0..).zip(self.splits.iter().zip(found)) {
                    for hashes in all {
                        hashes.read(bucket as usize, buffer, |hash| meet(table, hash, split, found))?;
                    }
                }
                Ok(())
            },
        )?;
        let stopped =
            |all: &Vec<Hashes>| Found { duplicates: all.iter().map(|own| own.stopped).sum(), in_first: 0 };
        Ok(workers.into_iter().fold(
            Vec::from_iter(self.splits.iter().map(stopped)),
            |mut all, (found, ..)| {
                for (all, Found { duplicates, in_first }) in all.iter_mut().zip(found) {
                    (all.duplicates, all.in_first) = (all.duplicates + duplicates, all.in_first + in_first);
                }
                all
            },
        ))
    }
}

/// A hash, and the first and the last split that had it.
type Met = (Hash, u32, u32);

#[inline(always)]
fn meet(table: &mut HashTable<Met>, hash: Hash, split: u32, found: &mut Found) {
    match table.entry(hash[1], |met| met.0 == hash, |met| met.0[1]) {
        Entry::Vacant(entry) => _ = entry.insert((hash, split, split)),
        Entry::Occupied(entry) => {
            let (_, first, last) = entry.into_mut();
            found.duplicates += u64::from(std::mem::replace(last, split) == split);
            found.in_first += u64::from(*first == 0);
        }
    }
}

impl Hashes<'_> {
    #[inline]
    pub fn push(&mut self, hash: u128) -> Result<()> {
        let hash: Hash = bytemuck::cast(hash);
        let slot = hash[1] as usize & self.recent.len().wrapping_sub(1);
        if self.recent.get_mut(slot).is_some_and(|recent| recent.replace(hash) == Some(hash)) {
            self.stopped += 1;
            return Ok(());
        }
        self.unsorted.push(hash);
        if self.unsorted.len() < self.run_len {
            return Ok(());
        }
        self.sort();
        self.spill()
    }

    /// Makes the unsorted hashes a run.
    fn sort(&mut self) {
        let bucket_of = |hash: &Hash| (((hash[0] >> 32) * self.buckets as u64) >> 32) as usize;
        let mut starts = vec![0; self.buckets + 1];
        self.unsorted.iter().for_each(|hash| starts[bucket_of(hash)] += 1);
        starts.iter_mut().fold(0, |before, end| {
            *end += before;
            *end
        });
        self.sorted.resize(self.unsorted.len(), Hash::default());
        for hash in &self.unsorted {
            let start = &mut starts[bucket_of(hash)];
            *start -= 1;
            self.sorted[*start as usize] = *hash;
        }
        self.unsorted.clear();
        self.runs.push(starts);
    }

    fn spill(&mut self) -> Result<()> {
        let file =
            self.file.take().map_or_else(|| self.context.cache().scratch_file().map(Mutex::new), Ok)?;
        lock(self.file.insert(file)).write_all(bytemuck::cast_slice(&self.sorted)).map_err(Error::writing)?;
        self.sorted.clear();
        Ok(())
    }

    /// Gives `visit` each hash in `bucket`, by way of `buffer`.
    fn read(&self, bucket: usize, buffer: &mut Vec<Hash>, mut visit: impl FnMut(Hash)) -> Result<()> {
        for (run, starts) in self.runs.iter().enumerate() {
            let range = starts[bucket] as usize..starts[bucket + 1] as usize;
            let is_held = run + 1 == self.runs.len() && !self.sorted.is_empty();
            let hashes = match self.file.as_ref().filter(|_| !is_held) {
                Some(file) => read_at(file, run * self.run_len, range, buffer).map_err(Error::store)?,
                None => &self.sorted[range],
            };
            hashes.iter().for_each(|&hash| visit(hash));
            self.context.check()?;
        }
        Ok(())
    }
}

/// The hashes in `range` of the run that starts with the file's hash `run_start`.
fn read_at<'a>(
    file: &Mutex<File>,
    run_start: usize,
    range: Range<usize>,
    to: &'a mut Vec<Hash>,
) -> io::Result<&'a [Hash]> {
    to.resize(range.len(), Hash::default());
    let mut file = lock(file);
    file.seek(SeekFrom::Start(((run_start + range.start) * size_of::<Hash>()) as u64))?;
    file.read_exact(bytemuck::cast_slice_mut(to))?;
    Ok(to)
}
