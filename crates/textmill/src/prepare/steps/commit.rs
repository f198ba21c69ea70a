//! Joining finished parts into a store, and taking them back from an earlier one.

use std::collections::HashSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::prepare::coder::Counts;
use crate::prepare::passes::Finished;
use crate::prepare::unknown;
use crate::prepare::work::link;
use crate::store::{
    ColumnInfo, ColumnKind, InputInfo, Manifest, Notes, SplitInfo, UnknownWords, shard_paths, write_manifest,
};
use crate::tokenize::Numbering;
use crate::{Error, Result};

use super::{Merged, Steps};

/// A part of a published store.
#[derive(Serialize, Deserialize)]
pub(in crate::prepare) struct StoredPart {
    name: String,
    split: String,
    finished: Finished,
}

impl Steps<'_> {
    /// Takes over the finished parts of an `earlier` store in `store` that this job has too.
    pub(super) fn adopt(&self, store: &Path, earlier: &[StoredPart]) -> Result<()> {
        let wanted: HashSet<_> = self.unfinished().into_iter().map(|part| self.shards_name(part)).collect();
        for parts in earlier.chunk_by(|a, b| a.split == b.split) {
            let mut before = vec![0; parts[0].finished.columns.len()];
            for StoredPart { name, split, finished } in parts {
                if wanted.contains(name) {
                    let aside = self.work.start()?;
                    link_shards(finished, split, &before, |own, in_store| {
                        link(&store.join(in_store), &aside.path().join(own))
                    })?;
                    self.work.keep(aside, name, finished)?;
                }
                before
                    .iter_mut()
                    .zip(&finished.columns)
                    .for_each(|(before, column)| *before += column.shards.len());
            }
        }
        Ok(())
    }

    /// Joins the finished parts into a store in `folder`. Returns the parts too.
    pub fn commit(&self, folder: &Path, mut notes: Notes) -> Result<(Manifest, Vec<StoredPart>)> {
        let gone = || Error::store("some of the finished work has gone").with_hint("run this again");
        let (mut splits, mut parts) = (Vec::new(), Vec::new());
        let Merged { vocabs, cut } = self.work.note(&self.vocabs_name).ok_or_else(gone)?;
        for (index, (whole, range)) in self.dataset.splits.iter().zip(&self.plan.splits).enumerate() {
            let (mut counts, mut columns) = (Counts::default(), Vec::new());
            for part in range.clone() {
                let finished = self.finished(part).ok_or_else(gone)?;
                let (name, before) = (
                    self.shards_name(part),
                    Vec::from_iter(columns.iter().map(|column: &ColumnInfo| column.shards.len())),
                );
                link_shards(&finished, &whole.name, &before, |own, in_store| {
                    link(&self.work.path(&name).join(own), &folder.join(in_store))
                })?;
                counts.add(&finished.counts);
                if columns.is_empty() {
                    columns.clone_from(&finished.columns);
                } else {
                    columns
                        .iter_mut()
                        .zip(&finished.columns)
                        .for_each(|(column, more)| column.shards.extend(&more.shards));
                }
                parts.push(StoredPart { name, split: whole.name.clone(), finished });
            }
            counts.require_text(whole)?;
            let texts = columns.iter().filter(|column| column.kind == ColumnKind::Tokens);
            let tokens = texts
                .flat_map(|column| {
                    column.shards.iter().map(|shard| shard.ids.bytes / column.dtype.width() as u64)
                })
                .sum();
            let Counts { records, unknown, dropped, input: checksum, .. } = counts;
            let words = if self.is_learned_from(index) {
                UnknownWords { words: cut.clone(), sampled: false }
            } else {
                unknown::of_parts(
                    &Vec::from_iter(parts[range.clone()].iter().map(|part| &part.finished.unknown)),
                    unknown,
                )
            };
            notes.unknown.extend((!words.words.is_empty()).then(|| (whole.name.clone(), words)));
            let (name, input) = (whole.name.clone(), InputInfo { files: whole.inputs.len(), checksum });
            splits.push(SplitInfo {
                name,
                fingerprint: String::new(),
                records,
                tokens,
                unknown,
                dropped,
                input,
                columns,
            });
        }
        let job = self.passes.job;
        if let Some(Some(Numbering::Names { spelled, shown })) = self.fixed.last()
            && job.options.classes.is_none()
            && spelled.tokens().ne(shown.tokens())
        {
            notes.classes = Some(spelled.tokens().map(String::from).collect());
        }
        let manifest = Manifest::new(job.recorded_options.clone(), job.spec, vocabs, splits, notes);
        let of_vocabs = self.work.path(&self.vocabs_name);
        manifest
            .files()
            .iter()
            .filter(|file| of_vocabs.join(file).exists())
            .try_for_each(|file| link(&of_vocabs.join(file), &folder.join(file)))?;
        let manifest = write_manifest(folder, manifest)?;
        // Nothing that cannot be opened may take the place of a good store.
        crate::Corpus::open(folder).map(|_| (manifest, parts))
    }
}

/// Calls `link` with each of a part's files as the part names it, and as a store does where each column has
/// `before` shards ahead of it.
fn link_shards(
    part: &Finished,
    split: &str,
    before: &[usize],
    link: impl Fn(&Path, &Path) -> Result<()>,
) -> Result<()> {
    for (index, column) in part.columns.iter().enumerate() {
        let before = before.get(index).copied().unwrap_or(0);
        for shard in 0..column.shards.len() {
            let [own, in_store] =
                [shard, before + shard].map(|shard| shard_paths(split, &column.name, shard));
            own.iter().zip(&in_store).try_for_each(|(own, in_store)| link(own, in_store))?;
        }
    }
    Ok(())
}
