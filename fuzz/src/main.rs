//! All fuzz targets in one program, so that there is one build. `FUZZ_TARGET` names the one to run.
//!
//! An input's first two bytes choose options. The rest is a file, or several parted by [`SEPARATOR`].
#![no_main]
#![expect(clippy::disallowed_methods, reason = "`fuzz_target!` opens a file")]

mod damage;
mod loaders;
mod records;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::Value;
use textmill::{Context, Options};

const SEPARATOR: u8 = 0x1e;

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").expect("run fuzz/run"));

libfuzzer_sys::fuzz_target!(init: allow_caught_panics(), |input: &[u8]| fuzz(input));

/// textmill catches the panics of libraries that trust a damaged file. One that it does not catch still fails.
fn allow_caught_panics() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let is_ours = panic.location().is_some_and(|place| place.file().contains("crates/textmill"));
        if is_ours { abort(panic) } else { eprintln!("{panic}") }
    }));
}

fn fuzz(input: &[u8]) {
    let Some((&choices, bytes)) = input.split_first_chunk() else { return };
    let folder = tempfile::tempdir().unwrap();
    let mut context = Context::new(folder.path().join("cache"));
    context.offline = true;
    let run = Run { choices: choices.map(usize::from), bytes, folder: folder.path(), context };
    match TARGET.as_str() {
        "load" => records::load(&run),
        "prepare" => records::prepare(&run),
        "words" => loaders::words(&run),
        "vectors" => loaders::vectors(&run),
        "word_list" => loaders::word_list(&run),
        "tokenizer" => loaders::tokenizer(&run),
        "recipe" => loaders::recipe(&run),
        "address" => loaders::address(&run),
        "store" => damage::store(&run),
        "cache" => damage::cache(&run),
        family => records::cat(&run, family),
    }
}

/// One input, and an empty folder for it.
struct Run<'a> {
    choices: [usize; 2],
    bytes: &'a [u8],
    folder: &'a Path,
    context: Context,
}

impl Run<'_> {
    fn write(&self, name: &str, bytes: &[u8]) -> PathBuf {
        let path = self.folder.join(name);
        fs_err::write(&path, bytes).unwrap();
        path
    }

    /// The bytes before the first separator, and those after it.
    fn halves(&self) -> [&[u8]; 2] {
        let mut halves = self.bytes.splitn(2, |&byte| byte == SEPARATOR);
        [(); 2].map(|()| halves.next().unwrap_or_default())
    }
}

fn pick<T: Clone>(choices: &[T], choice: usize) -> T {
    choices[choice % choices.len()].clone()
}

/// One thread, and the options of each of `layers`.
fn options(layers: &[Value]) -> Options {
    let named = layers.iter().flat_map(|layer| layer.as_object().unwrap().clone());
    Options::from_map([("threads".into(), 1.into())].into_iter().chain(named).collect()).unwrap()
}

/// Bytes as a stream, which spares the wait for a new file's stamp to settle.
fn stream(name: &str, bytes: &[u8]) -> textmill::Source {
    textmill::Source::reader(name, std::io::Cursor::new(bytes.to_vec()))
}
