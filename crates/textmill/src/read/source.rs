//! What a user names, and the files on disk that it stands for.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::by_recipe;
use super::walk::{self, Listed};
use crate::cache::{Stamped, Stamps};
use crate::catalog::{self, Recipe};
use crate::fetch::{self, HUB_SCHEME, HubFiles, Obtained};
use crate::input::{Input, Reader, is_sidecar, is_system_name};
use crate::parallel::map_files;
use crate::{Context, Error, Options, Result};

/// Somewhere that text comes from.
///
/// A string is a catalog name, a file, a folder, a glob, an archive, a recipe, an address, or `-` for standard
/// input. A [`Path`] is never a catalog name.
pub struct Source {
    pub(super) origin: Origin,
    pub(super) split: Option<String>,
}

pub(super) enum Origin {
    Name(String),
    Path(PathBuf),
    Stream(String, Reader),
    Recipe(Box<Recipe>),
}

impl Origin {
    fn path(&self) -> Option<&Path> {
        match self {
            Self::Name(name) => Some(Path::new(name)),
            Self::Path(path) => Some(path),
            Self::Stream(..) | Self::Recipe(_) => None,
        }
    }
}

impl Source {
    /// Bytes that are read once. The format is told from `name`, as from a file's.
    pub fn reader(name: &str, reader: impl Read + Send + 'static) -> Self {
        Origin::Stream(name.into(), Box::new(reader)).into()
    }

    /// Puts all of this source in one split, whatever its files are called.
    pub fn in_split(self, split: &str) -> Self {
        Self { split: Some(catalog::canonical_split(split).into()), ..self }
    }

    /// The recipe that this source stands for, if it does.
    pub(crate) fn recipe(&self, options: &Options) -> Result<Option<Recipe>> {
        recipe_of(&self.origin, self.split.is_none(), options.pair.as_deref())
    }
}

impl From<Recipe> for Source {
    fn from(recipe: Recipe) -> Self {
        Origin::Recipe(recipe.into()).into()
    }
}

impl From<Origin> for Source {
    fn from(origin: Origin) -> Self {
        Self { origin, split: None }
    }
}

impl From<&str> for Source {
    fn from(name: &str) -> Self {
        Origin::Name(name.into()).into()
    }
}

impl From<String> for Source {
    fn from(name: String) -> Self {
        Origin::Name(name).into()
    }
}

impl From<&Path> for Source {
    fn from(path: &Path) -> Self {
        Origin::Path(path.into()).into()
    }
}

impl From<PathBuf> for Source {
    fn from(path: PathBuf) -> Self {
        Origin::Path(path).into()
    }
}

/// A file or stream that a source stands for. It may yet prove to be an archive.
#[derive(Clone)]
pub(super) struct Found {
    pub input: Input,
    /// Absolute, with its stamp; none for a stream or a file that is yet to be downloaded.
    pub path: Option<Stamped>,
    /// The names along its path, which may tell its split.
    pub names: Vec<Arc<str>>,
    /// Whether it was named itself, rather than met in a folder or an archive.
    pub is_named: bool,
    /// The split that the user chose for it.
    pub split: Option<String>,
}

/// How firmly a file was given its role. One that is met more than once keeps only its firmest roles, so that
/// neither held-out text nor a word list comes into train with the folder that it lies in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Source,
    AmongTrain,
    AmongHeldOut,
    ByName,
}

/// Sources with their files on disk. No file has been opened yet, so a repeated job can stop here.
#[derive(Clone)]
pub(crate) struct Located {
    /// What to call the sources in messages.
    pub name: String,
    /// The user's options over the recipe's.
    pub options: Options,
    /// With no files of its own, a recipe lays out the user's.
    pub(super) recipe: Option<(Recipe, Option<Obtained>)>,
    pub(super) files: Vec<Found>,
}

