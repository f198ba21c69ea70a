//! Word vectors.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use numpy::ndarray::ArrayView1;
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use textmill::vectors::{VectorOptions, load_with};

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
    fn matrix<'py>(this: &Bound<'py, Self>) -> Bound<'py, PyArray1<f32>> {
        let values = ArrayView1::from(this.get().0.matrix());
        // SAFETY: the values lie in a map that never moves and lives as long as `this`, which the array keeps.
        // NumPy cannot make it writable again, since `this` offers no buffer. `table` is the safe twin.
        let array = unsafe { PyArray1::borrow_from_array(&values, this.clone().into_any()) };
        array.readwrite().make_nonwriteable();
        array
    }

    fn table<'py>(
        &self,
        py: Python<'py>,
        tokens: Vec<String>,
        lowercase: bool,
    ) -> (Bound<'py, PyArray1<f32>>, Vec<usize>) {
        let table = py.detach(|| self.0.table(tokens.iter().map(String::as_str), lowercase));
        (PyArray1::from_vec(py, table.weights), table.missing)
    }
}
