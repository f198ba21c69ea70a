//! The passes over the text: scan train and learn the vocabularies, finish train, and encode the other splits.

use std::path::Path;

use super::coder::{Coder, Counts};
use super::columns::{ColumnPlan, Content, Vocabs};
use super::job::Job;
use super::numberings;
use super::spill::{Spill, SpillWriter, Spilled};
use crate::parallel::{in_any_order, in_order};
use crate::read::{Blocks, Dataset, SplitInputs};
use crate::store::{
    ColumnInfo, ColumnKind, ColumnWriter, Dtype, InputInfo, Manifest, SplitInfo, pack, write_manifest,
    write_vocab,
};
use crate::tokenize::{Numbering, Tally};
use crate::{Column, Error, Result, Step, VocabOrder};

/// What every pass of one job needs.
struct Passes<'a> {
    job: &'a Job<'a>,
    vocabs: Vocabs,
    folder: &'a Path,
}

/// Writes the whole store into `folder`.
pub(super) fn write_store(dataset: &Dataset, job: &Job, folder: &Path) -> Result<Manifest> {
    let (first, mut others) = (&dataset.splits[0], dataset.splits[1..].to_vec());
    let blocks = Blocks::new(first, &job.reading, job.context)?;
    let passes = Passes { vocabs: Vocabs::new(&blocks.schema(), job)?, job, folder };
    let vocabs = &passes.vocabs;
    let fixed = numberings::fixed(vocabs, job)?;
    if first.name != "train" && fixed[0].is_none() {
        return Err(Error::input(format!(
            "there is no train split to learn a vocabulary from; {} is {}",
            first.name,
            first.files()
        ))
        .with_hint(
            "name the training files with --train, or bring a vocabulary with --vocab or --tokenizer STORE",
        ));
    }

    let (numberings, first_pass) = if fixed.iter().all(Option::is_some) {
        (Vec::from_iter(fixed.into_iter().flatten()), Err(blocks))
    } else {
        let known = Vec::from_iter(fixed.iter().map(Option::as_ref));
        let (scanned, tallies) = passes.scan(first, blocks, &known)?;
        let mut of_others = Vec::from_iter(known.iter().map(|_| Vec::new()));
        // A tag that train lacks still gets a number, so the other splits are looked through first.
        for split in
            others.iter_mut().filter(|_| vocabs.list.iter().any(|(_, content)| *content == Content::Tags))
        {
            for input in split.inputs.iter_mut() {
                *input = input.repeatable(job.context)?;
            }
            let (_, tallies) = passes.scan(split, Blocks::new(split, &job.reading, job.context)?, &known)?;
            of_others.iter_mut().zip(tallies).for_each(|(all, tallies)| all.extend(tallies));
        }
        let settled = fixed.into_iter().zip(tallies).zip(of_others).enumerate();
        let settled = settled.map(|(index, ((fixed, train), others))| {
            numberings::settle(vocabs, index, fixed, [train, others], job)
        });
        let (numberings, final_ids): (Vec<_>, Vec<_>) = settled.collect::<Result<_>>()?;
        (numberings, Ok((scanned, final_ids)))
    };

    let named = || {
        vocabs
            .list
            .iter()
            .zip(&numberings)
            .filter_map(|((name, _), numbering)| Some((name, numbering.vocab()?)))
    };
    let mut spilled = None;
    let (written, splits) = std::thread::scope(|scope| {
        let written = scope
            .spawn(|| named().map(|(name, vocab)| write_vocab(folder, name, vocab)).collect::<Result<_>>());
        let first = match first_pass {
            Ok(scanned) => passes.finish(spilled.insert(scanned), &numberings),
            Err(blocks) => passes.encode(first, blocks, &numberings),
        };
        let others = others
            .iter()
            .map(|split| passes.encode(split, Blocks::new(split, &job.reading, job.context)?, &numberings));
        let splits: Result<_> = std::iter::once(first).chain(others).collect();
        (written.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), splits)
    });
    let manifest = Manifest::new(job.recorded_options.clone(), job.spec, written?, splits?);
    std::thread::scope(|scope| {
        // Freeing the pages of large files and tables takes as long as the fingerprints do.
        scope.spawn(|| drop((spilled, numberings)));
        write_manifest(folder, manifest)
    })
}

