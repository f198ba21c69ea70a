//! A scratch folder with a cache of its own, in which shell commands find `textmill`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use sha2::{Digest, Sha256};

pub struct Sandbox {
    _root: tempfile::TempDir,
    /// Where commands run.
    pub home: PathBuf,
    pub cache: PathBuf,
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }
}

impl Sandbox {
    pub fn new() -> Self {
        let root = tempfile::TempDir::with_prefix("sandbox").unwrap();
        let [home, cache] = ["home", "cache"].map(|name| root.path().canonicalize().unwrap().join(name));
        fs_err::create_dir(&home).unwrap();
        Self { _root: root, home, cache }
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        files.iter().for_each(|(name, text)| sandbox.write(name, text));
        sandbox
    }

    /// A sandbox in which `data` is the folder of real corpora, if that is at hand.
    pub fn with_real_data() -> Option<Self> {
        let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data");
        if !data.is_dir() {
            let is_required = std::env::var_os("TEXTMILL_REQUIRE_SHARED").is_some_and(|value| value == "1");
            assert!(!is_required, "{} is missing", data.display());
            eprintln!("skipped: {} is missing", data.display());
            return None;
        }
        let sandbox = Self::new();
        std::os::unix::fs::symlink(data, sandbox.home.join("data")).unwrap();
        Some(sandbox)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.home.join(name);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs_err::read(self.home.join(name)).unwrap()
    }

    /// The files under `folder`, hidden ones too, by their paths within it.
    pub fn files(&self, folder: impl AsRef<Path>) -> BTreeMap<PathBuf, Vec<u8>> {
        let folder = self.home.join(folder);
        let entries = walkdir::WalkDir::new(&folder).into_iter().flatten();
        let read = |entry: walkdir::DirEntry| {
            (entry.path().strip_prefix(&folder).unwrap().into(), fs_err::read(entry.path()).unwrap())
        };
        entries.filter(|entry| entry.file_type().is_file()).map(read).collect()
    }

    /// The unfinished folders, here and in the cache.
    pub fn leftovers(&self) -> Vec<PathBuf> {
        let entries = [&self.home, &self.cache].into_iter().flat_map(walkdir::WalkDir::new).flatten();
        let is_unfinished =
            |entry: &walkdir::DirEntry| entry.file_name().to_string_lossy().starts_with(".textmill-tmp");
        entries.filter(is_unfinished).map(walkdir::DirEntry::into_path).collect()
    }

    pub fn shell(&self, script: &str) -> Command {
        let bin = Path::new(env!("CARGO_BIN_EXE_textmill")).parent().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(&self.home).env_clear();
        command.env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()));
        command.env("TEXTMILL_CACHE", &self.cache).env("TEXTMILL_OFFLINE", "1");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, script: &str) -> Ran {
        self.shell(script).output().unwrap().into()
    }

    /// The stdout of a script that must succeed.
    #[track_caller]
    pub fn ok(&self, script: &str) -> String {
        let ran = self.run(script);
        assert_eq!(ran.code, Some(0), "{script}: {ran:#?}");
        ran.stdout
    }

    /// Runs a script that must end with `code`, no result, and a message that holds all of `words`.
    #[track_caller]
    pub fn fails(&self, script: &str, code: i32, words: &[&str]) {
        let ran = self.run(script);
        let is_clear =
            ran.stderr.starts_with("error: ") && words.iter().all(|word| ran.stderr.contains(word));
        assert!(ran.code == Some(code) && ran.stdout.is_empty() && is_clear, "{script}: {words:?}: {ran:#?}");
        assert_eq!(self.leftovers(), [] as [PathBuf; 0], "{script}");
    }

    #[track_caller]
    pub fn json(&self, script: &str) -> Value {
        serde_json::from_str(&self.ok(script)).unwrap()
    }

    #[track_caller]
    pub fn prepare(&self, arguments: &str) -> Store {
        Store(self.json(&format!("textmill prepare --json {arguments}")))
    }

    /// The texts that `cat` prints.
    #[track_caller]
    pub fn cat(&self, arguments: &str) -> Vec<String> {
        let text = |line| serde_json::from_str::<Value>(line).unwrap()["text"].as_str().unwrap().to_owned();
        self.ok(&format!("textmill cat {arguments}")).lines().map(text).collect()
    }
}

/// What `prepare --json` printed. The store itself is read from its files, with no help from the library.
pub struct Store(pub Value);

impl Store {
    pub fn path(&self) -> &Path {
        Path::new(self.0["path"].as_str().unwrap())
    }

    pub fn fingerprint(&self) -> String {
        self.0["fingerprint"].as_str().unwrap().into()
    }

    /// One of the facts of each split.
    pub fn each(&self, fact: &str) -> Vec<Value> {
        self.0["splits"].as_object().unwrap().values().map(|split| split[fact].clone()).collect()
    }

    pub fn vocab(&self) -> Vec<String> {
        serde_json::from_slice(&fs_err::read(self.path().join("vocab.json")).unwrap()).unwrap()
    }

    pub fn ids(&self, split: &str) -> Vec<u32> {
        let shards = glob::glob(&format!("{}/{split}/*.ids.npy", self.path().display())).unwrap();
        let read = |path: glob::GlobResult| {
            let npy = fs_err::read(path.unwrap()).unwrap();
            let (header, values) = npy[10..].split_at(u16::from_le_bytes([npy[8], npy[9]]).into());
            let width = if String::from_utf8_lossy(header).contains("'<u2'") { 2 } else { 4 };
            let id = |bytes: &[u8]| bytes.iter().rev().fold(0, |id, &byte| id << 8 | u32::from(byte));
            Vec::from_iter(values.chunks(width).map(id))
        };
        shards.flat_map(read).collect()
    }

    /// A split's tokens, with spaces between.
    pub fn tokens(&self, split: &str) -> String {
        let vocab = self.vocab();
        Vec::from_iter(self.ids(split).iter().map(|&id| &*vocab[id as usize])).join(" ")
    }

    /// The start of the SHA-256 of a split's ids, as little-endian u32.
    pub fn digest(&self, split: &str) -> String {
        let bytes = Vec::from_iter(self.ids(split).into_iter().flat_map(u32::to_le_bytes));
        sha256(&bytes)[..16].into()
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Lines of six words, of which there are some thousands, at about 30 bytes a line.
pub fn prose(lines: u64) -> String {
    let word = |n: u64| format!("w{}{}", n * n % 4999 % (1 + n % 3001), if n % 6 == 5 { '\n' } else { ' ' });
    (0..6 * lines).map(word).collect()
}
