//! Records as JSON lines.

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::catalog::Recipe;
use crate::parallel::in_order;
use crate::read::{Block, Blocks, Dataset, Located, Reading, Source, find_split};
use crate::{Context, Error, Options, Result};

/// Writes the records of a split to `out`, one JSON object a line, and returns what it dropped, by reason.
///
/// With no `split` it takes the first, and with no `limit` all records. A closed pipe ends it without an error.
pub fn cat(
    sources: impl IntoIterator<Item = impl Into<Source>>,
    options: &Options,
    split: Option<&str>,
    limit: Option<u64>,
    mut out: impl Write + Send,
    context: &Context,
) -> Result<BTreeMap<String, u64>> {
    let of_recipe = |recipe: &Recipe| split.unwrap_or(&recipe.splits[0].name).to_owned();
    let recipe_has_all = options.valid_fraction.is_none()
        && [&options.train, &options.valid, &options.test].iter().all(|paths| paths.is_empty());
    let sources = sources.into_iter().map(Into::into).collect();
    let located = Located::new(sources, options, recipe_has_all.then_some(&of_recipe), context)?;
    let reading = Reading::new(&located.options, false)?;
    let dataset = Dataset::new(located, &reading, context)?;
    let names = Vec::from_iter(dataset.splits.iter().map(|split| split.name.as_str()));
    let split = &dataset.splits[split.map_or(Ok(0), |name| find_split(name, &names))?];

    let mut blocks = Blocks::new(split, &reading, context);
    let mut workers = Vec::from_iter((0..options.thread_count()).map(|_| Worker::default()));
    let (mut remaining, mut is_done) = (limit.unwrap_or(u64::MAX), false);
    let mut dropped = BTreeMap::new();
    let result = in_order(
        &mut workers,
        |worker| blocks.take(&mut worker.block),
        |worker| worker.format(&reading),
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
    json: crate::Column<u8>,
    dropped: BTreeMap<String, u64>,
}

impl Worker {
    fn format(&mut self, reading: &Reading) -> Result<()> {
        let Self { block, json, dropped } = self;
        block.parse(reading, dropped)?;
        json.clear();
        let open = block.chunk.is_open.then(|| (block.text.tail(), false));
        for (index, (text, is_whole)) in block.text.texts().map(|text| (text, true)).chain(open).enumerate() {
            let is_first_piece = index > 0 || !block.chunk.continues;
            if is_first_piece {
                json.values.extend_from_slice(br#"{"text":"#);
            }
            let quote = json.values.len();
            serde_json::to_writer(&mut json.values, &String::from_utf8_lossy(text)).map_err(Error::input)?;
            // The pieces of a long record share one pair of quotes.
            if !is_first_piece {
                json.values.remove(quote);
            }
            if is_whole { json.push(b"}\n") } else { _ = json.values.pop() }
        }
        Ok(())
    }
}
