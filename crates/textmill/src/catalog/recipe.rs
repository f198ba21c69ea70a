//! The form of a recipe, and the checks on one that a user wrote.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::variants;
use crate::{Error, Options, Result};

/// A corpus as data: its files, how they make its splits, and how to read them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// What the corpus is called, in messages and in the cache.
    pub name: String,
    /// What it is, in one line.
    #[serde(default)]
    pub description: String,
    /// The terms that its makers state.
    #[serde(default)]
    pub licence: String,
    /// The work to cite.
    #[serde(default)]
    pub citation: String,
    /// A page for people, where the files can be had by hand.
    pub homepage: Option<String>,
    /// The forms that it comes in, such as languages. `NAME:VARIANT` chooses one.
    #[serde(default)]
    pub variants: Vec<String>,
    /// The form that the rest of this recipe describes.
    pub variant: Option<String>,
    /// The size that the vocabulary must have under the recipe's own options.
    pub vocab_size: Option<usize>,
    /// The options that apply where the caller sets none.
    #[serde(default)]
    pub options: Options,
    /// What the corpus is published as.
    pub files: Vec<File>,
    /// Its splits, in order.
    pub splits: Vec<Split>,
}

/// A published file, or a member of one. Of its digests, the strongest is checked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    /// Its name; for a member, its path within the archive.
    pub name: String,
    /// A local file or folder to read in place. In a recipe's text it is relative to the recipe.
    pub path: Option<PathBuf>,
    /// Where to download it, in the order to try.
    #[serde(default)]
    pub urls: Vec<String>,
    /// Its length in bytes.
    pub size: Option<u64>,
    /// Its SHA-256, in hex.
    pub sha256: Option<String>,
    /// Its SHA-1, in hex.
    pub sha1: Option<String>,
    /// Its MD5, in hex.
    pub md5: Option<String>,
    /// The members to keep in place of this archive. Their digests let them come loose, or in another archive.
    #[serde(default)]
    pub members: Vec<File>,
    /// Other files that serve as well, each by its own digest: the same text, or members, packed another way.
    #[serde(default)]
    pub copies: Vec<File>,
}

/// A part of a corpus, such as `train`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Split {
    /// Its name.
    pub name: String,
    /// Globs over the recipe's files, in which an archive counts as a folder.
    pub files: Vec<String>,
    /// Takes each glob's matches in the order that their archive has them, not sorted.
    #[serde(default)]
    pub archive_order: bool,
    /// The start and end of the bytes to take, where the split is a part of one file.
    pub bytes: Option<[u64; 2]>,
    /// The names of its columns, where they are not those of the option `columns`.
    pub columns: Option<Vec<String>>,
    /// The records that it must have under the recipe's own options.
    pub records: Option<u64>,
    /// The tokens that it must have under the recipe's own options, markers included.
    pub tokens: Option<u64>,
}

impl Recipe {
    /// Reads and checks a user's recipe. Its relative paths are taken from the folder that it lies in.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(path.as_ref(), None, None)
    }

    /// As [`Self::from_file`], in the variant that is `chosen`, or that is the `pair`.
    pub(crate) fn read(path: &Path, chosen: Option<&str>, pair: Option<&str>) -> Result<Self> {
        let invalid = |cause: String| {
            Error::input(format!("{} is not a valid recipe: {cause}", path.display()))
                .with_hint("docs/corpora.md describes the form")
        };
        let text = fs_err::read_to_string(path).map_err(Error::input)?;
        // The parser's own display quotes the line, which may hold a password.
        let mut recipe: Self = Self::parse(&text, chosen, pair)?.map_err(|cause| {
            let message =
                cause.message().split(' ').map(|word| if word.contains("://") { "…" } else { word });
            let line = cause
                .span()
                .map(|span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1);
            let line = line.map(|line| format!("line {line}: ")).unwrap_or_default();
            invalid(format!("{line}{}", message.collect::<Vec<_>>().join(" ")))
        })?;
        recipe.splits.iter_mut().for_each(|split| split.name = canonical_split(&split.name).into());
        recipe.check().map_err(invalid)?;

        let folder = std::path::absolute(path).map_err(Error::input)?.with_file_name("");
        let members = Vec::from_iter(recipe.word_lists().map(PathBuf::from));
        let lists = [&mut recipe.options.vocab, &mut recipe.options.target_vocab].into_iter().flatten();
        let files = recipe.files.iter_mut().flat_map(|file| &mut file.path);
        files.chain(lists.filter(|list| !members.contains(list))).for_each(|path| *path = folder.join(&path));
        if let Some(store) = recipe.options.tokenizer.as_mut().filter(|name| name.starts_with('.')) {
            *store = folder.join(&store).to_string_lossy().into_owned();
        }
        Ok(recipe)
    }

    /// The outer error is the caller's choice of variant, and the inner one the text's fault.
    pub(super) fn parse(
        text: &str,
        chosen: Option<&str>,
        pair: Option<&str>,
    ) -> Result<Result<Self, toml::de::Error>> {
        match toml::from_str::<toml::Table>(text) {
            Ok(table) if chosen.is_some() || table.get("variants").and_then(|all| all.get(0)).is_some() => {
                Ok(variants::choose(table, chosen, pair)?.try_into())
            }
            // Read from the text, a fault has a line.
            _ => Ok(toml::from_str(text)),
        }
    }

    /// The name with the variant, as in `cc100:de`.
    pub fn full_name(&self) -> String {
        self.variant.iter().fold(self.name.clone(), |name, variant| format!("{name}:{variant}"))
    }

    /// The options `vocab` and `target_vocab`, where they are globs over the recipe's files.
    pub(crate) fn word_lists(&self) -> impl Iterator<Item = &str> {
        let lists = [&self.options.vocab, &self.options.target_vocab]
            .into_iter()
            .flatten()
            .flat_map(|path| path.to_str());
        lists.filter(|list| self.files.iter().any(|file| list.split('/').next() == Some(&file.name)))
    }

    /// The split called `name`. `dev`, `val` and `validation` find `valid`.
    pub fn split(&self, name: &str) -> Result<&Split> {
        self.splits.iter().find(|split| split.name == canonical_split(name)).ok_or_else(|| {
            let names: Vec<_> = self.splits.iter().map(|split| split.name.as_str()).collect();
            Error::argument(format!("{} has no split named {name}", self.name))
                .with_hint(format!("it has {}", names.join(", ")))
        })
    }

    fn check(&self) -> Result<(), String> {
        let Options { out, overwrite, recipe, .. } = &self.options;
        require(
            out.is_none() && !overwrite && recipe.is_none(),
            "out, overwrite and recipe are for the caller to choose",
        )?;
        require(self.options.paths().next().is_none(), "name each split's files in [[splits]]")?;
        require(!self.name.is_empty() && !self.splits.is_empty(), "it needs a name and a split")?;
        unique(self.files.iter().map(|file| &file.name))?;
        unique(self.splits.iter().map(|split| &split.name))?;
        for file in &self.files {
            file.check(None).map_err(|cause| format!("file {}: {cause}", file.name))?;
        }
        for split in &self.splits {
            split.check().map_err(|cause| format!("split {}: {cause}", split.name))?;
        }
        Ok(())
    }
}

