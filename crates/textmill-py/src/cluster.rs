//! A job's plan and steps, for Ray.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::corpus::Corpus;
use crate::job;
use crate::prepare::{Sources, named_source, read_options};

/// Returns the parts that are still to be scanned, and to be finished.
#[pyfunction]
pub fn plan<'py>(
    py: Python<'py>,
    sources: Sources<'py>,
    options: Bound<'py, PyDict>,
) -> PyResult<(Vec<usize>, Vec<usize>)> {
    let (options, mut named) = (read_options(options)?, Vec::new());
    for (split, source) in sources {
        let unshared = || {
            PyValueError::new_err(
                "an iterable cannot be read by several machines\nhint: save it to a disk that they share",
            )
        };
        named.push(
            split
                .iter()
                .fold(named_source(&source)?.ok_or_else(unshared)?, |source, split| source.in_split(split)),
        );
    }
    job::run(py, |context| textmill::plan(named, &options, context))
        .map(|planned| (planned.scan, planned.finish))
}

#[pyfunction]
pub fn step(
    py: Python<'_>,
    out: PathBuf,
    stage: &str,
    parts: Vec<usize>,
    threads: Option<NonZeroUsize>,
) -> PyResult<Option<Corpus>> {
    let stage =
        serde_json::from_value(stage.into()).map_err(|cause| PyValueError::new_err(cause.to_string()))?;
    let prepared = job::run(py, |context| textmill::step(&out, stage, &parts, threads, context))?;
    Ok(prepared.map(|prepared| Corpus(prepared.corpus)))
}
