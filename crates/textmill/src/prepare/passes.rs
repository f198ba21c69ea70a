//! The passes over the text: scan train and learn the vocabulary, finish train, and encode the other splits.

use std::collections::BTreeMap;
use std::path::Path;

use super::job::Job;
use super::spill::{Spill, SpillWriter, Spilled};
use crate::parallel::{in_any_order, in_order};
use crate::read::{Block, Blocks, Dataset, Role, SplitInputs};
use crate::store::{
    ColumnInfo, ColumnKind, ColumnWriter, Dtype, InputInfo, Manifest, SplitInfo, pack, write_manifest,
    write_vocab,
};
use crate::tokenize::{Encoder, Framing, Learned, Scanner, Tally, Tokenizer, learn, renumber};
use crate::{Column, Error, Result, Step, Unknown};

const TEXT: &str = "text";

/// Writes the whole store into `folder`.
pub(super) fn write_store(dataset: &Dataset, job: &Job, folder: &Path) -> Result<Manifest> {
    let (vocab, scanned) = match job.fixed_vocab()? {
        Some(vocab) => (vocab, None),
        None => {
            let train = dataset.split("train").ok_or_else(|| {
                let first = &dataset.splits[0];
                Error::input(format!("there is no train split to learn a vocabulary from; {} is {}", first.name, first.files()))
                    .with_hint("name the training files with --train, or bring a vocabulary with --vocab or --tokenizer STORE")
            })?;
            let (scanned, tallies) = scan(train, job, folder)?;
            let Learned { vocab, final_ids, first_left_out } = learn(tallies, &job.rules, job.threads)?;
            if let Some(token) = first_left_out.filter(|_| job.spec.unknown == Unknown::Error) {
                return Err(Error::input(format!("{}: {token:?} is cut from the vocabulary", train.files()))
                    .with_hint("pass --unknown map or --unknown drop"));
            }
            (vocab, Some((scanned, final_ids)))
        }
    };
    let tokenizer = Tokenizer { spec: job.spec, vocab };
    let (vocab, splits) = std::thread::scope(|scope| {
        let vocab = scope.spawn(|| write_vocab(folder, TEXT, &tokenizer.vocab));
        let splits =
            dataset.splits.iter().map(|split| match scanned.as_ref().filter(|_| split.name == "train") {
                Some((scanned, final_ids)) => finish(scanned, final_ids, &tokenizer, job, folder),
                None => encode(split, &tokenizer, job, folder),
            });
        let splits: Result<_> = splits.collect();
        (vocab.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), splits)
    });
    let manifest = Manifest::new(job.recorded_options.clone(), job.spec, vec![vocab?], splits?);
    std::thread::scope(|scope| {
        // Freeing the pages of large files and tables takes as long as the fingerprints do.
        scope.spawn(|| drop((scanned, tokenizer)));
        write_manifest(folder, manifest)
    })
}

/// The blocks of a split whose one field is text.
fn running_text<'a>(split: &'a SplitInputs, job: &'a Job) -> Result<Blocks<'a>> {
    let blocks = Blocks::new(split, &job.reading, job.context)?;
    match &blocks.schema().fields[..] {
        [field] if field.role == Role::Text => Ok(blocks),
        _ => Err(Error::input(format!("{} is not running text", split.files()))),
    }
}

/// One thread's block, and what it has counted in all its blocks.
#[derive(Default)]
struct Reader {
    block: Block,
    records: u64,
    has_text: bool,
    dropped: BTreeMap<String, u64>,
}

impl Reader {
    fn parse(&mut self, job: &Job) -> Result<Framing> {
        self.block.parse(&job.reading, &mut self.dropped)?;
        let (text, chunk) = (&self.block.fields[0].items, &self.block.chunk);
        self.has_text |=
            text.values.len() > text.len() || !text.is_empty() && job.reading.unit != crate::RecordUnit::File;
        Ok(Framing { continues: chunk.continues, is_open: chunk.is_open })
    }

