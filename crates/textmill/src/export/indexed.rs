//! The pair of files that Megatron and fairseq share: bare ids in `.bin`, and where the records lie in `.idx`.

use std::io::{self, Seek, SeekFrom, Write};

use super::ExportFormat;
use super::job::Job;
use super::stream::Stream;
use crate::{Error, Result};

/// Lengths are 32-bit and signed, and a record may gain a marker.
pub(super) const MAX_LEN: u64 = i32::MAX as u64 - 1;

/// Writes `STEM.bin` and `STEM.idx`. Both trainers take 16-bit ids for fewer than 65,500 tokens.
pub(super) fn write(job: &Job, stem: &str, stream: Stream, vocab_size: usize) -> Result<()> {
    let width = if vocab_size < 65_500 { 2 } else { 4 };
    let (mut bin, idx) = (job.create(format!("{stem}.bin"))?, job.create(format!("{stem}.idx"))?);
    let mut index = Index::new(idx, job.to, width, stream.column.records()).map_err(Error::writing)?;
    Stream { width, ..stream }
        .write(job, |ids, ends| bin.write_all(ids).and_then(|()| index.extend(ends)))?;
    bin.flush().and_then(|()| index.file.flush()).map_err(Error::writing)
}

/// Fills an index's arrays side by side.
pub(super) struct Index<W> {
    pub file: W,
    width: u64,
    header_len: u64,
    /// Megatron has a third array, of the record that starts each document.
    has_documents: bool,
    records: u64,
    /// How many records and values are done.
    done: (u64, u64),
}

impl<W: Write + Seek> Index<W> {
    pub fn new(mut file: W, to: ExportFormat, width: usize, records: u64) -> io::Result<Self> {
        const U16: u8 = 8;
        const I32: u8 = 4;
        const U32: u8 = 9;
        let has_documents = to == ExportFormat::Megatron;
        let code = if width == 2 {
            U16
        } else if has_documents {
            I32
        } else {
            U32
        };
        let mut header = [&b"MMIDIDX\0\0"[..], &1u64.to_le_bytes(), &[code], &records.to_le_bytes()].concat();
        let header_len = header.len() as u64 + if has_documents { 8 } else { 0 };
        if has_documents {
            header.extend((records + 1).to_le_bytes());
            // The first document's start.
            file.seek(SeekFrom::Start(header_len + 12 * records))?;
            file.write_all(&0u64.to_le_bytes())?;
            file.rewind()?;
        }
        file.write_all(&header)?;
        Ok(Self { file, width: width as u64, header_len, has_documents, records, done: (0, 0) })
    }

    /// Adds the records that end at `ends`.
    pub fn extend(&mut self, ends: &[u64]) -> io::Result<()> {
        let (Some(&last), (record, value)) = (ends.last(), self.done) else { return Ok(()) };
        let starts = || std::iter::once(value).chain(ends[..ends.len() - 1].iter().copied());
        let lengths = Vec::from_iter(starts().zip(ends).map(|(start, end)| (end - start) as i32));
        self.write_at(4 * record, &lengths)?;
        let offsets = Vec::from_iter(starts().map(|start| start * self.width));
        self.write_at(4 * self.records + 8 * record, &offsets)?;
        self.done = (record + ends.len() as u64, last);
        if self.has_documents {
            self.write_at(
                12 * self.records + 8 * (record + 1),
                &Vec::from_iter(record + 1..self.done.0 + 1),
            )?;
        }
        Ok(())
    }

    fn write_at(&mut self, place: u64, values: &[impl bytemuck::NoUninit]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(self.header_len + place))?;
        self.file.write_all(bytemuck::cast_slice(values))
    }
}
