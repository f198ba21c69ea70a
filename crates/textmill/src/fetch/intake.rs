//! Finding a recipe's pieces among files of any name and packing, and copying them into the cache.

use std::io::Read;

use super::digest::{Candidate, impostor};
use super::kept::{Draft, Piece};
use crate::cache::Bucket;
use crate::catalog::File;
use crate::input::Input;
use crate::{Context, ErrorKind, Result};

/// How many layers of packing are searched.
const MAX_DEPTH: usize = 4;

pub(super) struct Intake<'a> {
    /// The pieces that have not been found yet.
    pub wanted: Vec<Piece<'a>>,
    /// Those that have, and where.
    pub taken: Vec<(Piece<'a>, String)>,
    /// What is wrong with files that looked like one of them.
    pub faults: Vec<String>,
    bucket: Bucket,
    context: &'a Context,
}

impl<'a> Intake<'a> {
    pub fn new(wanted: Vec<Piece<'a>>, bucket: Bucket, context: &'a Context) -> Self {
        Self { wanted, taken: Vec::new(), faults: Vec::new(), bucket, context }
    }

    /// Takes what is wanted from `candidates`, which lie under `depth` layers of packing.
    pub fn search(&mut self, candidates: &mut [Candidate], depth: usize) -> Result<()> {
        // As they are first, and then the small before the large, since opening an archive may mean unpacking it.
        self.each(candidates, |intake, candidate| intake.offer(candidate, depth == 0))?;
        candidates.sort_by_key(|candidate| candidate.input.size());
        self.each(
            candidates,
            |intake, candidate| if depth < MAX_DEPTH { intake.open(candidate, depth) } else { Ok(()) },
        )
    }

    /// Visits candidates while anything is wanted. One that cannot be read ends nothing.
    fn each(
        &mut self,
        candidates: &mut [Candidate],
        visit: impl Fn(&mut Self, &mut Candidate) -> Result<()>,
    ) -> Result<()> {
        for candidate in candidates {
            self.context.check()?;
            if self.wanted.is_empty() {
                break;
            }
            match visit(self, candidate) {
                Err(error) if error.kind() == ErrorKind::Input => self.note(error.message().into()),
                outcome => outcome?,
            }
        }
        Ok(())
    }

    fn note(&mut self, fault: String) {
        const MAX_FAULTS: usize = 10;
        if self.faults.len() < MAX_FAULTS && !self.faults.contains(&fault) {
            self.faults.push(fault);
        }
    }

    /// Takes `candidate` if it is a wanted piece, or their members if it is their archive.
    fn offer(&mut self, candidate: &mut Candidate, may_go_by_name: bool) -> Result<()> {
        let name = candidate.input.name.clone();
        for piece in self.wanted.clone() {
            if piece.can_come_loose() && is_any(candidate, piece.file, may_go_by_name)? {
                self.keep(piece, candidate)?;
            } else if is_named(&name, piece.file.base_name())
                && let Some(fault) = candidate.fault(piece.file)?
            {
                self.note(format!("{name} {fault}"));
            }
        }
        let mut archives: Vec<_> = self.wanted.iter().filter_map(|piece| piece.archive).collect();
        archives.dedup();
        for archive in archives {
            if is_any(candidate, archive, may_go_by_name)? {
                self.unpack(candidate, archive)?;
            }
        }
        if candidate.input.size() != Some(0)
            && may_go_by_name
            && let Some(fault) = impostor(&candidate.head()?, &name)
        {
            self.note(format!("{name} {fault}"));
        }
        Ok(())
    }

    /// Takes the members of the recipe's own archive by their paths. Its digest, if it has one, vouches for them.
    fn unpack(&mut self, candidate: &Candidate, archive: &File) -> Result<()> {
        let pieces: Vec<_> =
            self.wanted.iter().copied().filter(|piece| piece.archive == Some(archive)).collect();
        let leads_to_one =
            |inner: &str| pieces.iter().any(|piece| piece.file.name.starts_with(&format!("{inner}/")));
        for member in candidate.input.members(&leads_to_one, self.context)? {
            if let Some(&piece) = pieces.iter().find(|piece| piece.file.name == member.path) {
                let mut member = Candidate::new(member.input, self.context);
                if archive.is_pinned() || member.fault(piece.file)?.is_none() {
                    self.keep(piece, &member)?;
                }
            }
        }
        Ok(())
    }

    /// Searches what `candidate` holds, if it is an archive or is compressed.
    fn open(&mut self, candidate: &Candidate, depth: usize) -> Result<()> {
        let input = &candidate.input;
        let inner = if candidate.is_archive() {
            input.members(&|_| false, self.context)?.into_iter().map(|member| member.input).collect()
        } else if candidate.is_compressed()? {
            let largest = self.wanted.iter().map(|piece| piece.file.size.unwrap_or(u64::MAX)).max();
            let enough = largest.unwrap_or(0).saturating_add(1);
            vec![input.spool(Box::new(input.open()?.take(enough)), self.context)?]
        } else {
            Vec::new()
        };
        let mut inner: Vec<_> = inner.into_iter().map(|input| Candidate::new(input, self.context)).collect();
        self.search(&mut inner, depth + 1)
    }

    fn keep(&mut self, piece: Piece<'a>, candidate: &Candidate) -> Result<()> {
        // A sound copy stays, for whoever reads it. Any other is replaced, so that adopting mends the cache.
        let is_sound = match piece.find_in(self.bucket, self.context).filter(|_| piece.file.is_pinned()) {
            Some(path) => is_any(
                &mut Candidate::new(Input::file(&path, self.context)?, self.context),
                piece.file,
                false,
            )?,
            None => false,
        };
        if !is_sound {
            let mut draft =
                Draft::new(self.bucket, &piece.recipe.name, piece.file.base_name(), self.context)?;
            candidate.copy(&mut draft.file)?;
            draft.publish(&piece.key(), |_| self.bucket != Bucket::Adopted)?;
        }
        self.wanted.retain(|wanted| !std::ptr::eq(wanted.file, piece.file));
        self.taken.push((piece, candidate.input.name.to_string()));
        Ok(())
    }
}

/// Whether `candidate` is `file` or one of its copies.
fn is_any(candidate: &mut Candidate, file: &File, may_go_by_name: bool) -> Result<bool> {
    file.with_copies().try_fold(false, |found, file| Ok(found || is(candidate, file, may_go_by_name)?))
}

/// Whether `candidate` is `file`: by its digest, or else by its name.
fn is(candidate: &mut Candidate, file: &File, may_go_by_name: bool) -> Result<bool> {
    if file.is_pinned() {
        return Ok(candidate.difference(file)?.is_none());
    }
    Ok(may_go_by_name && is_named(&candidate.input.name, &file.name) && candidate.fault(file)?.is_none())
}

fn is_named(path: &str, name: &str) -> bool {
    std::path::Path::new(path).ends_with(name)
}
