//! The hot paths of `textmill.compat.torchtext`, which take and give lists of strings.

use std::cell::Cell;
use std::path::PathBuf;

use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyMapping, PyString};
use textmill::tokenize::{Counter, Splitter, TokenizerKind};

use crate::error::OrRaise;
use crate::job;

#[pyfunction]
pub fn basic_english<'py>(line: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyList>> {
    thread_local!(static SPLITTER: Cell<Option<Box<Splitter>>> = const { Cell::new(None) });
    let py = line.py();
    let mut splitter = SPLITTER.take().unwrap_or_else(|| Splitter::new(TokenizerKind::BasicEnglish).into());
    let tokens = if let Ok(text) = line.to_str() {
        list_of(py, splitter.split(text.as_bytes()))
    } else {
        // Half of a surrogate pair, as a tweet that was cut short has, stays in its token.
        let codec = ("utf-8", "surrogatepass");
        let bytes = line.call_method1("encode", codec)?;
        let tokens = splitter.split(bytes.extract()?);
        let tokens = tokens.map(|token| PyBytes::new(py, token).call_method1("decode", codec));
        PyList::new(py, tokens.collect::<PyResult<Vec<_>>>()?)
    };
    SPLITTER.set(Some(splitter));
    tokens
}

fn list_of<'py, 'a>(
    py: Python<'py>,
    tokens: impl ExactSizeIterator<Item = &'a [u8]>,
) -> PyResult<Bound<'py, PyList>> {
    PyList::new(py, tokens.map(String::from_utf8_lossy))
}

#[inline]
fn text<'a>(token: &'a Bound<'_, PyAny>) -> PyResult<&'a str> {
    // Telling a subclass takes a call into Python.
    match token.cast_exact::<PyString>().or_else(|_| token.cast::<PyString>()) {
        Ok(token) => token.to_str(),
        Err(_) => Err(PyTypeError::new_err(format!("a token is a str, not {}", token.get_type().name()?))),
    }
}

/// The tokens of `items` in a vocabulary's order. An item is what `collections.Counter.update` takes.
#[pyfunction]
pub fn ranked_tokens<'py>(items: &Bound<'py, PyAny>, min_count: u64) -> PyResult<Bound<'py, PyList>> {
    let (py, mut counter) = (items.py(), Counter::default());
    for item in items.try_iter()? {
        let item = item?;
        if let Ok(tokens) = item.cast::<PyList>() {
            tokens.iter().try_for_each(|token| text(&token).map(|token| counter.add(token)))?;
        } else if let Ok(counts) = item.cast::<PyMapping>() {
            for token in counts.keys()? {
                counter.add_many(text(&token)?, counts.get_item(&token)?.extract()?);
            }
        } else if !item.is_none() {
            item.try_iter()?.try_for_each(|token| text(&token?).map(|token| counter.add(token)))?;
        }
        py.check_signals()?;
    }
    list_of(py, py.detach(|| counter.ranked(min_count)).or_raise()?.iter())
}

/// Ids by token. Each is kept as a Python int, so that a look-up makes no object.
#[pyclass(module = "textmill._native")]
#[derive(Default)]
pub struct TokenIds {
    short: foldhash::HashMap<u128, Py<PyAny>>,
    long: foldhash::HashMap<Box<str>, Py<PyAny>>,
}

/// A short token's bytes and its length plus one, so that comparing two takes no loop. Zeros for a long token.
type Key = [u8; 16];

#[inline]
fn fill(key: &mut Key, token: &str) {
    if let Some(start) = key[..15].get_mut(..token.len()) {
        start.copy_from_slice(token.as_bytes());
        key[15] = token.len() as u8 + 1;
    }
}

fn short_key(token: &str) -> Option<u128> {
    let mut key = Key::default();
    fill(&mut key, token);
    (key[15] > 0).then(|| u128::from_ne_bytes(key))
}

impl TokenIds {
    fn get(&self, token: &str) -> Option<&Py<PyAny>> {
        short_key(token).map_or_else(|| self.long.get(token), |key| self.short.get(&key))
    }

    fn find<'a>(
        &'a self,
        token: &Bound<'_, PyAny>,
        default: Option<&'a Py<PyAny>>,
    ) -> PyResult<&'a Py<PyAny>> {
        self.get(text(token)?).or(default).ok_or_else(|| {
            PyRuntimeError::new_err(format!(
                "Token {token:?} not found and default index is not set\n\
                 hint: call vocab.set_default_index(vocab['<unk>'])"
            ))
        })
    }
}

#[pymethods]
impl TokenIds {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn __len__(&self) -> usize {
        self.short.len() + self.long.len()
    }

    fn __contains__(&self, token: &Bound<'_, PyAny>) -> PyResult<bool> {
        Ok(self.get(text(token)?).is_some())
    }

    /// Gives `tokens` the ids from `first` on.
    fn number(&mut self, tokens: &Bound<'_, PyList>, first: usize) -> PyResult<()> {
        for (id, token) in (first..).zip(tokens) {
            let (token, id) = (text(&token)?, id.into_pyobject(tokens.py())?.into_any().unbind());
            match short_key(token) {
                Some(key) => self.short.insert(key, id),
                None => self.long.insert(token.into(), id),
            };
        }
        Ok(())
    }

    fn one(&self, token: &Bound<'_, PyAny>, default: Option<Py<PyAny>>) -> PyResult<Py<PyAny>> {
        Ok(self.find(token, default.as_ref())?.clone_ref(token.py()))
    }

    fn many<'py>(
        &self,
        tokens: &Bound<'py, PyList>,
        default: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyList>> {
        // In loops of their own, the look-ups wait for memory side by side.
        let mut keys = vec![Key::default(); tokens.len()];
        for (index, key) in keys.iter_mut().enumerate() {
            // SAFETY: the index is in range, and no Python code runs to change the list while its item is
            // borrowed. Counting references is slow. `one` is the safe twin.
            let token = unsafe {
                Borrowed::from_ptr(tokens.py(), pyo3::ffi::PyList_GetItem(tokens.as_ptr(), index as isize))
            };
            fill(key, text(&token)?);
        }
        let mut ids = Vec::with_capacity(keys.len());
        for (index, &key) in keys.iter().enumerate() {
            ids.push(match self.short.get(&u128::from_ne_bytes(key)) {
                Some(id) => id,
                None => self.find(&tokens.get_item(index)?, default.as_ref())?,
            });
        }
        PyList::new(tokens.py(), ids)
    }
}

/// A file in the cache that holds what `url` gives.
#[pyfunction]
pub fn download(py: Python<'_>, url: &str) -> PyResult<PathBuf> {
    job::run(py, |context| textmill::fetch::address(url, context))
}
