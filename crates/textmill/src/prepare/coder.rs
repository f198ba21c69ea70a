//! One thread's work on a block: its records in, a column of ids out for each of the store's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::columns::{ColumnPlan, Feed, Vocabs};
use super::job::{Job, VocabSource};
use super::numberings;
use super::unknown::{Census, Missed};
use crate::read::{Block, SplitInputs, Values, after_chars};
use crate::tokenize::subword::{Encoder, PieceCounter};
use crate::tokenize::{Framing, NO_TAG, NONE, Numbering, Scanner};
use crate::{Checksum, Column, Error, RecordUnit, Result};

/// What has been counted in some blocks.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Counts {
    pub records: u64,
    pub unknown: u64,
    pub has_text: bool,
    pub dropped: BTreeMap<String, u64>,
    /// Of the text that was read.
    pub input: Checksum,
}

impl Counts {
    pub fn of_input(input: Checksum) -> Self {
        Self { input, ..Self::default() }
    }

    /// Adds what was counted in `later` blocks.
    pub fn add(&mut self, later: &Self) {
        (self.records, self.unknown) = (self.records + later.records, self.unknown + later.unknown);
        (self.has_text, self.input) = (self.has_text || later.has_text, self.input.then(later.input));
        later
            .dropped
            .iter()
            .for_each(|(reason, count)| *self.dropped.entry(reason.clone()).or_default() += count);
    }

    /// Fails if these, the counts of all of `split`, show that there is nothing in it.
    pub fn require_text(&self, split: &SplitInputs) -> Result<()> {
        let reasons =
            Vec::from_iter(self.dropped.iter().map(|(reason, count)| format!("{count} dropped as {reason}")));
        let (cause, hint) = match () {
            () if self.records > 0 && self.has_text => return Ok(()),
            () if !reasons.is_empty() => (reasons.join(", "), "loosen the option that dropped them"),
            () if split.is_a_share() => {
                ("--valid-fraction gave it no record".into(), "choose another fraction")
            }
            () => ("there is no text".into(), "check that these are the files that you meant"),
        };
        Err(Error::input(format!("{} is empty: {cause} in {}", split.name, split.files())).with_hint(hint))
    }
}

/// For each vocabulary, what gives provisional ids, and the final ones for those met so far.
pub(super) struct Memory {
    pub scanners: Vec<Scanner>,
    final_ids: Vec<Vec<u32>>,
    /// With subwords, what takes the texts in place of a scanner: to encode them, or while there is no BPE yet to
    /// count them.
    encoder: Option<Encoder>,
    pub counter: Option<PieceCounter>,
}

impl Memory {
    /// For about `text_len` bytes, with the numberings that are `known`.
    pub fn new(vocabs: &Vocabs, known: &[Option<&Numbering>], text_len: usize, job: &Job) -> Result<Self> {
        let subwords = known[0].and_then(Numbering::subwords);
        let is_counting = subwords.is_none() && matches!(job.vocab, VocabSource::Bpe);
        Ok(Self {
            scanners: numberings::scanners(vocabs, known, text_len, job),
            final_ids: vec![Vec::new(); known.len()],
            encoder: subwords.map(|(subwords, markers)| Encoder::new(subwords, markers)).transpose()?,
            counter: is_counting.then(|| PieceCounter::new(text_len)),
        })
    }
}

pub(super) struct Coder<'a> {
    job: &'a Job<'a>,
    columns: &'a [ColumnPlan],
    pub block: Block,
    pub memory: Memory,
    /// For each column, the ids of the block.
    pub ids: Vec<Column<u32>>,
    pub counts: Counts,
    /// For each column, the unknown words of the block.
    pub missed: Vec<Missed>,
    /// For each word of a list, the place of its first id in its record.
    word_starts: Vec<u32>,
    /// For each record that is left, its index in the block. Empty if none was dropped.
    kept: Vec<usize>,
}

impl<'a> Coder<'a> {
    pub fn new(job: &'a Job, columns: &'a [ColumnPlan], memory: Memory) -> Self {
        let ids = vec![Column::default(); columns.len()];
        let missed = vec![Missed::default(); columns.len()];
        let (block, counts, word_starts, kept) = Default::default();
        Self { job, columns, block, memory, ids, counts, missed, word_starts, kept }
    }

