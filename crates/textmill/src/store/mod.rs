//! The store: a folder of ids that is written once and then only mapped. docs/store-format.md specifies it.

mod column;
mod corpus;
mod manifest;
mod notes;
pub(crate) mod npy;
mod verify;
mod write;

pub(crate) use self::column::map;
pub use self::column::{Id, Ids, StoredColumn};
pub use self::corpus::{Corpus, Split};
pub use self::manifest::{
    ColumnInfo, ColumnKind, Dtype, InputInfo, Manifest, ShardInfo, SplitInfo, VocabInfo,
};
pub(crate) use self::manifest::{OFFSET_DESCR, TOKENIZER_FILE, damaged, shard_paths, vocab_path};
pub use self::notes::{Notes, UnknownWord, UnknownWords};
pub(crate) use self::write::{ColumnWriter, SHARD_LEN, pack, write_manifest, write_vocab};

#[cfg(target_endian = "big")]
compile_error!("stores are little-endian and are mapped as they are");
