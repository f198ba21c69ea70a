//! Fetching from real servers on the loopback interface.

mod addresses;
mod downloads;
mod hub;
mod local;
mod processes;
mod server;

use std::io::{Cursor, Read, Write};
use std::time::Duration;

use sha2::{Digest, Sha256};

use self::server::{Reply, Server};
use super::*;
use crate::ErrorKind;
use crate::cache::Bucket;
use crate::tests::gzip;

const PAGE: &str = "<!DOCTYPE html><html><head><title>Quota exceeded</title></head></html>";
const POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";

/// A folder with a cache in it.
struct Home {
    folder: tempfile::TempDir,
    context: Context,
}

impl Home {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut context = Context::new(folder.path().join("cache"));
        // Short, since the pauses between tries follow it.
        context.timeout = Duration::from_secs(2);
        Self { folder, context }
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(&path, bytes).unwrap();
        path
    }

    fn recipe(&self, text: &str) -> Recipe {
        Recipe::from_file(self.write("recipe.toml", text)).unwrap()
    }

    /// A recipe of one file, which holds [`text`].
    fn single(&self, urls: &[String]) -> Recipe {
        let file = format!("name = 'a.txt'\nurls = {urls:?}\n{}", pin(text()));
        self.recipe(&format!("name = 'r'\n[[files]]\n{file}\n[[splits]]\nname = 'train'\nfiles = ['a.txt']"))
    }

    /// A recipe of the archive `zip(PAIR)`, with a member for each split.
    fn pair(&self, urls: &[String]) -> Recipe {
        let mut text =
            format!("name = 'pair'\n[[files]]\nname = 'p.zip'\nurls = {urls:?}\n{}", pin(zip(PAIR)));
        for ((name, bytes), split) in PAIR.iter().zip(["train", "test"]) {
            text += &format!("[[files.members]]\nname = '{name}'\n{}", pin(bytes));
            text += &format!("[[splits]]\nname = '{split}'\nfiles = ['p.zip/{name}']\n");
        }
        self.recipe(&text)
    }

    /// The text of each split.
    fn read(&self, recipe: &Recipe) -> Result<Vec<String>> {
        let text = |(_, inputs): (String, Vec<Input>)| {
            inputs.iter().map(|input| std::io::read_to_string(input.open().unwrap()).unwrap()).collect()
        };
        Ok(obtain(recipe, &self.context)?.select(&self.context)?.splits.into_iter().map(text).collect())
    }

    fn buckets(&self) -> Vec<Bucket> {
        self.context.cache().list().unwrap().iter().map(|entry| entry.bucket).collect()
    }
}

type Files<'a> = &'a [(&'a str, &'a [u8])];

const PAIR: Files = &[("p/one.txt", b"one\n"), ("p/two.txt", b"two\n")];
const PAIR_TEXT: [&str; 2] = ["one\n", "two\n"];

/// A thousand bytes, no two stretches alike.
fn text() -> String {
    (0..250).map(|n| format!("{n:03}\n")).collect()
}

fn pin(bytes: impl AsRef<[u8]>) -> String {
    format!("size = {}\nsha256 = '{}'\n", bytes.as_ref().len(), hex::encode(Sha256::digest(bytes)))
}

fn zip(files: Files) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn tgz(files: Files) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        tar.append_data(&mut header, name, *bytes).unwrap();
    }
    gzip(&tar.into_inner().unwrap())
}

#[track_caller]
fn assert_says<T>(outcome: Result<T>, parts: &[&str]) -> Error {
    let error = outcome.err().expect("it should fail");
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{parts:?} should be in: {error}");
    error
}
