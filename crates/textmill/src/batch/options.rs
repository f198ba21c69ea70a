//! The options of every batcher, and the checks that they share.

use super::order::{Order, hash};
use crate::{Error, Result, Split};

/// The most values in one array of a batch. `cu_seqlens` counts them in 32 bits.
const MAX_VALUES: u64 = 1 << 30;
const MAX_WORLD_SIZE: usize = 1 << 24;

/// How a batcher orders and shapes its rows. A batcher refuses an option that is not its own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Chooses the shuffled order, together with the epoch.
    pub seed: u64,
    /// Whether `windows`, `padded` and `packed` shuffle. They do by default.
    pub shuffle: Option<bool>,
    /// Which of the processes this is, from 0. Needed when there are several.
    pub rank: Option<usize>,
    /// How many processes share the batches. Needed when the environment's `WORLD_SIZE` is above 1.
    pub world_size: Option<usize>,
    /// How many tokens apart `windows` and `eval_windows` start. By default, their length.
    pub stride: Option<usize>,
    /// Whether `bptt` gives `[length, batch_size]` in place of `[batch_size, length]`.
    pub time_major: bool,
    /// Whether `padded` puts records of like length together. By default, when shuffled or sized by tokens.
    pub bucket: Option<bool>,
    /// Whether `bptt`, `padded` and `packed` leave out a last step that is not full. By default `bptt` does
    /// unless it is time-major, and the others do when they shuffle `train`.
    pub drop_last: Option<bool>,
}

impl Options {
    /// Fails if an option is set that is neither about ranks nor among `own`.
    pub(super) fn only(&self, batcher: &str, own: &[&str]) -> Result<()> {
        let given = [
            ("seed", self.seed != 0),
            ("shuffle", self.shuffle.is_some()),
            ("stride", self.stride.is_some()),
            ("time_major", self.time_major),
            ("bucket", self.bucket.is_some()),
            ("drop_last", self.drop_last.is_some()),
        ];
        match given.iter().find(|(name, is_set)| *is_set && !own.contains(name)) {
            Some((name, _)) => Err(Error::argument(format!("{batcher} does not take {name}"))
                .with_hint(format!("it takes {}, rank and world_size", own.join(", ")))),
            None => Ok(()),
        }
    }

    pub(super) fn shuffles(&self) -> bool {
        self.shuffle.unwrap_or(true)
    }

    pub(super) fn order(&self) -> Order {
        Order(self.shuffles().then(|| hash(self.seed, 0)))
    }

    /// Training needs full steps, since a rank with only filler has no loss. Evaluation needs every row.
    pub(super) fn drops_last(&self, split: &Split) -> bool {
        self.drop_last.unwrap_or(self.shuffles() && split.info().name == "train")
    }

    pub(super) fn ranks(&self) -> Result<Ranks> {
        let launched =
            || std::env::var("WORLD_SIZE").ok()?.trim().parse().ok().filter(|&size: &u64| size > 1);
        if self.world_size.is_none()
            && let Some(size) = launched()
        {
            let message =
                format!("WORLD_SIZE is {size}, and with no world_size all ranks would get the same rows");
            return Err(Error::argument(message).with_hint(format!(
                "pass rank and world_size={size}; or world_size=1 for a source of mix, or to read every row here"
            )));
        }
        let world_size = at_least_one("world_size", self.world_size.unwrap_or(1))?;
        let refuse = |problem: String| {
            Err(Error::argument(problem).with_hint(format!(
                "pass the number of processes as world_size, and a rank from 0 to {}",
                world_size - 1
            )))
        };
        match self.rank.or((world_size == 1).then_some(0)).map(|rank| rank as u64) {
            _ if world_size > MAX_WORLD_SIZE as u64 => Err(Error::argument(format!(
                "world_size is {world_size}, and at most {MAX_WORLD_SIZE} is allowed"
            ))),
            None => refuse(format!("world_size is {world_size}, but there is no rank")),
            Some(rank) if rank >= world_size => {
                refuse(format!("rank {rank} is outside a world of {world_size}"))
            }
            Some(rank) => Ok(Ranks { rank, world_size }),
        }
    }
}

/// A process's place among those that share the batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Ranks {
    pub rank: u64,
    pub world_size: u64,
}

pub(super) fn at_least_one(name: &str, value: usize) -> Result<u64> {
    if value == 0 {
        return Err(Error::argument(format!("{name} is 0")).with_hint(format!("pass a {name} of 1 or more")));
    }
    Ok(value as u64)
}

/// Checks the shape of a batch.
pub(super) fn shape(batch_size: usize, length: usize) -> Result<(u64, u64)> {
    let (rows, length) = (at_least_one("batch_size", batch_size)?, at_least_one("length", length)?);
    if rows.saturating_mul(length) > MAX_VALUES {
        let message = format!("a batch of {rows} × {length} tokens is over the limit of {MAX_VALUES}");
        return Err(Error::argument(message).with_hint("pass a smaller batch_size, or use shorter rows"));
    }
    Ok((rows, length))
}
