//! Where text comes from, and which split it goes to.

use crate::packing::{bz2, gz, tar, xz, zip, zst};
use crate::sandbox::{Sandbox, prose};

/// A sandbox whose files each hold their own name.
fn named(names: &str) -> Sandbox {
    Sandbox::with(&Vec::from_iter(names.split(' ').map(|name| (name, name))))
}

/// Each split's files, in the order in which they were read.
#[track_caller]
fn splits(sandbox: &Sandbox, arguments: &str) -> String {
    let store = sandbox.prepare(&format!("{arguments} --vocab /dev/stdin --no-eos < ../names"));
    let splits = store.0["splits"].as_object().unwrap().keys();
    Vec::from_iter(splits.map(|split| format!("{split}: {}", store.tokens(split)))).join("; ")
}

#[test]
fn every_packing_gives_the_plain_files_store() {
    let text = prose(10_000).into_bytes();
    let (head, tail) = text.split_at(1001);
    let member = [("in/a.txt", &text[..])];
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", &text);
    let plain = sandbox.prepare("a.txt").fingerprint();
    for (name, bytes) in [
        ("two.gz", [gz(head), gz(tail)].concat()),
        ("two.zst", [zst(head), zst(tail)].concat()),
        ("two.xz", [xz(head), xz(tail)].concat()),
        ("two.bz2", [bz2(head), bz2(tail)].concat()),
        ("a.zip", zip(&member)),
        ("a.tar", tar(&member)),
        ("a.TGZ", gz(&tar(&member))),
        ("nested.tar.zst", zst(&tar(&[("b.zip", &zip(&[("c.txt.gz", &gz(&text))]))]))),
        ("unnamed", gz(&tar(&member))),
    ] {
        sandbox.write(name, bytes);
        assert_eq!(sandbox.prepare(name).fingerprint(), plain, "{name}");
        assert_eq!(
            sandbox.json(&format!("cat {name} | textmill prepare - --json"))["fingerprint"],
            plain,
            "{name}"
        );
    }
    for script in [
        "cat a.txt | textmill prepare --json -",
        "cat a.txt | textmill prepare --json /dev/stdin",
        "mkfifo pipe; cat a.txt > pipe & textmill prepare --json pipe",
        "textmill cat a.txt | textmill prepare --json - --format jsonl",
    ] {
        assert_eq!(sandbox.json(script)["fingerprint"], plain, "{script}");
    }
}

#[test]
fn a_cut_archive_is_an_error() {
    let text = prose(2_000).into_bytes();
    let member = [("a.txt", &text[..])];
    let sandbox = Sandbox::new();
    for (name, bytes) in [
        ("a.gz", gz(&text)),
        ("a.zst", zst(&text)),
        ("a.xz", xz(&text)),
        ("a.bz2", bz2(&text)),
        ("a.zip", zip(&member)),
        ("a.tar.gz", gz(&tar(&member))),
    ] {
        for len in [bytes.len() / 2, bytes.len() - 3] {
            sandbox.write(name, &bytes[..len]);
            sandbox.fails(&format!("textmill prepare {name}"), 1, &[name, "cut short or damaged"]);
        }
    }
}

#[test]
fn hostile_member_names_write_nothing() {
    let sandbox = Sandbox::new();
    let absolute = sandbox.home.join("absolute.txt");
    let members =
        ["../../home/up.txt", absolute.to_str().unwrap(), "..\\back.txt"].map(|name| (name, &b"x\n"[..]));
    sandbox.write("a.zip", zip(&members));
    sandbox.write("a.tgz", gz(&tar(&members)));
    for name in ["a.zip", "a.tgz"] {
        assert_eq!(sandbox.prepare(name).each("records"), [3]);
    }
    assert_eq!(sandbox.ok("ls -A . .."), ".:\na.tgz\na.zip\n\n..:\ncache\nhome\n");
}

#[test]
fn sidecars_are_ignored() {
    let names = ["d/t.de", "d/._t.de", "d/__MACOSX/t.de", "d/.DS_Store", "d/.git/config"];
    let sandbox = Sandbox::with(&names.map(|name| (name, name)));
    sandbox.write("a.zip", zip(&names.map(|name| (name, name.as_bytes()))));
    for source in ["d", "'d/*'", "d/*", "a.zip"] {
        assert_eq!(sandbox.prepare(source).tokens("train"), "d/t.de <eos>", "{source}");
    }
}

