//! A folder built out of sight, which gets its final name only when it is whole.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fs_err::File;
use tempfile::TempDir;

use super::{is_held, open_lock};
use crate::{Error, Result};

pub(super) const PREFIX: &str = ".textmill-tmp-";
const OWNER: &str = "owner";

/// A hidden folder beside its target. It goes when dropped; if its process is killed, the next one sweeps it up.
pub(crate) struct Aside {
    content: PathBuf,
    _owner: File,
    holder: TempDir,
}

impl Aside {
    /// Makes an empty folder in `parent`.
    pub fn new_in(parent: &Path) -> Result<Self> {
        let make = || {
            fs_err::create_dir_all(parent)?;
            let holder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
            // Locked before it has its name, so that no sweeper finds it unlocked.
            let (early, late) = (holder.path().join("starting"), holder.path().join(OWNER));
            let owner = open_lock(&early)?;
            let _ = owner.try_lock();
            fs_err::rename(&early, &late)?;
            if is_held(&open_lock(&late)?, File::try_lock) {
                sweep(parent, holder.path());
            }
            let content = holder.path().join("new");
            fs_err::create_dir(&content)?;
            Ok(Self { content, _owner: owner, holder })
        };
        make().map_err(Error::writing)
    }

    /// The folder to fill.
    pub fn path(&self) -> &Path {
        &self.content
    }

    /// Gives the folder the name `target`. One that is there already stays if `keep` says so, and else is replaced.
    pub fn publish(self, target: &Path, keep: impl Fn(&Path) -> Result<bool>) -> Result<()> {
        let Err(cause) = rename(&self.content, target) else { return Ok(()) };
        if !target.is_dir() {
            return Err(Error::writing(cause));
        }
        if keep(target)? {
            return Ok(());
        }
        let old = self.holder.path().join("old");
        rename(target, &old).map_err(Error::writing)?;
        rename(&self.content, target).map_err(|cause| {
            let _ = fs_err::rename(&old, target);
            Error::writing(cause)
        })
    }
}

/// Windows renames no folder while a file in it is open, and a virus scanner opens every new file for a moment.
fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let is_busy = |cause: &io::Error| cause.kind() == io::ErrorKind::PermissionDenied && !to.exists();
    let retries = if cfg!(windows) { 20 } else { 0 };
    for _ in 0..retries {
        match fs_err::rename(from, to) {
            Err(cause) if is_busy(&cause) => std::thread::sleep(Duration::from_millis(50)),
            result => return result,
        }
    }
    fs_err::rename(from, to)
}

/// Moves the folders of dead processes into `bin`. Only sound where locks work.
fn sweep(parent: &Path, bin: &Path) {
    for entry in fs_err::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if name.as_encoded_bytes().starts_with(PREFIX.as_bytes()) && is_abandoned(&entry.path()) {
            // Renamed first: should its owner live after all, it fails rather than publishes half a folder.
            let _ = fs_err::rename(entry.path(), bin.join(&name))
                .and_then(|()| fs_err::remove_dir_all(bin.join(&name)));
        }
    }
}

fn is_abandoned(holder: &Path) -> bool {
    match fs_err::OpenOptions::new().write(true).open(holder.join(OWNER)) {
        Ok(owner) => owner.try_lock().is_ok(),
        // With no lock it is just being made, or its maker died at that very moment.
        Err(_) => {
            let age =
                holder.metadata().and_then(|meta| meta.modified()).ok().and_then(|time| time.elapsed().ok());
            age.is_some_and(|age| age > Duration::from_secs(60))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sweeps_up_after_the_dead_and_spares_the_living() {
        let parent = tempfile::tempdir().unwrap();
        let dead = parent.path().join(format!("{PREFIX}dead"));
        fs_err::create_dir(&dead).unwrap();
        fs_err::write(dead.join(OWNER), "").unwrap();
        let living = Aside::new_in(parent.path()).unwrap();
        let _other = Aside::new_in(parent.path()).unwrap();
        assert!(!dead.exists());
        assert!(living.path().exists());
    }

    #[test]
    fn the_second_of_two_builders_keeps_or_replaces_the_first() {
        let parent = tempfile::tempdir().unwrap();
        let target = parent.path().join("entry");
        for (text, keep, expected) in [("a", true, "a"), ("b", true, "a"), ("c", false, "c")] {
            let aside = Aside::new_in(parent.path()).unwrap();
            fs_err::write(aside.path().join("file"), text).unwrap();
            aside.publish(&target, |_| Ok(keep)).unwrap();
            assert_eq!(fs_err::read_to_string(target.join("file")).unwrap(), expected);
            assert_eq!(fs_err::read_dir(parent.path()).unwrap().count(), 1);
        }
    }
}
