//! An export's format and options, from a dict.

use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use textmill::{Error, ExportFormat, ExportOptions};

use crate::error::OrRaise;
use crate::json::Json;
use crate::prepare::to_map;

pub struct ExportCall {
    pub to: Option<ExportFormat>,
    pub options: ExportOptions,
}

impl FromPyObject<'_, '_> for ExportCall {
    type Error = PyErr;

    fn extract(dict: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let mut map = to_map(Json::new(dict.to_owned(), false))?;
        let to = Option::deserialize(map.remove("to").unwrap_or(Value::Null));
        let to = to.map_err(|cause| Error::argument(format!("option to: {cause}"))).or_raise()?;
        Ok(Self { to, options: ExportOptions::from_map(map).or_raise()? })
    }
}