    /// Parses the block into provisional ids, without the records that are too long.
    pub fn scan(&mut self) -> Result<()> {
        let Self { job, columns, block, memory, ids, counts, word_starts, .. } = self;
        let Memory { scanners, encoder, counter, .. } = memory;
        block.parse(&job.reading, &mut counts.dropped)?;
        let fault = |record: usize, fault: String| {
            Error::input(format!("{}: {fault}", block.locate(record, b""))).with_hint("mend that record")
        };
        for (index, column) in columns.iter().enumerate() {
            let (before, [ids, ..]) = ids.split_at_mut(index) else {
                unreachable!("each column has its ids")
            };
            // Spans use the vocabulary of their context, which all texts of a question share.
            let scanner = &mut scanners[column.vocab.unwrap_or(0)];
            match column.feed {
                Feed::Text(field) => {
                    let (text, chunk) = (&block.fields[field].items, &block.chunk);
                    let is_empty_file =
                        text.values.len() == text.len() && job.reading.unit == RecordUnit::File;
                    counts.has_text |= !text.values.is_empty() && !is_empty_file;
                    let framing = Framing { continues: chunk.continues, is_open: chunk.is_open };
                    match (&mut *encoder, &mut *counter) {
                        (Some(encoder), _) => {
                            encoder.encode(text, framing, ids).map_err(|(at, why)| fault(at, why))?
                        }
                        (_, Some(counter)) => {
                            text.texts().chain([text.tail()]).for_each(|text| counter.count(text));
                            *ids = Column { values: Vec::new(), ends: vec![0; text.len()] };
                        }
                        _ => scanner.scan(text, framing, ids),
                    }
                }
                Feed::Words(field) => {
                    counts.has_text = true;
                    let words @ Values { items, lists, .. } = &block.fields[field];
                    if let Some(counter) = counter {
                        (0..words.len()).for_each(|record| {
                            counter.count(&Vec::from_iter(words.texts(record)).join(&b' '))
                        });
                    }
                    match encoder {
                        Some(encoder) => encoder
                            .encode_words(items, lists, ids, word_starts)
                            .map_err(|(at, why)| fault(at, why))?,
                        None => scanner.scan_words(items, lists, ids, word_starts),
                    }
                }
                Feed::Tags(field) => {
                    let Feed::Words(words) = columns[0].feed else {
                        unreachable!("tags come with words, which are first")
                    };
                    let (words, tags) = (&block.fields[words], &block.fields[field]);
                    if let Some(record) =
                        (0..words.len()).find(|&record| words.range(record) != tags.range(record))
                    {
                        let (words, tags) = (words.range(record).len(), tags.range(record).len());
                        return Err(fault(
                            record,
                            format!("there are {words} tokens but {tags} {}", column.name),
                        ));
                    }
                    place_tags(tags, word_starts, &before[0], scanner, ids);
                }
                Feed::Label(field) => {
                    ids.clear();
                    for label in block.fields[field].items.texts().map(<[u8]>::trim_ascii) {
                        ids.values.extend((!label.is_empty()).then(|| scanner.intern(label)));
                        ids.close();
                    }
                }
                Feed::Spans { .. } if counter.is_some() => {
                    *ids = Column { values: Vec::new(), ends: vec![0; before[0].len()] };
                }
                Feed::Spans { context, answers, starts } => {
                    let [context, answers, starts] =
                        [context, answers, starts].map(|field| &block.fields[field]);
                    ids.clear();
                    for (record, text) in context.items.texts().enumerate() {
                        for (answer, start) in answers.texts(record).zip(starts.texts(record)) {
                            let span = byte_range(text, answer, start).and_then(|range| match encoder {
                                Some(encoder) => encoder.token_span(text, range),
                                None => scanner.token_span(text, range),
                            });
                            ids.values.extend(span.ok_or_else(|| {
                                let answer = String::from_utf8_lossy(answer);
                                fault(record, format!("the answer {answer:?} is on no token of its context"))
                            })?);
                        }
                        ids.close();
                    }
                }
            }
        }
        self.drop_too_long();
        self.counts.records += self.ids[0].len() as u64;
        Ok(())
    }