impl Located {
    /// Finds the files of `sources` and of the split options, downloading what is remote. Of a recipe's splits,
    /// `only` may pick one by name. Remote shards are left to be downloaded as they are read.
    pub fn new(
        sources: Vec<Source>,
        options: &Options,
        only: Option<&dyn Fn(&Recipe) -> String>,
        context: &Context,
    ) -> Result<Self> {
        let mut located =
            Self { name: String::new(), options: options.clone(), recipe: None, files: Vec::new() };
        let pair = options.pair.as_deref();
        if let Some(name) = &options.recipe {
            located.lay_out(catalog::get_for(name, pair)?)?;
        }
        let chosen = [("train", &options.train), ("valid", &options.valid), ("test", &options.test)];
        let targets =
            [("train", &options.target), ("valid", &options.valid_target), ("test", &options.test_target)];
        let targets = targets.map(|(split, names)| (format!("{split}{}", super::dataset::TARGET), names));
        let chosen = chosen
            .into_iter()
            .chain(targets.iter().map(|(split, names)| (split.as_str(), *names)))
            .flat_map(|(split, names)| names.iter().map(move |name| Source::from(&**name).in_split(split)));
        let is_alone = sources.iter().filter(|source| source.split.is_none()).count() == 1;
        let (is_among_many, mut claims) = (sources.len().max(options.train.len()) > 1, Vec::new());
        for Source { origin, split } in sources.into_iter().chain(chosen) {
            if !is_alone && split.is_none() && origin.path().is_some_and(|path| located.is_bycatch(path)) {
                continue;
            }
            let first = located.files.len();
            let name = match recipe_of(&origin, split.is_none(), pair)? {
                Some(Recipe { name, .. }) if options.recipe.is_some() => {
                    return Err(Error::argument(format!(
                        "--recipe is for your own files, and {name} is a corpus"
                    ))
                    .with_hint(format!("if you meant a path, write ./{name}")));
                }
                Some(recipe) if is_alone => {
                    located.options = options.or(&recipe.options)?;
                    let obtained = match only {
                        Some(pick) => fetch::obtain_split(&recipe, &pick(&recipe), context)?,
                        None => fetch::obtain(&recipe, context)?,
                    };
                    located.recipe.insert((recipe, Some(obtained))).0.name.clone()
                }
                Some(recipe) => {
                    return Err(Error::argument(format!(
                        "the corpus {} cannot be joined with other sources",
                        recipe.name
                    ))
                    .with_hint(format!("if you meant a path, write ./{}", recipe.name)));
                }
                None => located.find(origin, is_among_many, context)?,
            };
            for file in &mut located.files[first..] {
                file.split.clone_from(&split);
                claims.push(match split.as_deref() {
                    None => Claim::Source,
                    Some(_) if *file.input.name == name => Claim::ByName,
                    Some(split) if split.trim_end_matches(super::dataset::TARGET) == "train" => {
                        Claim::AmongTrain
                    }
                    Some(_) => Claim::AmongHeldOut,
                });
            }
            if located.name.is_empty() {
                located.name = name;
            }
        }
        located.keep_firmest(&claims);
        if located.recipe.is_none() && options.format.is_none() {
            let free = Vec::from_iter(located.files.iter().filter(|file| file.split.is_none()));
            by_recipe::recognize(&free, context).map(|recipe| located.lay_out(recipe)).transpose()?;
        }
        if !matches!(located.recipe, Some((_, Some(_)))) && located.files.is_empty() {
            return Err(Error::argument("no source was given").with_hint("name a corpus, a file or a folder"));
        }
        Ok(located)
    }

    /// Has `recipe` say how the user's files are read.
    fn lay_out(&mut self, recipe: Recipe) -> Result<()> {
        self.options = self.options.or(&recipe.options)?;
        self.recipe = Some((recipe, None));
        Ok(())
    }

