//! Parquet: only the wanted columns are read, a page or so at a time.
//!
//! Taking a block reads its pages as they are stored, and parsing it decompresses and decodes them. Pages of lists
//! do not say which rows they hold, so a list column is decoded while its block is taken.

mod counts;
mod leaf;
mod pages;

use std::collections::VecDeque;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use parquet::basic::{CompressionCodec, Encoding};
use parquet::column::page::Page;
use parquet::column::reader::ColumnReader;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::serialized_reader::SerializedPageReader;

use self::leaf::{Decoded, Leaf};
use self::pages::{File, Pages};
use super::Field;
use super::chunks::Chunk;
use super::rows::Rows;
use crate::input::Input;
use crate::parallel::lock;
use crate::{Checksum, Context, Error, Result};

/// The most rows in a block where a page's size says nothing of its text's.
const MAX_ROWS: usize = 4096;
/// The most bytes that a page may decompress to, and that [`MAX_ROWS`] of a column may decode to.
const MAX_PAGE: usize = 1 << 30;
/// The most values that are held at once: of a dictionary, of a page of deltas, or of a block's pages of lists. A few
/// bytes can state billions.
const MAX_VALUES: u64 = 1 << 26;

/// Runs `read` on the file `name`. The library trusts some of a file's numbers, and panics where they are wrong.
fn guarded<T>(name: &str, read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    let result = catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(fault("a page is damaged")));
    result.map_err(|cause| {
        Error::input(format!("{name} cannot be read as Parquet: {cause}"))
            .with_hint("if it is cut short or damaged, get the file again; if it holds too much at once, write it with smaller pages")
    })
}

pub(super) struct Parquet {
    file: Arc<File>,
    metadata: ParquetMetaData,
    leaves: Vec<Arc<Leaf>>,
    /// The wanted columns, by their numbers, with their places in the schema.
    wanted: Vec<(usize, usize)>,
    /// The next row group, and of the open one its columns, the next row and the number of rows.
    group: usize,
    columns: Vec<(Column, Arc<Mutex<Checksum>>)>,
    row: usize,
    rows: usize,
    /// `line` is the number of the next row in the file.
    next: Chunk,
    progress: Arc<AtomicU64>,
}

/// A column of the open row group.
enum Column {
    Flat(Box<Flat>),
    /// With the number of values in the pages that it has read for this block.
    Lists(Box<ColumnReader>, Arc<AtomicU64>),
}

struct Flat {
    stored: Box<dyn Iterator<Item = Result<Page, ParquetError>> + Send>,
    codec: CompressionCodec,
    dictionary: Option<Page>,
    /// The pages that hold rows still to be taken, and the first row of the first.
    pages: VecDeque<Page>,
    first_row: usize,
}

fn uses_dictionary(page: &Page) -> bool {
    matches!(page.encoding(), Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY)
}

impl Flat {
    /// Drops the pages before `row`, reads on until one holds the row before `end`, and returns where that ends.
    fn cover(&mut self, row: usize, end: usize) -> Result<usize, ParquetError> {
        let rows = |page: &Page| page.num_values() as usize;
        while let Some(page) = self.pages.pop_front_if(|page| self.first_row + rows(page) <= row) {
            self.first_row += rows(&page);
        }
        let mut covered = self.first_row + self.pages.iter().map(rows).sum::<usize>();
        while covered < end {
            let page = self.stored.next().ok_or_else(too_few_rows)??;
            if page.is_dictionary_page() {
                self.dictionary = Some(page);
            } else {
                covered += rows(&page);
                self.pages.push_back(page);
            }
        }
        Ok(covered)
    }
}

fn fault(message: &str) -> ParquetError {
    ParquetError::General(message.into())
}

fn too_few_rows() -> ParquetError {
    fault("a column has fewer rows than its row group")
}

/// A block's share of each wanted column.
#[derive(Default)]
pub(super) struct Piece {
    rows: usize,
    columns: Vec<(Arc<Leaf>, usize, Part)>,
}