    /// Counts the records that are left in `ids`, and those that were too long.
    fn count(&mut self, ids: &Column<u32>) {
        self.records += ids.len() as u64;
        if ids.len() < self.block.len() {
            *self.dropped.entry("too_long".into()).or_default() += (self.block.len() - ids.len()) as u64;
        }
    }
}

/// What the readers of `split` counted between them. A split with nothing in it is an error.
fn summarize<'a>(
    split: &SplitInputs,
    blocks: &Blocks,
    readers: impl Iterator<Item = &'a Reader>,
) -> Result<SplitInfo> {
    let input = InputInfo { files: split.inputs.len(), checksum: blocks.checksum };
    let (mut info, mut has_text) =
        (SplitInfo { name: split.name.clone(), input, ..SplitInfo::default() }, false);
    for reader in readers {
        (info.records, has_text) = (info.records + reader.records, has_text || reader.has_text);
        reader
            .dropped
            .iter()
            .for_each(|(reason, count)| *info.dropped.entry(reason.clone()).or_default() += count);
    }
    if info.records > 0 && has_text {
        return Ok(info);
    }
    let reasons =
        Vec::from_iter(info.dropped.iter().map(|(reason, count)| format!("{count} dropped as {reason}")));
    let (cause, hint) = match () {
        () if !reasons.is_empty() => (reasons.join(", "), "loosen the option that dropped them"),
        () if split.is_a_share() => ("--valid-fraction gave it no record".into(), "choose another fraction"),
        () => ("there is no text".into(), "check that these are the files that you meant"),
    };
    Err(Error::input(format!("{} is empty: {cause} in {}", split.name, split.files())).with_hint(hint))
}

/// Train as provisional ids.
struct Scanned {
    info: SplitInfo,
    /// One for each thread that scanned.
    spills: Vec<Spill>,
    /// In the order of the text, each with its thread.
    blocks: Vec<(usize, Spilled)>,
}

fn scan(train: &SplitInputs, job: &Job, folder: &Path) -> Result<(Scanned, Vec<Tally>)> {
    struct Worker {
        reader: Reader,
        scanner: Scanner,
        ids: Column<u32>,
        tally: Tally,
        spill: SpillWriter,
    }
    let mut blocks = running_text(train, job)?;
    let markers = job.rules.markers();
    let worker = |_| {
        let scanner =
            Scanner::new(job.spec, markers.bos.as_deref(), markers.eos.as_deref(), blocks.size_hint());
        Ok(Worker {
            reader: Reader::default(),
            scanner,
            ids: Column::default(),
            tally: Tally::default(),
            spill: SpillWriter::new_in(folder)?,
        })
    };
    let mut workers = (0..blocks.useful_threads(job.threads)).map(worker).collect::<Result<Vec<_>>>()?;
    in_any_order(
        &mut workers,
        |worker| blocks.take(&mut worker.reader.block),
        |Worker { reader, scanner, ids, tally, spill }, number| {
            let framing = reader.parse(job)?;
            scanner.scan(&reader.block.fields[0].items, framing, ids);
            job.max_len.inspect(|&max_len| ids.retain(|_, record| record.len() <= max_len));
            reader.count(ids);
            tally.add(&ids.values, scanner.tokens().len(), number, job.rules.order);
            spill.push(number, reader.block.part, ids)
        },
    )?;
    let info = summarize(train, &blocks, workers.iter().map(|worker| &worker.reader))?;
    let (mut scanned, mut tallies) = (Scanned { info, spills: Vec::new(), blocks: Vec::new() }, Vec::new());
    for (thread, Worker { scanner, mut tally, spill, .. }) in workers.into_iter().enumerate() {
        tally.tokens = scanner.into_tokens();
        tallies.push(tally);
        let (spill, spilled) = spill.finish()?;
        scanned.spills.push(spill);
        scanned.blocks.extend(spilled.into_iter().map(|spilled| (thread, spilled)));
    }
    scanned.blocks.sort_unstable_by_key(|(_, spilled)| spilled.block);
    Ok((scanned, tallies))
}

