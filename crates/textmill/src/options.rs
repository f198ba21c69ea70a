//! The options, defined once: the same names serve in a recipe, as flags, in Python and in Rust.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::{Error, Result};

/// How to read and tokenize a corpus. An option that is not set takes the recipe's value, or else its default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// How the files are laid out (default: from the file name)
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Reading"))]
    pub format: Option<Format>,
    /// Read the sources with the layout and options of this catalog corpus or recipe, whatever their digests
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", help_heading = "Reading"))]
    pub recipe: Option<String>,
    /// Files for the train split, whatever their names
    #[cfg_attr(feature = "clap", arg(long, value_name = "PATH", help_heading = "Reading"))]
    #[serde(deserialize_with = "one_or_many")]
    pub train: Vec<String>,
    /// Files for the valid split, whatever their names
    #[cfg_attr(feature = "clap", arg(long, value_name = "PATH", help_heading = "Reading"))]
    #[serde(deserialize_with = "one_or_many")]
    pub valid: Vec<String>,
    /// Files for the test split, whatever their names
    #[cfg_attr(feature = "clap", arg(long, value_name = "PATH", help_heading = "Reading"))]
    #[serde(deserialize_with = "one_or_many")]
    pub test: Vec<String>,
    /// Leave out the files whose paths end like this name or glob
    #[cfg_attr(feature = "clap", arg(long, value_name = "GLOB", help_heading = "Reading"))]
    #[serde(deserialize_with = "one_or_many")]
    pub exclude: Vec<String>,
    /// Move this share of train to valid: records picked by their content, or the tail where a file is one record
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Reading"))]
    pub valid_fraction: Option<f64>,
    /// The other side of train's parallel text
    #[cfg_attr(feature = "clap", arg(long, value_name = "PATH", help_heading = "Reading"))]
    #[serde(deserialize_with = "one_or_many")]
    pub target: Vec<String>,
    /// The other side of valid's parallel text
    #[cfg_attr(feature = "clap", arg(long, value_name = "PATH", help_heading = "Reading"))]
    #[serde(deserialize_with = "one_or_many")]
    pub valid_target: Vec<String>,
    /// The other side of test's parallel text
    #[cfg_attr(feature = "clap", arg(long, value_name = "PATH", help_heading = "Reading"))]
    #[serde(deserialize_with = "one_or_many")]
    pub test_target: Vec<String>,
    /// The source and target languages, as in de-en: they pick files by name, or columns
    #[cfg_attr(feature = "clap", arg(long, value_name = "SRC-TGT", help_heading = "Reading"))]
    pub pair: Option<String>,
    /// With --pair, the set that is valid, such as tst2013 (default: IWSLT's first dev set)
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", help_heading = "Reading"))]
    pub valid_set: Option<String>,
    /// With --pair, the set that is test, such as tst2014 (default: IWSLT's first test set)
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", help_heading = "Reading"))]
    pub test_set: Option<String>,
    /// A field that holds text; repeat it for several (default: text, or the format's own)
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", help_heading = "Reading"))]
    #[serde(deserialize_with = "one_or_many")]
    pub field: Vec<String>,
    /// The field that holds the class or score (default: label, where there is one)
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", help_heading = "Reading"))]
    pub label: Option<String>,
    /// Read each label as this type (default: as the file has it; text in a table)
    #[cfg_attr(feature = "clap", arg(long, value_name = "TYPE", help_heading = "Reading"))]
    pub label_type: Option<LabelType>,
    /// The labels that may occur, in the order of their ids
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Reading")
    )]
    #[serde(deserialize_with = "comma_separated")]
    pub classes: Option<Vec<String>>,
    /// A name for each of --classes
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Reading")
    )]
    #[serde(deserialize_with = "comma_separated")]
    pub class_names: Option<Vec<String>>,
    /// Drop, and count, records whose label is none of --classes
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Reading"))]
    pub drop_other_labels: bool,
    /// Names for the columns of a file with no header: _ leaves one out, a repeated name joins them, a last ... ignores the rest
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "A,B,C", value_delimiter = ',', help_heading = "Reading")
    )]
    #[serde(deserialize_with = "comma_separated")]
    pub columns: Option<Vec<String>>,
    /// The first row is a header, even if it looks like data or --columns renames it
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Reading"))]
    pub header: bool,
    /// The character between cells, or tab (default: from the file)
    #[cfg_attr(feature = "clap", arg(long, value_name = "C", help_heading = "Reading"))]
    pub delimiter: Option<String>,
    /// The character around quoted cells, or none (default: ", in TSV only if it is written with quotes)
    #[cfg_attr(feature = "clap", arg(long, value_name = "C", help_heading = "Reading"))]
    pub quote: Option<String>,
    /// Strip whitespace from the ends of a table's rows and cells
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Reading"))]
    pub strip: bool,
    /// The text encoding, such as latin1 or shift_jis; binary lets the bytes tokenizer take any bytes (default: UTF-8)
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", help_heading = "Reading"))]
    pub encoding: Option<String>,
    /// What to do with a line that cannot be read (default: error)
    #[cfg_attr(feature = "clap", arg(long, value_name = "ACTION", help_heading = "Reading"))]
    pub on_invalid: Option<OnInvalid>,
    /// What a record is in plain text (default: a line, or the file for chars, bytes and subwords)
    #[cfg_attr(feature = "clap", arg(long, value_name = "UNIT", help_heading = "Reading"))]
    pub record: Option<RecordUnit>,

    /// words, basic-english, spaces, chars, bytes, bpe, a tokenizer.json, a model on the hub or in a folder, or a store (default: words)
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", help_heading = "Tokenizing"))]
    pub tokenizer: Option<String>,
    /// Use this word list in place of learning a vocabulary
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE", help_heading = "Tokenizing"))]
    pub vocab: Option<PathBuf>,
    /// For pairs, the target's word list
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE", help_heading = "Tokenizing"))]
    pub target_vocab: Option<PathBuf>,
    /// For pairs, one vocabulary for both sides (default: one for each)
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Tokenizing"))]
    pub joint_vocab: bool,
    /// Keep at most this many tokens, specials and markers included
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Tokenizing"))]
    pub vocab_size: Option<usize>,
    /// Keep only tokens that train has at least this often
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Tokenizing"))]
    pub min_count: Option<u64>,
    /// The order of the ids after the specials (default: frequency)
    #[cfg_attr(feature = "clap", arg(long, value_name = "ORDER", help_heading = "Tokenizing"))]
    pub vocab_order: Option<VocabOrder>,
    /// Tokens that take the first ids, in this order (default: none for running text, else `<pad>,<unk>,<bos>,<eos>`)
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Tokenizing")
    )]
    #[serde(deserialize_with = "comma_separated")]
    pub specials: Option<Vec<String>>,
    /// The token for words outside the vocabulary (default: `<unk>`)
    #[cfg_attr(feature = "clap", arg(long, value_name = "T", help_heading = "Tokenizing"))]
    pub unk: Option<String>,
    /// The padding token (default: `<pad>`, where the vocabulary has it)
    #[cfg_attr(feature = "clap", arg(long, value_name = "T", help_heading = "Tokenizing"))]
    pub pad: Option<String>,
    /// Start each record with this marker (default: `<bos>` for pairs, else none)
    #[cfg_attr(feature = "clap", arg(long, value_name = "T", help_heading = "Tokenizing"))]
    pub bos: Option<String>,
    /// End each record with this marker (default: `<eos>` for pairs and for running words, else none)
    #[cfg_attr(feature = "clap", arg(long, value_name = "T", help_heading = "Tokenizing"))]
    pub eos: Option<String>,
    /// Add no start marker to pairs
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Tokenizing"))]
    pub no_bos: bool,
    /// Add no end marker
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Tokenizing"))]
    pub no_eos: bool,
    /// Lower-case the text first
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Tokenizing"))]
    pub lowercase: bool,
    /// What to do with a token outside the vocabulary (default: map)
    #[cfg_attr(feature = "clap", arg(long, value_name = "ACTION", help_heading = "Tokenizing"))]
    pub unknown: Option<Unknown>,
    /// Drop, and count, train records of more than this many ids, markers included
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Tokenizing"))]
    pub drop_longer_than: Option<usize>,
    /// For pairs, another limit for the target
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Tokenizing"))]
    pub drop_target_longer_than: Option<usize>,

    /// Write the store, or with --to the export, to this folder (default: into the cache)
    #[cfg_attr(feature = "clap", arg(long, value_name = "DIR", help_heading = "Running"))]
    pub out: Option<PathBuf>,
    /// Replace the store or the export in --out
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Running"))]
    pub overwrite: bool,
    /// The bytes of input in a part, which is the unit of restarting and of sharing out work (default: 1 GiB)
    #[cfg_attr(feature = "clap", arg(long, value_name = "BYTES", help_heading = "Running"))]
    pub part_size: Option<NonZeroU64>,
    /// Worker threads; the result is the same for any number (default: all cores)
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Running"))]
    pub threads: Option<NonZeroUsize>,
}

