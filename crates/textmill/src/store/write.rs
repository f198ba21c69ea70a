//! Writing a store's files into a folder that is not yet published.

use std::io::{BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use fearless_simd::{Level, dispatch};
use fs_err::File;

use super::manifest::{self, OFFSET_DESCR, shard_paths, vocab_path};
use super::{ColumnInfo, Manifest, ShardInfo, VocabInfo, npy, verify};
use crate::tokenize::Vocab;
use crate::{Checksum, Error, Result};

/// The most values in one shard.
pub(crate) const SHARD_LEN: u64 = 1 << 30;

/// Replaces `bytes` with the low `width` bytes of each of `ids`.
pub(crate) fn pack(ids: &[u32], width: usize, bytes: &mut Vec<u8>) {
    #[inline(always)]
    fn narrow<const WIDTH: usize>(ids: &[u32], bytes: &mut [u8]) {
        bytes
            .as_chunks_mut::<WIDTH>()
            .0
            .iter_mut()
            .zip(ids)
            .for_each(|(to, id)| to.copy_from_slice(&id.to_le_bytes()[..WIDTH]));
    }
    bytes.resize(ids.len() * width, 0);
    dispatch!(Level::new(), _simd => match width {
        1 => narrow::<1>(ids, bytes),
        2 => narrow::<2>(ids, bytes),
        _ => narrow::<4>(ids, bytes),
    });
}

/// An array on its way to a `.npy` file.
struct Array {
    file: BufWriter<File>,
    checksum: Checksum,
}

impl Array {
    fn create(path: &Path) -> std::io::Result<Self> {
        let mut file = BufWriter::with_capacity(1 << 16, File::create(path)?);
        file.write_all(&[0; npy::HEADER_LEN])?;
        Ok(Self { file, checksum: Checksum::default() })
    }

    fn append(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        self.checksum.update(bytes);
        self.file.write_all(bytes)
    }

    fn finish(mut self, descr: &str, width: usize) -> std::io::Result<Checksum> {
        self.file.rewind()?;
        self.file.write_all(&npy::header(descr, self.checksum.bytes / width as u64))?;
        self.file.flush()?;
        Ok(self.checksum)
    }
}

/// Writes one column of one part, in shards that depend only on its values.
pub(crate) struct ColumnWriter {
    folder: PathBuf,
    split: String,
    info: ColumnInfo,
    shard_len: u64,
    /// The open shard's ids and offsets.
    open: Option<[Array; 2]>,
    offsets: Vec<u64>,
}

impl ColumnWriter {
    /// `info` has no shards yet.
    pub fn new(folder: &Path, split: &str, info: ColumnInfo, shard_len: u64) -> Self {
        Self { folder: folder.into(), split: split.into(), info, shard_len, open: None, offsets: Vec::new() }
    }

    /// Appends values that are packed to the column's width. `ends` counts values from the first of them.
    pub fn append(&mut self, packed: &[u8], ends: &[usize]) -> Result<()> {
        self.append_across_shards(packed, ends).map_err(Error::writing)
    }

    fn append_across_shards(&mut self, packed: &[u8], mut ends: &[usize]) -> std::io::Result<()> {
        let width = self.info.dtype.width();
        let (mut done, len) = (0, packed.len() / width);
        while done < len || !ends.is_empty() {
            let [ids, offsets] = match &mut self.open {
                Some(open) => open,
                None => self.open.insert(self.open_shard()?),
            };
            let filled = ids.checksum.bytes / width as u64;
            let until = len.min(done + usize::try_from(self.shard_len - filled).unwrap_or(len));
            let ending;
            (ending, ends) = ends.split_at(ends.partition_point(|&end| end <= until));
            self.offsets.clear();
            self.offsets.extend(ending.iter().map(|&end| filled + (end - done) as u64));
            offsets.append(bytemuck::cast_slice(&self.offsets))?;
            ids.append(&packed[done * width..until * width])?;
            done = until;
            if done < len {
                self.close_shard()?;
            }
        }
        Ok(())
    }

    fn open_shard(&self) -> std::io::Result<[Array; 2]> {
        let [ids, offsets] = shard_paths(&self.split, &self.info.name, self.info.shards.len())
            .map(|path| self.folder.join(path));
        fs_err::create_dir_all(ids.parent().unwrap_or(&self.folder))?;
        let mut offsets = Array::create(&offsets)?;
        offsets.append(&0u64.to_le_bytes())?;
        Ok([Array::create(&ids)?, offsets])
    }

    fn close_shard(&mut self) -> std::io::Result<()> {
        if let Some([ids, offsets]) = self.open.take() {
            let ids = ids.finish(self.info.dtype.descr(), self.info.dtype.width())?;
            self.info.shards.push(ShardInfo { ids, offsets: offsets.finish(OFFSET_DESCR, 8)? });
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<ColumnInfo> {
        self.close_shard().map_err(Error::writing)?;
        Ok(self.info)
    }
}

/// Writes a vocabulary, and with subwords their `tokenizer.json`.
pub(crate) fn write_vocab(
    folder: &Path,
    name: &str,
    vocab: &Vocab,
    tokenizer: Option<&str>,
) -> Result<VocabInfo> {
    let (mut file, mut checksum) =
        (File::create(folder.join(vocab_path(name))).map_err(Error::writing)?, Checksum::default());
    let write = |json: &[u8]| {
        checksum.update(json);
        file.write_all(json)
    };
    vocab.write_json(write).map_err(Error::writing)?;
    tokenizer
        .map_or(Ok(()), |json| fs_err::write(folder.join(manifest::TOKENIZER_FILE), json))
        .map_err(Error::writing)?;
    let tokenizer = tokenizer.map(|json| Checksum::of(json.as_bytes()));
    Ok(VocabInfo { name: name.into(), size: vocab.len(), markers: vocab.markers(), checksum, tokenizer })
}

/// Fills in the fingerprints and writes the manifest, which makes `folder` a store.
pub(crate) fn write_manifest(folder: &Path, mut manifest: Manifest) -> Result<Manifest> {
    for index in 0..manifest.splits.len() {
        manifest.splits[index].fingerprint = verify::fingerprint(folder, &manifest, &manifest.splits[index])?;
    }
    manifest.fingerprint = manifest.expected_fingerprint();
    fs_err::write(folder.join(manifest::FILE), manifest.to_json()).map_err(Error::writing)?;
    Ok(manifest)
}
