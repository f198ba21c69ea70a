//! `manifest.json`: what a store holds, and what each file's checksum is.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Notes;
use crate::checksum::digest;
use crate::tokenize::{Markers, TokenizerSpec, Vocab};
use crate::{Checksum, Error, Result};

pub(super) const FILE: &str = "manifest.json";
pub(crate) const TOKENIZER_FILE: &str = "tokenizer.json";
const FORMAT: &str = "textmill-store";
const VERSION: u64 = 1;
/// Enough for a million shards.
const MAX_BYTES: u64 = 1 << 29;

/// What a store holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    format: String,
    /// The version of the store format.
    pub version: u64,
    /// A digest of the splits' names and fingerprints.
    pub fingerprint: String,
    /// The options that shaped the ids. Paths are left out.
    pub options: Map<String, Value>,
    /// How text was split into tokens.
    pub tokenizer: TokenizerSpec,
    /// The vocabularies. The first is that of the text.
    pub vocabs: Vec<VocabInfo>,
    /// The splits, train first.
    pub splits: Vec<SplitInfo>,
    /// The corpus's name and citation, and the commonest unknown words.
    #[serde(default, skip_serializing_if = "Notes::is_empty")]
    pub notes: Notes,
}

/// A vocabulary in a store.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VocabInfo {
    /// What columns call it.
    pub name: String,
    /// The number of tokens.
    pub size: usize,
    /// The ids of the tokens that have a role.
    pub markers: Markers,
    /// Of its file.
    pub checksum: Checksum,
    /// Of `tokenizer.json`, if these are subwords.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokenizer: Option<Checksum>,
}

impl VocabInfo {
    /// `json`, which is the content of the `tokenizer.json` in `folder`, once checked.
    pub(crate) fn checked_tokenizer<'a>(&self, json: &'a [u8], folder: &Path) -> Result<&'a str> {
        let text = str::from_utf8(json).ok().filter(|_| Some(Checksum::of(json)) == self.tokenizer);
        text.ok_or_else(|| damaged(&folder.join(TOKENIZER_FILE), "its checksum is not the manifest's"))
    }

    /// The vocabulary in `json`, which is the content of its file `path`.
    pub(crate) fn parse(&self, json: &[u8], path: &Path) -> Result<Vocab> {
        let vocab = Vocab::from_json(json)
            .ok()
            .filter(|vocab| vocab.len() == self.size && Checksum::of(json) == self.checksum);
        Ok(vocab
            .ok_or_else(|| damaged(path, "its checksum is not the manifest's"))?
            .with_marker_ids(self.markers))
    }
}

/// A split in a store.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SplitInfo {
    /// Such as `train`.
    pub name: String,
    /// A digest of its ids, record lengths and vocabulary, however they are sharded.
    pub fingerprint: String,
    /// The number of records.
    pub records: u64,
    /// The number of ids, markers included.
    pub tokens: u64,
    /// How many tokens of the text were outside the vocabulary.
    pub unknown: u64,
    /// How many records or lines were left out, by reason.
    pub dropped: BTreeMap<String, u64>,
    /// What it was made from.
    pub input: InputInfo,
    /// Its columns.
    pub columns: Vec<ColumnInfo>,
}

/// The text that a split was made from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InputInfo {
    /// The number of files.
    pub files: usize,
    /// Of their text end to end, decompressed and in UTF-8.
    pub checksum: Checksum,
}

/// What a column's values are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ColumnKind {
    /// The ids of a text.
    Tokens,
    /// A tag for each id of the first text. The type's largest value stands where a token has none.
    Tags,
    /// The id of a record's class, if it has one.
    Label,
    /// A record's real-valued label, if it has one.
    Score,
    /// For each answer, the indices of its first and last token in the `context` column.
    Spans,
}

/// The type of a column's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dtype {
    /// Unsigned, 16 bits.
    U16,
    /// Unsigned, 32 bits.
    U32,
    /// Floating point, 32 bits.
    F32,
}

impl Dtype {
    /// The smallest type for the ids of `vocab_size` tokens.
    pub fn for_vocab(vocab_size: usize) -> Self {
        if vocab_size <= 1 << 16 { Self::U16 } else { Self::U32 }
    }

    /// The bytes in one value.
    pub fn width(self) -> usize {
        match self {
            Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    /// What stands for a token that has no tag: the largest value.
    pub fn no_tag(self) -> u32 {
        u32::MAX >> (32 - 8 * self.width())
    }

    /// NumPy's name for the type.
    pub fn descr(self) -> &'static str {
        match self {
            Self::U16 => "<u2",
            Self::U32 => "<u4",
            Self::F32 => "<f4",
        }
    }
}

/// A column of a split.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColumnInfo {
    /// Such as `text`.
    pub name: String,
    /// What its values are.
    pub kind: ColumnKind,
    /// The name of the vocabulary that its values are ids of.
    pub vocab: Option<String>,
    /// The type of its values.
    pub dtype: Dtype,
    /// Its shards, in order.
    pub shards: Vec<ShardInfo>,
}

/// A shard of a column: the checksums of its two arrays, without their headers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ShardInfo {
    /// Of the values.
    pub ids: Checksum,
    /// Of the offsets: a zero, then the end of each record that ends in this shard.
    pub offsets: Checksum,
}

pub(crate) const OFFSET_DESCR: &str = "<i8";

impl ColumnInfo {
    /// Whether each of its files in `folder` has its full size.
    pub(crate) fn is_whole_in(&self, folder: &Path, split: &str) -> bool {
        let has = |(path, array): (PathBuf, Checksum)| {
            folder
                .join(path)
                .metadata()
                .is_ok_and(|meta| meta.len() == array.bytes + super::npy::HEADER_LEN as u64)
        };
        self.shards.iter().enumerate().all(|(index, shard)| {
            shard_paths(split, &self.name, index).into_iter().zip([shard.ids, shard.offsets]).all(has)
        })
    }
}

