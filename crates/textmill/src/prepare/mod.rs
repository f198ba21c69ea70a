//! Joining the stages: sources in, a published store out.

mod cluster;
mod coder;
mod columns;
mod job;
mod lanes;
mod numberings;
mod passes;
mod plan;
mod seen;
mod spill;
mod steps;
mod subwords;
mod target;
#[cfg(test)]
mod tests;
mod unknown;
mod work;

pub use self::cluster::{Planned, Stage, plan, step};
use self::job::{Job, VocabSource};
use self::plan::Plan;
use self::seen::Seen;
use self::steps::Steps;
use self::target::Target;
use self::work::Work;
use crate::cache::{Bucket, Label, key};
use crate::catalog::Recipe;
use crate::read::{Dataset, Layout, Located, Source};
use crate::store::{Manifest, Notes};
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
    prepare_if(sources, options, &|_, _| Ok(()), context)
}

/// Judges a store by its splits' names, and by the size of its vocabulary if that is known beforehand.
pub(crate) type Fit<'a> = &'a (dyn Fn(&[&str], Option<usize>) -> Result<()> + Sync);

/// As [`prepare_with`], refusing before any work what does not `fit`.
pub(crate) fn prepare_if(
    sources: impl IntoIterator<Item = impl Into<Source>>,
    options: &Options,
    fit: Fit,
    context: &Context,
) -> Result<Prepared> {
    let located = Located::new(sources.into_iter().map(Into::into).collect(), options, None, context)?;
    let job = Job { fit: Some(fit), ..Job::new(&located.options, context)? };
    run(located, &job)
}

fn run(located: Located, job: &Job) -> Result<Prepared> {
    let target = Target::new(&located.options, job.context);
    let Some(seen) = Seen::new(&located, job, &target)? else {
        return build(located, job, &target, None, None);
    };
    // Jobs for one folder share its work folder, whatever their input.
    let (name, lock) =
        (located.name.clone(), target.out().map_or(seen.key().into(), |out| key(&out.as_os_str())));
    job.context.cache().get_or_build(
        &lock,
        &name,
        || seen.look(),
        || build(located, job, &target, Some(&seen), None),
    )
}

/// Checks that other processes have taken every step before the commit.
type DoneElsewhere<'a> = &'a dyn Fn(&Steps, &Plan) -> Result<()>;

fn build(
    located: Located,
    job: &Job,
    target: &Target,
    seen: Option<&Seen>,
    elsewhere: Option<DoneElsewhere>,
) -> Result<Prepared> {
    let (aside, name) = (target.start(&job.recorded_options)?, located.name.clone());
    // A recipe's counts hold for its own options and files only.
    let is_own = |recipe: &&Recipe| {
        job::shaping(&recipe.options)
            == Options { part_size: recipe.options.part_size, ..job::shaping(&located.options) }
    };
    let recipe = located.recipe().filter(|_| !located.has_files()).filter(is_own).cloned();
    let notes = notes_on(&located, job);
    let settled = seen.filter(|seen| seen.wait_until_settled());

    let mut dataset = Dataset::new(located, &job.reading, job.context)?;
    // Text is read once to learn a BPE, and again to encode it.
    for split in dataset.splits.iter_mut().filter(|_| matches!(job.vocab, VocabSource::Bpe)) {
        for input in split.inputs.iter_mut().chain(&mut split.targets) {
            *input = input.repeatable(job.context)?;
        }
    }
    let plan = Plan::new(&dataset, job)?;
    let in_cache = |seen: &Seen| job.context.cache().bucket(Bucket::Partial).join(seen.key());
    let lasting = target.out().map(target::work_beside).or(seen.map(in_cache));
    // A job of one part a split has nothing to resume, and fresh files cannot yet be told from their next versions.
    let is_resumable = |folder: &std::path::PathBuf| {
        settled.is_some() && (plan.parts.len() > plan.splits.len() || folder.exists())
    };
    let work = match lasting.filter(|folder| elsewhere.is_some() || is_resumable(folder)) {
        Some(folder) => {
            Work::open(&folder, true).inspect(|_| _ = Label { name, ..Label::default() }.write(&folder))?
        }
        None => Work::open(&aside.path().join(".work"), false)?,
    };
    let steps = Steps::new(&dataset, &plan, job, &work)?;
    let splits = Vec::from_iter(dataset.splits.iter().map(|split| split.name.as_str()));
    job.fit.map_or(Ok(()), |fit| fit(&splits, steps.vocab_size()))?;
    let leftovers = match elsewhere {
        Some(check) => check(&steps, &plan).map(|()| None)?,
        None => steps.start(settled).and_then(|()| steps.run()).map(Some)?,
    };
    let (manifest, parts) = std::thread::scope(|scope| {
        // Freeing the pages of large files and tables takes as long as the fingerprints do.
        scope.spawn(|| drop(leftovers));
        steps.commit(aside.path(), notes)
    })?;
    drop(steps);
    recipe.map_or(Ok(()), |recipe| check_counts(&recipe, &manifest))?;
    seen.map_or(Ok(()), Seen::check_unchanged)?;
    // Ctrl-C also ends the program that feeds a pipe, which looks like the end of the input.
    job.context.check()?;

    let work = if work.is_kept {
        Some(work)
    } else {
        work.close();
        None
    };
    let path = target.publish(aside, &manifest)?;
    // Before the store is mapped, since Windows then removes no other link to its files.
    work.into_iter().for_each(Work::close);
    let prepared = Prepared { corpus: crate::open(path)?, layout: dataset.layout(), reused: false };
    settled.inspect(|seen| seen.remember(&prepared, &parts));
    Ok(prepared)
}

/// The names of the corpus and the tokenizer. Users' own files go unnamed, since a store holds no path.
fn notes_on(located: &Located, job: &Job) -> Notes {
    let is_on_hub = |name: &String| !std::path::Path::new(name).exists();
    let (tokenizer, vocab) = match &job.vocab {
        VocabSource::Pretrained(_) => (job.options.tokenizer.clone().filter(is_on_hub), None),
        VocabSource::Store(lender) => (lender.manifest().notes.tokenizer.clone(), Some("store".into())),
        VocabSource::WordList(_) => (None, Some("list".into())),
        VocabSource::Train | VocabSource::Bytes | VocabSource::Bpe => (None, None),
    };
    let notes = Notes { tokenizer, vocab, ..Notes::default() };
    let Some(Recipe { name, variant, citation, .. }) = located.recipe() else { return notes };
    let variant = variant.as_ref().map(|variant| format!(":{variant}")).unwrap_or_default();
    Notes {
        corpus: Some(format!("{name}{variant}{}", if located.has_files() { "+own-files" } else { "" })),
        citation: Some(citation.clone()).filter(|citation| !citation.is_empty()),
        ..notes
    }
}

fn check_counts(recipe: &Recipe, manifest: &Manifest) -> Result<()> {
    let of_splits = manifest.splits.iter().flat_map(|split| {
        let (records, tokens) =
            recipe.split(&split.name).map_or((None, None), |own| (own.records, own.tokens));
        [("records", records, split.records), ("tokens", tokens, split.tokens)]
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
