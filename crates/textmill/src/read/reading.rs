//! The reading options, checked.

use super::chunks::Cutter;
use super::decode::Charset;
use super::header::{character, named_columns};
use super::text;
use crate::input::{base_name, strip_compression};
use crate::{Error, Format, OnInvalid, Options, RecordUnit, Result};

/// Small enough that a block and its ids stay in a core's own cache.
const BLOCK_SIZE: u64 = 256 << 10;

/// How to read a dataset's files.
#[derive(Clone)]
pub(crate) struct Reading {
    pub options: Options,
    pub(super) charset: Charset,
    pub(super) on_invalid: OnInvalid,
    /// The source's language and the target's.
    pub(super) pair: Option<[String; 2]>,
    pub(super) delimiter: Option<u8>,
    /// What the options say of quotes, which may be that there are none.
    pub(super) quote: Option<Option<u8>>,
    /// Leaves out the fields that have no role, and insists on a text.
    pub roles_only: bool,
    pub unit: RecordUnit,
    /// Where a record of plain text that outgrows a block may be cut. With none, records are held whole.
    pub cutter: Option<Cutter>,
    /// A block is no larger than a part.
    pub block_size: usize,
}

impl Reading {
    /// `takes_bytes` says whether the records' user can do with bytes that are not text.
    pub fn new(options: &Options, takes_bytes: bool) -> Result<Self> {
        let charset = match Charset::named(options.encoding.as_deref())? {
            Charset::Binary if !takes_bytes => Charset::Unstated,
            charset => charset,
        };
        let (classes, names) = (&options.classes, &options.class_names);
        if names.as_ref().is_some_and(|names| Some(names.len()) != classes.as_ref().map(Vec::len)) {
            return Err(Error::argument("--class-names needs one name for each of --classes"));
        } else if options.drop_other_labels && classes.is_none() {
            return Err(Error::argument("--drop-other-labels needs --classes"));
        } else if let Some(twice) = classes.as_deref().and_then(repeated).or(repeated(&options.field)) {
            return Err(Error::argument(format!("{twice:?} is named twice")));
        }
        let delimiter =
            options.delimiter.as_deref().map(|value| character("delimiter", value)).transpose()?.flatten();
        let quote = options.quote.as_deref().map(|value| character("quote", value)).transpose()?;
        if delimiter.is_some() && quote == Some(delimiter) {
            return Err(Error::argument("--delimiter and --quote must differ"));
        } else if options.columns.as_ref().is_some_and(|names| named_columns(names).0.is_empty()) {
            return Err(Error::argument("--columns names no column"));
        } else if options.pair.is_none() && (options.valid_set.is_some() || options.test_set.is_some()) {
            return Err(Error::argument("--valid-set and --test-set need --pair"));
        }
        Ok(Self {
            options: options.clone(),
            charset,
            on_invalid: options.on_invalid.unwrap_or_default(),
            pair: options.pair.as_deref().map(languages).transpose()?,
            delimiter,
            quote,
            roles_only: false,
            unit: options.record.unwrap_or_default(),
            cutter: Some(text::last_char_start),
            block_size: options.part_size.map_or(BLOCK_SIZE, |part| part.get().min(BLOCK_SIZE)) as usize,
        })
    }

    /// The format that the options, or else the file's name, give.
    pub(super) fn format_of(&self, name: &str) -> Format {
        self.options.format.unwrap_or_else(|| {
            let name = strip_compression(base_name(name)).to_ascii_lowercase();
            match name.rsplit_once('.').map_or("", |(_, extension)| extension) {
                "jsonl" | "ndjson" => Format::Jsonl,
                "json" => Format::Json,
                "csv" => Format::Csv,
                "tsv" | "tab" => Format::Tsv,
                "parquet" | "pq" => Format::Parquet,
                "xml" | "sgm" | "sgml" => Format::IwsltXml,
                "conll" | "iob" | "iob2" | "bio" => Format::Conll,
                "conllu" => Format::Conllu,
                "story" => Format::Story,
                _ if name.starts_with("train.tags.") => Format::IwsltTags,
                _ if self.delimiter.is_some() => Format::Csv,
                _ if self.options.columns.is_some() || self.options.header => Format::Tsv,
                _ => Format::Text,
            }
        })
    }
}

fn repeated(names: &[String]) -> Option<&String> {
    let mut seen = std::collections::HashSet::new();
    names.iter().find(|&name| !seen.insert(name))
}

/// The source's language and the target's, as `--pair` spells them.
pub(crate) fn languages(pair: &str) -> Result<[String; 2]> {
    match Vec::from_iter(pair.split(if pair.contains(',') { ',' } else { '-' }))[..] {
        [source, target] if source != target && !source.is_empty() && !target.is_empty() => {
            Ok([source.into(), target.into()])
        }
        _ => Err(Error::argument(format!("--pair takes two languages, not {pair:?}"))
            .with_hint("write the source and then the target, as in de-en or en,zh-Hans")),
    }
}
