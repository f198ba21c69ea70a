//! The passes over one part, each on several threads: scan it, finish what was scanned, or encode it at one go.

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use super::coder::{Coder, Counts, Memory};
use super::columns::{ColumnPlan, Vocabs};
use super::job::Job;
use super::spill::{Spill, SpillWriter, Spilled};
use super::unknown::{self, Census, Missed};
use crate::parallel::{in_any_order, in_order, lock};
use crate::read::Blocks;
use crate::store::{ColumnInfo, ColumnKind, ColumnWriter, Dtype, pack};
use crate::tokenize::subword::PieceCounter;
use crate::tokenize::{Numbering, Tally};
use crate::{Column, Context, Result, Step, VocabOrder};

/// What the passes over every part share.
pub(super) struct Passes<'a> {
    pub job: &'a Job<'a>,
    pub vocabs: Vocabs,
    /// What threads learned in encoding earlier parts, which speeds up later ones.
    pub memories: Mutex<Vec<Memory>>,
}

/// One pass over one part.
pub(super) struct Pass<'a> {
    pub split: &'a str,
    pub columns: &'a [ColumnPlan],
    /// Where its files go.
    pub folder: &'a Path,
    pub threads: usize,
    /// Takes the part's own progress, and counts its ids.
    pub context: &'a Context,
    pub tokens: &'a AtomicU64,
    /// Whether its unknown words are still to be counted.
    pub lists_unknown: bool,
}

/// A part as provisional ids.
#[derive(Serialize, Deserialize)]
pub(super) struct Scanned {
    pub counts: Counts,
    /// Each has a file of ids, and for each vocabulary a tally.
    pub threads: usize,
    /// Each block's columns, in the order of the text, with their thread.
    pub blocks: Vec<(usize, Spilled)>,
}

/// A part as shards.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Finished {
    pub counts: Counts,
    pub columns: Vec<ColumnInfo>,
    pub unknown: unknown::Part,
}

impl Pass<'_> {
    fn count(&self, ids: &[Column<u32>]) {
        let texts =
            self.columns.iter().zip(ids).filter(|(column, _)| column.feed.kind() == ColumnKind::Tokens);
        self.tokens.fetch_add(texts.map(|(_, ids)| ids.values.len() as u64).sum(), Relaxed);
    }
}