#[test]
fn names_choose_the_splits() {
    for (names, sources, expected) in [
        ("test.txt", "*", "train: test.txt"),
        ("d/b d/a d/e/c", "d|'d/**/*'|d/a d/b d/e", "train: d/a d/b d/e/c"),
        (
            "d/train.txt d/test.txt",
            "d|d/*|'d/*'|d/train.txt d/test.txt",
            "train: d/train.txt; test: d/test.txt",
        ),
        ("x.Train.1 x.val.1 README.md", ".|*", "train: x.Train.1; valid: x.val.1"),
        ("train/b train/a dev/c test/d", ".|*|*/*", "train: train/a train/b; valid: dev/c; test: test/d"),
        ("train/a train/b train/test-cricket", "train", "train: train/a train/b train/test-cricket"),
        ("book.txt test.txt", "*", "train: book.txt; test: test.txt"),
        ("a b c", "a --valid b --test c|--train a --valid b --test c", "train: a; valid: b; test: c"),
        (
            "d/a d/b",
            "d --test d/b|d --test ../home/d/b|--train d --test d/b|--train 'd/*' --test d/b",
            "train: d/a; test: d/b",
        ),
        ("d/a d/e/b", "--train d --test d/e|d --test d/e", "train: d/a; test: d/e/b"),
        ("d/a d/b", "--train d/a --test d", "train: d/a; test: d/b"),
        ("a", "--train a --valid a", "train: a; valid: a"),
    ] {
        let sandbox = named(names);
        sandbox.write("../names", names.replace(' ', "\n"));
        for sources in sources.split('|') {
            assert_eq!(splits(&sandbox, sources), expected, "{sources}");
        }
    }
}

#[test]
fn the_vocabulary_is_trains_alone() {
    let sandbox = Sandbox::with(&[("data/train.txt", "a\n"), ("data/test.txt", "z z\n")]);
    let store = sandbox.prepare("data/*");
    assert_eq!(store.vocab(), ["<eos>", "a", "<unk>"]);
    assert_eq!(store.tokens("test"), "<unk> <unk> <eos>");
}

#[test]
fn an_ambiguous_set_is_refused() {
    for (names, arguments, cause) in [
        ("train.txt test.txt notes.txt", ".", "notes.txt names no split"),
        ("train.txt dev.txt val.txt", "*", "could each be the valid split"),
        ("train.txt train_test.txt", "*", "named both"),
        ("a.train a.test a.char.train a.char.test", "*", "two forms"),
        ("train.txt valid.txt other", "*.txt --valid other", "would be valid too"),
    ] {
        named(names).fails(&format!("textmill prepare {arguments}"), 1, &[cause, "--train"]);
    }
    named("a.txt a.txt.gz").fails("textmill prepare .", 1, &["one file twice"]);
}

#[test]
fn a_bare_name_is_the_catalogs() {
    let sandbox = named("sample");
    assert_eq!(sandbox.prepare("sample").each("records"), [165, 16, 15]);
    assert_eq!(sandbox.prepare("./sample").tokens("train"), "sample <eos>");
}

#[test]
fn a_store_or_a_word_list_among_the_files_is_not_text() {
    for sources in ["d", "d/*", "'d/*'", "'d/**/*'", "--train d"] {
        let sandbox = Sandbox::with(&[("d/a.txt", "a\n"), ("d/words.txt", "z\na\n")]);
        for reused in [false, true] {
            let store = sandbox.prepare(&format!("{sources} --vocab d/words.txt --out d/store"));
            assert_eq!(
                (&*store.tokens("train"), &store.0["reused"]),
                ("a <eos>", &reused.into()),
                "{sources}"
            );
        }
    }
}

#[test]
fn only_a_files_own_place_tells_its_split() {
    let files = [
        "dev/p/a.txt",
        "b/c.txt",
        "training/x/test.txt",
        "books/Copying It.txt",
        "books/Dune.txt",
        "The Test.txt",
    ];
    let sandbox = Sandbox::with(&files.map(|name| (name, "a\n")));
    for script in [
        "cd dev/p; textmill prepare --json a.txt ../../b/c.txt",
        "echo z | textmill prepare --json b/c.txt /dev/stdin",
        "ln -s nowhere books/.#Dune.txt; textmill prepare --json books",
    ] {
        assert_eq!(sandbox.json(script)["splits"]["train"]["records"], 2, "{script}");
    }
    for sources in ["b/c.txt training/x/test.txt", "b/c.txt The*"] {
        assert!(
            sandbox
                .run(&format!("textmill prepare {sources}"))
                .stderr
                .contains("cannot tell the splits apart")
        );
    }
}

#[test]
fn exclude_takes_whole_names_and_reaches_into_archives() {
    let sandbox = Sandbox::with(&["d/x1.txt", "d/xdir/keep.txt", "d/y.txt"].map(|name| (name, "a\n")));
    for source in ["d", "d.tar"] {
        let script = format!("tar cf d.tar d; textmill prepare --json {source} --exclude 'x*.txt'");
        assert_eq!(sandbox.json(&script)["splits"]["train"]["records"], 2);
    }
    assert!(sandbox.run("textmill prepare d --exclude z").stderr.contains("matches none"));
}

#[test]
fn a_stores_tokenizer_brings_its_kind_of_record() {
    let sandbox = Sandbox::with(&[("a.txt", "a\nb\n\nc\n")]);
    let first = sandbox.json("textmill prepare --json a.txt --record paragraph --out store");
    assert_eq!(
        sandbox.json("textmill prepare --json a.txt --tokenizer store")["fingerprint"],
        first["fingerprint"]
    );
}

#[test]
fn blank_lines_stay_in_train() {
    let sandbox =
        Sandbox::with(&[("a.txt", &String::from_iter((0..100).map(|line| format!("w{line}\n\n"))))]);
    let valid = &sandbox.json("textmill prepare --json a.txt --valid-fraction 0.9")["splits"]["valid"];
    assert_eq!(valid["tokens"], 2 * valid["records"].as_u64().unwrap());
}