/// Declares an option's choices, with the same kebab-case names in every interface.
macro_rules! choices {
    ($(#[$doc:meta])* $name:ident { $($body:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
        #[serde(rename_all = "kebab-case")]
        pub enum $name { $($body)* }
    };
}

choices! {
    /// How a file lays out its records.
    Format {
        /// Plain text
        #[default]
        Text,
        /// One JSON object a line
        Jsonl,
        /// A JSON array of objects
        Json,
        /// Comma-separated cells, with quotes
        Csv,
        /// Tab-separated cells
        Tsv,
        /// Apache Parquet
        Parquet,
        /// A sentence in each `seg` element, as in IWSLT's XML and WMT's .sgm
        IwsltXml,
        /// A sentence a line, among IWSLT's lines of tags
        IwsltTags,
        /// SQuAD 1 or 2
        Squad,
        /// A token a line with its tags, and a blank line after each sentence
        Conll,
        /// Universal Dependencies' CoNLL-U
        Conllu,
        /// A CNN/DailyMail story a file
        Story,
        /// A folder for each class, and a text a file
        Folders,
    }
}

choices! {
    /// The type of a label.
    LabelType {
        /// A string
        #[default]
        Text,
        /// A whole number
        Integer,
        /// A score
        Float,
    }
}

choices! {
    /// What to do with a line that cannot be read.
    OnInvalid {
        /// Stop, naming the file and line
        #[default]
        Error,
        /// Put U+FFFD in place of bytes that are not text
        Replace,
        /// Drop the line and count it
        Skip,
    }
}

choices! {
    /// What a record is in plain text.
    RecordUnit {
        /// Each line, blank ones too
        #[default]
        Line,
        /// Each run of lines between blank ones
        Paragraph,
        /// The whole file
        File,
    }
}

choices! {
    /// The order of a learned vocabulary.
    VocabOrder {
        /// By falling count, ties by bytes
        #[default]
        Frequency,
        /// By first appearance in train
        FirstSeen,
    }
}

choices! {
    /// What to do with a token outside the vocabulary.
    Unknown {
        /// Give it the unknown token's id, and count it
        #[default]
        Map,
        /// Stop, naming it
        Error,
        /// Leave it out, and count it
        Drop,
    }
}

impl Options {
    /// Reads options from names and values, such as Python's keyword arguments.
    pub fn from_map(map: Map<String, Value>) -> Result<Self> {
        from_map(map)
    }

    /// The options that are set, by name.
    pub fn to_map(&self) -> Result<Map<String, Value>> {
        // JSON would turn it into null, which reads as not set.
        if let Some(fraction) = self.valid_fraction.filter(|fraction| !fraction.is_finite()) {
            return Err(Error::argument(format!("--valid-fraction must be a finite number, not {fraction}")));
        }
        let mut map: Map<_, _> =
            serde_json::to_value(self).and_then(serde_json::from_value).map_err(Error::argument)?;
        let unset = serde_json::to_value(Self::default()).map_err(Error::argument)?;
        map.retain(|name, value| unset[name] != *value);
        Ok(map)
    }

    /// These options, with the unset ones taken from a recipe's.
    pub(crate) fn or(&self, recipe: &Self) -> Result<Self> {
        let mut merged = recipe.to_map()?;
        if self.tokenizer.is_some() && self.tokenizer != recipe.tokenizer {
            // A recipe's closed alphabet belongs to its own tokenizer.
            merged.remove("unknown");
            // So do its word lists and specials, with their markers.
            if recipe.vocab.is_some() || recipe.specials.is_some() {
                merged.retain(|name, _| {
                    !["vocab", "target_vocab", "specials", "unk", "bos", "eos"].contains(&name.as_str())
                });
            }
        }
        if self.no_eos || self.eos.is_some() {
            merged.retain(|name, _| name != "eos" && name != "no_eos");
        }
        if self.no_bos || self.bos.is_some() {
            merged.retain(|name, _| name != "bos" && name != "no_bos");
        }
        if self.drop_longer_than.is_some() {
            merged.remove("drop_target_longer_than");
        }
        // Paths go around the map, since they need not be UTF-8.
        merged.extend(Self { out: None, vocab: None, ..self.clone() }.to_map()?);
        let merged = Self::from_map(merged)?;
        Ok(Self { out: self.out.clone(), vocab: self.vocab.clone().or(merged.vocab), ..merged })
    }

    /// The options that name a split's files.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &String> {
        [&self.train, &self.valid, &self.test, &self.target, &self.valid_target, &self.test_target]
            .into_iter()
            .flatten()
    }

    /// Whether a recipe's splits stay as it has them, so that each can be fetched and read alone.
    pub(crate) fn keeps_splits(&self) -> bool {
        self.valid_fraction.is_none() && self.paths().next().is_none()
    }

    /// The number of worker threads.
    pub(crate) fn thread_count(&self) -> usize {
        crate::parallel::thread_count(self.threads)
    }
}

/// Reads options that all have defaults. An error names its option.
pub(crate) fn from_map<T: DeserializeOwned>(map: Map<String, Value>) -> Result<T> {
    // One at a time first, since serde's message for a bad value does not name its option.
    for (name, value) in &map {
        let alone = Map::from_iter([(name.clone(), value.clone())]);
        T::deserialize(alone).map_err(|cause| Error::argument(format!("option {name}: {cause}")))?;
    }
    T::deserialize(map).map_err(Error::argument)
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Strings {
    One(String),
    Many(Vec<String>),
}

pub(crate) fn one_or_many<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Ok(match Option::deserialize(from)? {
        None => Vec::new(),
        Some(Strings::One(one)) => vec![one],
        Some(Strings::Many(many)) => many,
    })
}

fn comma_separated<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<String>>, D::Error> {
    Ok(Option::deserialize(from)?.map(|strings| match strings {
        Strings::One(joined) => joined.split_terminator(',').map(String::from).collect(),
        Strings::Many(many) => many,
    }))
}
