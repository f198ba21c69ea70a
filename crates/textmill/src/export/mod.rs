//! A store as the files that other trainers read. docs/exports.md describes each format.
//!
//! ```
//! use textmill::{Export, ExportFormat};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let context = textmill::Context::new(folder.path());
//! let corpus = textmill::prepare_with(["sample"], &Default::default(), &context)?.corpus;
//! let exported = Export::new(ExportFormat::Nanogpt, folder.path().join("data")).write(&corpus, &context)?;
//! assert!(exported.path.join("train.bin").is_file());
//! # Ok::<(), textmill::Error>(())
//! ```

mod fairseq;
mod folder;
mod indexed;
mod job;
mod llmc;
mod megatron;
mod nanogpt;
mod npy;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod recode;
mod records;
mod stream;
mod symbols;
#[cfg(test)]
mod tests;
mod tfrecord;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use self::folder::Folder;
use self::job::Job;
pub use self::options::{ExportFormat, ExportOptions};
use crate::{Context, Corpus, Result, cache};

/// An export to be made.
#[derive(Clone, Debug)]
pub struct Export {
    /// Whose files to write.
    pub to: ExportFormat,
    /// The folder, which appears only when it is whole.
    pub out: PathBuf,
    /// Whether an earlier export in `out` may be replaced. No other folder ever is.
    pub overwrite: bool,
    /// Worker threads; all cores if none. The result is the same for any number.
    pub threads: Option<NonZeroUsize>,
    /// Names, shards and columns.
    pub options: ExportOptions,
}

/// What an [`Export`] made or found.
#[derive(Clone, Debug)]
pub struct Exported {
    /// The folder.
    pub path: PathBuf,
    /// The size of each file, by its path within the folder.
    pub files: BTreeMap<String, u64>,
    /// What was left out or changed, and what the trainer must be told.
    pub notes: Vec<String>,
    /// Whether the same export was there already, so that nothing was written.
    pub reused: bool,
}

impl Export {
    /// An export with the default options.
    pub fn new(to: ExportFormat, out: impl Into<PathBuf>) -> Self {
        Self { to, out: out.into(), overwrite: false, threads: None, options: ExportOptions::default() }
    }

    /// Refuses the options, or the folder, where no store could make them right.
    pub fn check(&self) -> Result<()> {
        self.options.check(self.to)?;
        Folder::new(self).earlier(None).map(drop)
    }

    /// Writes the files for `corpus`. What the format cannot hold is refused first, or told in the notes.
    pub fn write(&self, corpus: &Corpus, context: &Context) -> Result<Exported> {
        self.options.check(self.to)?;
        let (folder, store) = (Folder::new(self), cache::key(&corpus.manifest().without_notes()));
        if let Some(same) = folder.earlier(Some(&store))? {
            return Ok(same);
        }
        let aside = folder.start()?;
        let job = Job::new(self, corpus, aside.path(), context)?;
        let written = match self.to {
            ExportFormat::Nanogpt => nanogpt::write(&job),
            ExportFormat::Llmc => llmc::write(&job),
            ExportFormat::Megatron => megatron::write(&job),
            ExportFormat::Fairseq => fairseq::write(&job),
            ExportFormat::Tfrecord => tfrecord::write(&job),
            #[cfg(feature = "parquet")]
            ExportFormat::Parquet => parquet::write(&job),
            #[cfg(not(feature = "parquet"))]
            ExportFormat::Parquet => {
                Err(crate::Error::argument("this build lacks the cargo feature `parquet`"))
            }
            ExportFormat::Npy => npy::write(&job),
        };
        corpus.manifest().check_current(corpus.path())?;
        written?;
        context.check()?;
        let notes = job.into_notes();
        folder.publish(aside, store, notes)
    }
}
