//! A store's vocabulary. Its size and markers are in the manifest, so its file is parsed only for a look-up.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyString;
use textmill::store::VocabInfo;

use crate::error::OrRaise;

#[pyclass(frozen, module = "textmill._native")]
pub struct Vocab {
    pub corpus: textmill::Corpus,
    pub info: VocabInfo,
}

impl Vocab {
    fn parsed(&self) -> PyResult<&textmill::Vocab> {
        self.corpus.vocab_named(&self.info.name).or_raise()
    }
}

#[pymethods]
impl Vocab {
    fn __len__(&self) -> usize {
        self.info.size
    }

    /// In the order bos, eos, pad, unk.
    #[getter]
    fn markers(&self) -> [Option<u32>; 4] {
        let markers = self.info.markers;
        [markers.bos, markers.eos, markers.pad, markers.unk]
    }

    fn id(&self, token: &Bound<'_, PyAny>) -> PyResult<Option<u32>> {
        let vocab = self.parsed()?;
        Ok(token.cast::<PyString>().ok().and_then(|token| vocab.id(token.to_str().ok()?)))
    }

    fn token(&self, id: i64) -> PyResult<Option<&str>> {
        let vocab = self.parsed()?;
        Ok(id.try_into().ok().and_then(|id| vocab.token(id)))
    }

    fn tokens(&self) -> PyResult<Vec<&str>> {
        Ok(self.parsed()?.tokens().collect())
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        let vocab = self.parsed()?;
        py.detach(|| vocab.save(path)).or_raise()
    }
}
