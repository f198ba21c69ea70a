//! Failures end in a clear message, leave nothing half-written, and harm no earlier store.

use crate::sandbox::{Sandbox, prose};

/// Runs `prepare` over an earlier store, which must stay as it is.
#[track_caller]
fn refused(sandbox: &Sandbox, before: &str, source: &str, words: &[&str]) {
    sandbox.ok("textmill prepare sample --out store");
    let earlier = sandbox.files("store");
    for out in ["", "--out new", "--out store --overwrite"] {
        sandbox.fails(&format!("{before} textmill prepare {source} {out}"), 1, words);
    }
    assert!(sandbox.files("store") == earlier && !sandbox.home.join("new").exists());
    assert_eq!(sandbox.ok("textmill cache list --json"), "[]\n");
}

#[test]
fn what_is_not_text_is_refused() {
    let sandbox = Sandbox::with(&[("empty.txt", ""), ("blank.txt", " "), ("folder/.keep", "")]);
    sandbox.write("late.txt", [prose(20_000).as_bytes(), b"\xff\n"].concat());
    sandbox.write("picture.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    sandbox.write("wide.txt", b"n\0o\0 \0m\0a\0r\0k\0\n\0");
    sandbox.ok("ln -s nowhere link.txt");
    for (source, cause) in [
        ("late.txt", "line 20001: not valid UTF-8"),
        ("picture.png", "binary file"),
        ("wide.txt", "--encoding utf-16le"),
        ("empty.txt", "there is no text"),
        ("blank.txt", "there is no text"),
        ("folder", "there are no files"),
        ("missing.txt", "no such file"),
        ("link.txt", "No such file"),
        ("'*.md'", "there are no files"),
        ("-", "there is no text in standard input"),
    ] {
        refused(&sandbox, "", source, &[source.trim_matches(['\'', '-']), cause]);
    }
}

#[test]
fn a_full_disk_is_named() {
    let sandbox = Sandbox::with(&[("a.txt", &prose(20_000))]);
    for source in ["a.txt", "a.txt --tokenizer bytes", "- --valid-fraction 0.1 < a.txt"] {
        refused(&sandbox, "trap '' XFSZ; ulimit -f 64;", source, &["the disk is full"]);
    }
}

#[test]
fn each_kind_of_damage_to_a_store_is_found() {
    type Damage = fn(&mut Vec<u8>);
    fn replace(bytes: &mut Vec<u8>, old: &str, new: &str) {
        *bytes = String::from_utf8_lossy(bytes).replacen(old, new, 1).into_bytes();
    }
    let (ids, offsets) = ("train/text-00000.ids.npy", "valid/text-00000.offsets.npy");
    let damages: [(&str, Damage, &str); 12] = [
        (ids, |bytes| bytes.truncate(200), "it has 200 bytes"),
        (ids, |bytes| bytes.push(0), "bytes, not"),
        (ids, |bytes| bytes[22] ^= 1, "header"),
        (ids, |bytes| bytes[200] ^= 1, "checksum"),
        (offsets, |bytes| bytes[140] ^= 1, "checksum"),
        (offsets, Vec::clear, "it has 0 bytes"),
        ("vocab.json", |bytes| replace(bytes, "mill", "hill"), "checksum"),
        ("manifest.json", |bytes| bytes.truncate(100), "damaged"),
        ("manifest.json", |bytes| replace(bytes, "3095", "3096"), "do not agree"),
        ("manifest.json", |bytes| replace(bytes, "\"eos\": 1", "\"eos\": 534"), "do not agree"),
        ("manifest.json", |bytes| replace(bytes, "\"version\": 1", "\"version\": 2"), "upgrade"),
        ("manifest.json", |bytes| *bytes = b"{}".into(), "another program's"),
    ];
    let sandbox = Sandbox::new();
    sandbox.ok("textmill prepare sample --out store");
    for (file, damage, cause) in damages {
        let path = format!("store/{file}");
        let (sound, mut damaged) = (sandbox.read(&path), sandbox.read(&path));
        damage(&mut damaged);
        sandbox.write(&path, damaged);
        sandbox.fails("textmill verify store", 1, &[cause]);
        sandbox.write(&path, sound);
    }
    sandbox.ok("textmill verify store");
    sandbox.fails(&format!("rm store/{ids}; textmill verify store"), 1, &[ids, "missing"]);
    sandbox.fails("textmill verify nothing", 1, &["no such folder"]);
}

#[test]
fn preparing_again_mends_a_damaged_store() {
    let sandbox = Sandbox::with(&[("a.txt", "a b\n")]);
    for out in ["", "--out store"] {
        let store = sandbox.prepare(&format!("a.txt {out}"));
        let sound = sandbox.files(store.path());
        for (file, bytes) in
            sound.iter().filter(|(file, _)| out.is_empty() || !file.ends_with("manifest.json"))
        {
            sandbox.write(store.path().join(file), vec![b' '; bytes.len()]);
            assert_eq!(sandbox.prepare(&format!("a.txt {out}")).0["reused"], false, "{file:?}");
            assert!(sandbox.files(store.path()) == sound, "{file:?}");
        }
    }
}

#[test]
fn an_export_that_cannot_fit_is_refused_before_the_text_is_read() {
    let words = String::from_iter((0..70_000).map(|word| format!("w{word}\n")));
    let sandbox = Sandbox::with(&[("words.txt", &words)]);
    for (options, message) in
        [("", "needs a valid split"), ("--vocab words.txt --valid-fraction 0.5", "16-bit ids")]
    {
        let ran = sandbox.run(&format!(
            "printf 'a\\n\\377' > a.txt; textmill prepare a.txt {options} --to nanogpt --out o"
        ));
        assert!(ran.stderr.contains(message), "{ran:?}");
    }
}
