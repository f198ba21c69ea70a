//! Running one step over many parts: several side by side, under one account of progress and of failures.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::job::Job;
use super::plan::Plan;
use crate::parallel::{in_any_order, lock};
use crate::{Context, Error, ErrorKind, Progress, Result, Step};

/// What a step may use for one part.
pub(super) struct Lane<'a> {
    pub part: usize,
    pub threads: usize,
    /// Takes the part's own progress.
    pub context: Context,
    pub tokens: &'a AtomicU64,
}

/// Runs `step` on each of `parts`. With `goes_on`, a part with bad input does not hold up the others.
pub(super) fn each_part(
    plan: &Plan,
    parts: &[usize],
    job: &Job,
    goes_on: bool,
    step: impl Fn(&Lane) -> Result<()> + Sync,
) -> Result<()> {
    let inputs = |&part: &usize| &plan.parts[part].inputs;
    // Parts side by side share no reader, writer or decompressor to wait for. Streams go in turn.
    let lanes = if plan.is_repeatable && goes_on { job.threads.min(parts.len()).max(1) } else { 1 };
    // Those that run together share the threads by their sizes.
    let threads_for = |index: usize| {
        let size = |part: &usize| inputs(part).size().unwrap_or(1).max(1) as f64;
        let together: f64 = parts[index - index % lanes..].iter().take(lanes).map(size).sum();
        ((job.threads as f64 * size(&parts[index]) / together).round() as usize).max(1)
    };
    let meter = Arc::new(Meter {
        context: job.context.clone(),
        total: parts.iter().map(|part| inputs(part).size()).sum(),
        done: AtomicU64::new(0),
        tokens: AtomicU64::new(0),
    });
    let (mut waiting, failures) = (parts.iter(), Mutex::new(Vec::new()));
    in_any_order(
        &mut vec![0; lanes],
        |part| Ok(waiting.next().map(|next| *part = *next).is_some()),
        |&mut part, index| {
            let context = meter.clone().watch(inputs(&part).size());
            match step(&Lane { part, threads: threads_for(index as usize), context, tokens: &meter.tokens }) {
                Err(error) if goes_on && error.kind() == ErrorKind::Input => {
                    lock(&failures).push((part, error));
                    job.context.check()
                }
                result => result,
            }
        },
    )?;
    let mut failures = std::mem::take(&mut *lock(&failures));
    failures.sort_by_key(|&(part, _)| part);
    let Some((_, first)) = failures.first() else { return Ok(()) };
    const SHOWN: usize = 10;
    let mut lines = Vec::from_iter(failures.iter().take(SHOWN).map(|(_, error)| error.message().to_owned()));
    lines.extend(
        (failures.len() > SHOWN).then(|| format!("and {} more parts failed", failures.len() - SHOWN)),
    );
    let next = "the other parts' work is kept: run this again once the file is mended, or leave it out with --exclude";
    Err(Error::input(lines.join("\n"))
        .with_hint(Vec::from_iter(first.hint().into_iter().chain([next])).join("; ")))
}

/// The progress of a step over all its parts, in bytes of input.
struct Meter {
    context: Context,
    total: Option<u64>,
    done: AtomicU64,
    tokens: AtomicU64,
}

impl Meter {
    /// A context that turns the progress of one part of `size` bytes into the step's.
    fn watch(self: Arc<Self>, size: Option<u64>) -> Context {
        let counted = AtomicU64::new(0);
        self.context.clone().on_progress(move |progress| {
            if !matches!(progress.step, Step::Read | Step::Write) {
                return self.context.notify(progress);
            }
            let share =
                |(size, total): (u64, u64)| (progress.done as f64 / total as f64 * size as f64) as u64;
            let of_part = size.zip(progress.total).map_or(progress.done, share);
            let more = of_part.saturating_sub(counted.fetch_max(of_part, Relaxed));
            let (done, tokens) = (self.done.fetch_add(more, Relaxed) + more, Some(self.tokens.load(Relaxed)));
            self.context.notify(Progress { done, total: self.total, tokens, ..progress });
        })
    }
}
