//! Files of the Hugging Face hub. A revision is pinned to its commit once, and all else is asked of that commit.

use std::io::{Read, Write};
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::digest::{Algorithm, Candidate};
use super::http::{self, Miss, Response, in_turn};
use super::kept::Draft;
use super::transfer::Transfer;
use super::url::{encode_path, encode_segment, identity};
use crate::cache::{Bucket, Label, key};
use crate::input::Input;
use crate::{Context, Error, Result};

/// A page lists 1,000 files, in well under a megabyte.
const MAX_PAGES: usize = 10_000;
const MAX_PAGE_SIZE: u64 = 64 << 20;

/// A model's or a data set's repository, at a revision.
#[derive(Clone, Debug)]
pub struct Repo {
    /// `models` or `datasets`.
    kind: &'static str,
    name: String,
    revision: String,
}

/// A file as the hub describes it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub path: String,
    pub size: Option<u64>,
    /// The SHA-256 of a large file, or a small one's id in Git.
    pub digest: Option<String>,
}

impl Repo {
    /// The model `OWNER/NAME[@REVISION]`. Nothing is asked yet.
    pub fn model(name: &str) -> Result<Self> {
        Self::new("models", name)
    }

    /// The data set `OWNER/NAME[@REVISION]`. Nothing is asked yet.
    pub fn dataset(name: &str) -> Result<Self> {
        Self::new("datasets", name)
    }

    fn new(kind: &'static str, spec: &str) -> Result<Self> {
        let (name, revision) = spec.split_once('@').unwrap_or((spec, "main"));
        let revision = percent_decode_str(revision).decode_utf8_lossy().into_owned();
        let is_word = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
        if !(is_plain(name) && is_plain(&revision) && name.chars().all(is_word))
            || name.split('/').count() > 2
        {
            return Err(Error::argument(format!("{spec} is not the name of a repository on the hub"))
                .with_hint("write OWNER/NAME, or OWNER/NAME@REVISION"));
        }
        Ok(Self { kind, name: name.into(), revision })
    }

    /// A local copy of the file `path`, or none if the repository has no such file.
    ///
    /// The first call asks the hub which commit the revision is, except offline, and later calls keep to that one.
    pub fn file(&mut self, path: &str, context: &Context) -> Result<Option<PathBuf>> {
        if !is_plain(path) {
            return Err(Error::argument(format!("{path} is not a path within a repository")));
        }
        self.pin(context, |repo| Ok(repo.describe(path, context)?.0))?;
        let of_client = |folder| self.in_client_cache(&[folder, &self.revision, path], context);
        if let Some(copy) = of_client("snapshots") {
            return Ok(Some(copy));
        } else if of_client(".no_exist").is_some() {
            return Ok(None);
        }
        let entry = self.remember(&path, context, || None, || Ok(self.describe(path, context)?.1))?;
        entry.map(|entry| self.download(&entry, context)).transpose()
    }

