//! The library's errors as Python exceptions.

use pyo3::exceptions::{PyException, PyKeyboardInterrupt, PyValueError};
use pyo3::sync::PyOnceLock;
use pyo3::{PyErr, PyResult, Python, create_exception};
use textmill::ErrorKind;

create_exception!(textmill, Error, PyException, "The base of textmill's errors.");
create_exception!(textmill, InputError, Error, "A source is missing, or does not hold what it should.");
create_exception!(textmill, DownloadError, Error, "A file could not be fetched, or failed its digest.");
create_exception!(textmill, StoreError, Error, "A store or the cache is damaged, or cannot be written.");

pub fn exception(error: textmill::Error) -> PyErr {
    let text = error.to_string();
    match error.kind() {
        ErrorKind::Input => InputError::new_err(text),
        ErrorKind::Download => DownloadError::new_err(text),
        ErrorKind::Store => StoreError::new_err(text),
        ErrorKind::Argument => PyValueError::new_err(text),
        ErrorKind::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}

/// Makes `?` work on the library's results.
pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for textmill::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(exception)
    }
}

/// Comes before an array is made. The numpy crate imports NumPy by itself, but panics if Ctrl-C falls in that.
pub fn import_numpy(py: Python<'_>) -> PyResult<()> {
    static IMPORTED: PyOnceLock<()> = PyOnceLock::new();
    IMPORTED.get_or_try_init(py, || py.import("numpy").map(drop)).copied()
}
