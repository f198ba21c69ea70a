//! An open store and its splits.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::column::Column;
use crate::error::OrRaise;
use crate::job;
use crate::vocab::Vocab;

#[pyclass(frozen, module = "textmill._native")]
pub struct Corpus(pub textmill::Corpus);

#[pymethods]
impl Corpus {
    #[new]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| textmill::open(path)).map(Self).or_raise()
    }

    #[getter]
    fn path(&self) -> &OsStr {
        self.0.path().as_os_str()
    }

    #[getter]
    fn fingerprint(&self) -> &str {
        self.0.fingerprint()
    }

    #[getter]
    fn split_names(&self) -> Vec<&str> {
        self.0.manifest().splits.iter().map(|split| split.name.as_str()).collect()
    }

    fn split(&self, name: &str) -> PyResult<Split> {
        self.0.split(name).map(Split).map_err(|error| PyKeyError::new_err(error.to_string()))
    }

    fn vocab(&self) -> Vocab {
        Vocab { corpus: self.0.clone(), info: self.0.manifest().vocabs[0].clone() }
    }

    fn encode<'py>(&self, py: Python<'py>, text: &str) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let ids = py.detach(|| self.0.encode(text)).or_raise()?;
        Ok(PyArray1::from_iter(py, ids.into_iter().map(i64::from)))
    }

    fn decode(&self, py: Python<'_>, ids: Vec<i64>) -> PyResult<String> {
        if let Some(id) = ids.iter().find(|&&id| u32::try_from(id).is_err()) {
            let size = self.0.vocab_size();
            return Err(PyValueError::new_err(format!("id {id} is outside the vocabulary of {size} tokens")));
        }
        py.detach(|| self.0.decode(ids.into_iter().map(|id| id as u32))).or_raise()
    }

    fn verify(&self, py: Python<'_>) -> PyResult<()> {
        job::run(py, |context| self.0.verify(context))
    }
}

#[pyclass(frozen, module = "textmill._native")]
pub struct Split(pub textmill::Split);

#[pymethods]
impl Split {
    #[getter]
    fn name(&self) -> &str {
        &self.0.info().name
    }

    #[getter]
    fn fingerprint(&self) -> &str {
        &self.0.info().fingerprint
    }

    #[getter]
    fn records(&self) -> u64 {
        self.0.len()
    }

    #[getter]
    fn unknown(&self) -> u64 {
        self.0.info().unknown
    }

    #[getter]
    fn dropped(&self) -> &BTreeMap<String, u64> {
        &self.0.info().dropped
    }

    fn tokens(&self) -> Column {
        Column(self.0.clone())
    }

    fn record<'py>(&self, py: Python<'py>, index: u64) -> PyResult<Bound<'py, PyDict>> {
        let record = PyDict::new(py);
        for column in self.0.columns() {
            let ids = column.record::<i64>(index).or_raise()?;
            record.set_item(&column.info().name, PyArray1::from_vec(py, ids))?;
        }
        Ok(record)
    }
}
