//! A job's steps as calls of their own, for any queue of tasks on machines that share the output's disk.

use std::num::NonZeroUsize;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::job::Job;
use super::plan::Plan;
use super::seen::Seen;
use super::steps::Steps;
use super::target::{Target, work_beside};
use super::work::Work;
use super::{Prepared, build};
use crate::read::{Dataset, Layout, Located, Source, Sources};
use crate::{Context, Error, Options, Result};

const FILE: &str = "plan.json";

/// What there is to do for a store.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Planned {
    /// The number of parts.
    pub parts: usize,
    /// The parts that are still to be scanned.
    pub scan: Vec<usize>,
    /// The parts that are still to be finished.
    pub finish: Vec<usize>,
}

/// A step of a planned job. Until the commit, each may be taken again, or in two places at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// Check that this machine sees the plan and its input, and has the same textmill
    Check,
    /// Count some parts
    Scan,
    /// Settle the vocabularies, once all parts are scanned
    Merge,
    /// Write the ids of some parts, after the merge
    Finish,
    /// Publish the store, once all parts are finished
    Commit,
}

/// The call that was planned, in a form that means the same in any folder.
#[derive(Serialize, Deserialize)]
struct Call {
    version: String,
    sources: Sources,
    options: Options,
    /// Of the plan's parts. None if the store was up to date.
    key: Option<String>,
    /// The fingerprint and the files of a store that was up to date.
    ready: Option<(String, Layout)>,
}

/// Plans [`prepare`](super::prepare) for [`step`], keeping what earlier runs finished. `options.out` must be set.
pub fn plan(
    sources: impl IntoIterator<Item = impl Into<Source>>,
    options: &Options,
    context: &Context,
) -> Result<Planned> {
    let (sources, options) = Sources::anchor(sources.into_iter().map(Into::into), options)?;
    let located = Located::new(sources.to_vec(), &options, None, context)?;
    let (job, target) = (Job::new(&located.options, context)?, Target::new(&located.options, context));
    let out = target.out().ok_or_else(|| {
        Error::argument("a job for several machines needs --out")
            .with_hint("name a folder on a disk that they all share")
    })?;
    let seen = Seen::new(&located, &job, &target)?
        .ok_or_else(|| Error::argument("a pipe cannot be read by several machines"))?;
    drop(target.start(&job.recorded_options)?);
    let (work, mut planned, mut key) = (Work::open(&work_beside(out), true)?, Planned::default(), None);
    let ready = seen.look().map(|found| (found.corpus.fingerprint().to_owned(), found.layout));
    if ready.is_none() {
        if !seen.wait_until_settled() {
            std::thread::sleep(crate::cache::COARSE_TICK);
        }
        let dataset = Dataset::new(located, &job.reading, context)?;
        let plan = Plan::new(&dataset, &job)?;
        let steps = Steps::new(&dataset, &plan, &job, &work)?;
        steps.start(Some(&seen))?;
        (planned, key) = (
            Planned { parts: plan.parts.len(), scan: steps.unscanned(), finish: steps.unfinished() },
            Some(plan.key()),
        );
    }
    let call = Call { version: env!("CARGO_PKG_VERSION").into(), sources, options, key, ready };
    let (aside, json) = (work.start()?, serde_json::to_vec_pretty(&call).map_err(Error::argument)?);
    let written = fs_err::write(aside.path().join(FILE), json);
    written
        .and_then(|()| fs_err::rename(aside.path().join(FILE), work.path(FILE)))
        .map_err(Error::writing)?;
    Ok(planned)
}

/// Takes one step of the job that was planned for `out`. `parts` are for scanning and finishing, and those past
/// the last are passed over, so that an array of tasks may be too long. The commit returns the store.
pub fn step(
    out: &Path,
    stage: Stage,
    parts: &[usize],
    threads: Option<NonZeroUsize>,
    context: &Context,
) -> Result<Option<Prepared>> {
    let out = Target::new(&Options { out: Some(out.into()), ..Options::default() }, context).path("");
    let Call { sources, options, key, ready, .. } = read_call(&out)?;
    let located = Located::new(
        sources.to_vec(),
        &Options { threads, out: Some(out.clone()), ..options },
        None,
        context,
    )?;
    let (job, target) = (Job::new(&located.options, context)?, Target::new(&located.options, context));
    let changed = || {
        Error::input(
            "the input is not what it was when the job was planned, or this machine sees other files",
        )
        .with_hint("plan it again; downloads need a TEXTMILL_CACHE that all machines share")
    };
    if stage == Stage::Commit {
        let seen = Seen::new(&located, &job, &target)?;
        if let Some((fingerprint, layout)) = ready {
            Work::open(&work_beside(&out), true)?.close();
            let prepared = Prepared { corpus: crate::open(&out)?, layout, reused: true };
            return (prepared.corpus.fingerprint() == fingerprint)
                .then_some(Some(prepared))
                .ok_or_else(changed);
        }
        let check = |steps: &Steps, plan: &Plan| {
            if Some(plan.key()) == key { steps.require(steps.unfinished(), "finish") } else { Err(changed()) }
        };
        return build(located, &job, &target, seen.as_ref(), Some(&check)).map(Some);
    }
    let Some(key) = key else { return Ok(None) };
    let dataset = Dataset::new(located, &job.reading, context)?;
    let (plan, work) = (Plan::new(&dataset, &job)?, Work::open(&work_beside(&out), true)?);
    if plan.key() != key {
        return Err(changed());
    }
    let parts = Vec::from_iter(parts.iter().copied().filter(|&part| part < plan.parts.len()));
    let steps = || Steps::new(&dataset, &plan, &job, &work);
    match stage {
        Stage::Scan => steps()?.scan(&parts)?,
        Stage::Merge => steps()?.merge()?,
        Stage::Finish => steps()?.finish(&parts)?,
        Stage::Check | Stage::Commit => {}
    }
    Ok(None)
}

fn read_call(out: &Path) -> Result<Call> {
    #[derive(Deserialize)]
    struct Version {
        version: String,
    }
    let json = fs_err::read(work_beside(out).join(FILE)).map_err(|cause| {
        Error::store(format!("this machine sees no plan for {}: {cause}", out.display())).with_hint(
            "a commit ends a plan; make one with `textmill plan`, with --out on a disk that all machines share",
        )
    })?;
    let unreadable = |cause| {
        Error::store(format!("the plan for {} is damaged: {cause}", out.display())).with_hint("plan it again")
    };
    let (Version { version }, own) =
        (serde_json::from_slice(&json).map_err(unreadable)?, env!("CARGO_PKG_VERSION"));
    if version != own {
        return Err(Error::store(format!(
            "the job was planned with textmill {version}, and this machine has {own}"
        ))
        .with_hint("install the same version everywhere"));
    }
    serde_json::from_slice(&json).map_err(unreadable)
}
