//! A bare address as a source.

use std::path::PathBuf;
use std::sync::OnceLock;

use super::digest::{Algorithm, Candidate};
use super::http::{Miss, head, in_turn};
use super::transfer::Transfer;
use super::url::{identity, last_segment, parse, redacted};
use crate::cache::{Bucket, Label, key};
use crate::catalog::File;
use crate::input::Input;
use crate::{Context, Error, Result};

/// A file in the cache that holds what the http or https address `url` gives now, under its last segment's name.
///
/// The server is asked every time whether the cached copy is current, except offline.
pub fn address(url: &str, context: &Context) -> Result<PathBuf> {
    if parse(url).is_none() {
        return Err(Error::argument("the address is not a valid http or https one")
            .with_hint("in a password, write / as %2F, ? as %3F and # as %23"));
    }
    let (key, shown) = (key(&identity(url)), redacted(url));
    let file = File { name: last_segment(url), ..File::default() };
    let cached = || Label::of_whole(&context.cache().bucket(Bucket::Downloads).join(&key));
    let attempt = |url: &&str| {
        let label = cached().map(|(label, _)| label);
        let (owner, name, cached) = (&shown, &file.name, label.as_ref());
        Transfer { url, owner, name, is_pinned: false, max_size: u64::MAX, cached, context }.run(
            |mut draft| {
                let mut candidate = Candidate::new(Input::file(draft.path(), context)?.named(name), context);
                if let Some(fault) = candidate.fault(&file)? {
                    return Err(Miss::Lasting(format!("the answer {fault}")));
                }
                let digest = Some(candidate.digest(Algorithm::Sha256)?);
                draft.label.sha256 = digest.clone();
                Ok(draft.publish(&key, |old| old.sha256 == digest)?)
            },
        )
    };
    let path = || cached().map(|(_, path)| path);
    context.cache().get_or_build(
        &key,
        &shown,
        || path().filter(|_| context.offline),
        || {
            let Some((_, cause)) =
                in_turn(&[url], context, |_| true, attempt)?.pop().map(|(url, cause)| (*url, cause))
            else {
                return path()
                    .ok_or_else(|| Error::store(format!("the copy of {shown} has gone from the cache")));
            };
            Err(Error::download(format!("cannot download {shown}: {cause}")).with_hint(match path() {
                Some(_) => "TEXTMILL_OFFLINE=1 uses the copy in the cache, which may be out of date",
                None => "check the address, or download the file by other means and name that",
            }))
        },
    )
}

/// The file at `url` as an input that is downloaded when it is first read. None unless its server tells its size
/// and version beforehand.
pub(crate) fn address_on_demand(url: &str, context: &Context) -> Option<Input> {
    parse(url).filter(|_| !context.offline)?;
    let answer = head(url, context).ok().filter(|answer| answer.status() == 200)?;
    let (size, version) =
        (answer.header("content-length")?.parse().ok()?, (identity(url), answer.validator()?));
    let (owned, context, validator, copy) =
        (url.to_owned(), context.clone(), version.1.clone(), OnceLock::new());
    let download = move || {
        let path = address(&owned, &context)?;
        let label = path.parent().and_then(Label::read).unwrap_or_default();
        if label.size != Some(size) || label.validator.is_some_and(|found| found != validator) {
            return Err(Error::download(format!("{} changed while it was being read", redacted(&owned)))
                .with_hint("run this again"));
        }
        Ok(path)
    };
    Some(Input::on_demand(&last_segment(url), size, version, move || copy.get_or_init(&download).clone()))
}
