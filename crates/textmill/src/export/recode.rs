//! From a store's markers and ids to a trainer's.

use super::job::Job;
use crate::store::damaged;
use crate::tokenize::Markers;
use crate::{Column, Result};

/// The default changes nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct Recode<'a> {
    /// The store's markers, which come off each record's ends.
    pub old: Markers,
    /// The trainer's id for each of the store's.
    pub table: Option<&'a [u32]>,
    /// The trainer's id that starts each record.
    pub before: Option<u32>,
    /// The trainer's id that ends each record.
    pub after: Option<u32>,
}

impl Recode<'_> {
    /// Recodes `ids`, of which the first may be `inside` a record. `spare` is memory to reuse.
    pub fn apply(
        &self,
        job: &Job,
        ids: &mut Column<u32>,
        inside: bool,
        spare: &mut Column<u32>,
    ) -> Result<()> {
        let (mut bos, mut eos) = (self.old.bos, self.old.eos);
        if let Some(table) = self.table {
            let renumber = |id: &mut u32| table.get(*id as usize).map(|&new| *id = new);
            let renumbered = ids.values.iter_mut().chain(&mut bos).chain(&mut eos).try_for_each(renumber);
            renumbered.ok_or_else(|| damaged(job.corpus.path(), "an id is outside its vocabulary"))?;
        }
        if (bos, eos) == (self.before, self.after) {
            return Ok(());
        }
        spare.clear();
        let tail = Some(ids.tail()).filter(|tail| !tail.is_empty());
        for (index, mut piece) in ids.iter().chain(tail).enumerate() {
            if index > 0 || !inside {
                piece = piece.strip_prefix(bos.as_slice()).unwrap_or(piece);
                spare.values.extend(self.before);
            }
            if index < ids.len() {
                spare.values.extend_from_slice(piece.strip_suffix(eos.as_slice()).unwrap_or(piece));
                spare.values.extend(self.after);
                spare.close();
            } else {
                spare.values.extend_from_slice(piece);
            }
        }
        std::mem::swap(ids, spare);
        Ok(())
    }
}
