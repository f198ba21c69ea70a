//! An open store and its splits.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use textmill::store::ColumnKind;
use textmill::{Export, Exported};
use textmill_cli::stats;

use crate::column::Column;
use crate::error::OrRaise;
use crate::export::ExportCall;
use crate::job;
use crate::vocab::Vocab;

#[pyclass(frozen, module = "textmill._native")]
pub struct Corpus(pub textmill::Corpus);

/// Stands in a record or a batch where there is no tag or target.
const IGNORED: i64 = textmill::batch::IGNORE as i64;

impl Corpus {
    fn tokenizer(&self, column: Option<&str>) -> textmill::Result<textmill::Tokenizer> {
        column.map_or_else(|| self.0.tokenizer(), |column| self.0.tokenizer_of(column))
    }
}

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

    /// The columns that have a vocabulary, the first text first.
    #[getter]
    fn vocab_columns(&self) -> Vec<&str> {
        let columns = self.0.manifest().splits[0].columns.iter();
        columns.filter(|column| column.vocab.is_some()).map(|column| column.name.as_str()).collect()
    }

    fn vocab(&self, column: &str) -> PyResult<Vocab> {
        let manifest = self.0.manifest();
        let info = manifest.splits[0]
            .columns
            .iter()
            .find(|info| info.name == column)
            .and_then(|info| manifest.vocab_of(info));
        Ok(Vocab {
            corpus: self.0.clone(),
            info: info.ok_or_else(|| PyKeyError::new_err(column.to_owned()))?.clone(),
        })
    }

    fn encode<'py>(
        &self,
        py: Python<'py>,
        text: &str,
        column: Option<&str>,
    ) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let ids = py.detach(|| self.tokenizer(column)?.encode(text)).or_raise()?;
        crate::error::import_numpy(py)?;
        Ok(PyArray1::from_iter(py, ids.into_iter().map(i64::from)))
    }

    fn decode(&self, py: Python<'_>, mut ids: Vec<i64>, column: Option<&str>) -> PyResult<String> {
        let tokenizer = py.detach(|| self.tokenizer(column)).or_raise()?;
        ids.retain(|&id| id != IGNORED);
        if let Some(id) = ids.iter().find(|&&id| u32::try_from(id).is_err()) {
            let size = tokenizer.vocab.len();
            return Err(PyValueError::new_err(format!("id {id} is outside the vocabulary of {size} tokens")));
        }
        py.detach(|| tokenizer.decode(ids.into_iter().map(|id| id as u32))).or_raise()
    }

    /// Returns the folder, its files and the notes.
    fn export(
        &self,
        py: Python<'_>,
        out: PathBuf,
        overwrite: bool,
        threads: Option<NonZeroUsize>,
        export: ExportCall,
    ) -> PyResult<(PathBuf, Vec<String>, Vec<String>)> {
        let to = export.to.ok_or_else(|| PyValueError::new_err("to must name a format"))?;
        let export = Export { to, out, overwrite, threads, options: export.options };
        let Exported { path, files, notes, .. } = job::run(py, |context| export.write(&self.0, context))?;
        Ok((path, files.into_keys().collect(), notes))
    }

    /// Returns the JSON, the text, the page and the page's content.
    fn stats(&self, py: Python<'_>) -> PyResult<(String, String, String, String)> {
        job::run(py, |context| {
            let stats = self.0.stats(context)?;
            Ok((
                stats::json(&stats).to_string(),
                stats::text(&stats),
                stats::page(&stats),
                stats::fragment(&stats),
            ))
        })
    }

    fn verify(&self, py: Python<'_>) -> PyResult<()> {
        job::run(py, |context| self.0.verify(context))
    }
}

#[pyfunction]
pub fn save_page(page: &str, path: PathBuf) -> PyResult<()> {
    stats::save(page, &path).or_raise()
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
        crate::error::import_numpy(py)?;
        let record = PyDict::new(py);
        for column in self.0.columns() {
            let (info, mut ids) = (column.info(), column.record::<i64>(index).or_raise()?);
            let (name, first) = (&info.name, ids.first().copied());
            match info.kind {
                ColumnKind::Tokens => record.set_item(name, PyArray1::from_vec(py, ids)),
                ColumnKind::Tags => {
                    let none = i64::from(info.dtype.no_tag());
                    ids.iter_mut().filter(|id| **id == none).for_each(|id| *id = IGNORED);
                    record.set_item(name, PyArray1::from_vec(py, ids))
                }
                ColumnKind::Label => record.set_item(name, first),
                ColumnKind::Score => record.set_item(name, first.map(|bits| f32::from_bits(bits as u32))),
                ColumnKind::Spans => {
                    let shape = [ids.len() / 2, 2];
                    record.set_item(name, PyArray1::from_vec(py, ids).reshape(shape)?)
                }
            }?;
        }
        Ok(record)
    }
}
