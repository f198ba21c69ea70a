//! A hub on the loopback interface, with a second origin for its large files.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use percent_encoding::percent_decode_str;
use serde_json::json;

use super::server::Request;
use super::*;

const TOKEN: &str = "hf_secret";

type Commit = Vec<(String, Vec<u8>)>;

/// Serves `me/repo`, as a model and as a data set. A file with a 1 in its name lies on the other origin.
struct Mock {
    hub: Server,
    storage: Server,
    commits: Arc<Mutex<Vec<Commit>>>,
}

impl Mock {
    fn new(home: &mut Home, files: Files) -> Self {
        Self::with(home, files, |_| None)
    }

    fn with(
        home: &mut Home,
        files: Files,
        quirk: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static,
    ) -> Self {
        let commits = Arc::<Mutex<Vec<Commit>>>::default();
        let storage = Server::new(|request| Reply::new(200, hex::decode(&request.target[1..]).unwrap()));
        let (all, far) = (commits.clone(), storage.url(""));
        let hub = Server::new(move |request| {
            quirk(request).unwrap_or_else(|| answer(request, &all.lock().unwrap(), &far))
        });
        home.context.hub =
            crate::Hub { endpoint: Some(hub.url("")), token: Some(TOKEN.into()), ..Default::default() };
        let mock = Self { hub, storage, commits };
        mock.commit(files);
        mock
    }

    fn commit(&self, files: Files) {
        self.commits
            .lock()
            .unwrap()
            .push(files.iter().map(|(name, bytes)| (name.to_string(), bytes.to_vec())).collect());
    }
}

fn commit_id(number: usize) -> String {
    format!("{number:040}")
}

