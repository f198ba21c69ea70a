//! Python iterables as JSON lines, a piece at a time.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyMapping, PyString, PyTuple};
use textmill::{Error, OnInvalid};

use crate::error::exception;
use crate::json::{Json, type_name};

const PIECE_LEN: usize = 1 << 18;

/// The next bytes of `feeds[index]`; none at its end.
///
/// Two iterables may draw on one iterator, as `islice(lines, 1000)` and `lines` do. So they are run in the order
/// given, and one that the engine is not ready for waits in a scratch file in `folder`.
pub fn next_piece(feeds: &mut [Feed<'_>], index: usize, folder: &Path) -> PyResult<Vec<u8>> {
    if !feeds[index].is_stored {
        feeds[..index].iter_mut().filter(|feed| !feed.is_stored).try_for_each(|feed| feed.save(folder))?;
    }
    let Some(saved) = &feeds[index].saved else { return feeds[index].next_lines() };
    let mut piece = Vec::with_capacity(PIECE_LEN);
    saved.take(PIECE_LEN as u64).read_to_end(&mut piece).map_err(scratch_failure)?;
    Ok(piece)
}

fn scratch_failure(cause: io::Error) -> PyErr {
    let error = Error::store(format!("cannot keep an iterable's records in the cache: {cause}"));
    exception(error.with_hint("free some space, or choose another folder with TEXTMILL_CACHE"))
}

pub struct Feed<'py> {
    name: String,
    /// None once it has ended.
    items: Option<Bound<'py, PyIterator>>,
    /// Whether it is a list or a tuple, which reads the same at any time.
    is_stored: bool,
    saved: Option<File>,
    count: u64,
    on_invalid: OnInvalid,
}

impl<'py> Feed<'py> {
    pub fn new(name: String, iterable: &Bound<'py, PyAny>, on_invalid: OnInvalid) -> PyResult<Self> {
        let is_stored =
            iterable.is_exact_instance_of::<PyList>() || iterable.is_exact_instance_of::<PyTuple>();
        Ok(Self { name, items: Some(iterable.try_iter()?), is_stored, saved: None, count: 0, on_invalid })
    }

    fn save(&mut self, folder: &Path) -> PyResult<()> {
        let Some(py) = self.items.as_ref().map(Bound::py) else { return Ok(()) };
        fs_err::create_dir_all(folder).map_err(scratch_failure)?;
        let mut file = tempfile::tempfile_in(folder).map_err(scratch_failure)?;
        while self.items.is_some() {
            let lines = self.next_lines()?;
            py.detach(|| file.write_all(&lines)).map_err(scratch_failure)?;
        }
        self.saved.insert(file).rewind().map_err(scratch_failure)
    }

    fn next_lines(&mut self) -> PyResult<Vec<u8>> {
        let mut piece = Vec::with_capacity(2 * PIECE_LEN);
        while piece.len() < PIECE_LEN {
            let Some(item) = self.items.as_mut().and_then(Iterator::next) else {
                self.items = None;
                break;
            };
            let item = item?;
            // An iterator that is written in C may never look.
            item.py().check_signals()?;
            self.count += 1;
            self.write(item, &mut piece).map_err(exception)?;
            piece.push(b'\n');
        }
        Ok(piece)
    }

    fn write(&self, item: Bound<'py, PyAny>, to: &mut Vec<u8>) -> textmill::Result<()> {
        let (start, is_text) = (to.len(), item.is_instance_of::<PyString>());
        let json = Json::new(item.clone(), self.on_invalid == OnInvalid::Replace);
        let written = if is_text {
            serde_json::to_writer(&mut *to, &BTreeMap::from([("text", json)]))
        } else if item.cast::<PyMapping>().is_ok() {
            serde_json::to_writer(&mut *to, &json)
        } else {
            Err(serde::ser::Error::custom(format!("expected a str or a dict, not {}", type_name(&item))))
        };
        let Err(cause) = written else { return Ok(()) };
        if self.on_invalid == OnInvalid::Skip {
            // The reader drops a line that is no object, and counts it.
            to.splice(start.., *b"null");
            return Ok(());
        }
        let hint = match item.hasattr("__fspath__") {
            Ok(true) => {
                "pass files as arguments, as in prepare(*sorted(paths)), or as a list of Path objects alone"
            }
            _ => "mend the item, or drop it with on_invalid=\"skip\"",
        };
        Err(Error::input(format!("{}, item {}: {cause}", self.name, self.count)).with_hint(hint))
    }
}
