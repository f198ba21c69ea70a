//! A split's ids as NumPy arrays.

use numpy::ndarray::ArrayView1;
use numpy::{Element, PyArray1, PyArrayMethods};
use pyo3::exceptions::{PyIndexError, PyMemoryError};
use pyo3::prelude::*;
use pyo3::types::PySlice;
use textmill::store::Ids;

#[pyclass(frozen, module = "textmill._native")]
pub struct Column(pub textmill::Split);

#[pymethods]
impl Column {
    fn __len__(&self) -> usize {
        self.0.tokens().len() as usize
    }

    #[getter]
    fn descr(&self) -> &str {
        self.0.tokens().info().dtype.descr()
    }

    fn get(&self, index: u64) -> PyResult<u32> {
        let (column, mut id) = (self.0.tokens(), [0]);
        if index >= column.len() {
            return Err(PyIndexError::new_err(index));
        }
        column.copy_to(index, &mut id);
        Ok(id[0])
    }

    fn copy<'py>(&self, part: &Bound<'py, PySlice>) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let (py, column) = (part.py(), self.0.tokens());
        let part = part.indices(column.len() as isize)?;
        let mut ids = Vec::new();
        ids.try_reserve_exact(part.slicelength).map_err(|cause| PyMemoryError::new_err(cause.to_string()))?;
        py.detach(|| {
            ids.resize(part.slicelength, 0);
            let run = if part.step == 1 { ids.len().max(1) } else { 1 };
            for (index, to) in ids.chunks_mut(run).enumerate() {
                column.copy_to((part.start + index as isize * part.step) as u64, to);
            }
        });
        crate::error::import_numpy(py)?;
        Ok(PyArray1::from_vec(py, ids))
    }

    /// A read-only array over each shard's map.
    fn shards<'py>(this: &Bound<'py, Self>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        crate::error::import_numpy(this.py())?;
        let column = this.get().0.tokens();
        let shards = column.slices(0..column.len()).filter(|ids| !ids.is_empty());
        // SAFETY: the ids lie in maps that `this` keeps open. `copy` is the safe twin.
        Ok(Vec::from_iter(shards.map(|ids| unsafe {
            match ids {
                Ids::U16(ids) => read_only(ids, this.as_any()).into_any(),
                Ids::U32(ids) => read_only(ids, this.as_any()).into_any(),
            }
        })))
    }
}

/// An array over `values` that keeps `owner` alive. NumPy cannot make it writable, since `owner` offers no buffer.
///
/// # Safety
///
/// The values must neither move nor change for as long as `owner` lives.
pub unsafe fn read_only<'py, T: Element>(values: &[T], owner: &Bound<'py, PyAny>) -> Bound<'py, PyArray1<T>> {
    // SAFETY: the caller vouches for the values.
    let array = unsafe { PyArray1::borrow_from_array(&ArrayView1::from(values), owner.clone()) };
    array.readwrite().make_nonwriteable();
    array
}
