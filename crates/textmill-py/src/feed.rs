//! Python iterables as JSON lines, a piece at a time.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyMapping, PyString};
use textmill::{Error, OnInvalid};

use crate::error::exception;
use crate::json::{Json, type_name};

const PIECE_LEN: usize = 1 << 18;

pub struct Feed<'py> {
    name: String,
    /// None once it has ended.
    items: Option<Bound<'py, PyIterator>>,
    count: u64,
    on_invalid: OnInvalid,
}

impl<'py> Feed<'py> {
    pub fn new(name: String, iterable: &Bound<'py, PyAny>, on_invalid: OnInvalid) -> PyResult<Self> {
        Ok(Self { name, items: Some(iterable.try_iter()?), count: 0, on_invalid })
    }

    /// The next lines; none at the end.
    pub fn next_piece(&mut self) -> PyResult<Vec<u8>> {
        let mut piece = Vec::with_capacity(2 * PIECE_LEN);
        while piece.len() < PIECE_LEN {
            let Some(item) = self.items.as_mut().and_then(Iterator::next) else {
                self.items = None;
                break;
            };
            self.count += 1;
            self.write(item?, &mut piece).map_err(exception)?;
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