/// Turns train's provisional ids into the vocabulary's, and writes them.
fn finish(
    scanned: &Scanned,
    final_ids: &[Vec<u32>],
    tokenizer: &Tokenizer,
    job: &Job,
    folder: &Path,
) -> Result<SplitInfo> {
    #[derive(Default)]
    struct Worker {
        index: usize,
        ids: Column<u32>,
        packed: Vec<u8>,
        unknown: u64,
    }
    let Scanned { info, spills, blocks } = scanned;
    let (mut writer, width) = writer(&info.name, tokenizer, job, folder);
    let mut workers = Vec::from_iter(spills.iter().map(|_| Worker::default()));
    let (mut indices, mut done, total) =
        (0..blocks.len(), 0, blocks.iter().map(|(_, spilled)| spilled.bytes()).sum());
    in_order(
        &mut workers,
        |worker| Ok(indices.next().map(|index| worker.index = index).is_some()),
        |Worker { index, ids, packed, unknown }| {
            let (thread, spilled) = &blocks[*index];
            spills[*thread].read(spilled, packed, ids)?;
            *unknown += renumber(ids, &final_ids[*thread], tokenizer);
            pack(&ids.values, width, packed);
            Ok(())
        },
        |Worker { index, ids, packed, .. }| {
            let (_, spilled) = &blocks[*index];
            writer.append(spilled.part, packed, &ids.ends)?;
            done += spilled.bytes();
            job.context.report(Step::Write, &info.name, done, Some(total))
        },
    )?;

    with_column(info.clone(), writer, workers.iter().map(|worker| worker.unknown).sum())
}

/// Encodes and writes a split in one pass.
fn encode(split: &SplitInputs, tokenizer: &Tokenizer, job: &Job, folder: &Path) -> Result<SplitInfo> {
    let mut blocks = running_text(split, job)?;
    let (mut writer, width) = writer(&split.name, tokenizer, job, folder);
    let (markers, max_len) = (tokenizer.vocab.marker_tokens(), job.max_len.filter(|_| split.name == "train"));
    let worker = |_| {
        (Reader::default(), Encoder::new(tokenizer, markers.bos, markers.eos, blocks.size_hint()), Vec::new())
    };
    let mut workers = Vec::from_iter((0..blocks.useful_threads(job.threads)).map(worker));
    in_order(
        &mut workers,
        |(reader, ..)| blocks.take(&mut reader.block),
        |(reader, encoder, packed)| {
            let framing = reader.parse(job)?;
            encoder.encode(&reader.block.fields[0].items, framing, max_len, |record, token| {
                reader.block.locate(record, token)
            })?;
            reader.count(&encoder.ids);
            pack(&encoder.ids.values, width, packed);
            Ok(())
        },
        |(reader, encoder, packed)| writer.append(reader.block.part, packed, &encoder.ids.ends),
    )?;
    let info = summarize(split, &blocks, workers.iter().map(|(reader, ..)| reader))?;
    with_column(info, writer, workers.iter().map(|(_, encoder, _)| encoder.unknown).sum())
}

/// A writer for the split's text, and the bytes in each of its ids.
fn writer(split: &str, tokenizer: &Tokenizer, job: &Job, folder: &Path) -> (ColumnWriter, usize) {
    let dtype = Dtype::for_vocab(tokenizer.vocab.len());
    let info = ColumnInfo {
        name: TEXT.into(),
        kind: ColumnKind::Tokens,
        vocab: Some(TEXT.into()),
        dtype,
        shards: Vec::new(),
    };
    (ColumnWriter::new(folder, split, info, job.shard_len), dtype.width())
}

fn with_column(info: SplitInfo, writer: ColumnWriter, unknown: u64) -> Result<SplitInfo> {
    let column = writer.finish()?;
    let tokens = column.shards.iter().map(|shard| shard.ids.bytes).sum::<u64>() / column.dtype.width() as u64;
    Ok(SplitInfo { tokens, unknown, columns: vec![column], ..info })
}
