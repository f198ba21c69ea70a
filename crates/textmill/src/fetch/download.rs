//! Trying the addresses of a recipe's file until the cache has what is needed of it.

use std::path::PathBuf;

use super::digest::Candidate;
use super::http::{Miss, in_turn};
use super::intake::Intake;
use super::kept::{Draft, Piece};
use super::transfer::{Transfer, forget};
use super::{hub_glob, url};
use crate::cache::{Bucket, key};
use crate::catalog::{self, File, Recipe};
use crate::input::Input;
use crate::{Context, Error, Result};

/// An address, and the file or member that should be there.
pub(super) struct Source<'a> {
    pub file: &'a File,
    pub url: String,
}

/// Where to look for `pieces` of `file`: first for each alone, since that is less to download, then for the whole.
pub(super) fn sources<'a>(file: &'a File, pieces: &[Piece<'a>], context: &Context) -> Vec<Source<'a>> {
    let loose = pieces.iter().filter(|piece| piece.archive.is_some() && piece.can_come_loose());
    let mut sources: Vec<Source> = Vec::new();
    for file in loose.map(|piece| piece.file).chain(file.with_copies()) {
        let urls = context.mirror.as_ref().map_or(file.urls.clone(), |mirror| {
            // Only a digest makes it safe to go by a member's last name, or by its hosts' names for it.
            let mut names = vec![if file.is_pinned() { file.base_name() } else { &file.name }.to_string()];
            names.extend(file.urls.iter().filter(|_| file.is_pinned()).map(|url| url::last_segment(url)));
            names.iter().filter(|name| !name.is_empty()).map(|name| url::on_mirror(mirror, name)).collect()
        });
        for url in urls {
            let url = hub_glob::parse(&url).map_or(url.clone(), |(repo, path)| repo.url(path, context));
            if !sources.iter().any(|source| source.url == url) {
                sources.push(Source { file, url });
            }
        }
    }
    sources
}

/// Where the cache has the `needed` pieces of `file`, once it has them.
pub(super) fn pieces(
    recipe: &Recipe,
    file: &File,
    needed: &[Piece],
    context: &Context,
) -> Result<Vec<PathBuf>> {
    let look = || needed.iter().map(|piece| piece.find(context)).collect::<Option<Vec<_>>>();
    let is_missing = |piece: &&Piece| piece.find(context).is_none();
    context.cache().get_or_build(&key(&(&recipe.name, &file.name)), &file.name, look, || {
        let sources = sources(file, needed, context);
        let is_wanted = |source: &Source| {
            let is_whole = file.with_copies().any(|whole| whole == source.file);
            needed.iter().filter(is_missing).any(|piece| is_whole || source.file == piece.file)
        };
        let mut causes = in_turn(&sources, context, is_wanted, |source| {
            let transfer = Transfer {
                url: &source.url,
                owner: &recipe.name,
                name: source.file.base_name(),
                is_pinned: source.file.is_pinned(),
                max_size: max_size(source.file),
                cached: None,
                context,
            };
            transfer.run(|draft| accept(draft, source.file, Piece::of(recipe, file), context))
        })?;
        if let Some(paths) = look() {
            sources.iter().for_each(|source| forget(&source.url, context));
            return Ok(paths);
        }
        causes.retain(|(source, _)| is_wanted(source));
        Err(failure(recipe, file, &needed.iter().filter(is_missing).collect::<Vec<_>>(), &causes, context))
    })
}

/// More than any copy of `file` can take, with room for another packing and for an error page that will be named.
fn max_size(file: &File) -> u64 {
    let sizes = || file.members.iter().map(|member| member.size);
    let unpacked = sizes().flatten().fold(0, u64::saturating_add);
    let is_known = file.size.is_some() || !file.members.is_empty() && sizes().all(|size| size.is_some());
    // An archive's other members, and those of no known size, may be stored bare in another one.
    let packed = file.size.unwrap_or(0).saturating_mul(if file.members.is_empty() { 1 } else { 4 });
    if is_known { packed.saturating_add(unpacked).saturating_add(1 << 20) } else { u64::MAX }
}

/// Puts into the cache those of `pieces` that `draft`, a download of `file`, proves to be or to hold.
fn accept(draft: Draft, file: &File, mut pieces: Vec<Piece>, context: &Context) -> Result<(), Miss> {
    let mut candidate = Candidate::new(Input::file(draft.path(), context)?.named(&file.name), context);
    let fault = candidate.fault(file)?.map(|fault| format!("{} {fault}", file.base_name()));
    if let Some(&piece) = pieces.iter().find(|piece| piece.file.with_copies().any(|own| own == file)) {
        if fault.is_none() {
            return Ok(draft.publish(&piece.key(), |_| true)?);
        }
        pieces = vec![piece];
    }
    pieces.retain(|piece| piece.find(context).is_none());
    let mut intake = Intake::new(pieces, Bucket::Downloads, context);
    intake.search(&mut [candidate], 0)?;
    let Some(missing) = intake.wanted.first() else { return Ok(()) };
    let lack = format!("does not hold {}", missing.file.name);
    Err(Miss::Lasting(intake.faults.into_iter().next().unwrap_or_else(|| match fault {
        Some(fault) => format!("{fault}, and {lack}"),
        None => format!("{} {lack}", file.name),
    })))
}

fn failure(
    recipe: &Recipe,
    file: &File,
    missing: &[&Piece],
    causes: &[(&Source, String)],
    context: &Context,
) -> Error {
    let names = missing.iter().map(|piece| piece.file.base_name()).collect::<Vec<_>>().join(", ");
    let mut message = format!("cannot get {names} for {}", recipe.name);
    if causes.is_empty() {
        message += ": no address is known";
    } else if context.offline {
        message += ": not in the cache, and TEXTMILL_OFFLINE forbids the network; published at";
    }
    for (source, cause) in causes {
        let cause = if context.offline { String::new() } else { format!(": {cause}") };
        message += &format!("\n  {}{cause}", url::redacted(&source.url));
    }
    let can_come_loose = !file.members.is_empty() && missing.iter().all(|piece| piece.can_come_loose());
    let what = format!("{}{}", file.name, if can_come_loose { ", or the files from it," } else { "" });
    let place = recipe.homepage.as_ref().map(|page| format!(" (see {page})")).unwrap_or_default();
    let is_known = catalog::get(&recipe.full_name()).is_ok_and(|known| known == *recipe);
    let name = if is_known { recipe.full_name() } else { "RECIPE.toml".into() };
    Error::download(message).with_hint(format!(
        "get {what} by other means{place}, then run `textmill fetch {name} --from FILE_OR_FOLDER`"
    ))
}
