//! Parsed vectors in one file: the matrix, the words, a JSON footer and the footer's length.

use std::hash::BuildHasher;
use std::io::Write;
use std::path::Path;
use std::sync::OnceLock;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use memmap2::Mmap;
use serde::{Deserialize, Serialize};

use crate::input::Input;
use crate::{Checksum, Context, Error, Result, read};

#[derive(Serialize, Deserialize)]
struct Footer {
    /// Tells the file that was read from its other versions.
    version: Option<String>,
    dim: usize,
    skipped: usize,
    matrix_bytes: usize,
    words: Checksum,
}

/// Words, and a mapped row of `f32` for each.
pub struct Vectors {
    map: Mmap,
    footer: Footer,
    /// Each word, and a line feed.
    words: String,
    ends: Vec<usize>,
    rows: OnceLock<(RandomState, HashTable<usize>)>,
}

/// The embedding table of a vocabulary.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// A row for each token, end to end. That of a missing token is zeros.
    pub weights: Vec<f32>,
    /// The ids of the tokens that have no vector.
    pub missing: Vec<usize>,
}

impl Vectors {
    pub(super) fn write(
        path: &Path,
        input: &Input,
        limit: usize,
        version: Option<String>,
        context: &Context,
    ) -> Result<Self> {
        let (mut file, mut matrix_bytes) = (fs_err::File::create(path).map_err(Error::writing)?, 0);
        let read::vectors::Words { text, dim, skipped } =
            read::vectors::read(input, limit, context, |values| {
                matrix_bytes += size_of_val(values);
                file.write_all(bytemuck::cast_slice(values)).map_err(Error::writing)
            })?;
        let footer = Footer { version, dim, skipped, matrix_bytes, words: Checksum::of(&text) };
        let footer = serde_json::to_vec(&footer).map_err(Error::store)?;
        let parts = [&text[..], &footer, &(footer.len() as u32).to_le_bytes()];
        parts.iter().try_for_each(|part| file.write_all(part)).map_err(Error::writing)?;
        file.sync_data().map_err(Error::writing)?;
        Self::open(path)
    }

    pub(super) fn open(path: &Path) -> Result<Self> {
        let file = fs_err::File::open(path).map_err(Error::store)?;
        // SAFETY: the cache replaces its files by renaming, and never changes one in place.
        let map = unsafe { Mmap::map(file.file()) }.map_err(Error::store)?;
        Self::checked(map).ok_or_else(|| Error::store(format!("{} is damaged", path.display())))
    }

    fn checked(map: Mmap) -> Option<Self> {
        let (body, len) = map.split_last_chunk()?;
        let (body, footer) = body.split_at(body.len().checked_sub(u32::from_le_bytes(*len) as usize)?);
        let footer: Footer = serde_json::from_slice(footer).ok()?;
        let words = body.get(footer.matrix_bytes..).filter(|words| Checksum::of(words) == footer.words)?;
        let ends = Vec::from_iter(memchr::memchr_iter(b'\n', words));
        let words = String::from_utf8(words.into()).ok()?;
        (footer.dim.checked_mul(size_of::<f32>() * ends.len())? == footer.matrix_bytes).then(|| Self {
            map,
            footer,
            words,
            ends,
            rows: OnceLock::new(),
        })
    }

    pub(super) fn version(&self) -> Option<&str> {
        self.footer.version.as_deref()
    }

    /// The numbers in a row.
    pub fn dim(&self) -> usize {
        self.footer.dim
    }

    /// How many of the file's rows were left out because their word is not UTF-8.
    pub fn skipped(&self) -> usize {
        self.footer.skipped
    }

    /// Each row's word, in the file's order.
    pub fn words(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.ends.len()).map(|row| self.word(row))
    }

    fn word(&self, row: usize) -> &str {
        &self.words[row.checked_sub(1).map_or(0, |before| self.ends[before] + 1)..self.ends[row]]
    }

    /// All rows, end to end.
    pub fn matrix(&self) -> &[f32] {
        bytemuck::cast_slice(&self.map[..self.footer.matrix_bytes])
    }

    /// The row of `word`: the last, if it has several.
    pub fn row(&self, word: &str) -> Option<usize> {
        let (hasher, rows) = self.rows.get_or_init(|| {
            let (hasher, mut rows) = (RandomState::default(), HashTable::with_capacity(self.ends.len()));
            let hash = |&row: &usize| hasher.hash_one(self.word(row));
            for (row, word) in self.words().enumerate() {
                rows.entry(hash(&row), |&other| self.word(other) == word, hash).insert(row);
            }
            (hasher, rows)
        });
        rows.find(hasher.hash_one(word), |&row| self.word(row) == word).copied()
    }

    /// The vector of `word`.
    pub fn get(&self, word: &str) -> Option<&[f32]> {
        self.row(word).map(|row| &self.matrix()[row * self.dim()..][..self.dim()])
    }

    /// The table for `tokens`, in their order. With `lowercase`, one that has no vector takes its lower case's.
    pub fn table<'a>(&self, tokens: impl IntoIterator<Item = &'a str>, lowercase: bool) -> Table {
        let (mut weights, mut missing) = (Vec::new(), Vec::new());
        for (id, token) in tokens.into_iter().enumerate() {
            match self.get(token).or_else(|| lowercase.then(|| self.get(&token.to_lowercase()))?) {
                Some(vector) => weights.extend_from_slice(vector),
                None => {
                    weights.resize(weights.len() + self.dim(), 0.0);
                    missing.push(id);
                }
            }
        }
        Table { weights, missing }
    }
}
