//! The formats and their options, with the same names as flags, in Python and in Rust.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use crate::store::ColumnKind;
use crate::{Error, Result};

/// Shards are numbered in five digits.
pub(super) const MAX_SHARDS: u64 = 99_999;
/// The one vocabulary of 32-bit ids that llm.c has a trainer for.
const LLAMA3_VOCAB: usize = 128_256;

/// Whose files an export writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum ExportFormat {
    /// nanoGPT's train.bin, val.bin and meta.pkl
    Nanogpt,
    /// The shards of llm.c and modded-nanogpt
    Llmc,
    /// Megatron's indexed datasets
    Megatron,
    /// fairseq's indexed datasets and dictionaries
    Fairseq,
    /// Tensor2Tensor's shuffled shards and vocabulary
    Tfrecord,
    /// A folder that Hugging Face datasets loads
    Parquet,
    /// An array of values and one of offsets for each column
    Npy,
}

impl ExportFormat {
    /// Refuses the splits, and the size of the vocabulary where that is known, if the trainer cannot use them.
    pub(crate) fn check_fit(self, splits: &[&str], vocab_size: Option<usize>) -> Result<()> {
        if !matches!(self, Self::Nanogpt | Self::Llmc) {
            return Ok(());
        }
        if let Some(size) =
            vocab_size.filter(|&size| size > 1 << 16 && (self, size) != (Self::Llmc, LLAMA3_VOCAB))
        {
            return Err(Error::input(format!(
                "{self} holds 16-bit ids, and the vocabulary has {size} tokens"
            ))
            .with_hint("prepare with --vocab-size 65536 or a smaller tokenizer, or export to megatron"));
        }
        let Some(missing) = ["train", "valid"].into_iter().find(|name| !splits.contains(name)) else {
            return Ok(());
        };
        Err(Error::input(format!("{self} needs a {missing} split, and there is none"))
            .with_hint("prepare with --valid-fraction 0.01, or with --train and --valid"))
    }

    pub(super) fn holds(self, kind: ColumnKind) -> bool {
        match self {
            Self::Parquet | Self::Npy => true,
            Self::Tfrecord => matches!(kind, ColumnKind::Tokens | ColumnKind::Label | ColumnKind::Score),
            _ => kind == ColumnKind::Tokens,
        }
    }
}

impl std::fmt::Display for ExportFormat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// What shapes an export's files. A format refuses the options that are not for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[serde(default, deny_unknown_fields)]
pub struct ExportOptions {
    /// Export this column and no other; repeatable
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = "Exporting"))]
    #[serde(deserialize_with = "crate::options::one_or_many")]
    pub only: Vec<String>,
    /// In the files' names: llmc's data set, tfrecord's problem (default: data), or fairseq's pair, as de-en
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Exporting"))]
    pub name: Option<String>,
    /// The number of files for train, in llmc, tfrecord and parquet (default: by size)
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Exporting"))]
    pub shards: Option<NonZeroU32>,
    /// The number of files for each other split
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Exporting"))]
    pub valid_shards: Option<NonZeroU32>,
    /// Seeds the shuffle of tfrecord (default: 0)
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Exporting"))]
    pub seed: Option<u64>,
    /// In tfrecord, leave ids and markers as they are in the store
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Exporting"))]
    pub keep_ids: bool,
}

impl ExportOptions {
    /// Reads options from names and values, such as Python's keyword arguments.
    pub fn from_map(map: serde_json::Map<String, serde_json::Value>) -> Result<Self> {
        crate::options::from_map(map)
    }

    /// Refuses any option that is set, for a call that names no format.
    pub fn check_unset(&self) -> Result<()> {
        if *self != Self::default() {
            return Err(Error::argument("an option for exporting was given, but no --to"));
        }
        Ok(())
    }

    pub(super) fn check(&self, to: ExportFormat) -> Result<()> {
        use ExportFormat::{Fairseq, Llmc, Parquet, Tfrecord};
        let uses: [(_, _, &[_]); 5] = [
            ("name", self.name.is_some(), &[Llmc, Fairseq, Tfrecord]),
            ("shards", self.shards.is_some(), &[Llmc, Tfrecord, Parquet]),
            ("valid-shards", self.valid_shards.is_some(), &[Llmc, Tfrecord, Parquet]),
            ("seed", self.seed.is_some(), &[Tfrecord]),
            ("keep-ids", self.keep_ids, &[Tfrecord]),
        ];
        if let Some((flag, _, formats)) =
            uses.iter().find(|(_, is_set, formats)| *is_set && !formats.contains(&to))
        {
            let formats = Vec::from_iter(formats.iter().map(ToString::to_string)).join(", ");
            return Err(Error::argument(format!("--{flag} is not for {to}, only for {formats}")));
        }
        if self.shards.max(self.valid_shards).is_some_and(|shards| u64::from(shards.get()) > MAX_SHARDS) {
            return Err(Error::argument(format!("a split has at most {MAX_SHARDS} shards")));
        }
        let Some(name) = &self.name else { return Ok(()) };
        if name.split('-').any(|part| part.is_empty() || word(part) != part) {
            return Err(Error::argument(format!(
                "--name is letters, digits and _, joined by -, not {name:?}"
            )));
        }
        if to == Fairseq && languages(name).is_none() {
            return Err(Error::argument(format!(
                "fairseq's --name is two languages, as de-en, not {name:?}"
            )));
        }
        Ok(())
    }
}

/// The two sides of a name such as `de-en`.
pub(super) fn languages(pair: &str) -> Option<[String; 2]> {
    let sides = crate::read::languages(pair).ok()?.map(|side| word(&side));
    (sides[0] != sides[1]).then_some(sides)
}

/// A split's or a column's name as part of a file's. Such names come from users' data.
pub(super) fn word(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric(), "_")
}
