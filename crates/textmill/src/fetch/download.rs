//! Trying a file's addresses until one gives it.

use std::path::PathBuf;

use super::kept::Piece;
use crate::{Context, Error, Result};

/// Where the cache has `needed`, the pieces of one file.
pub(super) fn pieces(needed: &[Piece], context: &Context) -> Result<Vec<PathBuf>> {
    let missing = |piece: &Piece| Error::download(format!("{} is not in the cache", piece.path()));
    needed.iter().map(|piece| piece.find(context).ok_or_else(|| missing(piece))).collect()
}
