//! Asking every address of a recipe whether it is alive, for those who keep the catalog.

use serde::Serialize;

use super::digest::impostor;
use super::download::{Source, sources};
use super::http::{self, Miss};
use super::kept::Piece;
use super::url::{last_segment, redacted};
use crate::catalog::Recipe;
use crate::input::peek;
use crate::{Context, Error, Result, printable};

/// How an address answered. Its text is safe to print.
#[derive(Clone, Debug, Serialize)]
pub struct Link {
    /// The file that should be there.
    pub file: String,
    /// The address, without its secrets.
    pub url: String,
    /// What is wrong, if anything.
    pub problem: Option<String>,
}

/// Asks each of the recipe's addresses for its file, and judges by the status, the length and the first bytes.
pub fn check_links(recipe: &Recipe, context: &Context) -> Result<Vec<Link>> {
    if context.offline {
        return Err(Error::download("links cannot be checked while TEXTMILL_OFFLINE forbids the network"));
    }
    let mut links = Vec::new();
    for file in &recipe.files {
        let pieces = Piece::of(recipe, file);
        for source in sources(file, &pieces, context).iter().filter(|_| !pieces.is_empty()) {
            let problem = probe(source, context).err().map(Miss::cause).transpose()?;
            let (file, url) = (printable(source.file.base_name()), redacted(&source.url));
            links.push(Link { file, url, problem: problem.as_deref().map(printable) });
        }
    }
    Ok(links)
}

fn probe(Source { file, url }: &Source, context: &Context) -> Result<(), Miss> {
    let response = http::get(url, Vec::new(), file.is_pinned(), context)?;
    if response.status() != 200 {
        return Err(response.refusal());
    }
    let sizes = response.len().zip(file.size);
    let (head, _) = peek(response.body(context)?).map_err(Miss::of_read)?;
    // Under another name, the members may well be in another packing.
    let is_repacked = !file.members.is_empty() && last_segment(url) != file.name;
    let difference = sizes.filter(|(found, size)| found != size && !is_repacked);
    let fault = impostor(&head, &file.name)
        .or(difference.map(|(found, size)| format!("has {found} bytes, not {size}")));
    fault.map_or(Ok(()), |fault| Err(Miss::Lasting(format!("the answer {fault}"))))
}
