//! Pretrained word vectors: GloVe and fastText text, parsed once into a matrix that the cache keeps.

mod mapped;
mod published;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

pub use self::mapped::{Table, Vectors};
use crate::cache::{self, Aside, Bucket, Label, Stamps};
use crate::input::{Input, base_name};
use crate::{Context, Error, Result, fetch};

/// Raise this when the same file comes to give other vectors.
const READER_VERSION: u32 = 1;
const FILE: &str = "vectors.bin";

/// Which vectors of a source to take.
#[derive(Clone, Debug, Default)]
pub struct VectorOptions {
    /// The file's name, in an archive that holds several.
    pub member: Option<String>,
    /// Keeps only so many of the first rows.
    pub limit: Option<NonZeroUsize>,
}

/// The vectors of a published set such as `glove.6B.100d`, a file, or an `https://` address.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let (path, context) = (folder.path().join("tiny.vec"), textmill::Context::new(folder.path()));
/// # fs_err::write(&path, "cat 1 2\ndog 3 4\n").unwrap();
/// let vectors = textmill::vectors::load_with(&path, &Default::default(), &context)?;
/// let table = vectors.table(["<pad>", "dog"], false);
/// assert_eq!((table.weights, table.missing), (vec![0.0, 0.0, 3.0, 4.0], vec![0]));
/// # Ok::<(), textmill::Error>(())
/// ```
pub fn load(source: impl AsRef<Path>, options: &VectorOptions) -> Result<Vectors> {
    load_with(source, options, &Context::from_env()?)
}

/// As [`load`], with a chosen cache, progress reports and cancelling.
pub fn load_with(source: impl AsRef<Path>, options: &VectorOptions, context: &Context) -> Result<Vectors> {
    let Found { name, path, member } = find(source.as_ref(), context)?;
    let member = member.or(options.member.clone());
    let path = std::path::absolute(path).map_err(Error::input)?;
    let stamps = Stamps::of(vec![path.clone()]);
    // None for a pipe, and for a file too fresh to be told from its next version.
    let settled = stamps.as_ref().filter(|stamps| stamps.wait_until_settled());
    let version = settled.map(|stamps| cache::key(&(READER_VERSION, stamps.digest())));

    let (cache, key) = (context.cache(), cache::key(&(FILE, path.as_os_str(), &member, options.limit)));
    let bucket = cache.bucket(Bucket::Vectors);
    let entry = bucket.join(&key);
    let is_current = |vectors: &Vectors| version.is_some() && vectors.version() == version.as_deref();
    let look = || Vectors::open(&entry.join(FILE)).ok().filter(is_current);
    cache.get_or_build(&key, &name, look, || {
        let input = choose(Input::file(&path, context)?, member.as_deref(), context)?;
        let aside = Aside::new_in(&bucket)?;
        let limit = options.limit.map_or(usize::MAX, NonZeroUsize::get);
        let vectors = Vectors::write(&aside.path().join(FILE), &input, limit, version.clone(), context)?;
        Label { name: name.clone(), file: base_name(&input.name).into(), ..Label::default() }
            .write(aside.path())?;
        stamps.as_ref().map_or(Ok(()), Stamps::check_unchanged)?;
        context.check()?;
        // A builder that is overtaken here still has its own map. But Windows renames no folder with a file open.
        let own = (!cfg!(windows)).then_some(vectors);
        aside.publish(&entry, |_| Ok(false))?;
        own.map_or_else(|| Vectors::open(&entry.join(FILE)), Ok)
    })
}

struct Found {
    name: String,
    path: PathBuf,
    member: Option<String>,
}

fn find(source: &Path, context: &Context) -> Result<Found> {
    let name = source.to_string_lossy().into_owned();
    if fetch::is_address(&name) {
        return Ok(Found {
            path: fetch::address(&name, context)?,
            name: fetch::redacted(&name),
            member: None,
        });
    } else if let Some((recipe, member)) = published::find(&name) {
        let by_hand = |error: Error| match error.kind() {
            crate::ErrorKind::Download => error.with_hint("get the file by other means, and give its path"),
            _ => error,
        };
        let path = fetch::obtain(&recipe, context).map_err(by_hand)?.paths().remove(0);
        return Ok(Found { name: recipe.name, path, member });
    } else if !source.exists() || source.is_dir() {
        return Err(Error::input(format!("{name} is neither a file nor a published set of vectors"))
            .with_hint(format!("the sets are {}", published::names())));
    }
    Ok(Found { name, path: source.into(), member: None })
}

/// `input` itself, or the wanted file of that archive.
fn choose(mut input: Input, wanted: Option<&str>, context: &Context) -> Result<Input> {
    if !input.is_archive()? {
        return Ok(input);
    }
    let mut members = input.members(&|_| false, context)?;
    let names = Vec::from_iter(members.iter().take(20).map(|member| member.path.as_str())).join(", ");
    members.retain(|member| wanted.is_none_or(|name| member.path == name || base_name(&member.path) == name));
    match <[_; 1]>::try_from(members) {
        Ok([member]) => Ok(member.input),
        Err(members) => {
            let called = wanted.map(|name| format!(" called {name}")).unwrap_or_default();
            Err(Error::input(format!("{} holds {} files{called}", input.name, members.len()))
                .with_hint(format!("choose one with `member`: {names}")))
        }
    }
}
