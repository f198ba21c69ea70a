//! Records as JSON lines.

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::catalog::Recipe;
use crate::parallel::in_order;
use crate::read::{Block, Blocks, Dataset, Kind, Located, Reading, Source, lossy};
use crate::{Column, Context, Error, Options, Result};

/// Writes the records of a split to `out`, one JSON object a line, and returns what it dropped, by reason.
///
/// With no `split` it takes the first, and with no `limit` all records. A closed pipe ends it without an error.
pub fn cat(
    sources: impl IntoIterator<Item = impl Into<Source>>,
    options: &Options,
    split: Option<&str>,
    limit: Option<u64>,
    out: impl Write + Send,
    context: &Context,
) -> Result<BTreeMap<String, u64>> {
    let of_recipe = |recipe: &Recipe| split.unwrap_or(&recipe.splits[0].name).to_owned();
    let sources = sources.into_iter().map(Into::into).collect();
    let located = Located::new(sources, options, options.keeps_splits().then_some(&of_recipe), context)?;
    let reading = Reading::new(&located.options, false)?;
    let dataset = Dataset::new(located, &reading, context)?;
    write_json(&mut Blocks::new(dataset.find(split)?, &reading, context)?, &reading, limit, out)
}

/// Writes the first `limit` records of `blocks`, and returns what was dropped.
pub(crate) fn write_json(
    blocks: &mut Blocks,
    reading: &Reading,
    limit: Option<u64>,
    mut out: impl Write + Send,
) -> Result<BTreeMap<String, u64>> {
    let mut workers = Vec::from_iter((0..reading.options.thread_count()).map(|_| Worker::default()));
    let (mut remaining, mut is_done) = (limit.unwrap_or(u64::MAX), false);
    let mut dropped = BTreeMap::new();
    let result = in_order(
        &mut workers,
        |worker| blocks.take(&mut worker.block),
        |worker| worker.format(reading),
        |Worker { json, dropped: in_block, .. }| {
            std::mem::take(in_block)
                .into_iter()
                .for_each(|(reason, count)| *dropped.entry(reason).or_default() += count);
            let whole = json.len().min(usize::try_from(remaining).unwrap_or(usize::MAX));
            remaining -= whole as u64;
            let len = if remaining > 0 {
                json.values.len()
            } else {
                json.ends[..whole].last().copied().unwrap_or(0)
            };
            let written = out.write_all(&json.values[..len]).and_then(|()| out.flush());
            is_done = written
                .as_ref()
                .map_or_else(|cause| cause.kind() == io::ErrorKind::BrokenPipe, |()| remaining == 0);
            // An error is what stops the other workers.
            written
                .and_then(|()| if is_done { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(()) })
                .map_err(Error::writing)
        },
    );
    result.or_else(|error| if is_done { Ok(()) } else { Err(error) }).map(|()| dropped)
}

#[derive(Default)]
struct Worker {
    block: Block,
    json: Column<u8>,
    dropped: BTreeMap<String, u64>,
}

impl Worker {
    fn format(&mut self, reading: &Reading) -> Result<()> {
        let Self { block, json, dropped } = self;
        block.parse(reading, dropped)?;
        json.clear();
        if block.chunk.is_open || block.chunk.continues {
            write_pieces(block, json);
        } else {
            write_records(block, json);
        }
        Ok(())
    }
}

fn write_records(block: &Block, json: &mut Column<u8>) {
    let fields = &block.schema().fields;
    let keys =
        Vec::from_iter(fields.iter().map(|field| format!("{}:", serde_json::Value::from(&*field.name))));
    let mut extras = &block.extras[..];
    for record in 0..block.len() {
        let (own, rest) = extras.split_at(extras.partition_point(|(of, _)| *of == record));
        let out = &mut json.values;
        out.push(b'{');
        for ((field, key), values) in fields.iter().zip(&keys).zip(&block.fields) {
            let is_null = values.is_null(record);
            if is_null && own.iter().any(|(_, extra)| extra.starts_with(key.as_bytes())) {
                continue;
            }
            out.extend_from_slice(key.as_bytes());
            if is_null {
                out.extend_from_slice(b"null");
            } else if field.kind.is_list() {
                out.push(b'[');
                for (index, item) in values.texts(record).enumerate() {
                    out.extend((index > 0).then_some(b','));
                    write_item(item, field.kind, out);
                }
                out.push(b']');
            } else {
                write_item(values.items.text(record), field.kind, out);
            }
            out.push(b',');
        }
        own.iter().for_each(|(_, extra)| out.extend(extra.iter().chain(b",")));
        out.pop();
        json.push(b"}\n");
        extras = rest;
    }
}

fn write_item(item: &[u8], kind: Kind, out: &mut Vec<u8>) {
    if kind.is_text() {
        let text = lossy(item);
        // With room to spare, so that the bytes after a huge text do not double the buffer.
        out.reserve(text.len() + text.len() / 8);
        serde_json::to_writer(out, &text).expect("a vector takes any string");
    } else {
        out.extend_from_slice(if item.is_empty() { b"null" } else { item });
    }
}

/// Writes plain text of which a record began in an earlier block, or goes on in the next.
fn write_pieces(block: &Block, json: &mut Column<u8>) {
    let text = &block.fields[0].items;
    let open = block.chunk.is_open.then(|| (text.tail(), false));
    for (index, (text, is_whole)) in text.texts().map(|text| (text, true)).chain(open).enumerate() {
        let is_first_piece = index > 0 || !block.chunk.continues;
        if is_first_piece {
            json.values.extend_from_slice(br#"{"text":"#);
        }
        let quote = json.values.len();
        write_item(text, Kind::Text, &mut json.values);
        // The pieces of a long record share one pair of quotes.
        if !is_first_piece {
            json.values.remove(quote);
        }
        if is_whole { json.push(b"}\n") } else { _ = json.values.pop() }
    }
}
