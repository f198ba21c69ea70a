//! A stretch of a file, so that an archive's members are read where they lie.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::Seekable;

type Shared = Arc<Mutex<dyn Seekable>>;

#[derive(Clone)]
pub(super) enum Backing {
    /// Opened only while it is read, so that many files need few handles.
    Path(Arc<Path>),
    Open(Shared),
    /// A file that is not on disk until it is asked for.
    OnDemand(Arc<dyn Fn() -> crate::Result<PathBuf> + Send + Sync>),
}

#[derive(Clone)]
pub(crate) struct Slice {
    backing: Backing,
    range: Range<u64>,
}

impl Slice {
    pub(super) fn whole(backing: Backing, len: u64) -> Self {
        Self { backing, range: 0..len }
    }

    pub fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub fn is_on_demand(&self) -> bool {
        matches!(self.backing, Backing::OnDemand(_))
    }

    pub fn start(&self) -> u64 {
        self.range.start
    }

    /// `range` must lie within this slice.
    pub fn part(&self, range: Range<u64>) -> Self {
        Self {
            backing: self.backing.clone(),
            range: self.range.start + range.start..self.range.start + range.end,
        }
    }

    pub fn open(&self) -> io::Result<SliceReader> {
        let file = match &self.backing {
            Backing::Path(path) => Arc::new(Mutex::new(fs_err::File::open(&**path)?)),
            Backing::Open(file) => file.clone(),
            Backing::OnDemand(get) => {
                Arc::new(Mutex::new(fs_err::File::open(get().map_err(io::Error::other)?)?))
            }
        };
        Ok(SliceReader { file, start: self.range.start, len: self.len(), position: 0 })
    }
}

pub(crate) struct SliceReader {
    file: Shared,
    start: u64,
    len: u64,
    position: u64,
}

impl Read for SliceReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.len.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.start + self.position))?;
        match file.read(&mut buffer[..wanted])? {
            0 => Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it shrank while it was read")),
            read => {
                self.position += read as u64;
                Ok(read)
            }
        }
    }
}

impl Seek for SliceReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