    /// The files in `folder`, and with `recursive` all under it.
    pub(super) fn list(&mut self, folder: &str, recursive: bool, context: &Context) -> Result<Vec<Entry>> {
        #[derive(Deserialize)]
        struct Revision {
            sha: String,
        }
        #[derive(Deserialize)]
        struct Listed {
            r#type: String,
            path: String,
            size: Option<u64>,
            oid: Option<String>,
            lfs: Option<Large>,
        }
        #[derive(Deserialize)]
        struct Large {
            oid: String,
        }
        self.pin(context, |repo| {
            let url = repo.api("revision", context) + "?expand=sha";
            Ok(repo
                .ask(context, || read::<Revision>(http::get(&url, Vec::new(), false, context)?, context))?
                .sha)
        })?;
        let list = || {
            let tree = format!("{}/{}", self.api("tree", context), encode_segment(folder));
            let mut url = format!("{}?recursive={recursive}", tree.trim_end_matches('/'));
            let mut entries = Vec::new();
            for number in 0..MAX_PAGES {
                let (next, page) =
                    self.ask(context, || match http::get(&url, Vec::new(), false, context)? {
                        response if number == 0 && lacks_entry(&response) => Ok((None, Vec::new())),
                        response => Ok((response.next_page(&url), read::<Vec<Listed>>(response, context)?)),
                    })?;
                let files = page.into_iter().filter(|listed| listed.r#type == "file");
                entries.extend(files.map(|Listed { path, size, oid, lfs, .. }| Entry {
                    path,
                    size,
                    digest: lfs.map(|lfs| lfs.oid).or(oid).filter(|digest| is_digest(digest)),
                }));
                let Some(next) = next else { return Ok(entries) };
                url = next;
            }
            Err(self
                .failure(format!("its listing has over {MAX_PAGES} pages"))
                .with_hint("name a folder in it"))
        };
        self.remember(&(folder, recursive), context, || None, list)
    }

    /// A local copy of `entry`, which this repository has listed.
    pub(super) fn download(&self, entry: &Entry, context: &Context) -> Result<PathBuf> {
        let (url, owner) = (self.url(&entry.path, context), self.to_string());
        let version = entry.digest.clone().unwrap_or_else(|| format!("{:?}", identity(&url)));
        let key = key(&(&owner, &entry.path, version));
        let look = || {
            let of_client = || {
                let blob = self.in_client_cache(&["blobs", entry.digest.as_ref()?], context);
                let copy = blob
                    .or_else(|| self.in_client_cache(&["snapshots", &self.revision, &entry.path], context));
                copy.filter(|copy| copy.metadata().is_ok_and(|meta| Some(meta.len()) == entry.size))
            };
            kept(&key, context).or_else(of_client)
        };
        context.cache().get_or_build(&key, &entry.path, look, || {
            let transfer = Transfer {
                url: &url,
                owner: &owner,
                name: entry.path.rsplit('/').next().unwrap_or_default(),
                is_pinned: entry.digest.is_some(),
                max_size: entry.size.map_or(u64::MAX, |size| size.saturating_add(1 << 20)),
                cached: None,
                context,
            };
            self.ask(context, || {
                transfer.run(|draft| {
                    entry.check(Candidate::new(
                        Input::file(draft.path(), context)?.named(&entry.path),
                        context,
                    ))?;
                    Ok(draft.publish(&key, |_| true)?)
                })
            })?;
            look().ok_or_else(|| Error::store(format!("the copy of {} has gone from the cache", entry.path)))
        })
    }

    /// Where the hub serves the file `path`.
    pub(super) fn url(&self, path: &str, context: &Context) -> String {
        let kind = if self.kind == "models" { String::new() } else { format!("/{}", self.kind) };
        let (revision, path) = (encode_segment(&self.revision), encode_path(path));
        format!("{}{kind}/{}/resolve/{revision}/{path}", context.hub.base(), self.name)
    }

    fn api(&self, route: &str, context: &Context) -> String {
        let revision = encode_segment(&self.revision);
        format!("{}/api/{}/{}/{route}/{revision}", context.hub.base(), self.kind, self.name)
    }

    /// Makes the revision a commit, unless it is one.
    fn pin(&mut self, context: &Context, ask: impl Fn(&Self) -> Result<String>) -> Result<()> {
        if !is_digest(&self.revision) {
            let of_client =
                || fs_err::read_to_string(self.in_client_cache(&["refs", &self.revision], context)?).ok();
            let checked = |commit: String| match is_digest(commit.trim()) {
                true => Ok(commit.trim().to_owned()),
                false => Err(self.failure("the answer names no commit").with_hint("check HF_ENDPOINT")),
            };
            self.revision = checked(self.remember(&(), context, of_client, || checked(ask(self)?))?)?;
        }
        Ok(())
    }

    /// The commit that the revision is, and the file `path` if it has one.
    fn describe(&self, path: &str, context: &Context) -> Result<(String, Option<Entry>)> {
        self.ask(context, || {
            let response = http::head(&self.url(path, context), context)?;
            let commit = response.header("x-repo-commit").unwrap_or_default().into();
            // Some mirrors give no error code.
            let is_bare = response.status() == 404 && response.header("x-error-code").is_none();
            if lacks_entry(&response) || is_bare && is_digest(&self.revision) {
                return Ok((commit, None));
            } else if !response.status().is_success() && !response.status().is_redirection() {
                return Err(response.refusal());
            }
            let own = |name| response.header(name).filter(|_| response.status().is_success());
            let tag = response.header("x-linked-etag").or(own("etag")).unwrap_or_default();
            let digest = Some(tag.trim_start_matches("W/").trim_matches('"')).filter(|tag| is_digest(tag));
            let size =
                response.header("x-linked-size").or(own("content-length")).and_then(|size| size.parse().ok());
            Ok((commit, Some(Entry { path: path.into(), size, digest: digest.map(String::from) })))
        })
    }

    /// What the hub says on `question`. Its last answer serves offline, and for good where it is about a commit.
    fn remember<T: Serialize + DeserializeOwned>(
        &self,
        question: &impl Serialize,
        context: &Context,
        of_client: impl Fn() -> Option<T>,
        ask: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let key = key(&(identity(context.hub.base()), self.to_string(), &self.revision, question));
        let last = kept(&key, context).and_then(|path| fs_err::read(path).ok()).unwrap_or_default();
        if (is_digest(&self.revision) || is_offline(context))
            && let Some(answer) = serde_json::from_slice(&last).ok().or_else(of_client)
        {
            return Ok(answer);
        }
        let answer = ask().map_err(|error| match last.is_empty() {
            true => error,
            false => {
                error.with_hint("HF_HUB_OFFLINE=1 uses the revision in the cache, which may be out of date")
            }
        })?;
        let json = serde_json::to_vec(&answer).map_err(Error::store)?;
        if json != last {
            context.cache().in_use(|| {
                let mut draft = Draft::new(Bucket::Downloads, &self.to_string(), "listing.json", context)?;
                draft.file.write_all(&json).map_err(Error::writing)?;
                draft.publish(&key, |_| false)
            })?;
        }
        Ok(answer)
    }

    /// Makes a request, and again while its failure may pass.
    fn ask<T>(&self, context: &Context, request: impl Fn() -> Result<T, Miss>) -> Result<T> {
        if is_offline(context) {
            let switch = if context.offline { "TEXTMILL_OFFLINE" } else { "HF_HUB_OFFLINE" };
            return Err(self.failure(format!("not in the cache, and {switch} forbids the network")));
        }
        let mut answer = None;
        let causes = in_turn(&[()], context, |_| true, |_| request().map(|found| answer = Some(found)))?;
        answer.ok_or_else(|| self.failure(causes.into_iter().map(|(_, cause)| cause).collect::<String>()))
    }

    fn failure(&self, cause: impl std::fmt::Display) -> Error {
        Error::download(format!("cannot get {self}@{}: {cause}", self.revision))
    }

    /// A file that Hugging Face's own client keeps for this repository.
    fn in_client_cache(&self, names: &[&str], context: &Context) -> Option<PathBuf> {
        let folder = format!("{}--{}", self.kind, self.name.replace('/', "--"));
        let path = Some(names.join("/")).filter(|path| is_plain(path))?;
        Some(context.hub.cache_dir.as_ref()?.join(folder).join(path)).filter(|path| path.is_file())
    }
}

impl std::fmt::Display for Repo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "hf://{}/{}", self.kind, self.name)
    }
}

