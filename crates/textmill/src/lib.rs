//! Text in, training batches out.

pub mod cache;
pub mod catalog;
mod column;
mod context;
mod error;
pub mod fetch;
pub mod input;
mod options;

pub use column::Column;
pub use context::{Context, Progress, Step};
pub use error::{Error, ErrorKind, Result, printable};
pub use options::{Format, OnInvalid, Options, RecordUnit, Unknown, VocabOrder};