impl ShardInfo {
    /// The number of records that end in this shard.
    pub fn records(&self) -> u64 {
        (self.offsets.bytes / 8).saturating_sub(1)
    }
}

/// `name` as part of a file's name. Names come from users' data, so all but a safe few bytes are spelled in hex.
fn escaped(name: &str) -> String {
    name.bytes().fold(String::new(), |mut escaped, byte| {
        match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-' => escaped.push(byte.into()),
            _ => _ = write!(escaped, "%{byte:02x}"),
        }
        escaped
    })
}

/// The ids file and the offsets file of a shard, relative to the store.
pub(crate) fn shard_paths(split: &str, column: &str, shard: usize) -> [PathBuf; 2] {
    ["ids", "offsets"]
        .map(|array| Path::new(&escaped(split)).join(format!("{}-{shard:05}.{array}.npy", escaped(column))))
}

/// A vocabulary's file, relative to the store.
pub(crate) fn vocab_path(name: &str) -> PathBuf {
    if name == "text" { "vocab.json".into() } else { format!("vocab.{}.json", escaped(name)).into() }
}

impl Manifest {
    /// A manifest whose fingerprints are still to be filled in.
    pub(crate) fn new(
        options: Map<String, Value>,
        tokenizer: TokenizerSpec,
        vocabs: Vec<VocabInfo>,
        splits: Vec<SplitInfo>,
        notes: Notes,
    ) -> Self {
        Self {
            format: FORMAT.into(),
            version: VERSION,
            fingerprint: String::new(),
            options,
            tokenizer,
            vocabs,
            splits,
            notes,
        }
    }

    /// All but the notes: what tells one store from another.
    pub(crate) fn without_notes(&self) -> Self {
        Self { notes: Notes::default(), ..self.clone() }
    }

    /// Fails unless this is still the manifest of the store in `folder`, whose files were read by name.
    pub(crate) fn check_current(&self, folder: &Path) -> Result<()> {
        if Self::read(folder).is_ok_and(|now| now.without_notes() == self.without_notes()) {
            return Ok(());
        }
        let message = format!("{} was replaced or removed after it was opened", folder.display());
        Err(Error::store(message).with_hint("open or prepare it again"))
    }

    /// Reads the manifest of the store in `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let not_a_store = |reason: &str| {
            Error::store(format!("{} is not a textmill store: {reason}", folder.display()))
                .with_hint("`textmill prepare` makes one")
        };
        match fs_err::metadata(&path) {
            Err(_) if !folder.exists() => return Err(not_a_store("there is no such folder")),
            Err(cause) if cause.kind() == std::io::ErrorKind::PermissionDenied => {
                return Err(Error::store(cause));
            }
            Ok(meta) if meta.len() > MAX_BYTES => {
                return Err(not_a_store(&format!("its manifest.json is over {} MiB", MAX_BYTES >> 20)));
            }
            Ok(meta) if meta.is_file() => {}
            _ => return Err(not_a_store("it has no manifest.json")),
        }
        #[derive(Deserialize)]
        struct Kind {
            format: Option<Value>,
            version: Option<Value>,
        }
        let json = fs_err::read(&path).map_err(Error::store)?;
        let unreadable = |cause: serde_json::Error| damaged(&path, cause);
        let Kind { format, version } = serde_json::from_slice(&json).map_err(unreadable)?;
        if format != Some(FORMAT.into()) {
            return Err(not_a_store("its manifest.json is another program's"));
        } else if let Some(version) = version.filter(|version| *version != VERSION) {
            let message = format!(
                "{} has store format {version}, and this textmill reads format {VERSION}",
                folder.display()
            );
            return Err(Error::store(message).with_hint("upgrade textmill"));
        }
        serde_json::from_slice(&json).map_err(unreadable)
    }

    pub(super) fn to_json(&self) -> Vec<u8> {
        let mut json = serde_json::to_vec_pretty(self).expect("a manifest is plain data");
        json.push(b'\n');
        json
    }

    /// The vocabulary that `column`'s values are ids of.
    pub fn vocab_of(&self, column: &ColumnInfo) -> Option<&VocabInfo> {
        self.vocabs.iter().find(|vocab| Some(&vocab.name) == column.vocab.as_ref())
    }

    /// The store's files, relative to it.
    pub fn files(&self) -> Vec<PathBuf> {
        let columns =
            self.splits.iter().flat_map(|split| split.columns.iter().map(move |column| (split, column)));
        let shards = columns.flat_map(|(split, column)| {
            (0..column.shards.len()).flat_map(|shard| shard_paths(&split.name, &column.name, shard))
        });
        let vocabs = self.vocabs.iter().flat_map(|vocab| {
            [vocab_path(&vocab.name)].into_iter().chain(vocab.tokenizer.map(|_| TOKENIZER_FILE.into()))
        });
        shards.chain(vocabs).chain([FILE.into()]).collect()
    }

    /// What the fingerprint must be, given the splits'.
    pub(super) fn expected_fingerprint(&self) -> String {
        digest(
            self.splits
                .iter()
                .map(|split| format!("{} {}\n", split.name, split.fingerprint))
                .collect::<String>(),
        )
    }
}

/// The error for a store's file that is not as its manifest says.
pub(crate) fn damaged(file: &Path, reason: impl std::fmt::Display) -> Error {
    Error::store(format!("the store is damaged: {}: {reason}", file.display()))
        .with_hint("copy it again, or delete it and prepare it again")
}