impl Entry {
    fn check(&self, mut copy: Candidate) -> Result<(), Miss> {
        let expected = self.digest.as_deref().unwrap_or_default().to_lowercase();
        let algorithms: &[Algorithm] = match expected.len() {
            40 => &[Algorithm::GitSha1],
            64 => &[Algorithm::Sha256, Algorithm::GitSha256],
            _ => &[],
        };
        let mut is_sound = algorithms.is_empty();
        for &algorithm in algorithms {
            is_sound = is_sound || copy.digest(algorithm)? == expected;
        }
        if is_sound && self.size.is_none_or(|size| Some(size) == copy.input.size()) {
            return Ok(());
        }
        let fault = super::digest::impostor(&copy.head()?, &self.path);
        let fault = fault.as_deref().unwrap_or("has another size or digest than the hub lists");
        Err(Miss::Lasting(format!("the download of {} {fault}", self.path)))
    }
}

fn read<T: DeserializeOwned>(response: Response, context: &Context) -> Result<T, Miss> {
    if response.status() != 200 {
        return Err(response.refusal());
    }
    let mut json = Vec::new();
    response.body(context)?.take(MAX_PAGE_SIZE + 1).read_to_end(&mut json).map_err(Miss::of_read)?;
    if json.len() as u64 > MAX_PAGE_SIZE {
        return Err(Miss::Lasting(format!("the answer is over {} MiB long", MAX_PAGE_SIZE >> 20)));
    }
    serde_json::from_slice(&json)
        .map_err(|_| Miss::Lasting("the answer is not a hub's; check HF_ENDPOINT".into()))
}

fn lacks_entry(response: &Response) -> bool {
    response.status() == 404 && response.header("x-error-code") == Some("EntryNotFound")
}

fn kept(key: &str, context: &Context) -> Option<PathBuf> {
    Label::of_whole(&context.cache().bucket(Bucket::Downloads).join(key)).map(|(_, path)| path)
}

fn is_offline(context: &Context) -> bool {
    context.offline || context.hub.offline
}

fn is_digest(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether `path` stays within the folder that it is joined to.
fn is_plain(path: &str) -> bool {
    !path.contains('\\') && path.split('/').all(|name| !matches!(name, "" | "." | ".."))
}
