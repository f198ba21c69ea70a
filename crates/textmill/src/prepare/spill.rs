//! Provisional ids, kept on disk between counting train and knowing its vocabulary.

use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Mutex;

use fearless_simd::{Level, dispatch};
use fs_err::File;

use crate::cache::scratch_file_in;
use crate::parallel::lock;
use crate::store::pack;
use crate::{Column, Error, Result};

/// Where one block's ids were put.
pub(super) struct Spilled {
    /// The block's number and part.
    pub block: u64,
    pub part: usize,
    offset: u64,
    ids: usize,
    records: usize,
    /// The bytes in each id: as few as the block needs.
    width: usize,
}

impl Spilled {
    pub fn bytes(&self) -> u64 {
        (self.ids * self.width + self.records * 4) as u64
    }
}

/// One thread's file, so that no thread waits on another's writes.
pub(super) struct SpillWriter {
    file: BufWriter<File>,
    blocks: Vec<Spilled>,
    packed: Vec<u8>,
}

impl SpillWriter {
    pub fn new_in(folder: &Path) -> Result<Self> {
        Ok(Self {
            file: BufWriter::with_capacity(1 << 16, scratch_file_in(folder)?),
            blocks: Vec::new(),
            packed: Vec::new(),
        })
    }

    pub fn push(&mut self, block: u64, part: usize, ids: &Column<u32>) -> Result<()> {
        let bits = dispatch!(Level::new(), _simd => ids.values.iter().fold(0, |bits, id| bits | id));
        let width = if bits < 1 << 8 {
            1
        } else if bits < 1 << 16 {
            2
        } else {
            4
        };
        pack(&ids.values, width, &mut self.packed);
        self.packed.extend(ids.ends.iter().flat_map(|&end| (end as u32).to_le_bytes()));
        let offset = self.blocks.last().map_or(0, |last| last.offset + last.bytes());
        self.blocks.push(Spilled { block, part, offset, ids: ids.values.len(), records: ids.len(), width });
        self.file.write_all(&self.packed).map_err(Error::writing)
    }

    pub fn finish(self) -> Result<(Spill, Vec<Spilled>)> {
        let file = self.file.into_inner().map_err(|cause| Error::writing(cause.into_error()))?;
        Ok((Spill(Mutex::new(file)), self.blocks))
    }
}

pub(super) struct Spill(Mutex<File>);

impl Spill {
    /// Reads a block back into `ids`, by way of `packed`.
    pub fn read(&self, spilled: &Spilled, packed: &mut Vec<u8>, ids: &mut Column<u32>) -> Result<()> {
        #[inline(always)]
        fn widen<const WIDTH: usize>(packed: &[u8]) -> impl Iterator<Item = u32> {
            packed.as_chunks::<WIDTH>().0.iter().map(|bytes| {
                u32::from_le_bytes(std::array::from_fn(|at| if at < WIDTH { bytes[at] } else { 0 }))
            })
        }
        packed.resize(spilled.bytes() as usize, 0);
        let mut read = || -> io::Result<()> {
            let mut file = lock(&self.0);
            file.seek(SeekFrom::Start(spilled.offset))?;
            file.read_exact(packed)
        };
        read().map_err(Error::store)?;
        let (values, ends) = packed.split_at(spilled.ids * spilled.width);
        ids.clear();
        ids.ends.extend(widen::<4>(ends).map(|end| end as usize));
        dispatch!(Level::new(), _simd => match spilled.width {
            1 => ids.values.extend(widen::<1>(values)),
            2 => ids.values.extend(widen::<2>(values)),
            _ => ids.values.extend(widen::<4>(values)),
        });
        Ok(())
    }
}
