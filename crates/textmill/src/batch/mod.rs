//! Batches: index arithmetic over a store's mapped ids. docs/batches.md describes each batcher.
//!
//! [`Split`](crate::Split) has the batchers `windows`, `bptt`, `eval_windows`, `padded` and `packed`, and [`mix`]
//! joins several. Each gives [`Batches`]: one rank's share of one epoch.
//!
//! ```
//! use textmill::batch::Options;
//! # let folder = tempfile::tempdir().unwrap();
//! # let context = textmill::Context::new(folder.path());
//! # let corpus = textmill::prepare_with(["sample"], &Default::default(), &context)?.corpus;
//! let windows = corpus.split("train")?.windows(4, 16, &Options { seed: 7, ..Options::default() })?;
//! for batch in windows.epoch(3).iter() {
//!     let batch = batch?;
//!     assert_eq!(batch.shape("inputs"), [4, 16]);
//!     assert_eq!(batch.ids("inputs")[1..16], batch.ids("targets")[..15]);
//! }
//! # Ok::<(), textmill::Error>(())
//! ```
//!
//! An epoch is a list of rows that is never stored: a keyed permutation gives the row at any position. A step
//! is a run of `batch_size × world_size` positions, and a rank builds its slice of that run.

mod ahead;
mod arrays;
mod batches;
mod buckets;
mod cells;
mod mix;
mod options;
mod order;
mod packed;
mod padded;
mod repeat;
mod source;
#[cfg(test)]
mod tests;
mod windows;

pub use self::arrays::{Array, Batch, IGNORE, Integer, Values};
pub use self::batches::{Batches, LeftOut};
pub use self::mix::mix;
pub use self::options::Options;
pub(crate) use self::order::Order;
pub use self::padded::Size;
pub use self::repeat::{Repeat, State};
