//! Which records `padded` puts together.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::order::Order;
use crate::store::{ColumnKind, StoredColumn};
use crate::{Error, Result, Split};

/// How many steps' worth of shuffled records are sorted together. More would pad less, and vary less by epoch.
const POOL_STEPS: u64 = 100;

/// Sorts records that need like widths next to each other: by their longest text, then by how much longer the
/// first text is than the last. That turns round at each new longest, so a batch that straddles two is alike too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SortKey(u64);

impl SortKey {
    #[inline]
    fn of(texts: &[&StoredColumn], record: u64) -> Result<Self> {
        let (mut longest, mut first, mut last) = (0, None, 0);
        for text in texts {
            let range = text.range(record)?;
            last = (range.end - range.start).min(i32::MAX as u64);
            (longest, first) = (longest.max(last), first.or(Some(last)));
        }
        let lean = (1 << 31) + first.unwrap_or(0) as u32 - last as u32;
        Ok(Self(longest << 32 | u64::from(if longest % 2 == 0 { lean } else { !lean })))
    }

    fn longest(self) -> u64 {
        self.0 >> 32
    }
}

fn texts(split: &Split) -> Vec<&StoredColumn> {
    split.columns().iter().filter(|column| column.info().kind == ColumnKind::Tokens).collect()
}

fn keyed(split: &Split, records: impl Iterator<Item = u64>) -> Result<Vec<(SortKey, u64)>> {
    let texts = texts(split);
    // Two loops, so that the second's waits for memory overlap.
    let mut keyed = Vec::from_iter(records.map(|record| (SortKey(0), record)));
    for (key, record) in &mut keyed {
        *key = SortKey::of(&texts, *record)?;
    }
    Ok(keyed)
}

pub(super) enum Buckets {
    Pools(Pools),
    Budget(Budget),
}

impl Buckets {
    /// The records at `positions` of the epoch that has `order`.
    pub fn records(
        &self,
        split: &Split,
        order: Order,
        step_size: u64,
        positions: Range<u64>,
    ) -> Result<Vec<u64>> {
        match self {
            Self::Pools(pools) => pools.records(split, order, step_size, positions),
            Self::Budget(budget) => {
                Ok(positions.flat_map(|position| budget.batch(order, position)).collect())
            }
        }
    }
}

type SortedPool = (PoolName, Arc<[u64]>);

/// For steps of a fixed number of rows: the epoch is cut into pools, each pool is sorted and cut into steps, and
/// those are shuffled. Nothing is planned beyond the pool in use.
#[derive(Default)]
pub(super) struct Pools {
    /// The last even and odd pools, since reading ahead reaches into the next.
    recent: [Mutex<Option<SortedPool>>; 2],
}

#[derive(Clone, Copy, PartialEq)]
struct PoolName {
    order: Order,
    step_size: u64,
    index: u64,
}

impl Pools {
    fn records(
        &self,
        split: &Split,
        order: Order,
        step_size: u64,
        positions: Range<u64>,
    ) -> Result<Vec<u64>> {
        // What does not fill a step stays unsorted, or the records left out would always be the longest.
        let (pooled, pool_size) =
            (split.len() - split.len() % step_size, step_size.saturating_mul(POOL_STEPS));
        let (mut records, mut at) = (Vec::new(), positions.start);
        while at < positions.end.min(pooled) {
            let index = at / pool_size;
            let members = index * pool_size..pooled.min((index + 1).saturating_mul(pool_size));
            let (start, end) = (members.start, members.end.min(positions.end));
            let pool = self.pool(split, PoolName { order, step_size, index }, members)?;
            records.extend(&pool[(at - start) as usize..(end - start) as usize]);
            at = end;
        }
        records.extend((at..positions.end).map(|position| order.at(position, split.len())));
        Ok(records)
    }

    fn pool(&self, split: &Split, name: PoolName, members: Range<u64>) -> Result<Arc<[u64]>> {
        // Never waited for: a forked process could inherit the lock held.
        let slot = &self.recent[name.index as usize % 2];
        if let Ok(Some((_, pool))) =
            slot.try_lock().map(|recent| recent.clone().filter(|recent| recent.0 == name))
        {
            return Ok(pool);
        }
        let mut sorted = keyed(split, members.map(|position| name.order.at(position, split.len())))?;
        sorted.sort_by_key(|&(key, _)| key);
        let steps = Vec::from_iter(sorted.chunks(name.step_size as usize));
        let (order, len) = (name.order.with(name.index), steps.len() as u64);
        let pool: Arc<[u64]> = (0..len)
            .flat_map(|step| steps[order.at(step, len) as usize])
            .map(|&(_, record)| record)
            .collect();
        if let Ok(mut recent) = slot.try_lock() {
            *recent = Some((name, pool.clone()));
        }
        Ok(pool)
    }
}

/// For batches of at most so many tokens: one list, cut once from all the records. An epoch shuffles the list,
/// and swaps records of equal lengths among its batches.
pub(super) struct Budget {
    pub max_tokens: u64,
    pub is_sorted: bool,
    records: Vec<u64>,
    /// Where each batch starts in `records`, then their end.
    batches: Vec<u64>,
    /// The same for each run of records with equal lengths.
    equals: Vec<u64>,
}

impl Budget {
    pub fn new(split: &Split, max_tokens: u64, is_sorted: bool) -> Result<Self> {
        let mut records = keyed(split, 0..split.len())?;
        if let Some((key, record)) = records.iter().max().filter(|(key, _)| key.longest() > max_tokens) {
            let (name, len) = (&split.info().name, key.longest());
            let message =
                format!("record {record} of {name} has {len} tokens, more than max_tokens ({max_tokens})");
            return Err(Error::argument(message).with_hint(format!(
                "pass max_tokens={len} or more, or leave long records out of train with drop_longer_than in prepare"
            )));
        }
        if is_sorted {
            records.sort_unstable();
        }
        let (mut batches, mut equals, mut rows, mut width) = (vec![0], Vec::new(), 0, 0);
        for (index, (key, _)) in records.iter().enumerate() {
            let len = key.longest().max(1);
            if (rows + 1) * width.max(len) > max_tokens {
                batches.push(index as u64);
                (rows, width) = (0, 0);
            }
            (rows, width) = (rows + 1, width.max(len));
            if index == 0 || records[index - 1].0 != *key {
                equals.push(index as u64);
            }
        }
        batches.push(split.len());
        equals.push(split.len());
        let records = records.iter().map(|&(_, record)| record).collect();
        Ok(Self { max_tokens, is_sorted, records, batches, equals })
    }

    pub fn len(&self) -> u64 {
        self.batches.len() as u64 - 1
    }

    fn batch(&self, order: Order, position: u64) -> impl Iterator<Item = u64> {
        let batch = order.at(position, self.len()) as usize;
        let mut run = self.equals.partition_point(|&start| start <= self.batches[batch]) - 1;
        (self.batches[batch]..self.batches[batch + 1]).map(move |place| {
            run += usize::from(place == self.equals[run + 1]);
            self.records[order.within(place, self.equals[run]..self.equals[run + 1]) as usize]
        })
    }
}
