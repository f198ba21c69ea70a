//! Where a store goes, when it is reused, and what its bytes depend on.

use crate::sandbox::{Sandbox, prose};

#[test]
fn a_repeat_is_reused_until_anything_changes() {
    let sandbox = Sandbox::with(&[("d/a.txt", "Ab\n"), ("list", "Cd\n")]);
    for (change, options, reused, expected) in [
        ("", "", false, "Ab"),
        ("", "--threads 1", true, "Ab"),
        ("", "--lowercase", false, "ab"),
        ("cp -p d/a.txt old; echo Cd > d/a.txt; touch -r old d/a.txt", "", false, "Cd"),
        ("echo Ef > d/b.txt", "", false, "Cd Ef"),
        ("", "--vocab list", false, "Cd <unk>"),
        ("echo Ef > list", "--vocab list", false, "<unk> Ef"),
        ("rm d/a.txt", "", false, "Ef"),
        ("textmill cache clean", "", false, "Ef"),
    ] {
        sandbox.ok(change);
        let store = sandbox.prepare(&format!("d --no-eos {options}"));
        assert_eq!(
            (&store.0["reused"], &*store.tokens("train")),
            (&reused.into(), expected),
            "{change} {options}"
        );
    }
}

#[test]
fn a_stream_is_always_read() {
    let sandbox = Sandbox::with(&[("a", "a\n"), ("b", "b\n")]);
    for source in ["-", "/dev/stdin"] {
        for name in ["a", "b"] {
            assert_eq!(sandbox.prepare(&format!("{source} --no-eos < {name}")).tokens("train"), name);
        }
    }
}

#[test]
fn out_replaces_only_a_store_and_only_when_told_to() {
    let sandbox = Sandbox::with(&[("a.txt", "a\n"), ("b.txt", "b\n"), ("mine/notes", "keep")]);
    let store = sandbox.prepare("a.txt --out deep/store/");
    assert_eq!(sandbox.prepare("a.txt --out deep/store").0["reused"], true);
    sandbox.prepare("- --out deep/store < a.txt");
    for other in ["b.txt", "a.txt --no-eos"] {
        sandbox.fails(&format!("textmill prepare {other} --out deep/store"), 1, &["--overwrite"]);
    }
    assert_eq!(store.tokens("train"), "a <eos>");
    assert_eq!(sandbox.prepare("b.txt --out deep/store --overwrite").tokens("train"), "b <eos>");

    sandbox.write("deep/store/model.pt", "keep");
    let before = sandbox.files(".");
    for (out, cause) in
        [("mine", "not a textmill store"), ("b.txt", "not a textmill store"), ("deep/store", "model.pt")]
    {
        sandbox.fails(&format!("textmill prepare a.txt --out {out} --overwrite"), 1, &[cause]);
    }
    assert!(sandbox.files(".") == before);
}

#[test]
fn out_may_be_an_empty_folder_or_a_link_but_not_the_current_folder() {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir empty real here; ln -s real link");
    sandbox.ok("textmill prepare sample --out empty && textmill verify empty");
    sandbox.ok("textmill prepare sample --out link/ && test -L link && textmill verify real");
    sandbox.fails("cd here; textmill prepare sample --out .", 2, &["current folder"]);
}

#[test]
fn a_moved_and_read_only_store_works() {
    let sandbox = Sandbox::with(&[("a.txt", "a b\n")]);
    let fingerprint = sandbox.prepare("a.txt --out store").fingerprint();
    sandbox.ok("textmill cache clean; mv store moved; chmod -R a-w moved");
    assert!(sandbox.ok("textmill verify moved").contains(&fingerprint));
    assert_eq!(sandbox.prepare("a.txt --tokenizer moved").fingerprint(), fingerprint);
    sandbox.ok("chmod -R u+w moved");
}

#[test]
fn the_bytes_depend_on_neither_threads_nor_path() {
    let text = prose(40_000);
    let sandbox = Sandbox::with(&[("a.txt", &text), ("else/where.text", &text)]);
    for options in ["", "--vocab-order first-seen --min-count 9 --valid-fraction 0.1", "--tokenizer chars"] {
        let files = |source| sandbox.files(sandbox.prepare(&format!("{source} {options}")).path());
        let first = files("a.txt --threads 1 --out one --overwrite");
        assert!(first == files("else --threads 5"), "{options}");
        assert!(first == files("- --threads 2 --out two --overwrite < a.txt"), "{options}");
    }
}