impl Passes<'_> {
    /// Counts a part and spills its provisional ids. The tallies are by
    /// vocabulary, then by thread.
    pub fn scan(
        &self,
        pass: &Pass,
        mut blocks: Blocks,
        known: &[Option<Numbering>],
    ) -> Result<(Scanned, Vec<Vec<Tally>>)> {
        let (columns, known) = (pass.columns, Vec::from_iter(known.iter().map(Option::as_ref)));
        let worker = |thread| {
            let memory = Memory::new(&self.vocabs, &known, blocks.size_hint(), self.job)?;
            let tallies = Vec::from_iter(known.iter().map(|_| Tally::default()));
            Ok((Coder::new(self.job, columns, memory), tallies, SpillWriter::new(pass.folder, thread)?))
        };
        let mut workers = (0..blocks.useful_threads(pass.threads)).map(worker).collect::<Result<Vec<_>>>()?;
        in_any_order(
            &mut workers,
            |(coder, ..)| blocks.take(&mut coder.block),
            |(coder, tallies, spill), number| {
                coder.scan()?;
                for (vocab, (tally, known)) in tallies.iter_mut().zip(&known).enumerate() {
                    if let Some(numbering) = known {
                        coder.check(vocab, numbering)?;
                        continue;
                    }
                    let own =
                        columns.iter().zip(&coder.ids).filter(|(column, _)| column.vocab == Some(vocab));
                    let first_seen_in = (self.vocabs.rules.order == VocabOrder::FirstSeen).then_some(number);
                    tally.add(
                        &Vec::from_iter(own.map(|(_, ids)| ids)),
                        coder.memory.scanners[vocab].tokens().len(),
                        first_seen_in,
                    );
                }
                // Text that was only counted is read again once its BPE is learned.
                if coder.memory.counter.is_some() {
                    return Ok(());
                }
                pass.count(&coder.ids);
                coder.ids.iter().try_for_each(|ids| spill.push(number, ids))
            },
        )?;
        let mut scanned =
            Scanned { counts: Counts::of_input(blocks.checksum), threads: workers.len(), blocks: Vec::new() };
        let mut by_vocab = Vec::from_iter(known.iter().map(|_| Vec::new()));
        for (thread, (coder, tallies, spill)) in workers.into_iter().enumerate() {
            scanned.counts.add(&coder.counts);
            scanned.blocks.extend(spill.finish()?.into_iter().map(|spilled| (thread, spilled)));
            let mut of_pieces = coder.memory.counter.map(PieceCounter::into_tally);
            for ((mut tally, scanner), all) in
                tallies.into_iter().zip(coder.memory.scanners).zip(&mut by_vocab)
            {
                tally.tokens = scanner.into_tokens();
                all.push(of_pieces.take().unwrap_or(tally));
            }
        }
        scanned.blocks.sort_by_key(|(_, spilled)| spilled.block);
        Ok((scanned, by_vocab))
    }

    /// Turns a part's provisional ids into final ones, and writes them. Tallies and final ids are by vocabulary
    /// and thread.
    pub fn finish(
        &self,
        pass: &Pass,
        scanned: &Scanned,
        spills: &[Spill],
        (tallies, final_ids): (&[Vec<Tally>], &[Vec<Vec<u32>>]),
        numberings: &[Numbering],
    ) -> Result<Finished> {
        let (columns, blocks) = (pass.columns, &scanned.blocks);
        let (mut writers, widths) = self.writers(pass, numberings);
        let mut unread = blocks.chunks(columns.len());
        let (census, len) = (Census::new(columns, numberings, pass.lists_unknown), columns.len());
        let buffers = (vec![Column::default(); len], vec![Vec::new(); len], vec![Missed::default(); len]);
        let mut workers = vec![(&blocks[..0], buffers, 0); pass.threads.min(unread.len()).max(1)];
        let (mut done, total) = (0, blocks.iter().map(|(_, spilled)| spilled.bytes()).sum());
        in_order(
            &mut workers,
            |(block, ..)| Ok(unread.next().map(|next| *block = next).is_some()),
            |(block, (ids, packed, missed), unknown)| {
                for (index, (thread, spilled)) in block.iter().enumerate() {
                    let (ids, packed) = (&mut ids[index], &mut packed[index]);
                    spills[*thread].read(spilled, packed, ids)?;
                    if let Some(vocab) = columns[index].vocab {
                        let table = (&tallies[vocab][*thread].tokens, &final_ids[vocab][*thread][..]);
                        *unknown +=
                            census.renumber(index, &numberings[vocab], ids, table, &mut missed[index]);
                    }
                    pack(&ids.values, widths[index], packed);
                }
                pass.count(ids);
                Ok(())
            },
            |(block, (ids, packed, missed), _)| {
                census.add(missed);
                append(&mut writers, ids, packed)?;
                done += block.iter().map(|(_, spilled)| spilled.bytes()).sum::<u64>();
                pass.context.report(Step::Write, pass.split, done, Some(total))
            },
        )?;
        let unknown = workers.iter().map(|(.., unknown)| unknown).sum();
        self.finished(pass, Counts { unknown, ..scanned.counts.clone() }, writers, census)
    }

    /// Encodes and writes a part in one pass.
    pub fn encode(&self, pass: &Pass, mut blocks: Blocks, numberings: &[Numbering]) -> Result<Finished> {
        let (mut writers, widths) = self.writers(pass, numberings);
        let known = Vec::from_iter(numberings.iter().map(Some));
        let census = Census::new(pass.columns, numberings, pass.lists_unknown);
        let worker = |_| {
            let earlier = lock(&self.memories).pop();
            let memory = earlier
                .map_or_else(|| Memory::new(&self.vocabs, &known, blocks.size_hint(), self.job), Ok)?;
            Ok((Coder::new(self.job, pass.columns, memory), vec![Vec::new(); pass.columns.len()]))
        };
        let mut workers = (0..blocks.useful_threads(pass.threads)).map(worker).collect::<Result<Vec<_>>>()?;
        in_order(
            &mut workers,
            |(coder, _)| blocks.take(&mut coder.block),
            |(coder, packed)| {
                coder.scan()?;
                coder.renumber(numberings, &census)?;
                pass.count(&coder.ids);
                coder
                    .ids
                    .iter()
                    .zip(&widths)
                    .zip(packed)
                    .for_each(|((ids, &width), packed)| pack(&ids.values, width, packed));
                Ok(())
            },
            |(coder, packed)| {
                census.add(&coder.missed);
                append(&mut writers, &coder.ids, packed)
            },
        )?;
        let mut counts = Counts::of_input(blocks.checksum);
        for (coder, _) in workers {
            counts.add(&coder.counts);
            lock(&self.memories).push(coder.memory);
        }
        self.finished(pass, counts, writers, census)
    }

    fn finished(
        &self,
        pass: &Pass,
        counts: Counts,
        writers: Vec<ColumnWriter>,
        census: Census,
    ) -> Result<Finished> {
        let columns = writers.into_iter().map(ColumnWriter::finish).collect::<Result<_>>()?;
        Ok(Finished { counts, columns, unknown: census.finish(pass.columns, &self.vocabs) })
    }

    /// A writer for each column, and the bytes in each one's values.
    fn writers(&self, pass: &Pass, numberings: &[Numbering]) -> (Vec<ColumnWriter>, Vec<usize>) {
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
            (ColumnWriter::new(pass.folder, pass.split, info, self.job.shard_len), dtype.width())
        };
        pass.columns.iter().map(writer).unzip()
    }
}

fn append(writers: &mut [ColumnWriter], ids: &[Column<u32>], packed: &[Vec<u8>]) -> Result<()> {
    writers
        .iter_mut()
        .zip(ids)
        .zip(packed)
        .try_for_each(|((writer, ids), packed)| writer.append(packed, &ids.ends))
}
