//! Python values as JSON, with no Python objects made on the way.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};
use serde::ser::{Error, SerializeMap};
use serde::{Serialize, Serializer};

/// Also stops a list that holds itself.
const MAX_DEPTH: usize = 100;

pub struct Json<'py> {
    value: Bound<'py, PyAny>,
    /// Whether a lone surrogate becomes U+FFFD, rather than an error.
    is_lossy: bool,
    depth: usize,
}

impl<'py> Json<'py> {
    pub fn new(value: Bound<'py, PyAny>, is_lossy: bool) -> Self {
        Self { value, is_lossy, depth: 0 }
    }

    fn inner(&self, value: Bound<'py, PyAny>) -> Self {
        Self { value, depth: self.depth + 1, ..*self }
    }

    fn text<S: Serializer>(&self, text: &Bound<'py, PyString>, to: S) -> Result<S::Ok, S::Error> {
        // `to_str` would leave a UTF-8 copy inside each of the caller's strings.
        match text.encode_utf8() {
            Ok(bytes) => to.serialize_str(str::from_utf8(bytes.as_bytes()).map_err(Error::custom)?),
            Err(_) if self.is_lossy => to.serialize_str(&text.to_string_lossy()),
            Err(_) => Err(Error::custom("a str holds a lone surrogate, which is not text")),
        }
    }

    fn object<S: Serializer>(&self, mapping: &Bound<'py, PyMapping>, to: S) -> Result<S::Ok, S::Error> {
        let mut object = to.serialize_map(None)?;
        for entry in mapping.items().map_err(Error::custom)? {
            let (key, value): (Bound<'py, PyAny>, _) = entry.extract().map_err(Error::custom)?;
            object.serialize_entry(&self.inner(key.clone()), &self.inner(value)).map_err(|cause| {
                if self.depth == 0 { Error::custom(format!("{key:?}: {cause}")) } else { cause }
            })?;
        }
        object.end()
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let value = &self.value;
        if let Ok(text) = value.cast::<PyString>() {
            self.text(text, to)
        } else if self.depth > MAX_DEPTH {
            Err(Error::custom(format!("it is nested more than {MAX_DEPTH} deep")))
        } else if value.is_none() {
            to.serialize_none()
        } else if let Ok(flag) = value.cast::<PyBool>() {
            to.serialize_bool(flag.is_true())
        } else if value.is_instance_of::<PyInt>() {
            to.serialize_i128(value.extract().map_err(Error::custom)?)
        } else if let Ok(number) = value.cast::<PyFloat>() {
            to.serialize_f64(number.value())
        } else if let Ok(list) = value.cast::<PyList>() {
            to.collect_seq(list.iter().map(|item| self.inner(item)))
        } else if let Ok(tuple) = value.cast::<PyTuple>() {
            to.collect_seq(tuple.iter().map(|item| self.inner(item)))
        } else if let Ok(mapping) = value.cast::<PyMapping>() {
            self.object(mapping, to)
        } else if let Ok(plain) = value.call_method0(intern!(value.py(), "tolist")) {
            // NumPy's arrays and scalars, and tensors.
            self.inner(plain).serialize(to)
        } else {
            let found = type_name(value);
            Err(Error::custom(format!("expected a str, number, bool, None, list or dict, not {found}")))
        }
    }
}

pub fn type_name(value: &Bound<'_, PyAny>) -> String {
    value.get_type().name().map_or_else(|_| "that".into(), |name| name.to_string())
}