    fn keep_firmest(&mut self, claims: &[Claim]) {
        let vocab = self.options.vocab.as_ref().and_then(|path| path.canonicalize().ok());
        if vocab.is_none() && claims.iter().all(|claim| *claim == claims[0]) {
            return;
        }
        let real = map_files(
            &self.files,
            || self.options.thread_count(),
            |file| file.path.as_ref()?.0.canonicalize().ok(),
        );
        let mut firmest: HashMap<_, _> = vocab.iter().map(|path| (path, Claim::ByName)).collect();
        for (path, &claim) in
            real.iter().zip(claims).filter_map(|(path, claim)| Some((path.as_ref()?, claim)))
        {
            firmest.entry(path).and_modify(|firmest| *firmest = claim.max(*firmest)).or_insert(claim);
        }
        let mut is_kept = real
            .iter()
            .zip(claims)
            .map(|(path, claim)| path.as_ref().is_none_or(|path| firmest[path] == *claim));
        self.files.retain(|_| is_kept.next() == Some(true));
    }

    /// Whether `path` is no data, though a glob, the shell's or ours, takes it in.
    fn is_bycatch(&self, path: &Path) -> bool {
        let out = self.options.out.as_ref().and_then(|out| out.canonicalize().ok());
        path.iter().any(|name| is_system_name(&name.to_string_lossy()))
            || out.is_some_and(|out| path.canonicalize().is_ok_and(|path| path == out))
    }

    /// The recipe, if the source is one or is laid out by one.
    pub fn recipe(&self) -> Option<&Recipe> {
        self.recipe.as_ref().map(|(recipe, _)| recipe)
    }

    /// Whether there are files or streams besides a recipe's.
    pub fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// Every local file that will be read, and all else that decides what comes of them. None if one is a stream.
    pub fn identity(&self) -> Option<(Stamps, impl Serialize)> {
        let of_recipe = self.recipe.iter().flat_map(|(_, obtained)| obtained).flat_map(Obtained::paths);
        let local = self.files.iter().filter(|file| !file.input.is_remote());
        let local = local.map(|file| file.path.clone()).collect::<Option<_>>()?;
        let stamps = Stamps::new(local, self.options.thread_count()).with(of_recipe.collect())?;
        let roles =
            Vec::from_iter(self.files.iter().map(|file| (&file.split, file.is_named, file.input.version)));
        Some((stamps, (self.recipe().map(|recipe| format!("{recipe:?}")), roles, &self.options.exclude)))
    }

    /// Adds the files of `origin`, and returns what to call it.
    fn find(&mut self, origin: Origin, is_among_many: bool, context: &Context) -> Result<String> {
        let path = match origin {
            Origin::Stream(name, reader) => {
                let input = Input::stream(&name, reader, context);
                self.files.push(Found {
                    input,
                    path: None,
                    names: vec![name.as_str().into()],
                    is_named: true,
                    split: None,
                });
                return Ok(name);
            }
            Origin::Name(name) if name == "-" => {
                return self.find(
                    Origin::Stream("standard input".into(), Box::new(std::io::stdin())),
                    is_among_many,
                    context,
                );
            }
            Origin::Name(name) if fetch::is_address(&name) => {
                // The folders on the server, not those in the cache, may tell the split.
                let on_server = name.split(['?', '#']).next().unwrap_or_default().split('/').skip(3);
                if let Some(input) = is_among_many.then(|| fetch::address_on_demand(&name, context)).flatten()
                {
                    let (name, names) = (input.name.to_string(), on_server.map(Into::into).collect());
                    self.files.push(Found { input, path: None, names, is_named: false, split: None });
                    return Ok(name);
                }
                let path = fetch::address(&name, context)?;
                let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                let (input, path) =
                    Input::stamped(&path, std::path::absolute(&path).map_err(Error::input)?.into(), context)?;
                let (input, names) = (input.named(&name), on_server.map(Into::into).collect());
                self.files.push(Found { input, path, names, is_named: true, split: None });
                return Ok(name);
            }
            Origin::Name(name) if name.starts_with(HUB_SCHEME) => {
                let files = HubFiles::list(&name, context)?;

                for input in files.on_demand(context) {
                    // The repository is the folder that its files lie in.
                    let names =
                        [HUB_SCHEME].into_iter().chain(input.name.split('/')).map(Into::into).collect();

                    self.files.push(Found { input, path: None, names, is_named: files.is_one, split: None });
                }
                return Ok(name);
            }
            Origin::Name(name) => name.into(),
            Origin::Path(path) => path,
            Origin::Recipe(recipe) => {
                return Err(Error::argument(format!("the corpus {} chooses its own splits", recipe.name)));
            }
        };
        let (name, first) = (path.to_string_lossy().into_owned(), self.files.len());
        if path.symlink_metadata().is_ok() {
            self.add(&[path], context)?;
        } else if name.contains(['*', '?', '[']) {
            let matching =
                glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
            let matches = glob::glob_with(&name, matching).map_err(|_| missing(&name))?;
            let mut matches = matches.collect::<Result<Vec<_>, _>>().map_err(Error::input)?;
            matches.sort();
            // `**` matches a folder and what is in it, which must not be read twice.
            matches.dedup_by(|inner, outer| inner.starts_with(outer));
            let is_hidden =
                |path: &Path| path.file_name().is_some_and(|name| is_sidecar(&name.to_string_lossy()));
            matches.retain(|path| !is_hidden(path) && !self.is_bycatch(path));
            self.add(&matches, context)?;
        } else {
            return Err(missing(&name));
        }
        if self.files.len() == first {
            return Err(Error::input(format!("there are no files in {name}"))
                .with_hint("check the path; hidden files do not count"));
        }
        Ok(name)
    }

