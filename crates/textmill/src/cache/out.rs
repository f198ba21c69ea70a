//! A folder that the user named with `--out`, whose place an [`Aside`](super::Aside) is to take.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// The folder to replace. A link to a folder stays, and the folder takes the result.
pub(crate) fn resolve(out: &Path) -> PathBuf {
    // Without its last slash, which would hide that it is a link.
    let out: PathBuf = out.components().collect();
    let is_indirect = out.is_symlink() || out.file_name().is_none();
    if is_indirect { out.canonicalize() } else { std::path::absolute(&out) }.unwrap_or(out)
}

/// Whether there is nothing at `out`, or an empty folder.
pub(crate) fn is_vacant(out: &Path) -> bool {
    out.symlink_metadata().is_err() || out.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}

/// Taking a folder's place would leave a shell in a deleted folder, and fails at a mount point.
pub(crate) fn check_replaceable(out: &Path, noun: &str) -> Result<()> {
    #[cfg(unix)]
    let device = |path: &Path| path.metadata().ok().map(|meta| std::os::unix::fs::MetadataExt::dev(&meta));
    #[cfg(not(unix))]
    let device = |_: &Path| Some(0);
    let Ok(real) = out.canonicalize() else { return Ok(()) };
    let what = if Path::new(".").canonicalize().is_ok_and(|current| current == real) {
        "the current folder"
    } else if real.parent().and_then(device) != device(&real) {
        "a mount point"
    } else {
        return Ok(());
    };
    Err(Error::argument(format!("--out cannot be {what}, since the {noun} takes the folder's place"))
        .with_hint(format!("name a folder in it, such as {}", out.join(noun).display())))
}

/// Replacing a folder must not take with it what the user keeps beside its `own` files.
pub(crate) fn check_nothing_else(
    out: &Path,
    own: impl IntoIterator<Item: AsRef<Path>>,
    noun: &str,
) -> Result<()> {
    let own: HashSet<_> = own.into_iter().map(|file| out.join(file)).collect();
    for entry in walkdir::WalkDir::new(out) {
        let entry = entry.map_err(Error::store)?;
        if !entry.file_type().is_dir() && !own.contains(entry.path()) && entry.file_name() != ".DS_Store" {
            return Err(Error::store(format!(
                "replacing the {noun} would delete {}, which is not part of it",
                entry.path().display()
            ))
            .with_hint("move that away, or choose another --out"));
        }
    }
    Ok(())
}
