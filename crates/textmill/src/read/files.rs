//! Formats in which each file is a record. A block takes many files.

use super::block::{Raw, is_suspect};
use super::chunks::{Chunks, Cuts, refuse_bare_carriage_returns};
use super::rows::Rows;
use super::text::lines;
use super::{Reading, folders, story};
use crate::{Checksum, Format, Result};

/// Adds a file that has just been opened to `raw`.
pub(super) fn take(
    chunks: &mut Chunks,
    format: Format,
    raw: &mut Raw,
    reading: &Reading,
    checksum: &mut Checksum,
) -> Result<()> {
    let whole = Cuts { needs_lines: false, ..Cuts::at(|_| None) };
    raw.files.extend(chunks.next(&mut raw.spare, reading.block_size, &whole, checksum)?);
    raw.bytes.push_text(&raw.spare);
    if format == Format::Folders {
        checksum.update(folders::class_of(&chunks.next.name).as_bytes());
    }
    Ok(())
}

pub(super) fn parse(raw: &Raw, format: Format, places: &[Option<usize>], rows: &mut Rows) -> Result<()> {
    let mut texts = [Vec::new(), Vec::new()];
    for (record, (bytes, file)) in raw.bytes.texts().zip(&raw.files).enumerate() {
        rows.is_suspect = is_suspect(bytes, file, rows.reading)?;
        texts.iter_mut().for_each(Vec::clear);
        if format == Format::Story {
            refuse_bare_carriage_returns(bytes, &file.name)?;
            story::parse(bytes, &mut texts);
        } else {
            for line in lines(bytes) {
                texts[0].extend_from_slice(line);
                texts[0].push(b'\n');
            }
            texts[0].pop();
            texts[1].extend_from_slice(folders::class_of(&file.name).as_bytes());
        }
        for (text, place) in texts.iter().zip(places) {
            place.inspect(|&place| rows.fields[place].items.push_text(text));
        }
        rows.finish(record, Ok(()))?;
    }
    Ok(())
}