enum Part {
    Stored { pages: Vec<Page>, codec: CompressionCodec, skipped_rows: usize },
    Decoded(Decoded),
}

impl Parquet {
    pub fn open(input: &Input, progress: Arc<AtomicU64>, context: &Context) -> Result<(Self, Vec<Field>)> {
        let input = input.repeatable(context)?;
        let mut head = Vec::new();
        input.open()?.take(1024).read_to_end(&mut head).map_err(|cause| input.failure(cause))?;
        if !head.starts_with(b"PAR") {
            let error = input.misnamed(&head, "Parquet");
            return Err(error.with_hint("get the file again, or name its layout with --format"));
        }
        let file = Arc::new(File(input.seekable(context)?));
        let metadata = guarded(&input.name, || ParquetMetaDataReader::new().parse_and_finish(&*file))?;
        let leaves = Leaf::all(metadata.file_metadata().schema_descr());
        let fields = leaves.iter().map(|leaf| leaf.field.clone()).collect();
        let next = Chunk { name: input.name.clone(), line: 1, ..Chunk::default() };
        let (wanted, group, columns, row, rows) = Default::default();
        Ok((Self { file, metadata, leaves, wanted, group, columns, row, rows, next, progress }, fields))
    }

    /// Fills `piece` with the next rows of the columns that have `places`.
    pub fn next(
        &mut self,
        piece: &mut Piece,
        places: &[Option<usize>],
        size: usize,
        checksum: &mut Checksum,
    ) -> Result<Option<Chunk>> {
        self.wanted =
            places.iter().enumerate().filter_map(|(column, place)| Some((column, (*place)?))).collect();
        let start = self.next.clone();
        let is_taken = guarded(&start.name, || self.take(piece, size, checksum))?;
        Ok(is_taken.then_some(start))
    }

    fn take(
        &mut self,
        piece: &mut Piece,
        size: usize,
        checksum: &mut Checksum,
    ) -> Result<bool, ParquetError> {
        while self.row == self.rows {
            if self.group == self.metadata.num_row_groups() || self.wanted.is_empty() {
                return Ok(false);
            }
            self.open_group()?;
        }
        let group = self.metadata.row_group(self.group - 1);
        let bytes = |index: &usize| group.column(self.wanted[*index].0).uncompressed_size().max(1) as usize;
        let largest = (0..self.wanted.len()).max_by_key(bytes).unwrap_or(0);
        let fitting = (self.rows.saturating_mul(size) / bytes(&largest)).clamp(1, MAX_ROWS);
        // A block ends with a page of the largest column, so that each of those is decompressed once.
        let end = match &mut self.columns[largest].0 {
            Column::Flat(flat) => match flat.cover(self.row, self.row + 1)? {
                end if flat.pages.iter().any(uses_dictionary) => end.min(self.row + MAX_ROWS),
                end => end,
            },
            Column::Lists(..) => self.row + fitting,
        };
        piece.rows = end.min(self.rows) - self.row;
        piece.columns.clear();
        for ((column, _), &(number, place)) in self.columns.iter_mut().zip(&self.wanted) {
            let leaf = self.leaves[number].clone();
            let part = match column {
                Column::Flat(flat) => {
                    flat.cover(self.row, self.row + piece.rows)?;
                    let dictionary =
                        flat.dictionary.iter().filter(|_| flat.pages.iter().any(uses_dictionary));
                    let pages = dictionary.chain(&flat.pages).cloned().collect();
                    Part::Stored { pages, codec: flat.codec, skipped_rows: self.row - flat.first_row }
                }
                Column::Lists(reader, values) => {
                    values.store(0, Ordering::Relaxed);
                    Part::Decoded(leaf.read(reader, piece.rows)?)
                }
            };
            piece.columns.push((leaf, place, part));
        }
        self.row += piece.rows;
        self.next.line += piece.rows;
        let share = group.compressed_size().max(0) as f64 * piece.rows as f64 / self.rows as f64;
        self.progress.fetch_add(share as u64, Ordering::Relaxed);
        if self.row == self.rows {
            *checksum = self.columns.iter().fold(*checksum, |before, (_, own)| before.then(*lock(own)));
        }
        Ok(true)
    }

