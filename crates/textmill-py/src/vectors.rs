//! Word vectors.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::prelude::*;
use textmill::vectors::{VectorOptions, load_with};

use crate::column::read_only;
use crate::job;

#[pyclass(frozen, module = "textmill._native")]
pub struct Vectors(textmill::vectors::Vectors);

#[pymethods]
impl Vectors {
    #[new]
    fn new(
        py: Python<'_>,
        source: PathBuf,
        member: Option<String>,
        limit: Option<NonZeroUsize>,
    ) -> PyResult<Self> {
        job::run(py, |context| load_with(source, &VectorOptions { member, limit }, context)).map(Self)
    }

    #[getter]
    fn dim(&self) -> usize {
        self.0.dim()
    }

    #[getter]
    fn skipped(&self) -> usize {
        self.0.skipped()
    }

    fn words(&self) -> Vec<&str> {
        self.0.words().collect()
    }

    fn row(&self, word: &str) -> Option<usize> {
        self.0.row(word)
    }

    /// A flat, read-only array over the map.
    fn matrix<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyArray1<f32>>> {
        crate::error::import_numpy(this.py())?;
        // SAFETY: the values lie in a map that `this` keeps open. `table` is the safe twin.
        Ok(unsafe { read_only(this.get().0.matrix(), this.as_any()) })
    }

    fn table<'py>(
        &self,
        py: Python<'py>,
        tokens: Vec<String>,
        lowercase: bool,
    ) -> PyResult<(Bound<'py, PyArray1<f32>>, Vec<usize>)> {
        crate::error::import_numpy(py)?;
        let table = py.detach(|| self.0.table(tokens.iter().map(String::as_str), lowercase));
        Ok((PyArray1::from_vec(py, table.weights), table.missing))
    }
}
