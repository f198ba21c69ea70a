//! JSON lines: one object a line.

use super::block::Parser;
use super::chunks::{Chunks, Cuts};
use super::object::{self, Survey};
use super::rows::Rows;
use super::scan::Scan;
use super::text::{after_last_line, is_blank, lines};
use super::{Field, Reading};
use crate::{OnInvalid, Result};

pub(super) fn open(chunks: &mut Chunks, reading: &Reading) -> Result<Option<(Cuts, Parser, Vec<Field>)>> {
    let (cuts, mut survey) = (Cuts::at(after_last_line), Survey::new(reading));
    let head = chunks.head(&cuts)?;
    let has_records = !is_blank(head);
    lines(head).for_each(|line| _ = survey.add(&mut Scan::new(line)));
    if !has_records && chunks.require_empty().is_ok() {
        return Ok(None);
    }
    Ok(Some((cuts, Parser::Jsonl, survey.fields(chunks, reading))))
}

pub(super) fn parse(bytes: &[u8], rows: &mut Rows) -> Result<()> {
    let replaces = rows.reading.on_invalid == OnInvalid::Replace;
    for line in lines(bytes).filter(|line| !is_blank(line)) {
        // Files that were joined end to end keep their byte-order marks.
        let mut json =
            Scan { replaces, ..Scan::new(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)) };
        let parsed = object::read(&mut json, rows)
            .and_then(|()| if json.is_done() { Ok(()) } else { Err(json.expected("the end of the line")) });
        rows.finish(line.as_ptr().addr() - bytes.as_ptr().addr(), parsed)?;
    }
    Ok(())
}
