//! `export` and `prepare --to`: what is refused, what is told, and what is never replaced.

use crate::sandbox::{Sandbox, prose};

fn with_store() -> Sandbox {
    let sandbox = Sandbox::with(&[("train.txt", &prose(2000)), ("valid.txt", &prose(1000))]);
    sandbox.ok("textmill prepare train.txt valid.txt --out store");
    sandbox
}

#[test]
fn preparing_to_a_format_gives_the_files_of_the_two_steps() {
    let sandbox = with_store();
    for to in ["nanogpt", "llmc", "megatron", "fairseq", "tfrecord", "parquet", "npy"] {
        let alone = sandbox.json(&format!("textmill export store --to {to} --out a/{to} --threads 1 --json"));
        let both = sandbox.prepare(&format!("train.txt valid.txt --to {to} --out b/{to}"));
        assert!(both.path().starts_with(&sandbox.cache));
        assert_eq!(both.0["export"]["files"], alone["files"]);
    }
    assert!(sandbox.files("a") == sandbox.files("b"));
}

#[test]
fn only_an_earlier_export_is_replaced_and_only_when_asked() {
    let sandbox = with_store();
    let export = |arguments: &str| format!("textmill export store {arguments}");
    sandbox.write("mine/train.bin", "precious");
    for out in ["mine", "store", "train.txt"] {
        sandbox.fails(&export(&format!("--to npy --out {out} --overwrite")), 1, &["not a textmill export"]);
    }
    // Before the sources are even looked for.
    sandbox.fails("textmill prepare missing.txt --to npy --out mine", 1, &["not a textmill export"]);

    sandbox.ok(&format!("mkdir out && {}", export("--to nanogpt --out out")));
    assert_eq!(sandbox.json(&export("--to nanogpt --out out --json"))["reused"], true);
    sandbox.fails(&export("--to npy --out out"), 1, &["another export", "--overwrite"]);
    sandbox.fails("textmill prepare sample --to nanogpt --out out", 1, &["another export"]);
    sandbox.write("out/val.bin", "cut");
    sandbox.fails(&export("--to nanogpt --out out"), 1, &["have changed", "--overwrite"]);
    sandbox.write("out/ckpt.pt", "precious");
    sandbox.fails(&export("--to npy --out out --overwrite"), 1, &["would delete", "ckpt.pt"]);
    sandbox.ok(&format!("rm out/ckpt.pt && {}", export("--to npy --out out --overwrite")));
    assert!(sandbox.home.join("out/train.text.npy").exists() && !sandbox.home.join("out/train.bin").exists());
}

#[test]
fn what_does_not_fit_is_refused() {
    let sandbox = with_store();
    sandbox.write("wide.txt", String::from_iter((0..70_000).map(|word| format!("w{word}\n"))));
    sandbox.ok("textmill prepare wide.txt --valid valid.txt --out wide");
    sandbox.ok("textmill prepare train.txt --out lone");
    sandbox.ok("cp train.txt other.txt; textmill prepare train.txt --target other.txt --valid-fraction 0.1 --out pairs");
    for (arguments, code, words) in [
        ("wide --to nanogpt", 1, ["16-bit", "70002", "--vocab-size"]),
        ("wide --to llmc", 1, ["16-bit", "70002", "megatron"]),
        ("lone --to nanogpt", 1, ["nanogpt", "valid split", "--valid-fraction"]),
        ("lone --to llmc", 1, ["llmc", "valid split", "--valid-fraction"]),
        ("pairs --to llmc", 1, ["source", "target", "--only"]),
        ("pairs --to fairseq --name de", 2, ["--name", "two languages", "de-en"]),
        ("store --to npy --only txt", 2, ["no column", "txt", "text"]),
        ("store --to npy --seed 1", 2, ["--seed", "npy", "tfrecord"]),
        ("store --to llmc --name a/b", 2, ["--name", "letters", "a/b"]),
        ("store --to llmc --shards 20000", 1, ["14000 ids", "too few", "--shards"]),
        ("store --to parquet --valid-shards 1001", 2, ["valid", "1000 records", "too few"]),
    ] {
        sandbox.fails(&format!("textmill export {arguments} --out out"), code, &words);
        assert!(!sandbox.home.join("out").exists());
    }
    sandbox.fails("textmill prepare train.txt --shards 2", 2, &["no --to"]);
    sandbox.fails("textmill prepare train.txt --to npy", 2, &["--out"]);
}

#[test]
fn an_id_outside_the_vocabulary_is_an_error() {
    let sandbox = with_store();
    let mut ids = sandbox.read("store/train/text-00000.ids.npy");
    ids[200..202].fill(0xff);
    sandbox.write("store/train/text-00000.ids.npy", ids);
    for to in ["fairseq", "tfrecord"] {
        sandbox.fails(&format!("textmill export store --to {to} --out out"), 1, &["damaged"]);
    }
}
