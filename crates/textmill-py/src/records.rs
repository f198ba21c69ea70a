//! Records as Python objects.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::exceptions::{PyIndexError, PyKeyError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCapsule, PyDict, PyFloat, PyList, PySlice, PyString, PyTuple};
use textmill::records::{Record, Value};

use crate::error::OrRaise;
use crate::{arrow, job, prepare};

/// A batch is small enough to be freed before it wakes the garbage collector or leaves the processor's cache.
const BATCH_RECORDS: usize = 64;
const BATCH_BYTES: usize = 1 << 18;

#[pyfunction]
pub fn load<'py>(
    py: Python<'py>,
    sources: prepare::Sources<'py>,
    options: Bound<'py, PyDict>,
) -> PyResult<Data> {
    prepare::with_sources(py, sources, options, textmill::load_with).map(Data)
}

#[pyclass(frozen, module = "textmill._native")]
pub struct Data(textmill::Data);

#[pymethods]
impl Data {
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn split_names(&self) -> Vec<&str> {
        self.0.split_names().collect()
    }

    fn split(&self, py: Python<'_>, name: &str) -> PyResult<Records> {
        Ok(Records::new(py, job::run(py, |context| self.0.split_with(name, context).cloned())?))
    }
}

/// The one of `names` that `name` stands for.
#[pyfunction]
pub fn find_split(name: &str, names: Vec<String>) -> PyResult<usize> {
    textmill::read::find_split(name, &Vec::from_iter(names.iter().map(String::as_str))).map_err(key_error)
}

fn key_error(error: textmill::Error) -> PyErr {
    PyKeyError::new_err(error.to_string())
}

#[pyclass(frozen, module = "textmill._native")]
pub struct Records {
    records: textmill::Records,
    keys: Vec<Py<PyString>>,
}

/// What is made of each record: a dict, unless these say otherwise.
#[derive(FromPyObject)]
enum Shape {
    Value(usize),
    Tuple(Vec<usize>),
}

impl Records {
    fn new(py: Python<'_>, records: textmill::Records) -> Self {
        let keys = records.fields().iter().map(|field| PyString::intern(py, &field.name).unbind()).collect();
        Self { records, keys }
    }

    fn record(&self, index: usize) -> PyResult<Record<'_>> {
        self.records.get(index).ok_or_else(|| PyIndexError::new_err(index))
    }
}

#[pymethods]
impl Records {
    #[new]
    fn reopen(py: Python<'_>, path: PathBuf, fingerprint: &str) -> PyResult<Self> {
        Ok(Self::new(py, textmill::Records::reopen(&path, fingerprint).or_raise()?))
    }

    #[getter]
    fn reference(&self) -> (&std::ffi::OsStr, &str) {
        (self.records.path().as_os_str(), self.records.fingerprint())
    }

    #[getter]
    fn name(&self) -> &str {
        self.records.name()
    }

    #[getter]
    fn fields(&self) -> Vec<(&str, String)> {
        let kind = |kind| serde_json::json!(kind).as_str().unwrap_or_default().into();
        self.records.fields().iter().map(|field| (field.name.as_str(), kind(field.kind))).collect()
    }

    #[getter]
    fn dropped(&self) -> &BTreeMap<String, u64> {
        self.records.dropped()
    }

    fn __len__(&self) -> usize {
        self.records.len()
    }

    fn field(&self, name: &str) -> PyResult<usize> {
        self.records.field(name).map_err(key_error)
    }

    fn get<'py>(&self, py: Python<'py>, index: usize, shape: Option<Shape>) -> PyResult<Bound<'py, PyAny>> {
        Maker::new(py, self, shape).make(self.record(index)?)
    }

    /// The first records of `part`: at least one, unless it has none.
    fn batch<'py>(&self, part: &Bound<'py, PySlice>, shape: Option<Shape>) -> PyResult<Bound<'py, PyList>> {
        let (py, part) = (part.py(), part.indices(self.records.len() as isize)?);
        let (mut maker, mut made) = (Maker::new(py, self, shape), Vec::with_capacity(BATCH_RECORDS));
        while made.len() < part.slicelength.min(BATCH_RECORDS) && maker.bytes < BATCH_BYTES {
            made.push(maker.make(self.record((part.start + made.len() as isize * part.step) as usize)?)?);
        }
        PyList::new(py, made)
    }

    fn arrow_schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        PyCapsule::new_with_value(py, arrow::schema(&self.records).or_raise()?, c"arrow_schema")
    }

    fn arrow_stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        PyCapsule::new_with_value(py, arrow::stream(&self.records).or_raise()?, c"arrow_array_stream")
    }
}

struct Maker<'a, 'py> {
    py: Python<'py>,
    keys: &'a [Py<PyString>],
    shape: Option<Shape>,
    /// Each field's last string, which is used again where it repeats, as a context does for its questions.
    last: Vec<Option<(&'a str, Bound<'py, PyAny>)>>,
    /// How much text it has made.
    bytes: usize,
}

impl<'a, 'py> Maker<'a, 'py> {
    fn new(py: Python<'py>, records: &'a Records, shape: Option<Shape>) -> Self {
        Self { py, keys: &records.keys, shape, last: Vec::new(), bytes: 0 }
    }

    fn make(&mut self, record: Record<'a>) -> PyResult<Bound<'py, PyAny>> {
        let shape = self.shape.take();
        let made = match &shape {
            Some(Shape::Value(field)) => self.field(0, record.at(*field)),
            Some(Shape::Tuple(fields)) => {
                let values =
                    fields.iter().enumerate().map(|(slot, &field)| self.field(slot, record.at(field)));
                let values = values.collect::<PyResult<Vec<_>>>()?;
                PyTuple::new(self.py, values).map(Bound::into_any)
            }
            None => self.dict(record),
        };
        self.shape = shape;
        made
    }

    fn dict(&mut self, record: Record<'a>) -> PyResult<Bound<'py, PyAny>> {
        let dict = PyDict::new(self.py);
        for (slot, (key, value)) in self.keys.iter().zip(record.values()).enumerate() {
            dict.set_item(key, self.field(slot, value)?)?;
        }
        for (name, value) in record.others() {
            dict.set_item(name, self.value(value)?)?;
        }
        Ok(dict.into_any())
    }

    fn field(&mut self, slot: usize, value: Value<'a>) -> PyResult<Bound<'py, PyAny>> {
        let Value::Text(std::borrow::Cow::Borrowed(text)) = value else { return self.value(value) };
        if self.last.len() <= slot {
            self.last.resize(slot + 1, None);
        }
        if let Some((_, string)) = self.last[slot].as_ref().filter(|(last, _)| *last == text) {
            return Ok(string.clone());
        }
        let string = self.value(value)?;
        self.last[slot] = Some((text, string.clone()));
        Ok(string)
    }

    fn value(&mut self, value: Value<'_>) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        Ok(match value {
            Value::Null => py.None().into_bound(py),
            Value::Text(text) => {
                self.bytes += text.len();
                PyString::new(py, &text).into_any()
            }
            Value::Integer(number) => number.into_pyobject(py)?.into_any(),
            Value::Float(number) => PyFloat::new(py, number).into_any(),
            Value::Bool(flag) => flag.into_pyobject(py)?.to_owned().into_any(),
            Value::List(list) => {
                let mut items = Vec::with_capacity(list.iter().len());
                for item in list.iter() {
                    items.push(self.value(item)?);
                }
                PyList::new(py, items)?.into_any()
            }
            Value::Json(json) => {
                static LOADS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
                self.bytes += json.len();
                LOADS.import(py, "json", "loads")?.call1((json,))?
            }
        })
    }
}
