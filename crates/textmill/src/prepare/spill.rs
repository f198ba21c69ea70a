//! Provisional ids and their tallies, kept on disk between counting a part and knowing its vocabulary.

use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use fearless_simd::{Level, dispatch};
use fs_err::File;
use serde::{Deserialize, Serialize};

use super::passes::Scanned;
use crate::parallel::lock;
use crate::store::pack;
use crate::tokenize::Tally;
use crate::{Column, Error, Result};

/// Where one block's ids were put.
#[derive(Serialize, Deserialize)]
pub(super) struct Spilled {
    /// The block's number.
    pub block: u64,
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
    pub fn new(folder: &Path, thread: usize) -> Result<Self> {
        Ok(Self {
            file: BufWriter::with_capacity(
                1 << 16,
                File::create(path_of(folder, thread)).map_err(Error::writing)?,
            ),
            blocks: Vec::new(),
            packed: Vec::new(),
        })
    }

    pub fn push(&mut self, block: u64, ids: &Column<u32>) -> Result<()> {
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
        self.blocks.push(Spilled { block, offset, ids: ids.values.len(), records: ids.len(), width });
        self.file.write_all(&self.packed).map_err(Error::writing)
    }

    pub fn finish(mut self) -> Result<Vec<Spilled>> {
        self.file.flush().map_err(Error::writing).map(|()| self.blocks)
    }
}

fn path_of(folder: &Path, thread: usize) -> PathBuf {
    folder.join(format!("ids-{thread}"))
}

pub(super) struct Spill(Mutex<File>);

impl Spill {
    /// Each thread's file of a scan. It fails if one is not whole.
    pub fn open_all(folder: &Path, scanned: &Scanned) -> Result<Vec<Self>> {
        let open = |thread| {
            let (file, own) =
                (File::open(path_of(folder, thread))?, scanned.blocks.iter().filter(|(of, _)| *of == thread));
            let is_whole = file.metadata()?.len() == own.map(|(_, spilled)| spilled.bytes()).sum::<u64>();
            if is_whole { Ok(Self(Mutex::new(file))) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
        };
        (0..scanned.threads).map(open).collect::<io::Result<_>>().map_err(Error::store)
    }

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

const TALLIES: &str = "tallies";

/// Writes each array of each tally after its length.
pub(super) fn write_tallies(folder: &Path, tallies: &[Vec<Tally>]) -> Result<()> {
    use bytemuck::cast_slice;
    let write = || {
        let mut file = BufWriter::new(File::create(folder.join(TALLIES))?);
        for Tally { tokens, counts, first_seen } in tallies.iter().flatten() {
            for array in
                [&tokens.values[..], cast_slice(&tokens.ends), cast_slice(counts), cast_slice(first_seen)]
            {
                file.write_all(&array.len().to_le_bytes())?;
                file.write_all(array)?;
            }
        }
        file.flush()
    };
    write().map_err(Error::writing)
}

pub(super) fn read_tallies(folder: &Path, vocabs: usize, threads: usize) -> io::Result<Vec<Vec<Tally>>> {
    fn array<T: bytemuck::Pod>(file: &mut impl Read) -> io::Result<Vec<T>> {
        let mut len = 0usize.to_le_bytes();
        file.read_exact(&mut len)?;
        let mut array = vec![T::zeroed(); usize::from_le_bytes(len) / size_of::<T>()];
        file.read_exact(bytemuck::cast_slice_mut(&mut array)).map(|()| array)
    }
    let file = &mut BufReader::new(File::open(folder.join(TALLIES))?);
    let mut tally = || {
        let tokens = Column { values: array(file)?, ends: array(file)? };
        Ok(Tally { tokens, counts: array(file)?, first_seen: array(file)? })
    };
    (0..vocabs).map(|_| (0..threads).map(|_| tally()).collect()).collect()
}
