//! From sources to blocks of records: finding the files, choosing their splits, and the one reading loop.

mod block;
mod chunks;
mod dataset;
mod decode;
mod jsonl;
mod source;
mod splits;
mod text;

pub(crate) use self::block::{Block, Blocks, Reading};
pub(crate) use self::chunks::Cutter;
pub(crate) use self::dataset::{Dataset, SplitInputs};
pub use self::dataset::{Layout, SplitFiles};
pub(crate) use self::decode::read_to_string;
pub(crate) use self::jsonl::JsonText;
pub(crate) use self::source::Located;
pub use self::source::Source;
pub(crate) use self::splits::find_split;
pub(crate) use self::text::{is_space, last_char_start};
