//! An open store and its splits.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use memmap2::Mmap;

use super::column::map;
use super::manifest::{self, damaged, vocab_path};
use super::{ColumnKind, Dtype, Manifest, SplitInfo, StoredColumn};
use crate::read::find_split;
use crate::tokenize::subword::Subwords;
use crate::tokenize::{Markers, Tokenizer, TokenizerKind, Vocab};
use crate::{Error, Result};

/// An open store. Clones are cheap, and it stays readable even if the store is replaced or deleted.
#[derive(Clone)]
pub struct Corpus(Arc<Store>);

struct Store {
    path: PathBuf,
    manifest: Manifest,
    /// Parsed when first asked for, since batches need no vocabulary.
    vocabs: Vec<(Mmap, OnceLock<Result<Vocab>>)>,
    subwords: Option<(Mmap, OnceLock<Result<Subwords>>)>,
    /// By split.
    columns: Vec<Vec<StoredColumn>>,
}

impl Corpus {
    /// Opens the store in the folder `path`, checking its manifest and the size and header of every file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let manifest = Manifest::read(path.as_ref())?;
        let path = std::path::absolute(path).map_err(Error::store)?;
        let vocabs = manifest.vocabs.iter().map(|vocab| {
            Ok((map(&path.join(vocab_path(&vocab.name)), vocab.checksum.bytes)?, OnceLock::new()))
        });
        let open_split = |split: &SplitInfo| {
            split.columns.iter().map(|column| StoredColumn::open(&path, &split.name, column)).collect()
        };
        let (vocabs, columns) =
            (vocabs.collect::<Result<_>>()?, manifest.splits.iter().map(open_split).collect::<Result<_>>()?);
        let file = manifest.vocabs.first().and_then(|vocab| vocab.tokenizer);
        let json = file.map(|file| map(&path.join(manifest::TOKENIZER_FILE), file.bytes));
        let subwords = json.transpose()?.map(|json| (json, OnceLock::new()));
        let corpus = Self(Arc::new(Store { path, manifest, vocabs, subwords, columns }));
        if !corpus.is_consistent() {
            return Err(damaged(&corpus.path().join(manifest::FILE), "its counts and names do not agree"));
        }
        Ok(corpus)
    }

    fn is_consistent(&self) -> bool {
        let manifest = self.manifest();
        let is_sound = |split: Split| {
            let texts = || split.columns().iter().filter(|column| column.info().kind == ColumnKind::Tokens);
            let has_vocab = |column: &StoredColumn| {
                let vocab = manifest.vocab_of(column.info());
                vocab.is_some_and(|vocab| Dtype::for_vocab(vocab.size) == column.info().dtype)
            };
            texts().next().is_some()
                && texts().all(has_vocab)
                && texts().map(StoredColumn::len).sum::<u64>() == split.info().tokens
                && split.columns().iter().all(|column| column.records() == split.len())
        };
        !manifest.splits.is_empty()
            && self.0.subwords.is_some() == (manifest.tokenizer.kind == TokenizerKind::Subword)
            && self.splits().all(is_sound)
            && manifest.vocabs.iter().all(|vocab| vocab.markers.iter().all(|&id| (id as usize) < vocab.size))
            // Tables are sized by it before the vocabulary is parsed.
            && manifest.vocabs.iter().all(|vocab| vocab.size as u64 <= vocab.checksum.bytes)
            && manifest.fingerprint == manifest.expected_fingerprint()
    }

    /// The store's folder.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// What the store holds.
    pub fn manifest(&self) -> &Manifest {
        &self.0.manifest
    }

    /// A digest of every split's ids, record lengths and vocabulary.
    pub fn fingerprint(&self) -> &str {
        &self.manifest().fingerprint
    }

    /// The splits, train first.
    pub fn splits(&self) -> impl ExactSizeIterator<Item = Split> {
        (0..self.manifest().splits.len()).map(|index| Split { corpus: self.clone(), index })
    }

    /// The split called `name`. `dev`, `val` and `validation` find `valid`.
    pub fn split(&self, name: &str) -> Result<Split> {
        let names = Vec::from_iter(self.manifest().splits.iter().map(|split| split.name.as_str()));
        Ok(Split { corpus: self.clone(), index: find_split(name, &names)? })
    }

    /// The number of tokens in the text's vocabulary, without reading it.
    pub fn vocab_size(&self) -> usize {
        self.manifest().vocabs[0].size
    }

    /// The text's vocabulary.
    pub fn vocab(&self) -> Result<&Vocab> {
        self.vocab_named(&self.manifest().vocabs[0].name)
    }

    /// The vocabulary that the manifest calls `name`.
    pub fn vocab_named(&self, name: &str) -> Result<&Vocab> {
        let found = self.manifest().vocabs.iter().zip(&self.0.vocabs).find(|(info, _)| info.name == name);
        let (info, (json, parsed)) =
            found.ok_or_else(|| Error::argument(format!("there is no vocabulary {name:?}")))?;
        let parse = || info.parse(json, &self.path().join(vocab_path(name)));
        parsed.get_or_init(parse).as_ref().map_err(Error::clone)
    }

    /// The tokenizer that made the text's ids.
    pub fn tokenizer(&self) -> Result<Tokenizer> {
        let vocab = self.vocab()?.clone();
        let Some((_, loaded)) = &self.0.subwords else {
            return Ok(Tokenizer::new(self.manifest().tokenizer, vocab));
        };
        let load = || {
            Subwords::load(self.tokenizer_json()?.unwrap_or_default().into(), "the store's tokenizer.json")
        };
        Ok(Tokenizer::of_subwords(vocab, loaded.get_or_init(load).clone()?))
    }

    /// For a store of subwords, the content of its `tokenizer.json`.
    pub fn tokenizer_json(&self) -> Result<Option<&str>> {
        let info = &self.manifest().vocabs[0];
        self.0.subwords.as_ref().map(|(json, _)| info.checked_tokenizer(json, self.path())).transpose()
    }

    /// The tokenizer that made the ids of the column `column`. Tags and classes are words.
    pub fn tokenizer_of(&self, column: &str) -> Result<Tokenizer> {
        let columns = || {
            self.manifest()
                .splits
                .iter()
                .flat_map(|split| &split.columns)
                .filter_map(|info| Some((info, info.vocab.as_ref()?)))
        };
        let (info, vocab) = columns().find(|(info, _)| info.name == column).ok_or_else(|| {
            let names =
                Vec::from_iter(std::collections::BTreeSet::from_iter(columns().map(|(info, _)| &*info.name)));
            Error::argument(format!(
                "there is no column {column:?} with a vocabulary; there are: {}",
                names.join(", ")
            ))
        })?;
        let vocab = self.vocab_named(vocab)?.clone();
        Ok(if info.kind == ColumnKind::Tokens {
            Tokenizer { vocab, ..self.tokenizer()? }
        } else {
            Tokenizer::of_names(vocab)
        })
    }

    /// The ids of `text`, with no markers.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        self.tokenizer()?.encode(text)
    }

    /// The text of `ids`.
    pub fn decode(&self, ids: impl IntoIterator<Item = u32>) -> Result<String> {
        self.tokenizer()?.decode(ids)
    }
}

