//! Joining the stages: sources in, a published store out.

mod coder;
mod columns;
mod job;
mod numberings;
mod passes;
mod seen;
mod spill;
mod target;
#[cfg(test)]
mod tests;

use self::job::Job;
use self::seen::Seen;
use self::target::Target;
use crate::catalog::Recipe;
use crate::read::{Dataset, Layout, Located, Source};
use crate::store::Manifest;
use crate::{Context, Corpus, Error, Options, Result};

/// What [`prepare_with`] made or found.
#[derive(Clone, Debug)]
pub struct Prepared {
    /// The store.
    pub corpus: Corpus,
    /// Which files went to which split.
    pub layout: Layout,
    /// Whether the store was there already, so that nothing was read.
    pub reused: bool,
}

/// Reads and tokenizes `sources` into a store, and opens it. A repeat with unchanged files returns at once.
pub fn prepare(sources: impl IntoIterator<Item = impl Into<Source>>, options: &Options) -> Result<Corpus> {
    Ok(prepare_with(sources, options, &Context::from_env()?)?.corpus)
}

/// As [`prepare`], with a chosen cache, progress reports and cancelling.
pub fn prepare_with(
    sources: impl IntoIterator<Item = impl Into<Source>>,
    options: &Options,
    context: &Context,
) -> Result<Prepared> {
    let located = Located::new(sources.into_iter().map(Into::into).collect(), options, None, context)?;
    let job = Job::new(&located.options, context)?;
    run(located, &job)
}

fn run(located: Located, job: &Job) -> Result<Prepared> {
    let target = Target::new(&located.options, job.context);
    let Some(seen) = Seen::new(&located, job, &target)? else { return build(located, job, &target, None) };
    let name = located.name.clone();
    job.context.cache().get_or_build(
        seen.key(),
        &name,
        || seen.look(),
        || build(located, job, &target, Some(&seen)),
    )
}

fn build(located: Located, job: &Job, target: &Target, seen: Option<&Seen>) -> Result<Prepared> {
    let aside = target.start(&job.recorded_options)?;
    // A recipe's counts hold for its own options and files only.
    let is_own = |recipe: &&Recipe| job::shaping(&recipe.options) == job::shaping(&located.options);
    let recipe = located.recipe().filter(|_| !located.has_files()).filter(is_own).cloned();
    let is_settled = seen.is_some_and(Seen::wait_until_settled);

    let dataset = Dataset::new(located, &job.reading, job.context)?;
    let manifest = passes::write_store(&dataset, job, aside.path())?;
    recipe.map_or(Ok(()), |recipe| check_counts(&recipe, &manifest))?;
    seen.map_or(Ok(()), Seen::check_unchanged)?;
    // Ctrl-C also ends the program that feeds a pipe, which looks like the end of the input.
    job.context.check()?;

    let prepared =
        Prepared { corpus: target.publish(aside, &manifest)?, layout: dataset.layout(), reused: false };
    if let Some(seen) = seen.filter(|_| is_settled) {
        seen.remember(&prepared);
    }
    Ok(prepared)
}

fn check_counts(recipe: &Recipe, manifest: &Manifest) -> Result<()> {
    let of_splits = manifest.splits.iter().flat_map(|split| {
        let expected = recipe.expected(&split.name);
        [("records", expected.records, split.records), ("tokens", expected.tokens, split.tokens)]
            .map(|(unit, expected, found)| (format!("{unit} in {}", split.name), expected, found))
    });
    let of_vocab =
        ("types".into(), recipe.vocab_size.map(|size| size as u64), manifest.vocabs[0].size as u64);
    match of_splits
        .chain([of_vocab])
        .find(|(_, expected, found)| expected.is_some_and(|expected| expected != *found))
    {
        Some((what, Some(expected), found)) => Err(Error::input(format!(
            "{} has {found} {what}, but its recipe expects {expected}",
            recipe.name
        ))
        .with_hint("check that the files are the ones that the recipe describes")),
        _ => Ok(()),
    }
}