    /// Adds each of `roots` that is a file, and all files under each folder in sorted order.
    fn add(&mut self, roots: &[PathBuf], context: &Context) -> Result<()> {
        let own = LazyCell::new(|| {
            [self.options.out.as_ref(), Some(&context.cache_dir)]
                .map(|path| path.and_then(|path| path.canonicalize().ok()))
        });
        let mut listed = Vec::new();
        for root in roots {
            let is_own = |folder: &Path| folder.canonicalize().is_ok_and(|path| own.contains(&Some(path)));
            walk::list(root, is_own, &mut listed, context)?;
        }
        let look = |file: &Listed| {
            context.check().and_then(|()| Input::stamped(&file.path, file.absolute.clone(), context))
        };
        let inputs = map_files(&listed, || self.options.thread_count(), look);
        self.files.reserve(listed.len());
        for (Listed { mut names, is_named, .. }, input) in listed.into_iter().zip(inputs) {
            let (input, path) = input?;
            // A pipe lies in /dev, which is no split.
            names.drain(..if path.is_some() { 0 } else { names.len().saturating_sub(1) });
            self.files.push(Found { input, path, names, is_named, split: None });
        }
        Ok(())
    }
}

/// The recipe that `origin` names. One split's files are never a recipe.
fn recipe_of(origin: &Origin, may_be_recipe: bool, pair: Option<&str>) -> Result<Option<Recipe>> {
    match origin {
        Origin::Name(name) if may_be_recipe && catalog::is_recipe(name) => {
            catalog::get_for(name, pair).map(Some)
        }
        Origin::Path(path) if may_be_recipe && catalog::is_recipe_file(path) => {
            Recipe::read(path, None, pair).map(Some)
        }
        Origin::Recipe(recipe) if may_be_recipe => Ok(Some(Recipe::clone(recipe))),
        _ => Ok(None),
    }
}

fn missing(name: &str) -> Error {
    if name.contains(['/', '\\', '.']) {
        return Error::input(format!("{name}: no such file or folder")).with_hint("check the path");
    }
    let error = Error::input(format!("{name} is not a corpus in the catalog, a file or a folder"));
    match catalog::nearest(name) {
        Some(nearest) => error.with_hint(format!("did you mean {nearest}?")),
        None => error.with_hint("`textmill list` shows the catalog"),
    }
}
