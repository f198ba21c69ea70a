//! The published counts, on the real files.

use crate::sandbox::{Sandbox, Store};
use crate::server::{ONLINE, serve};

/// Prepares a corpus by its name and by its files, which must agree.
fn both_ways(name: &str, from: &str, files: &str) -> Option<(Sandbox, Store)> {
    let sandbox = Sandbox::with_real_data()?;
    sandbox.ok(&format!("textmill fetch {name} --from {from}"));
    let store = sandbox.prepare(name);
    assert_eq!(sandbox.prepare(files).fingerprint(), store.fingerprint());
    Some((sandbox, store))
}

fn digests(store: &Store) -> [String; 3] {
    ["train", "valid", "test"].map(|split| store.digest(split))
}

#[test]
fn ptb() {
    let Some((sandbox, store)) = both_ways("ptb", "data/ptb", "data/ptb/ptb.[tv]*") else { return };
    assert_eq!(store.0["vocab_size"], 10_000);
    assert_eq!(store.vocab()[..4], ["the", "<unk>", "<eos>", "N"]);
    assert_eq!(store.each("tokens"), [929_589, 73_760, 82_430]);
    assert_eq!(digests(&store), ["13ceaa94f7754f01", "1ae16940fddcb4e7", "73358916a785a35a"]);
    sandbox.fails("textmill prepare data/ptb", 1, &["two forms of one corpus", "--train"]);
}

#[test]
fn ptb_char() {
    let files = "data/ptb/ptb.char.* --unknown error";
    let Some((_sandbox, store)) = both_ways("ptb-char", "data/ptb", files) else { return };
    assert_eq!(store.0["vocab_size"], 50);
    assert_eq!(store.each("tokens"), [5_017_482, 393_042, 442_423]);
}

#[test]
fn wikitext2() {
    let Some((_sandbox, store)) = both_ways("WikiText-2", "data/wikitext-2", "data/wikitext-2") else {
        return;
    };
    assert_eq!(store.0["vocab_size"], 33_278);
    assert_eq!(store.vocab()[..4], ["the", ",", ".", "of"]);
    assert_eq!(store.each("tokens"), [2_088_628, 217_646, 245_569]);
    assert_eq!(digests(&store), ["d5163de236cc4b80", "9b16c5b84685239c", "66a09df53e4ff74f"]);
}

/// The right values are those of looking up each word of Python's `line.split()` by its line in the list.
#[test]
fn elmo_with_its_word_list() {
    let Some(sandbox) = Sandbox::with_real_data() else { return };
    for (markers, tokens, digests) in [
        ("", [36_469, 35_588], ["e5d5ddc74995470f", "36aa80d2b27e5482"]),
        (
            "--unk '<UNK>' --bos '<S>' --eos '</S>'",
            [37_469, 36_588],
            ["ffb8d0cf3d66df1b", "709bf32b3256d399"],
        ),
    ] {
        let store = sandbox
            .prepare(&format!("data/paddle-elmo --vocab data/paddle-elmo/vocabulary_min5k.txt {markers}"));
        assert_eq!(store.0["vocab_size"], 52_445);
        assert_eq!(store.each("tokens"), tokens);
        assert_eq!(store.each("unknown"), [1_275, 1_143]);
        assert_eq!(["train", "valid"].map(|split| store.digest(split)), digests);
    }
}

#[test]
fn failed_downloads_are_named_and_never_cached() {
    let Some(sandbox) = Sandbox::with_real_data() else { return };
    for (file, cause) in
        [("wikitext-2.zip", "error page"), ("test-00000-of-00001.parquet", "Git LFS pointer")]
    {
        let path = format!("data/failed-downloads/{file}");
        sandbox.fails(&format!("textmill prepare {path}"), 1, &[file, cause]);
        sandbox.fails(&format!("textmill fetch wikitext2 --from {path}"), 1, &[cause]);
        sandbox.write("site/wikitext-2-v1.zip", sandbox.read(&path));
        let mirror = serve(sandbox.home.join("site"));
        sandbox.fails(&format!("{ONLINE} TEXTMILL_MIRROR={mirror} textmill fetch wikitext2"), 1, &[cause]);
    }
    assert_eq!(sandbox.ok("textmill cache list --json"), "[]\n");
}
