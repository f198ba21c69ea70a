//! From sources to blocks of records: finding the files, choosing their splits, and the one reading loop.

mod ahead;
mod anchored;
mod arrange;
mod block;
mod blocks;
mod by_recipe;
mod chunks;
mod conll;
mod dataset;
mod decode;
mod exclude;
mod files;
mod folders;
mod header;
mod iwslt;
mod json;
mod jsonl;
mod marks;
mod object;
mod pairs;
#[cfg(feature = "parquet")]
mod parquet;
mod parts;
mod reading;
mod rows;
mod scan;
mod schema;
mod sides;
mod source;
mod splits;
mod squad;
mod story;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod values;
pub(crate) mod vectors;
mod walk;

pub(crate) use self::anchored::Sources;
pub(crate) use self::block::Block;
pub(crate) use self::blocks::Blocks;
pub(crate) use self::chunks::Cutter;
pub(crate) use self::dataset::{Dataset, SplitInputs};
pub use self::dataset::{Layout, SplitFiles};
pub(crate) use self::decode::read_to_string;
pub(crate) use self::reading::{Reading, languages};
pub(crate) use self::rows::after_chars;
pub use self::schema::{Field, Kind, Role, Schema};
pub(crate) use self::source::Located;
pub use self::source::Source;
pub use self::splits::find_split;
pub(crate) use self::text::{is_space, last_char_start, lossy, trim};
pub(crate) use self::values::Values;

/// A JSON string that is borrowed unless it has escapes.
#[derive(serde::Deserialize)]
pub(crate) struct JsonText<'a>(#[serde(borrow)] pub std::borrow::Cow<'a, str>);
