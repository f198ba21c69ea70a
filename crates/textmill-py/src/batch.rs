//! The batchers. A batch's vectors become NumPy arrays without a copy.

use std::sync::Mutex;

use numpy::ndarray::Array2;
use numpy::{Element, PyArray1, PyArray2};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::{PyDict, PyTuple};
use textmill::batch::{Array, Batch, Integer, Options, Size, State, Values};

use crate::corpus::Split;
use crate::error::OrRaise;

/// How Python gets a batch.
#[derive(Clone, Copy)]
struct Form {
    as_dict: bool,
    int32: bool,
}

fn get<T: for<'a, 'py> FromPyObject<'a, 'py, Error = PyErr>>(
    given: &Bound<'_, PyDict>,
    name: &str,
) -> PyResult<Option<T>> {
    given.get_item(name)?.map_or(Ok(None), |value| value.extract())
}

fn options(given: &Bound<'_, PyDict>) -> PyResult<Options> {
    Ok(Options {
        seed: get(given, "seed")?.unwrap_or(0),
        shuffle: get(given, "shuffle")?,
        rank: get(given, "rank")?,
        world_size: get(given, "world_size")?,
        stride: get(given, "stride")?,
        time_major: get(given, "time_major")?.unwrap_or(false),
        bucket: get(given, "bucket")?,
        drop_last: get(given, "drop_last")?,
    })
}

fn to_numpy<'py, T: Element>(py: Python<'py>, Array { shape, values, .. }: Array<T>) -> Bound<'py, PyAny> {
    fn shaped<'py, V: Element>(py: Python<'py>, shape: &[usize], values: Vec<V>) -> Bound<'py, PyAny> {
        let &[height, width] = shape else { return PyArray1::from_vec(py, values).into_any() };
        let matrix = Array2::from_shape_vec((height, width), values).expect("values fill their shape");
        PyArray2::from_owned_array(py, matrix).into_any()
    }
    match values {
        Values::Ids(ids) => shaped(py, &shape, ids),
        Values::Mask(mask) => shaped(py, &shape, mask),
        Values::Offsets(offsets) => shaped(py, &shape, offsets),
        Values::Scores(scores) => shaped(py, &shape, scores),
    }
}

impl Form {
    fn build<'py, T: Integer + Element>(
        self,
        py: Python<'py>,
        fill: impl FnOnce(&mut Batch<T>) -> textmill::Result<()> + Send,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut batch = Batch::default();
        py.detach(|| fill(&mut batch)).or_raise()?;
        crate::error::import_numpy(py)?;
        if !self.as_dict {
            return Ok(
                PyTuple::new(py, batch.arrays.into_iter().map(|array| to_numpy(py, array)))?.into_any()
            );
        }
        let arrays = PyDict::new(py);
        for mut array in batch.arrays {
            arrays.set_item(std::mem::take(&mut array.name), to_numpy(py, array))?;
        }
        Ok(arrays.into_any())
    }
}

#[pyclass(frozen, module = "textmill._native")]
pub struct Batches {
    batches: textmill::Batches,
    form: Form,
}

#[pymethods]
impl Batches {
    #[staticmethod]
    fn of(split: &Split, batcher: &str, given: &Bound<'_, PyDict>, int32: bool) -> PyResult<Self> {
        let (split, options, max_tokens) = (&split.0, options(given)?, get(given, "max_tokens")?);
        let (rows, length) = (get(given, "batch_size")?.unwrap_or(0), get(given, "length")?.unwrap_or(0));
        let batches = given.py().detach(|| match batcher {
            "windows" => split.windows(rows, length, &options),
            "eval_windows" => split.eval_windows(rows, length, &options),
            "bptt" => split.bptt(rows, length, &options),
            "packed" => split.packed(rows, length, &options),
            "padded" => split.padded(max_tokens.map_or(Size::Rows(rows), Size::MaxTokens), &options),
            _ => Err(textmill::Error::argument(format!("there is no batcher {batcher:?}"))),
        });
        Ok(Self {
            batches: batches.or_raise()?,
            form: Form { as_dict: matches!(batcher, "padded" | "packed"), int32 },
        })
    }

    #[staticmethod]
    fn mix(sources: Vec<(Py<Self>, f64)>, given: &Bound<'_, PyDict>, int32: bool) -> PyResult<Self> {
        let as_dict = sources.iter().any(|(source, _)| source.get().form.as_dict);
        let sources =
            Vec::from_iter(sources.iter().map(|(source, weight)| (source.get().batches.clone(), *weight)));
        Ok(Self {
            batches: textmill::mix(&sources, &options(given)?).or_raise()?,
            form: Form { as_dict, int32 },
        })
    }

    fn __len__(&self) -> usize {
        self.batches.len()
    }

    fn epoch(&self, epoch: u64) -> Self {
        Self { batches: self.batches.epoch(epoch), form: self.form }
    }

    fn get<'py>(&self, py: Python<'py>, step: usize) -> PyResult<Bound<'py, PyAny>> {
        if self.form.int32 {
            self.form.build::<i32>(py, |batch| self.batches.fill(step, batch))
        } else {
            self.form.build::<i64>(py, |batch| self.batches.fill(step, batch))
        }
    }

    fn left_out(&self) -> PyResult<(u64, u64)> {
        self.batches.left_out().map(|left_out| (left_out.rows, left_out.tokens)).or_raise()
    }

    fn repeat(&self) -> Repeat {
        Repeat { repeat: self.batches.repeat().into(), form: self.form }
    }
}

#[pyclass(frozen, module = "textmill._native")]
pub struct Repeat {
    repeat: Mutex<textmill::batch::Repeat>,
    form: Form,
}

impl Repeat {
    fn lock(&self, py: Python<'_>) -> std::sync::MutexGuard<'_, textmill::batch::Repeat> {
        self.repeat.lock_py_attached(py).unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

#[pymethods]
impl Repeat {
    fn next<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let repeat = &mut *self.lock(py);
        if self.form.int32 {
            self.form.build::<i32>(py, |batch| repeat.fill(batch))
        } else {
            self.form.build::<i64>(py, |batch| repeat.fill(batch))
        }
    }

    fn state(&self, py: Python<'_>) -> (String, [u64; 5]) {
        let State { fingerprint, epoch, position, step_size, batch_size, world_size } = self.lock(py).state();
        (fingerprint, [epoch, position, step_size, batch_size, world_size])
    }

    fn load_state(&self, py: Python<'_>, fingerprint: String, numbers: [u64; 5]) -> PyResult<()> {
        let [epoch, position, step_size, batch_size, world_size] = numbers;
        self.lock(py)
            .load_state(&State { fingerprint, epoch, position, step_size, batch_size, world_size })
            .or_raise()
    }
}
