//! One export under way: the columns chosen, the folder being filled, and what to tell the user.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use fs_err::File;

use super::options::{MAX_SHARDS, word};
use super::{Export, ExportFormat, ExportOptions};
use crate::parallel::{lock, thread_count};
use crate::store::{ColumnKind, StoredColumn, TOKENIZER_FILE, vocab_path};
use crate::{Context, Corpus, Error, Result, Split, Step, Vocab};

pub(super) struct Job<'a> {
    pub to: ExportFormat,
    pub options: &'a ExportOptions,
    pub corpus: &'a Corpus,
    pub splits: Vec<Split>,
    pub folder: &'a Path,
    pub threads: usize,
    context: &'a Context,
    notes: Mutex<Vec<String>>,
    /// In bytes of the store's values.
    done: AtomicU64,
    total: u64,
}

impl<'a> Job<'a> {
    pub fn new(
        export: &'a Export,
        corpus: &'a Corpus,
        folder: &'a Path,
        context: &'a Context,
    ) -> Result<Self> {
        let Export { to, ref options, threads, .. } = *export;
        let (splits, threads) = (corpus.splits().collect(), thread_count(threads));
        let (notes, done) = Default::default();
        let job = Self { to, options, corpus, splits, folder, threads, context, notes, done, total: 0 };
        for split in &job.splits {
            for name in &options.only {
                if !to.holds(split.column(name)?.info().kind) {
                    return Err(
                        Error::argument(format!("{to} cannot hold the column {name:?}")).with_hint(HOLD_ALL)
                    );
                }
            }
            let unheld = split.columns().iter().map(StoredColumn::info).filter(|info| !to.holds(info.kind));
            for info in unheld.filter(|_| options.only.is_empty()) {
                job.note(format!(
                    "{to} cannot hold the column {:?}, so it was left out; {HOLD_ALL}",
                    info.name
                ));
            }
        }
        let names = Vec::from_iter(job.splits.iter().map(|split| &*split.info().name));
        to.check_fit(&names, job.all_columns().map(|column| job.vocab_size(column)).max())?;
        let total = job.all_columns().map(|column| column.len() * column.info().dtype.width() as u64).sum();
        Ok(Self { total, ..job })
    }

    /// The columns of `split` that are exported.
    pub fn columns<'s>(&self, split: &'s Split) -> Vec<&'s StoredColumn> {
        let is_wanted = |name| self.options.only.is_empty() || self.options.only.contains(name);
        let columns = split.columns().iter();
        columns.filter(|column| self.to.holds(column.info().kind) && is_wanted(&column.info().name)).collect()
    }

    pub fn all_columns(&self) -> impl Iterator<Item = &StoredColumn> {
        self.splits.iter().flat_map(|split| self.columns(split))
    }

    /// Each split with its columns, which must be `N` texts.
    pub fn texts<const N: usize>(&self) -> Result<Vec<(&Split, [&StoredColumn; N])>> {
        let refusal = |columns: Vec<&StoredColumn>| {
            let names = Vec::from_iter(columns.iter().map(|column| &*column.info().name));
            Error::input(format!("{} cannot hold these texts together: {}", self.to, names.join(", ")))
                .with_hint(format!("choose among them, as in --only {}; {HOLD_ALL}", names[0]))
        };
        self.splits
            .iter()
            .map(|split| Ok((split, self.columns(split).try_into().map_err(refusal)?)))
            .collect()
    }

    pub fn vocab(&self, column: &StoredColumn) -> Result<&'a Vocab> {
        self.corpus.load_vocab(vocab_name(column), self.context)
    }

    /// The size of a column's vocabulary, without reading it.
    pub fn vocab_size(&self, column: &StoredColumn) -> usize {
        self.corpus.manifest().vocab_of(column.info()).map_or(0, |vocab| vocab.size)
    }

    /// How many files `split` gets: the user's number, or else `usual`.
    pub fn shards(&self, split: &Split, usual: u64) -> u64 {
        let chosen = if is_train(split) { self.options.shards } else { self.options.valid_shards };
        chosen.map_or(usual.clamp(1, MAX_SHARDS), |shards| shards.get().into())
    }

    /// The name that the files start with.
    pub fn name(&self) -> &str {
        self.options.name.as_deref().unwrap_or("data")
    }

    /// Two columns or splits whose names give one file's fail here.
    pub fn create(&self, name: impl AsRef<Path>) -> Result<BufWriter<File>> {
        File::create_new(self.folder.join(name))
            .map(|file| BufWriter::with_capacity(1 << 16, file))
            .map_err(Error::writing)
    }

    pub fn write_file(
        &self,
        name: impl AsRef<Path>,
        fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<()> {
        let mut file = self.create(name)?;
        fill(&mut file).and_then(|()| file.flush()).map_err(Error::writing)
    }

    /// Copies the store's tokenizer, if that is a file, and the vocabularies of `columns`.
    pub fn copy_vocabs<'s>(&self, columns: impl IntoIterator<Item = &'s StoredColumn>) -> Result<()> {
        let vocabs = columns.into_iter().filter_map(|column| column.info().vocab.as_deref()).map(vocab_path);
        for name in
            BTreeSet::from_iter(vocabs.chain(self.has_tokenizer_file().then(|| TOKENIZER_FILE.into())))
        {
            let mut from = File::open(self.corpus.path().join(&name)).map_err(Error::store)?;
            self.write_file(name, |to| io::copy(from.file_mut(), to.get_mut().file_mut()).map(drop))?;
        }
        Ok(())
    }

    pub fn has_tokenizer_file(&self) -> bool {
        self.corpus.manifest().vocabs.iter().any(|vocab| vocab.tokenizer.is_some())
    }

    /// Reports that `values` more of `column` are read, and fails once the work has been cancelled.
    pub fn advance(&self, column: &StoredColumn, values: u64) -> Result<()> {
        let bytes = values * column.info().dtype.width() as u64;
        let done = self.done.fetch_add(bytes, Ordering::Relaxed) + bytes;
        self.context.report(Step::Write, &column.info().name, done, Some(self.total))
    }

    pub fn note(&self, note: String) {
        let mut notes = lock(&self.notes);
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub fn into_notes(self) -> Vec<String> {
        std::mem::take(&mut lock(&self.notes))
    }
}

const HOLD_ALL: &str = "parquet and npy hold every column";

pub(super) fn vocab_name(column: &StoredColumn) -> &str {
    column.info().vocab.as_deref().unwrap_or_default()
}

pub(super) fn is_text(column: &StoredColumn) -> bool {
    column.info().kind == ColumnKind::Tokens
}

pub(super) fn is_train(split: &Split) -> bool {
    split.info().name == "train"
}

/// A split's name in a file's, for a trainer that calls the valid split `valid`.
pub(super) fn split_name(split: &Split, valid: &str) -> String {
    if split.info().name == "valid" { valid.into() } else { word(&split.info().name) }
}
