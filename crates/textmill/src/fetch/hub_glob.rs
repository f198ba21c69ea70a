//! `hf://datasets/OWNER/REPO[@REVISION]/GLOB`: some files of a data set on the hub.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::hub::{Entry, Repo};
use super::select::Selector;
use crate::input::{Input, is_sidecar};
use crate::parallel::in_any_order;
use crate::{Context, Error, Result, Step};

pub(crate) const SCHEME: &str = "hf://";
const SIDE_BY_SIDE: usize = 8;
/// What a repository holds beside its data, less the README, which is told apart as in any folder.
const NOT_DATA: [&str; 5] =
    ["dataset_info.json", "dataset_infos.json", "dataset_dict.json", "dummy_data.zip", "config.json"];

/// The files that an address selects, sorted by path.
pub(crate) struct HubFiles {
    repo: Repo,
    entries: Vec<Entry>,
    /// Whether the address is that of one file.
    pub is_one: bool,
}

/// The repository and the glob of `address`.
pub(super) fn parse(address: &str) -> Result<(Repo, &str)> {
    let wrong = || {
        Error::argument(format!("{address} is not the address of a data set on the hub"))
            .with_hint("write hf://datasets/OWNER/REPO/GLOB, with @REVISION after REPO to choose one")
    };
    let rest = address.strip_prefix("hf://datasets/").ok_or_else(wrong)?.trim_end_matches('/');
    // The hub's own revisions have slashes in them.
    let is_ref =
        |revision: &str| ["refs/convert/", "refs/pr/"].iter().any(|start| revision.starts_with(start));
    let names = if rest.split_once('@').is_some_and(|(_, revision)| is_ref(revision)) { 4 } else { 2 };
    let (repo, glob) = rest.split_at(rest.match_indices('/').nth(names - 1).map_or(rest.len(), |(at, _)| at));
    Ok((Repo::dataset(repo).map_err(|_| wrong())?, glob.trim_start_matches('/')))
}

impl HubFiles {
    /// Asks the hub which files `address` selects. A folder selects all that it holds.
    pub fn list(address: &str, context: &Context) -> Result<Self> {
        let (mut repo, glob) = parse(address)?;
        let literal = &glob[..glob.find(['*', '?', '[']).unwrap_or(glob.len())];
        let parent = literal.rsplit_once('/').unwrap_or_default().0;
        let is_literal = literal == glob;
        if is_literal && !glob.is_empty() {
            let entries = Vec::from_iter(
                repo.list(parent, false, context)?.into_iter().filter(|entry| entry.path == glob),
            );
            if !entries.is_empty() {
                return Ok(Self { repo, entries, is_one: true });
            }
        }
        let selector = Selector::new(if glob.is_empty() { "*" } else { glob })?;
        let is_data = |path: &str| {
            let is_script = path.ends_with(".py") && !glob.ends_with(".py");
            !is_script && !path.split('/').any(|name| is_sidecar(name) || NOT_DATA.contains(&name))
        };
        let listed = repo.list(if is_literal { glob } else { parent }, true, context)?;
        let (mut entries, others): (Vec<_>, Vec<_>) = listed
            .into_iter()
            .filter(|entry| is_data(&entry.path))
            .partition(|entry| selector.selects(&entry.path));
        if entries.is_empty() {
            let some = Vec::from_iter(others.iter().take(5).map(|entry| entry.path.as_str())).join(", ");
            let hint = if some.is_empty() {
                "check the path".into()
            } else {
                format!("it has files such as {some}")
            };
            return Err(Error::input(format!("no file matches {address}")).with_hint(hint));
        }
        entries.sort_by(|a, b| a.path.split('/').cmp(b.path.split('/')));
        Ok(Self { repo, entries, is_one: false })
    }

    /// Each file's path in the repository.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.path.as_str())
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.entries.retain(|entry| keep(&entry.path));
    }

    /// A local copy of each file. Several download side by side, and their progress is told as one.
    pub fn download(&self, context: &Context) -> Result<Vec<PathBuf>> {
        let total: Option<u64> =
            self.entries.iter().try_fold(0, |sum: u64, entry| sum.checked_add(entry.size?));
        let sum = Arc::new(AtomicU64::new(0));
        let download = |entry: &Entry| {
            let (outer, name, sum, own) =
                (context.clone(), self.repo.to_string(), sum.clone(), AtomicU64::new(0));
            let context = context.clone().on_progress(move |progress| match progress.step {
                Step::Download => {
                    let more = progress.done.saturating_sub(own.fetch_max(progress.done, Relaxed));
                    drop(outer.report(Step::Download, &name, sum.fetch_add(more, Relaxed) + more, total));
                }
                Step::Verify => {}
                step => drop(outer.report(step, progress.subject, progress.done, progress.total)),
            });
            self.repo.download(entry, &context)
        };
        let mut waiting = self.entries.iter();
        in_any_order(
            &mut vec![None; self.entries.len().clamp(1, SIDE_BY_SIDE)],
            |held| {
                *held = waiting.next();
                Ok(held.is_some())
            },
            |held, _| held.map_or(Ok(()), |entry| download(entry).map(drop)),
        )?;
        self.entries.iter().map(|entry| self.repo.download(entry, context)).collect()
    }

    /// Each file as an input that is downloaded when it is first read.
    pub fn on_demand(&self, context: &Context) -> Vec<Input> {
        let input = |entry: &Entry| {
            let (repo, wanted, context) = (self.repo.clone(), entry.clone(), context.clone());
            let version = (&entry.path, entry.digest.clone().unwrap_or_else(|| format!("{repo:?}")));
            Input::on_demand(&entry.path, entry.size.unwrap_or_default(), version, move || {
                repo.download(&wanted, &context)
            })
        };
        self.entries.iter().map(input).collect()
    }
}