impl std::fmt::Debug for Corpus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Corpus").field(&self.path()).finish()
    }
}

/// One split of an open store. Clones are cheap, and keep the store open.
#[derive(Clone, Debug)]
pub struct Split {
    corpus: Corpus,
    index: usize,
}

impl Split {
    /// The store that the split is in.
    pub fn corpus(&self) -> &Corpus {
        &self.corpus
    }

    /// The split's name, fingerprint and counts.
    pub fn info(&self) -> &SplitInfo {
        &self.corpus.manifest().splits[self.index]
    }

    /// The number of records.
    pub fn len(&self) -> u64 {
        self.info().records
    }

    /// Whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// All columns.
    pub fn columns(&self) -> &[StoredColumn] {
        &self.corpus.0.columns[self.index]
    }

    /// The column called `name`.
    pub fn column(&self, name: &str) -> Result<&StoredColumn> {
        self.columns().iter().find(|column| column.info().name == name).ok_or_else(|| {
            let names = Vec::from_iter(self.columns().iter().map(|column| column.info().name.as_str()));
            Error::argument(format!(
                "{} has no column {name:?}; it has: {}",
                self.info().name,
                names.join(", ")
            ))
        })
    }

    /// The ids of the first column of text, as one sequence.
    pub fn tokens(&self) -> &StoredColumn {
        let mut texts = self.columns().iter().filter(|column| column.info().kind == ColumnKind::Tokens);
        texts.next().expect("opening checks that each split has text")
    }

    /// The marker ids in the vocabulary of `column`.
    pub fn markers(&self, column: &StoredColumn) -> Markers {
        self.corpus.manifest().vocab_of(column.info()).map(|vocab| vocab.markers).unwrap_or_default()
    }
}