    /// A record goes from all columns at once.
    fn drop_too_long(&mut self) {
        let Self { columns, ids, kept, counts, .. } = self;
        kept.clear();
        if columns.iter().all(|column| column.max_len.is_none()) {
            return;
        }
        let fits = |&record: &usize| {
            columns
                .iter()
                .zip(&*ids)
                .all(|(column, ids)| column.max_len.is_none_or(|max| ids.range(record).len() <= max))
        };
        kept.extend((0..ids[0].len()).filter(fits));
        if kept.len() < ids[0].len() {
            *counts.dropped.entry("too_long".into()).or_default() += (ids[0].len() - kept.len()) as u64;
            ids.iter_mut().for_each(|ids| ids.retain(|record, _| kept.binary_search(&record).is_ok()));
        }
    }

    /// Fails on the first token that a closed `numbering` lacks, naming its place.
    pub fn check(&mut self, vocab: usize, numbering: &Numbering) -> Result<()> {
        let (tokens, final_ids) = (self.memory.scanners[vocab].tokens(), &mut self.memory.final_ids[vocab]);
        numbering.extend(final_ids, tokens);
        let is_checked = |column: &ColumnPlan| {
            column.vocab == Some(vocab) && !matches!(column.feed, Feed::Tags(_)) && numbering.is_closed()
        };
        for (_, ids) in self.columns.iter().zip(&self.ids).filter(|(column, _)| is_checked(column)) {
            if let Some(at) = ids.values.iter().position(|&id| final_ids[id as usize] == NONE) {
                let (record, token) =
                    (ids.ends.partition_point(|&end| end <= at), tokens.get(ids.values[at] as usize));
                let place = self.block.locate(self.kept.get(record).copied().unwrap_or(record), token);
                return Err(numbering.refusal(&place, token));
            }
        }
        Ok(())
    }

    /// Turns the provisional ids into final ones.
    pub fn renumber(&mut self, numberings: &[Numbering], census: &Census) -> Result<()> {
        for (vocab, numbering) in numberings.iter().enumerate() {
            self.check(vocab, numbering)?;
        }
        for (index, (ids, missed)) in self.ids.iter_mut().zip(&mut self.missed).enumerate() {
            let Some(vocab) = self.columns[index].vocab else { continue };
            let table = (self.memory.scanners[vocab].tokens(), &self.memory.final_ids[vocab][..]);
            self.counts.unknown += census.renumber(index, &numberings[vocab], ids, table, missed);
        }
        // Provisional ids are needed no longer, so forgetting them now and then keeps memory flat.
        const MAX_REMEMBERED: usize = 1 << 22;
        for (scanner, final_ids) in self.memory.scanners.iter_mut().zip(&mut self.memory.final_ids) {
            if final_ids.len() > MAX_REMEMBERED {
                scanner.forget();
                final_ids.clear();
            }
        }
        Ok(())
    }
}

/// Gives each word's first id its tag, and the other `tokens` none.
fn place_tags(
    tags: &Values,
    word_starts: &[u32],
    tokens: &Column<u32>,
    scanner: &mut Scanner,
    ids: &mut Column<u32>,
) {
    ids.clear();
    ids.values.resize(tokens.values.len(), scanner.intern(NO_TAG.as_bytes()));
    ids.ends.extend_from_slice(&tokens.ends);
    let mut interned = Vec::new();
    scanner.intern_items(&tags.items, &mut interned);
    for record in 0..tags.len() {
        let start = tokens.range(record).start;
        tags.range(record).for_each(|word| ids.values[start + word_starts[word] as usize] = interned[word]);
    }
}

/// Where `answer` lies in the bytes of `context`, given its `start` in code points.
fn byte_range(context: &[u8], answer: &[u8], start: &[u8]) -> Option<std::ops::Range<usize>> {
    let start: usize = str::from_utf8(start).ok()?.parse().ok()?;
    let start = context.len() - after_chars(context, start)?.len();
    context[start..].starts_with(answer).then_some(start..start + answer.len())
}
