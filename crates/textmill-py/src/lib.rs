//! `textmill._native`: each binding converts, releases the GIL and calls. python/textmill is its public face.

mod arrow;
mod batch;
mod cluster;
mod column;
mod corpus;
mod error;
mod export;
mod feed;
mod job;
mod json;
mod prepare;
mod progress;
mod records;
mod torchtext;
mod vectors;
mod vocab;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::batch::{Batches, Repeat};
    #[pymodule_export]
    use crate::cluster::{plan, step};
    #[pymodule_export]
    use crate::column::Column;
    #[pymodule_export]
    use crate::corpus::{Corpus, Split, save_page};
    #[pymodule_export]
    use crate::error::{DownloadError, Error, InputError, StoreError};
    #[pymodule_export]
    use crate::prepare::{catalog, fetch, option_names, prepare};
    #[pymodule_export]
    use crate::records::{Data, Records, find_split, load};
    #[pymodule_export]
    use crate::torchtext::{TokenIds, basic_english, download, ranked_tokens};
    #[pymodule_export]
    use crate::vectors::Vectors;
    #[pymodule_export]
    use crate::vocab::Vocab;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyo3::pyfunction]
    fn main(py: pyo3::Python<'_>, args: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| textmill_cli::run(args))
    }
}