/// A split as provisional ids.
struct Scanned {
    info: SplitInfo,
    columns: Vec<ColumnPlan>,
    /// One for each thread that scanned.
    spills: Vec<Spill>,
    /// Each block's columns, in the order of the text, with their thread.
    blocks: Vec<(usize, Spilled)>,
}

impl Passes<'_> {
    fn columns(&self, split: &SplitInputs, blocks: &Blocks) -> Result<Vec<ColumnPlan>> {
        self.vocabs.columns(&blocks.schema(), &split.name, &split.files().to_string(), self.job)
    }

    fn coders<'a>(
        &'a self,
        columns: &'a [ColumnPlan],
        blocks: &Blocks,
        known: &[Option<&Numbering>],
    ) -> Vec<Coder<'a>> {
        let coder = |_| {
            Coder::new(
                self.job,
                columns,
                numberings::scanners(&self.vocabs, known, blocks.size_hint(), self.job),
            )
        };
        (0..blocks.useful_threads(self.job.threads)).map(coder).collect()
    }

    /// Counts a split and spills its provisional ids. Returns each vocabulary's tallies too.
    fn scan(
        &self,
        split: &SplitInputs,
        mut blocks: Blocks,
        known: &[Option<&Numbering>],
    ) -> Result<(Scanned, Vec<Vec<Tally>>)> {
        let columns = self.columns(split, &blocks)?;
        let tallies = || Vec::from_iter(known.iter().map(|_| Tally::default()));
        let workers = self
            .coders(&columns, &blocks, known)
            .into_iter()
            .map(|coder| Ok((coder, tallies(), SpillWriter::new_in(self.folder)?)));
        let mut workers = workers.collect::<Result<Vec<_>>>()?;
        in_any_order(
            &mut workers,
            |(coder, ..)| blocks.take(&mut coder.block),
            |(coder, tallies, spill), number| {
                coder.scan()?;
                for (vocab, (tally, known)) in tallies.iter_mut().zip(known).enumerate() {
                    if let Some(numbering) = known {
                        coder.check(vocab, numbering)?;
                        continue;
                    }
                    let own = Vec::from_iter(
                        columns
                            .iter()
                            .zip(&coder.ids)
                            .filter(|(column, _)| column.vocab == Some(vocab))
                            .map(|(_, ids)| ids),
                    );
                    let first_seen_in = (self.vocabs.rules.order == VocabOrder::FirstSeen).then_some(number);
                    tally.add(&own, coder.scanners[vocab].tokens().len(), first_seen_in);
                }
                coder.ids.iter().try_for_each(|ids| spill.push(number, coder.block.part, ids))
            },
        )?;
        let info = summarize(split, &blocks, workers.iter().map(|(coder, ..)| &coder.counts))?;
        let (mut spills, mut spilled, mut by_vocab) =
            (Vec::new(), Vec::new(), Vec::from_iter(known.iter().map(|_| Vec::new())));
        for (thread, (coder, tallies, spill)) in workers.into_iter().enumerate() {
            for ((mut tally, scanner), all) in tallies.into_iter().zip(coder.scanners).zip(&mut by_vocab) {
                tally.tokens = scanner.into_tokens();
                all.push(tally);
            }
            let (spill, blocks) = spill.finish()?;
            spills.push(spill);
            spilled.extend(blocks.into_iter().map(|spilled| (thread, spilled)));
        }
        spilled.sort_by_key(|(_, spilled)| spilled.block);
        Ok((Scanned { info, columns, spills, blocks: spilled }, by_vocab))
    }

    /// Turns a scanned split's provisional ids into final ones, which are by vocabulary and thread, and writes them.
    fn finish(
        &self,
        (scanned, final_ids): &(Scanned, Vec<Vec<Vec<u32>>>),
        numberings: &[Numbering],
    ) -> Result<SplitInfo> {
        let Scanned { info, columns, spills, blocks } = scanned;
        let (mut writers, widths) = self.writers(&info.name, columns, numberings);
        let mut workers =
            vec![(&blocks[..0], vec![(Column::default(), Vec::new()); columns.len()], 0); spills.len()];
        let (mut unread, mut done, total) =
            (blocks.chunks(columns.len()), 0, blocks.iter().map(|(_, spilled)| spilled.bytes()).sum());
        in_order(
            &mut workers,
            |(block, ..)| Ok(unread.next().map(|next| *block = next).is_some()),
            |(block, buffers, unknown)| {
                for (index, ((thread, spilled), (ids, packed))) in block.iter().zip(buffers).enumerate() {
                    spills[*thread].read(spilled, packed, ids)?;
                    *unknown += columns[index]
                        .vocab
                        .map_or(0, |vocab| numberings[vocab].renumber(ids, &final_ids[vocab][*thread]));
                    pack(&ids.values, widths[index], packed);
                }
                Ok(())
            },
            |(block, buffers, _)| {
                for (((_, spilled), (ids, packed)), writer) in block.iter().zip(buffers).zip(&mut writers) {
                    writer.append(spilled.part, packed, &ids.ends)?;
                    done += spilled.bytes();
                }
                self.job.context.report(Step::Write, &info.name, done, Some(total))
            },
        )?;
        with_columns(
            SplitInfo { unknown: workers.iter().map(|(.., unknown)| unknown).sum(), ..info.clone() },
            writers,
        )
    }

    /// Encodes and writes a split in one pass.
    fn encode(&self, split: &SplitInputs, mut blocks: Blocks, numberings: &[Numbering]) -> Result<SplitInfo> {
        let columns = self.columns(split, &blocks)?;
        let (mut writers, widths) = self.writers(&split.name, &columns, numberings);
        let coders = self.coders(&columns, &blocks, &Vec::from_iter(numberings.iter().map(Some)));
        let mut workers =
            Vec::from_iter(coders.into_iter().map(|coder| (coder, vec![Vec::new(); columns.len()])));
        in_order(
            &mut workers,
            |(coder, _)| blocks.take(&mut coder.block),
            |(coder, packed)| {
                coder.scan()?;
                coder.renumber(numberings)?;
                coder
                    .ids
                    .iter()
                    .zip(&widths)
                    .zip(packed)
                    .for_each(|((ids, &width), packed)| pack(&ids.values, width, packed));
                Ok(())
            },
            |(coder, packed)| {
                writers.iter_mut().zip(&coder.ids).zip(packed).try_for_each(|((writer, ids), packed)| {
                    writer.append(coder.block.part, packed, &ids.ends)
                })
            },
        )?;
        with_columns(summarize(split, &blocks, workers.iter().map(|(coder, _)| &coder.counts))?, writers)
    }

    /// A writer for each column, and the bytes in each one's values.
    fn writers(
        &self,
        split: &str,
        columns: &[ColumnPlan],
        numberings: &[Numbering],
    ) -> (Vec<ColumnWriter>, Vec<usize>) {
        let writer = |column: &ColumnPlan| {
            let (kind, vocab) = (
                column.feed.kind(),
                column.vocab.map(|vocab| (&self.vocabs.list[vocab].0, numberings[vocab].vocab())),
            );
            let (kind, vocab, dtype) = match vocab {
                None => (kind, None, Dtype::U32),
                Some((_, None)) => (ColumnKind::Score, None, Dtype::F32),
                Some((name, Some(vocab))) => (
                    kind,
                    Some(name.clone()),
                    Dtype::for_vocab(vocab.len() + usize::from(kind == ColumnKind::Tags)),
                ),
            };
            let info = ColumnInfo { name: column.name.clone(), kind, vocab, dtype, shards: Vec::new() };
            (ColumnWriter::new(self.folder, split, info, self.job.shard_len), dtype.width())
        };
        columns.iter().map(writer).unzip()
    }
}

/// What the threads that read `split` counted between them. A split with nothing in it is an error.
fn summarize<'a>(
    split: &SplitInputs,
    blocks: &Blocks,
    counts: impl Iterator<Item = &'a Counts>,
) -> Result<SplitInfo> {
    let input = InputInfo { files: split.inputs.len(), checksum: blocks.checksum };
    let (mut info, mut has_text) =
        (SplitInfo { name: split.name.clone(), input, ..SplitInfo::default() }, false);
    for counts in counts {
        (info.records, info.unknown) = (info.records + counts.records, info.unknown + counts.unknown);
        has_text |= counts.has_text;
        counts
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

fn with_columns(info: SplitInfo, writers: Vec<ColumnWriter>) -> Result<SplitInfo> {
    let columns: Vec<_> = writers.into_iter().map(ColumnWriter::finish).collect::<Result<_>>()?;
    let texts = columns.iter().filter(|column| column.kind == ColumnKind::Tokens);
    let tokens = texts
        .flat_map(|column| column.shards.iter().map(|shard| shard.ids.bytes / column.dtype.width() as u64))
        .sum();
    Ok(SplitInfo { tokens, columns, ..info })
}