fn git_id(bytes: &[u8]) -> String {
    hex::encode(sha1::Sha1::digest([format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat()))
}

fn refusal(status: u16, code: &str) -> Reply {
    Reply::new(status, "").with("x-error-code", code)
}

fn answer(request: &Request, commits: &[Commit], storage: &str) -> Reply {
    let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
    if path.contains("/me/old/") {
        return Reply::new(307, "").with("location", request.target.replace("/me/old/", "/me/repo/"));
    }
    let Some((_, rest)) = path.split_once("/me/repo/") else { return refusal(401, "RepoNotFound") };
    let parts =
        Vec::from_iter(rest.splitn(3, '/').map(|part| percent_decode_str(part).decode_utf8().unwrap()));
    let number = match &*parts[1] {
        "main" => commits.len() - 1,
        "refs/convert/parquet" => 0,
        other if other.len() == 40 => other.parse().unwrap(),
        _ => return refusal(404, "RevisionNotFound"),
    };
    let (files, name) = (&commits[number], parts.get(2).map_or("", |name| name));
    let sha256 = |bytes| hex::encode(Sha256::digest(bytes));
    let reply = match (&*parts[0], files.iter().find(|(path, _)| path == name)) {
        ("revision", _) => Reply::new(200, json!({"sha": commit_id(number)}).to_string()),
        ("resolve", None) => refusal(404, "EntryNotFound"),
        ("resolve", Some((_, bytes))) if name.contains('1') => Reply::new(302, "")
            .with("location", storage.to_owned() + &hex::encode(bytes))
            .with("x-linked-etag", format!("\"{}\"", sha256(bytes)))
            .with("x-linked-size", bytes.len()),
        ("resolve", Some((_, bytes))) => Reply::file(request, bytes, &git_id(bytes)),
        _ => {
            let folder = if name.is_empty() { String::new() } else { format!("{name}/") };
            let under = Vec::from_iter(files.iter().filter(|(path, _)| path.starts_with(&folder)));
            let entry = |(path, bytes): &&(String, Vec<u8>)| match path[folder.len()..].split_once('/') {
                Some((inner, _)) if !query.contains("recursive=true") => {
                    json!({"type": "directory", "path": folder.clone() + inner, "size": 0, "oid": commit_id(0)})
                }
                _ => {
                    let lfs = path.contains('1').then(|| json!({"oid": hex::encode(Sha256::digest(bytes))}));
                    let oid = git_id(if lfs.is_some() { POINTER.as_bytes() } else { bytes });
                    json!({"type": "file", "path": path, "size": bytes.len(), "oid": oid, "lfs": lfs})
                }
            };
            let (query, start) =
                query.split_once("&cursor=").map_or((query, 0), |(a, b)| (a, b.parse().unwrap()));
            let page = Reply::new(
                200,
                json!(Vec::from_iter(under.iter().skip(start).take(2).map(entry))).to_string(),
            );
            let next =
                format!("http://{}{path}?{query}&cursor={}", request.header("host").unwrap(), start + 2);
            match under.len() {
                0 => refusal(404, "EntryNotFound"),
                len if start + 2 < len => page.with("link", format!("<{next}>; rel=\"next\"")),
                _ => page,
            }
        }
    };
    reply.with("x-repo-commit", commit_id(number))
}

const MODEL: Files = &[("tokenizer.json", b"{}"), ("a b/big#1.json", b"[1]")];

/// The text of some files of a model.
fn files(home: &Home, name: &str, paths: &[&str]) -> Result<Vec<Option<String>>> {
    let mut repo = Repo::model(name)?;
    let text = |path| fs_err::read_to_string(path).unwrap();
    paths.iter().map(|path| Ok(repo.file(path, &home.context)?.map(text))).collect()
}

#[test]
fn a_model_s_files_and_their_absence_are_asked_for_once() {
    let mut home = Home::new();
    let mock = Mock::new(&mut home, MODEL);
    let paths = ["tokenizer.json", "a b/big#1.json", "absent.json"];
    let expected = [Some("{}".into()), Some("[1]".into()), None];
    assert_eq!(files(&home, "me/repo", &paths).unwrap(), expected);
    let asked = mock.hub.targets().len();
    assert_eq!(files(&home, "me/repo", &paths).unwrap(), expected);
    assert_eq!(mock.hub.targets()[asked..], ["/me/repo/resolve/main/tokenizer.json"]);

    home.context.hub.offline = true;
    assert_eq!(files(&home, "me/repo", &paths).unwrap(), expected);
    assert_says(files(&home, "me/other", &paths), &["hf://models/me/other", "HF_HUB_OFFLINE"]);
    assert_eq!(mock.hub.targets().len(), asked + 1);
}

#[test]
fn a_revision_is_pinned_once_and_follows_the_hub_the_next_time() {
    let mut home = Home::new();
    let mock = Mock::new(&mut home, &[("a", b"old a"), ("b", b"old b")]);
    let mut repo = Repo::model("me/repo").unwrap();
    repo.file("a", &home.context).unwrap();
    mock.commit(&[("a", b"new a"), ("b", b"new b")]);
    assert_eq!(fs_err::read(repo.file("b", &home.context).unwrap().unwrap()).unwrap(), b"old b");
    assert_eq!(files(&home, "me/repo", &["b"]).unwrap(), [Some("new b".into())]);
    assert_eq!(files(&home, "me/repo@refs/convert/parquet", &["a"]).unwrap(), [Some("old a".into())]);
}

#[test]
fn the_token_follows_a_renaming_but_reaches_no_other_origin_and_no_file() {
    let mut home = Home::new();
    let mock = Mock::new(&mut home, MODEL);
    assert_eq!(files(&home, "me/old", &["a b/big#1.json"]).unwrap(), [Some("[1]".into())]);
    assert!(mock.hub.headers("authorization").iter().all(|header| *header == format!("Bearer {TOKEN}")));
    assert_eq!(mock.storage.headers("authorization"), [""]);
    for path in walkdir::WalkDir::new(&home.context.cache_dir).into_iter().flatten() {
        assert!(!fs_err::read_to_string(path.path()).unwrap_or_default().contains(TOKEN));
    }
    home.context.hub.token = Some(format!("{TOKEN}\nx"));
    assert!(!assert_says(files(&home, "me/repo", &["a"]), &["HF_TOKEN"]).to_string().contains(TOKEN));
}

#[test]
fn the_client_s_cache_is_used_where_it_lies() {
    let mut home = Home::new();
    let mock = Mock::new(&mut home, MODEL);
    let commit = commit_id(0);
    home.write("hf/models--me--repo/refs/main", &commit);
    home.write(&format!("hf/models--me--repo/snapshots/{commit}/tokenizer.json"), "{}");
    home.write(&format!("hf/models--me--repo/.no_exist/{commit}/absent.json"), "");
    home.context.hub.cache_dir = Some(home.folder.path().join("hf"));
    for (offline, requests) in [(true, 0), (false, 1)] {
        home.context.offline = offline;
        assert_eq!(
            files(&home, "me/repo", &["tokenizer.json", "absent.json"]).unwrap(),
            [Some("{}".into()), None]
        );
        assert_eq!(mock.hub.targets().len(), requests);
    }
}

#[test]
fn refusals_come_in_plain_words_and_a_changed_byte_is_not_kept() {
    let mut home = Home::new();
    let _mock = Mock::with(&mut home, MODEL, |request| match &request.target {
        target if target.contains("gated") => Some(refusal(403, "GatedRepo")),
        target if target.contains(".json") && !request.is_head() => {
            Some(Reply::new(200, if target.contains("big") { "[2]" } else { "[]" }))
        }
        _ => None,
    });
    for (name, path, cause) in [
        ("me/none", "a", "no such repository, or a private one"),
        ("me/repo@v9", "a", "no such revision"),
        ("me/gated", "a", "accept its terms"),
        ("me/repo", MODEL[0].0, "another size or digest"),
        ("me/repo", MODEL[1].0, "another size or digest"),
        ("../repo", "a", "not the name of a repository"),
        ("me/repo", "../a", "not a path within"),
    ] {
        assert_says(files(&home, name, &[path]), &[cause]);
    }
    assert!(
        home.context
            .cache()
            .list()
            .unwrap()
            .iter()
            .all(|entry| entry.file.as_deref() == Some("listing.json"))
    );
}

#[test]
fn a_rate_limit_is_waited_out() {
    let mut home = Home::new();
    let limited = |request: &Request| {
        (request.number == 0).then(|| Reply::new(429, "").with("ratelimit", "\"api\";r=0;t=1"))
    };
    let (_mock, start) = (Mock::with(&mut home, MODEL, limited), Instant::now());
    assert_eq!(files(&home, "me/repo", &["tokenizer.json"]).unwrap(), [Some("{}".into())]);
    assert!(start.elapsed() >= Duration::from_secs(1));
}

const DATA: Files = &[
    (".gitattributes", b"*.txt text\n"),
    ("README.md", b"About\n"),
    ("load.py", b"import os\n"),
    ("text/test-1.txt", b"t\n"),
    ("text/train-0.txt", b"a\n"),
    ("text/train-1.txt", b"b\n"),
    ("text/train-2.txt", b"c\n"),
    ("text/validation.txt", b"v\n"),
];

/// The texts of a split, joined.
fn cat(home: &Home, source: &str, split: &str) -> Result<String> {
    let mut out = Vec::new();
    crate::cat([source], &crate::Options::default(), Some(split), None, &mut out, &home.context)?;
    let records = serde_json::Deserializer::from_slice(&out).into_iter::<serde_json::Value>();
    Ok(records.map(|record| record.unwrap()["text"].as_str().unwrap().to_owned()).collect())
}

fn downloads(mock: &Mock) -> usize {
    mock.hub.targets().iter().filter(|target| target.contains("/resolve/")).count()
}

#[test]
fn a_data_set_is_listed_page_by_page_and_only_the_split_that_is_read_is_downloaded() {
    let mut home = Home::new();
    let mock = Mock::new(&mut home, DATA);
    assert_eq!(cat(&home, "hf://datasets/me/repo", "test").unwrap(), "t");
    assert_eq!(downloads(&mock), 1);
    mock.commit(&[("text/train-0.txt", b"new\n")]);
    for (rest, split, text) in [
        ("", "train", "new"),
        ("@refs/convert/parquet/text/", "dev", "v"),
        ("@refs%2Fconvert%2Fparquet/**/*.txt", "train", "abc"),
        (&format!("@{}/text/train-[02].txt", commit_id(0)), "train", "ac"),
        (&format!("@{}/text/test-1.txt", commit_id(0)), "train", "t"),
    ] {
        for offline in [false, true] {
            home.context.offline = offline;
            assert_eq!(cat(&home, &format!("hf://datasets/me/repo{rest}"), split).unwrap(), text, "{rest}");
        }
    }
    assert_eq!(downloads(&mock), 6);
    home.context.offline = false;
    assert_says(
        cat(&home, "hf://datasets/me/repo/*.csv", "train"),
        &["no file matches", "such as text/train-0.txt"],
    );
    assert_says(cat(&home, "hf://datasets/me/repo/absent", "train"), &["no file matches"]);
    assert_says(cat(&home, "hf://me/repo", "train"), &["write hf://datasets/OWNER/REPO"]);
}

#[test]
fn files_download_side_by_side_and_a_repeat_is_reused() {
    let mut home = Home::new();
    let mock = Mock::new(&mut home, DATA);
    // Each of two downloads waits here for the other to begin.
    let (meeting, met) = (Arc::new(Mutex::new(Vec::new())), Arc::new(std::sync::Condvar::new()));
    let threads = meeting.clone();
    let context = home.context.clone().on_progress(move |progress| {
        let (mut threads, own) = (threads.lock().unwrap(), std::thread::current().id());
        // The first file tells the fields, and so goes alone.
        let is_later = ["train-1", "train-2"].iter().any(|name| progress.subject.contains(name));
        if progress.step == crate::Step::Download && is_later && !threads.contains(&own) {
            threads.push(own);
            met.notify_all();
            drop(met.wait_timeout_while(threads, Duration::from_secs(20), |threads| threads.len() < 2));
        }
    });
    let options =
        crate::Options { part_size: 1.try_into().ok(), threads: 2.try_into().ok(), ..Default::default() };
    let prepare = || crate::prepare_with(["hf://datasets/me/repo/text"], &options, &context).unwrap();
    let first = prepare();
    assert_eq!(Vec::from_iter(first.layout.splits.iter().map(|(_, files)| files.count)), [3, 1, 1]);
    assert!(meeting.lock().unwrap().len() > 1);
    assert!(prepare().reused);
    assert_eq!(downloads(&mock), 5);
}

#[test]
fn a_recipe_names_a_pinned_file_or_a_glob_on_the_hub() {
    let mut home = Home::new();
    let _mock = Mock::new(&mut home, DATA);
    let recipe = home.recipe(&format!(
        "name = 'r'\n[[files]]\nname = 'all'\nurls = ['hf://datasets/me/repo/text/*']\n\
         [[files]]\nname = 'v.txt'\nurls = ['hf://datasets/me/repo/text/validation.txt']\n\
         [[files]]\nname = 't.txt'\nurls = ['hf://datasets/me/repo@main/text/test-1.txt']\n{}\
         [[splits]]\nname = 'train'\nfiles = ['all/text/train-*']\n\
         [[splits]]\nname = 'valid'\nfiles = ['v.txt', 't.txt']",
        pin("t\n")
    ));
    assert!(!is_cached(&recipe, &home.context));
    assert_eq!(home.read(&recipe).unwrap(), ["a\nb\nc\n", "v\nt\n"]);
}
