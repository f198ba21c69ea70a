//! Listing the files under a folder, without looking at any of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::{DirEntry, WalkDir};

use crate::input::is_sidecar;
use crate::{Context, Error, Result};

pub(super) struct Listed {
    /// As the user would write it.
    pub path: PathBuf,
    pub absolute: Arc<Path>,
    /// The names along its absolute path. Files share those of their folders.
    pub names: Vec<Arc<str>>,
    /// Whether it is the root itself.
    pub is_named: bool,
}

/// Adds `root`, or all files under it in sorted order. Hidden ones are passed over, as is a folder that `is_own`.
pub(super) fn list(
    root: &Path,
    is_own: impl Fn(&Path) -> bool,
    files: &mut Vec<Listed>,
    context: &Context,
) -> Result<()> {
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| is_sidecar(&name.to_string_lossy()));
    let is_data = |entry: &DirEntry| {
        entry.depth() == 0 || !(is_hidden(entry.path()) || entry.file_type().is_dir() && is_own(entry.path()))
    };
    // As by name, since siblings share the rest, but without taking each path apart.
    let entries =
        WalkDir::new(root).follow_links(true).sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()));
    let mut absolute = std::path::absolute(root).map_err(Error::input)?;
    let mut names = Vec::from_iter(absolute.iter().map(|name| Arc::from(name.to_string_lossy())));
    let root_len = names.len();
    for entry in entries.into_iter().filter_entry(is_data) {
        context.check()?;
        let entry = match entry {
            // An editor's lock is a hidden link to nowhere.
            Err(cause) if cause.path().is_some_and(|path| path != root && is_hidden(path)) => continue,
            entry => entry.map_err(Error::input)?,
        };
        let is_named = entry.depth() == 0;
        if !is_named {
            while names.len() >= root_len + entry.depth() {
                names.pop();
                absolute.pop();
            }
            names.push(entry.file_name().to_string_lossy().into());
            absolute.push(entry.file_name());
        }
        if entry.file_type().is_file() || is_named && !entry.file_type().is_dir() {
            let (absolute, names) = (absolute.as_path().into(), names.clone());
            files.push(Listed { path: entry.into_path(), absolute, names, is_named });
        }
    }
    Ok(())
}
