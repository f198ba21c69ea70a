//! Tokens and their ids.

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::word_list;
use crate::{Column, Error, Result};

/// Something for each of the tokens that have a role.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marked<T> {
    /// Starts each record.
    pub bos: Option<T>,
    /// Ends each record.
    pub eos: Option<T>,
    /// Fills out a short row.
    pub pad: Option<T>,
    /// Stands for a token outside the vocabulary.
    pub unk: Option<T>,
}

/// The ids of the tokens that have a role.
pub type Markers = Marked<u32>;

impl<T> Marked<T> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        [&self.bos, &self.eos, &self.pad, &self.unk].into_iter().flatten()
    }

    pub(crate) fn map<'a, U>(&'a self, mut change: impl FnMut(&'a T) -> U) -> Marked<U> {
        let [bos, eos, pad, unk] =
            [&self.bos, &self.eos, &self.pad, &self.unk].map(|role| role.as_ref().map(&mut change));
        Marked { bos, eos, pad, unk }
    }
}

/// A list of distinct tokens, whose ids are their places in it. Clones share the list.
#[derive(Clone, Debug)]
pub struct Vocab {
    list: Arc<List>,
    markers: Markers,
}

#[derive(Debug)]
struct List {
    /// Each is UTF-8.
    tokens: Column<u8>,
    /// Built at the first look-up, which a job that only writes or batches never makes.
    index: OnceLock<(RandomState, HashTable<u32>)>,
}

impl Vocab {
    pub(crate) fn from_column(tokens: Column<u8>) -> Self {
        Self { list: Arc::new(List { tokens, index: OnceLock::new() }), markers: Markers::default() }
    }

    pub(crate) fn with_marker_ids(self, markers: Markers) -> Self {
        Self { markers, ..self }
    }

    pub(super) fn with_markers(self, markers: &Marked<String>) -> Result<Self> {
        if let Some(missing) = markers.iter().find(|marker| self.id(marker).is_none()) {
            return Err(Error::argument(format!("the marker {missing:?} is not in the vocabulary")));
        }
        let ids = markers.map(|marker| self.id(marker).unwrap_or_default());
        Ok(self.with_marker_ids(ids))
    }

    /// The number of tokens. Every id is below it.
    pub fn len(&self) -> usize {
        self.list.tokens.len()
    }

    /// Whether there are no tokens.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The id of `token`.
    pub fn id(&self, token: &str) -> Option<u32> {
        self.id_of_bytes(token.as_bytes())
    }

    pub(super) fn id_of_bytes(&self, token: &[u8]) -> Option<u32> {
        let tokens = &self.list.tokens;
        let (hasher, index) = self.list.index.get_or_init(|| {
            let (hasher, mut index) = (RandomState::default(), HashTable::with_capacity(tokens.len()));
            let hash = |&id: &u32| hasher.hash_one(tokens.get(id as usize));
            (0..tokens.len() as u32).for_each(|id| _ = index.insert_unique(hash(&id), id, hash));
            (hasher, index)
        });
        index.find(hasher.hash_one(token), |&id| tokens.get(id as usize) == token).copied()
    }

    /// The token that has `id`.
    pub fn token(&self, id: u32) -> Option<&str> {
        ((id as usize) < self.len()).then(|| as_text(self.list.tokens.get(id as usize)))
    }

    /// All tokens, in the order of their ids.
    pub fn tokens(&self) -> impl ExactSizeIterator<Item = &str> {
        self.list.tokens.iter().map(as_text)
    }

    /// The ids of the tokens that have a role.
    pub fn markers(&self) -> Markers {
        self.markers
    }

    pub(crate) fn marker_tokens(&self) -> Marked<&str> {
        self.markers.map(|&id| self.token(id).unwrap_or_default())
    }

    /// Writes a word list that `--vocab` reads back: a JSON array if `path` ends in `.json`, else a token a line.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        word_list::write(self, path.as_ref())
    }

    /// Gives `write` a JSON array with a token on each line, piece by piece.
    pub(crate) fn write_json<E>(&self, mut write: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let tokens = &self.list.tokens;
        let mut json = b"[".to_vec();
        // Few tokens need escapes, and one search through them all is quicker than a look at each.
        let next_escape = |from: usize| {
            let is_escaped = |byte: &u8| (*byte < 0x20) | (*byte == b'"') | (*byte == b'\\');
            let clean = tokens.values[from..]
                .chunks(32)
                .take_while(|bytes| !bytes.iter().fold(false, |any, byte| any | is_escaped(byte)))
                .count();
            let from = tokens.values.len().min(from + 32 * clean);
            tokens.values[from..].iter().position(is_escaped).map_or(usize::MAX, |at| from + at)
        };
        let mut escape = next_escape(0);
        for (id, (token, &end)) in tokens.iter().zip(&tokens.ends).enumerate() {
            json.extend((id > 0).then_some(b','));
            json.push(b'\n');
            if escape < end {
                serde_json::to_writer(&mut json, as_text(token)).expect("writing to memory cannot fail");
                escape = next_escape(end);
            } else {
                json.push(b'"');
                json.extend_from_slice(token);
                json.push(b'"');
            }
            if json.len() > 1 << 18 {
                write(&json)?;
                json.clear();
            }
        }
        json.extend_from_slice(b"\n]\n");
        write(&json)
    }

    pub(crate) fn from_json(json: &[u8]) -> serde_json::Result<Self> {
        let mut json = serde_json::Deserializer::from_slice(json);
        let tokens = json.deserialize_seq(Tokens)?;
        json.end().map(|()| Self::from_column(tokens))
    }
}

/// From tokens that are distinct.
impl<'a> FromIterator<&'a str> for Vocab {
    fn from_iter<I: IntoIterator<Item = &'a str>>(tokens: I) -> Self {
        let mut column = Column::default();
        tokens.into_iter().for_each(|token| column.push(token.as_bytes()));
        Self::from_column(column)
    }
}

fn as_text(token: &[u8]) -> &str {
    str::from_utf8(token).expect("tokens are cut from UTF-8, between characters")
}

/// Reads an array of strings straight into a column.
struct Tokens;

impl<'de> Visitor<'de> for Tokens {
    type Value = Column<u8>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an array of strings")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        let mut tokens = Column::default();
        while let Some(crate::read::JsonText(token)) = array.next_element()? {
            tokens.push(token.as_bytes());
        }
        Ok(tokens)
    }
}