    fn open_group(&mut self) -> Result<(), ParquetError> {
        let group = self.metadata.row_group(self.group);
        (self.group, self.row, self.rows) = (self.group + 1, 0, usize::try_from(group.num_rows())?);
        self.columns.clear();
        for &(number, _) in &self.wanted {
            let chunk = group.column(number);
            let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
            u64::try_from(start.min(chunk.compressed_size()))?;
            // Told that the pages are not compressed, the library hands them over as they are stored.
            let as_stored =
                chunk.clone().into_builder().set_compression_codec(CompressionCodec::UNCOMPRESSED).build()?;
            let stored = SerializedPageReader::new(self.file.clone(), &as_stored, self.rows, None)?;
            let checksum = Arc::<Mutex<Checksum>>::default();
            let running = checksum.clone();
            let stored = Box::new(
                stored.inspect(move |page| page.iter().for_each(|page| lock(&running).update(page.buffer()))),
            );
            let (codec, column) = (chunk.compression_codec(), chunk.column_descr_ptr());
            let column = if column.max_rep_level() == 0 {
                Column::Flat(
                    Flat { stored, codec, dictionary: None, pages: VecDeque::new(), first_row: 0 }.into(),
                )
            } else {
                let values = Arc::<AtomicU64>::default();
                let running = values.clone();
                let counted = stored.map(move |page| {
                    let more = page.as_ref().map_or(0, |page| page.num_values().into());
                    match running.fetch_add(more, Ordering::Relaxed) + more {
                        ..=MAX_VALUES => page,
                        _ => Err(fault(&format!("a few rows of lists hold over {MAX_VALUES} values"))),
                    }
                });
                Column::Lists(Pages::reader(counted, codec, column).into(), values)
            };
            self.columns.push((column, checksum));
        }
        Ok(())
    }
}

impl Piece {
    pub fn parse(&self, name: &str, rows: &mut Rows) -> Result<()> {
        let decode = |(leaf, _, part): &(Arc<Leaf>, usize, Part)| {
            let Part::Stored { pages, codec, skipped_rows } = part else { return Ok(None) };
            let mut reader = Pages::reader(pages.clone().into_iter().map(Ok), *codec, leaf.column.clone());
            Decoded::skip(&mut reader, *skipped_rows)?;
            Ok(Some(reader))
        };
        let mut readers: Vec<_> = guarded(name, || self.columns.iter().map(decode).collect())?;
        let mut cursors = vec![(0, 0); readers.len()];
        // A page may claim any number of rows, so they are decoded a few at a time.
        for first in (0..self.rows).step_by(MAX_ROWS) {
            let count = MAX_ROWS.min(self.rows - first);
            let read = |(reader, (leaf, ..)): (&mut Option<_>, &(Arc<Leaf>, _, _))| {
                reader.as_mut().map(|reader| leaf.read(reader, count)).transpose()
            };
            let decoded: Vec<_> =
                guarded(name, || readers.iter_mut().zip(&self.columns).map(read).collect())?;
            cursors
                .iter_mut()
                .zip(&decoded)
                .filter(|(_, own)| own.is_some())
                .for_each(|(cursor, _)| *cursor = (0, 0));
            for row in first..first + count {
                for (((leaf, place, part), own), cursor) in
                    self.columns.iter().zip(&decoded).zip(&mut cursors)
                {
                    if let (Some(decoded), _) | (None, Part::Decoded(decoded)) = (own, part) {
                        leaf.write_row(decoded, cursor, &mut rows.fields[*place]);
                    }
                }
                rows.finish(row, Ok(()))?;
            }
        }
        Ok(())
    }
}
