//! A Parquet file's bytes, and its pages decompressed.

use std::io::{self, BufReader, Read};
use std::iter::Peekable;

use bytes::Bytes;
use parquet::basic::CompressionCodec;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::ColumnDescPtr;

use super::{MAX_PAGE, counts};
use crate::input::{Reader, Slice};

pub(super) struct File(pub Slice);

impl File {
    fn part(&self, start: u64, len: u64) -> Result<Reader> {
        let end = start.checked_add(len).filter(|&end| end <= self.len());
        let end = end.ok_or_else(|| ParquetError::EOF("a page lies past the end of the file".into()))?;
        Ok(Box::new(self.0.part(start..end).open()?))
    }
}

impl Length for File {
    fn len(&self) -> u64 {
        self.0.len()
    }
}

impl ChunkReader for File {
    type T = BufReader<Reader>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        self.part(start, self.len().saturating_sub(start)).map(BufReader::new)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        let mut part = self.part(start, length as u64)?;
        let mut bytes = vec![0; length];
        part.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

/// Stored pages, each decompressed as it is asked for.
pub(super) struct Pages<I: Iterator> {
    stored: Peekable<I>,
    codec: CompressionCodec,
    column: ColumnDescPtr,
}

impl<I: Iterator<Item = Result<Page>> + Send + 'static> Pages<I> {
    pub fn reader(stored: I, codec: CompressionCodec, column: ColumnDescPtr) -> ColumnReader {
        get_column_reader(column.clone(), Box::new(Self { stored: stored.peekable(), codec, column }))
    }
}

impl<I: Iterator<Item = Result<Page>>> Iterator for Pages<I> {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        let page = self.stored.next()?.and_then(|page| unpacked(page, self.codec));
        Some(page.and_then(|page| counts::check(&page, &self.column).map(|()| page)))
    }
}

fn unpacked(mut page: Page, codec: CompressionCodec) -> Result<Page> {
    let (buffer, levels) = match &mut page {
        _ if codec == CompressionCodec::UNCOMPRESSED => return Ok(page),
        Page::DataPageV2 { is_compressed: false, .. } => return Ok(page),
        Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
            (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
        }
        Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
    };
    if let Some((levels, packed @ [_, ..])) = buffer.split_at_checked(levels) {
        let values = decompress(packed, codec)?;
        *buffer = if levels.is_empty() { values } else { [levels, &values].concat() }.into();
    }
    Ok(page)
}

impl<I: Iterator<Item = Result<Page>> + Send> PageReader for Pages<I> {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        self.next().transpose()
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.stored.next_if(Result::is_err).transpose()?;
        Ok(self.stored.peek().and_then(|page| page.as_ref().ok()).map(|page| PageMetadata {
            num_rows: if let Page::DataPageV2 { num_rows, .. } = page {
                Some(*num_rows as usize)
            } else {
                None
            },
            num_levels: page.is_data_page().then(|| page.num_values() as usize),
            is_dict: page.is_dictionary_page(),
        }))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.stored.next().transpose().map(drop)
    }
}

fn decompress(packed: &[u8], codec: CompressionCodec) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other("a page holds over 1 GiB");
    let read_all = |reader: &mut dyn Read| {
        let mut bytes = Vec::with_capacity(4 * packed.len());
        let len = reader.take(MAX_PAGE as u64 + 1).read_to_end(&mut bytes)?;
        if len > MAX_PAGE { Err(too_large()) } else { Ok(bytes) }
    };
    match codec {
        CompressionCodec::SNAPPY if snap::raw::decompress_len(packed)? > MAX_PAGE => Err(too_large()),
        CompressionCodec::SNAPPY => Ok(snap::raw::Decoder::new().decompress_vec(packed)?),
        CompressionCodec::GZIP => read_all(&mut flate2::bufread::MultiGzDecoder::new(packed)),
        CompressionCodec::ZSTD => read_all(&mut zstd::Decoder::with_buffer(packed)?),
        CompressionCodec::LZ4_RAW => {
            // The format does not say how long the result is.
            let mut bytes = vec![0; 4 * packed.len()];
            loop {
                match lz4_flex::block::decompress_into(packed, &mut bytes) {
                    Ok(len) => bytes.truncate(len),
                    Err(lz4_flex::block::DecompressError::OutputTooSmall { .. })
                        if bytes.len() < MAX_PAGE =>
                    {
                        bytes = vec![0; MAX_PAGE.min(4 * bytes.len())];
                        continue;
                    }
                    Err(cause) => return Err(io::Error::other(cause.to_string())),
                }
                return Ok(bytes);
            }
        }
        _ => Err(io::Error::other(format!("{codec:?} is not supported; use Snappy, Zstandard, gzip or LZ4"))),
    }
}