impl File {
    /// Whether a digest says what the file must hold.
    pub(crate) fn is_pinned(&self) -> bool {
        self.sha256.is_some() || self.sha1.is_some() || self.md5.is_some()
    }

    /// The file itself and then its copies.
    pub(crate) fn with_copies(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.copies)
    }

    /// The `hf://` address, where it is the hub's listing that says which files these are and what they hold.
    pub(crate) fn hub_glob(&self) -> Option<&str> {
        let is_bare = !self.is_pinned() && self.members.is_empty() && self.copies.is_empty();
        self.urls
            .first()
            .map(String::as_str)
            .filter(|url| is_bare && self.urls.len() == 1 && url.starts_with("hf://"))
    }

    /// The name without the folders of its archive.
    pub(crate) fn base_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    fn check(&self, archive: Option<&Self>) -> Result<(), String> {
        let is_plain = self.name.split('/').all(|name| !matches!(name, "" | "." | ".."));
        require(is_plain && (archive.is_some() || !self.name.contains('/')), "its name must be a plain one")?;
        for (kind, digest, len) in
            [("sha256", &self.sha256, 64), ("sha1", &self.sha1, 40), ("md5", &self.md5, 32)]
        {
            let is_hex = |digest: &String| digest.len() == len && hex::decode(digest).is_ok();
            require(digest.iter().all(is_hex), &format!("{kind} must be {len} hex digits"))?;
        }
        let is_http = |url: &String| {
            ["http://", "https://", "hf://datasets/"]
                .iter()
                .any(|start| url.to_lowercase().starts_with(start))
        };
        require(
            self.urls.iter().all(is_http),
            "urls start with http://, https:// or hf://datasets/; a local file has a path",
        )?;
        let is_only_local = self.urls.is_empty() && self.members.is_empty() && archive.is_none();
        require(self.path.is_none() || is_only_local, "a path goes with neither urls nor members")?;
        if let Some(archive) = archive {
            require(
                self.members.is_empty(),
                "a member has no members; its name may lead through an inner archive",
            )?;
            let is_checked = self.is_pinned() || self.urls.is_empty() || !archive.is_pinned();
            require(is_checked, "a member with urls of its own needs a digest of its own")?;
        }
        for copy in &self.copies {
            let is_plain = copy.path.is_none() && copy.members.is_empty() && copy.copies.is_empty();
            require(
                is_plain && copy.is_pinned(),
                "a copy needs a digest, and has no path, members or copies",
            )?;
            require(self.path.is_none() && archive.is_none(), "neither a path nor a member has copies")?;
            copy.check(None).map_err(|cause| format!("copy {}: {cause}", copy.name))?;
        }
        unique(self.members.iter().map(|member| &member.name))?;
        self.members.iter().try_for_each(|member| {
            member.check(Some(self)).map_err(|cause| format!("member {}: {cause}", member.name))
        })
    }
}

impl Split {
    fn check(&self) -> Result<(), String> {
        let is_plain = self.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        require(is_plain && !self.name.is_empty(), "its name may hold only letters, digits, - and _")?;
        require(!self.files.is_empty(), "it needs a file")?;
        require(
            self.bytes.is_none_or(|[start, end]| start < end),
            "bytes is [start, end], with start below end",
        )
    }
}

/// The split's own name, for any of its spellings.
pub(crate) fn canonical_split(name: &str) -> &str {
    if matches!(name, "dev" | "val" | "validation") { "valid" } else { name }
}

fn require(holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(rule.into()) }
}

fn unique<'a>(mut names: impl Iterator<Item = &'a String>) -> Result<(), String> {
    let mut seen = HashSet::new();
    names.try_for_each(|name| require(seen.insert(name), &format!("the name {name} is used twice")))
}
