//! The options of one `prepare`, checked and with their defaults filled in.

use std::path::PathBuf;

use serde_json::{Map, Value};

use super::subwords;
use crate::cache::{Stamp, key};
use crate::read::Reading;
use crate::store::SHARD_LEN;
use crate::tokenize::{Task, TokenizerKind, TokenizerSpec, VocabRules};
use crate::{Checksum, Context, Corpus, Error, Options, RecordUnit, Result, Tokenizer, Unknown};

pub(super) struct Job<'a> {
    pub context: &'a Context,
    pub reading: Reading,
    pub spec: TokenizerSpec,
    pub options: Options,
    pub vocab: VocabSource,
    pub shard_len: u64,
    pub threads: usize,
    pub fit: Option<super::Fit<'a>>,
    /// The options as the manifest records them.
    pub recorded_options: Map<String, Value>,
}

/// Where the vocabulary comes from. Files are read only once it is clear that there is work to do.
pub(super) enum VocabSource {
    Train,
    Bytes,
    WordList(PathBuf),
    Store(Corpus),
    Pretrained(Tokenizer),
    Bpe,
}

/// `options` without those that cannot change a store's bytes.
pub(super) fn shaping(options: &Options) -> Options {
    Options { out: None, overwrite: false, threads: None, ..options.clone() }
}

impl<'a> Job<'a> {
    pub fn new(options: &Options, context: &'a Context) -> Result<Self> {
        let (mut spec, vocab) = tokenizer_of(options, context)?;
        spec.unknown = options.unknown.unwrap_or(spec.unknown);
        // The task is not known yet, but a wrong call should fail before any reading.
        VocabRules::new(options, spec, Task::Running)?;
        let of_store = match &vocab {
            VocabSource::Store(corpus) => {
                Options::from_map(corpus.manifest().options.clone()).ok().and_then(|options| options.record)
            }
            _ => None,
        };
        let unit = options.record.or(of_store).unwrap_or(if spec.kind.splits_words() {
            RecordUnit::Line
        } else {
            RecordUnit::File
        });
        let mut reading = Reading::new(options, spec.kind == TokenizerKind::Bytes)?;
        (reading.unit, reading.roles_only) = (unit, true);
        // A record's length is known only if it is held whole.
        let cutter = match spec.kind {
            TokenizerKind::Subword => subwords::check(options, &vocab, context)?,
            _ => spec.cutter(),
        };
        reading.cutter = cutter.filter(|_| options.drop_longer_than.is_none());

        let without_paths = Options {
            recipe: None,
            train: Vec::new(),
            valid: Vec::new(),
            test: Vec::new(),
            exclude: Vec::new(),
            target: Vec::new(),
            valid_target: Vec::new(),
            test_target: Vec::new(),
            vocab: None,
            target_vocab: None,
            ..shaping(options)
        };
        let recorded = Options {
            tokenizer: Some(if matches!(vocab, VocabSource::Bpe) { "bpe" } else { spec.kind.name() }.into()),
            record: Some(unit),
            unknown: Some(spec.unknown),
            ..without_paths
        };
        Ok(Self {
            context,
            reading,
            spec,
            options: options.clone(),
            vocab,

            shard_len: SHARD_LEN,
            threads: options.thread_count(),
            fit: None,
            recorded_options: recorded.to_map()?,
        })
    }

    /// The files that the vocabularies are read from. A recipe's own are no paths, and count as its input.
    pub fn vocab_files(&self) -> Result<Vec<PathBuf>> {
        let VocabSource::WordList(path) = &self.vocab else { return Ok(Vec::new()) };
        self.options
            .target_vocab
            .iter()
            .chain([path])
            .filter(|list| list.exists())
            .map(|list| std::path::absolute(list).map_err(Error::input))
            .collect()
    }

    /// A digest of all that shapes the ids, besides the input. It is the same on every machine.
    pub fn key(&self) -> Result<String> {
        /// Raise this when the same input and options come to give another store.
        const ENGINE_VERSION: u32 = 2;
        let store = if let VocabSource::Store(corpus) = &self.vocab { Some(corpus.manifest()) } else { None };
        let lists = Vec::from_iter(
            self.vocab_files()?.iter().map(|path| path.metadata().ok().map(|meta| Stamp::shared(&meta))),
        );
        let pretrained = match &self.vocab {
            VocabSource::Pretrained(Tokenizer { vocab, subwords: Some(subwords), .. }) => {
                Some((Checksum::of(subwords.json().as_bytes()), vocab.markers()))
            }
            _ => None,
        };
        Ok(key(&(
            env!("CARGO_PKG_VERSION"),
            ENGINE_VERSION,
            &self.recorded_options,
            store,
            lists,
            pretrained,
        )))
    }

    /// Whether the sides of a pair each get a vocabulary.
    pub fn has_two_vocabs(&self) -> bool {
        !self.options.joint_vocab
            && match &self.vocab {
                VocabSource::Train | VocabSource::WordList(_) => true,
                VocabSource::Bytes | VocabSource::Pretrained(_) | VocabSource::Bpe => false,
                VocabSource::Store(corpus) => corpus.manifest().vocabs[0].name == "source",
            }
    }
}

fn tokenizer_of(options: &Options, context: &Context) -> Result<(TokenizerSpec, VocabSource)> {
    let name = options.tokenizer.as_deref().unwrap_or("words");
    let Some(kind) = TokenizerKind::named(name) else {
        if let Some(source) = subwords::named(name, options, context)? {
            return Ok((TokenizerSpec::SUBWORD, source));
        }
        let corpus = Corpus::open(name)?;
        let spec = corpus.manifest().tokenizer;
        if options.vocab.is_some() || options.lowercase && !spec.lowercase {
            return Err(Error::argument("a store's tokenizer is taken as it is")
                .with_hint("leave out --vocab and --lowercase"));
        }
        return Ok((spec, VocabSource::Store(corpus)));
    };
    let vocab = match (kind, &options.vocab) {
        (TokenizerKind::Bytes, Some(_)) => {
            return Err(Error::argument("the bytes tokenizer takes no --vocab"));
        }
        (_, None) if options.target_vocab.is_some() => {
            return Err(Error::argument("--target-vocab needs --vocab for the source"));
        }
        (TokenizerKind::Bytes, None) => VocabSource::Bytes,
        (_, Some(path)) => VocabSource::WordList(path.clone()),
        (_, None) => VocabSource::Train,
    };
    Ok((TokenizerSpec { kind, lowercase: options.lowercase, unknown: Unknown::Map }, vocab))
}
