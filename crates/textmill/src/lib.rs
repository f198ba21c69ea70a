//! Text in, training batches out.
//!
//! [`prepare`] turns a corpus's name, or your own files, into a store of token ids on disk. The [`Corpus`] that
//! it returns maps that store, and its splits give batches.
//!
//! ```
//! # let folder = tempfile::tempdir().unwrap();
//! let options = textmill::Options { out: Some(folder.path().join("store")), ..Default::default() };
//! # let context = textmill::Context::new(folder.path());
//! let corpus = textmill::prepare_with(["sample"], &options, &context)?.corpus;
//! let first_line = corpus.split("train")?.tokens().record(0)?;
//! assert!(corpus.decode(first_line)?.ends_with("<eos>"));
//! # Ok::<(), textmill::Error>(())
//! ```
//!
//! The stages are [`catalog`], [`cache`], [`fetch`], [`read`], [`tokenize`], [`store`], [`batch`], [`export`] and
//! [`stats`]. Each uses only those before it. [`load`] stops after reading, and gives the [`records`] themselves.

pub mod batch;
pub mod cache;
mod cat;
pub mod catalog;
mod checksum;
mod column;
mod context;
mod error;
pub mod export;
pub mod fetch;
mod input;
mod options;
mod parallel;
mod prefetch;
mod prepare;
mod prepare_to;
pub mod read;
pub mod records;
pub mod stats;
pub mod store;
#[cfg(test)]
mod tests;
pub mod tokenize;
pub mod vectors;

pub use batch::{Batch, Batches, mix};
pub use cat::cat;
pub use checksum::Checksum;
pub use column::Column;
pub use context::{Context, Hub, Progress, Step};
pub use error::{Error, ErrorKind, Result, printable, shortened};
pub use export::{Export, ExportFormat, ExportOptions, Exported};
pub use options::{Format, LabelType, OnInvalid, Options, RecordUnit, Unknown, VocabOrder};
pub use prepare::{Planned, Prepared, Stage, plan, prepare, prepare_with, step};
pub use prepare_to::prepare_to;
pub use read::Source;
pub use records::{Data, Records, load, load_with};
pub use stats::Stats;
pub use store::{Corpus, Split};
pub use tokenize::{Tokenizer, Vocab};

/// Opens the store in the folder `path`.
pub fn open(path: impl AsRef<std::path::Path>) -> Result<Corpus> {
    Corpus::open(path)
}

#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Readme;
