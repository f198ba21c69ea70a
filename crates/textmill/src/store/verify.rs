//! Reading a store through, to check it or to take its fingerprint. Files are read, not mapped, so memory stays flat.

use std::fmt::Write;
use std::io::{Seek, SeekFrom};
use std::path::Path;

use super::manifest::{self, damaged, shard_paths};
use super::{ColumnInfo, Corpus, Manifest, SplitInfo, npy};
use crate::checksum::digest;
use crate::input::fill;
use crate::parallel::{in_any_order, thread_count};
use crate::{Checksum, Context, Error, Result, Step};

/// Gives `visit` the values of a `.npy` file, a stretch at a time and aligned for any of their types.
fn read_array(path: &Path, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut file = fs_err::File::open(path).map_err(Error::store)?;
    file.seek(SeekFrom::Start(npy::HEADER_LEN as u64)).map_err(Error::store)?;
    let mut buffer = vec![0u64; 1 << 15];
    let buffer = bytemuck::cast_slice_mut(&mut buffer);
    loop {
        match fill(&mut file, buffer).map_err(Error::store)? {
            0 => return Ok(()),
            len => visit(&buffer[..len])?,
        }
    }
}

/// The checksum of the lengths of a column's records, as 64-bit numbers. Fails unless the offsets are sound.
fn lengths_checksum(folder: &Path, split: &str, column: &ColumnInfo) -> Result<Checksum> {
    let (mut checksum, mut lengths) = (Checksum::default(), Vec::new());
    let (mut shard_start, mut last_end) = (0, 0);
    for (index, shard) in column.shards.iter().enumerate() {
        let [_, path] = shard_paths(split, &column.name, index).map(|path| folder.join(path));
        let (shard_end, mut leading_zero) = (shard_start + shard.ids.bytes / column.dtype.width() as u64, 1);
        let mut is_sound = true;
        read_array(&path, |bytes| {
            let offsets: &[u64] =
                bytemuck::try_cast_slice(bytes).map_err(|_| damaged(&path, "it is cut short"))?;
            lengths.clear();
            lengths.extend(offsets[std::mem::take(&mut leading_zero)..].iter().map(|&offset| {
                let end = shard_start.saturating_add(offset);
                is_sound &= (last_end <= end) & (end <= shard_end);
                end.wrapping_sub(std::mem::replace(&mut last_end, end))
            }));
            checksum.update(bytemuck::cast_slice(&lengths));
            Ok(())
        })?;
        if !is_sound || index + 1 == column.shards.len() && last_end != shard_end {
            return Err(damaged(&path, "its offsets do not fit the ids"));
        }
        shard_start = shard_end;
    }
    Ok(checksum)
}

/// A digest of a split's ids, record lengths and vocabulary. It does not depend on where the shards are cut.
pub(super) fn fingerprint(folder: &Path, manifest: &Manifest, split: &SplitInfo) -> Result<String> {
    let mut lines = String::new();
    for column in &split.columns {
        let ids = column.shards.iter().map(|shard| shard.ids).reduce(Checksum::then).unwrap_or_default();
        let vocab = manifest.vocab_of(column);
        for Checksum { bytes, crc64 } in [
            ids,
            lengths_checksum(folder, &split.name, column)?,
            vocab.map(|vocab| vocab.checksum).unwrap_or_default(),
        ] {
            let _ = writeln!(lines, "{bytes} {crc64:016x}");
        }
    }
    Ok(digest(&lines))
}

impl Corpus {
    /// As [`vocab_named`](Self::vocab_named), which takes a second for tens of millions of tokens.
    pub(crate) fn load_vocab(&self, name: &str, context: &Context) -> Result<&crate::Vocab> {
        let (corpus, owned) = (self.clone(), name.to_owned());
        context.abandonable(move || _ = corpus.vocab_named(&owned))?;
        self.vocab_named(name)
    }

    /// Reads every byte of the store, and checks it against the manifest's checksums and fingerprints.
    pub fn verify(&self, context: &Context) -> Result<()> {
        let (folder, manifest) = (self.path(), self.manifest());
        let mut arrays = Vec::new();
        for split in &manifest.splits {
            for (column, (index, shard)) in split
                .columns
                .iter()
                .flat_map(|column| column.shards.iter().enumerate().map(move |shard| (column, shard)))
            {
                arrays.extend(
                    shard_paths(&split.name, &column.name, index).into_iter().zip([shard.ids, shard.offsets]),
                );
            }
        }
        let mut unread = arrays.iter();
        let take = |array: &mut Option<_>| {
            *array = unread.next();
            Ok(array.is_some())
        };
        in_any_order(&mut vec![None; thread_count(None)], take, |array, _| {
            array.map_or(Ok(()), |(path, expected)| check_array(&folder.join(path), *expected, context))
        })?;
        self.tokenizer_json()?;
        for vocab in &manifest.vocabs {
            self.load_vocab(&vocab.name, context)?;
        }
        for split in &manifest.splits {
            if fingerprint(folder, manifest, split)? != split.fingerprint {
                return Err(damaged(
                    &folder.join(manifest::FILE),
                    format!("the fingerprint of {} is not that of its files", split.name),
                ));
            }
        }
        Ok(())
    }
}

fn check_array(path: &Path, expected: Checksum, context: &Context) -> Result<()> {
    let mut found = Checksum::default();
    read_array(path, |bytes| {
        found.update(bytes);
        context.report(Step::Verify, &path.to_string_lossy(), found.bytes, Some(expected.bytes))
    })?;
    if found != expected {
        return Err(damaged(
            path,
            format!("its checksum is {:016x}, not {:016x}", found.crc64, expected.crc64),
        ));
    }
    Ok(())
}
