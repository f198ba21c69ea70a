//! From sources to a store.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use serde_json::{Map, Value};
use textmill::{Context, Error, Format, Options, Source};

use crate::corpus::Corpus;
use crate::error::OrRaise;
use crate::export::ExportCall;
use crate::feed::{Feed, next_piece};
use crate::job::{self, Job};
use crate::json::Json;

/// Each source comes with the split that it was given for, and is a str, a path or an iterable of records.
pub type Sources<'py> = Vec<(Option<String>, Bound<'py, PyAny>)>;

/// An export's notes come back with the corpus.
#[pyfunction]
pub fn prepare<'py>(
    py: Python<'py>,
    sources: Sources<'py>,
    options: Bound<'py, PyDict>,
    export: ExportCall,
) -> PyResult<(Corpus, Vec<String>)> {
    with_sources(py, sources, options, |sources, options, context| {
        let Some(to) = export.to else {
            export.options.check_unset()?;
            return Ok((Corpus(textmill::prepare_with(sources, options, context)?.corpus), Vec::new()));
        };
        let (prepared, exported) = textmill::prepare_to(sources, options, to, &export.options, context)?;
        Ok((Corpus(prepared.corpus), exported.notes))
    })
}

/// Runs `work` as a job that draws on the iterables among `sources`.
pub fn with_sources<'py, T: Send>(
    py: Python<'py>,
    sources: Sources<'py>,
    options: Bound<'py, PyDict>,
    work: impl FnOnce(Vec<Source>, &Options, &Context) -> textmill::Result<T> + Send,
) -> PyResult<T> {
    let options = read_options(options)?;
    let (job, mut feeds, mut converted) = (Job::new()?, Vec::new(), Vec::new());
    for (split, source) in sources {
        let source = if let Some(named) = named_source(&source)? {
            named
        } else {
            let name = match (&split, feeds.len()) {
                (Some(split), _) => format!("the {split} iterable"),
                (None, 0) => "the iterable".into(),
                (None, earlier) => format!("iterable {}", earlier + 1),
            };
            let reader = Source::reader(&format!("{name}.jsonl"), job.pipe(feeds.len()));
            feeds.push(Feed::new(name, &source, options.on_invalid.unwrap_or_default())?);
            reader
        };
        converted.push(split.iter().fold(source, |source, split| source.in_split(split)));
    }
    let rereads = options.encoding.is_some() || options.format.is_some_and(|format| format != Format::Jsonl);
    if rereads && !feeds.is_empty() {
        return Err(PyValueError::new_err(
            "format and encoding describe files: leave them out with an iterable",
        ));
    }
    let cache = job.context.cache_dir.clone();
    job.run(py, |index| next_piece(&mut feeds, index, &cache), |context| work(converted, &options, context))
}

pub fn to_map(options: impl serde::Serialize) -> PyResult<Map<String, Value>> {
    serde_json::to_value(options)
        .and_then(serde_json::from_value)
        .map_err(|cause| Error::argument(format!("option {cause}")))
        .or_raise()
}

pub fn read_options(options: Bound<'_, PyDict>) -> PyResult<Options> {
    Options::from_map(to_map(Json::new(options.into_any(), false))?).or_raise()
}

/// None unless `source` is a str or a path.
pub fn named_source(source: &Bound<'_, PyAny>) -> PyResult<Option<Source>> {
    if source.is_instance_of::<PyString>() {
        // A file's name need not be Unicode.
        let path: PathBuf = source.extract()?;
        return Ok(Some(path.to_str().map_or_else(|| path.as_path().into(), Source::from)));
    }
    source.hasattr("__fspath__")?.then(|| Ok(source.extract::<PathBuf>()?.into())).transpose()
}

#[pyfunction]
pub fn option_names() -> PyResult<Vec<String>> {
    Ok(to_map(Options::default())?.keys().cloned().collect())
}

#[pyfunction]
pub fn catalog() -> Vec<String> {
    textmill::catalog::all().into_iter().map(|recipe| recipe.name).collect()
}

#[pyfunction]
pub fn fetch(py: Python<'_>, name: &str, local: Option<PathBuf>) -> PyResult<Vec<String>> {
    job::run(py, |context| {
        let recipe = textmill::catalog::get(name)?;
        match local {
            Some(local) => Ok(textmill::fetch::adopt(&recipe, &local, context)?.missing),
            None => textmill::fetch::obtain(&recipe, context).map(|_| Vec::new()),
        }
    })
}
