//! Each command's output, and the exit codes.

use serde_json::json;

use crate::sandbox::{Sandbox, prose};
use crate::server::{ONLINE, recipe, serve};

#[test]
fn prepare_prints_one_object_and_nothing_else() {
    let sandbox =
        Sandbox::with(&[("d/train.txt", "a b\na b c d\n"), ("d/dev.txt", "z\n"), ("d/README", "x")]);
    let ran = sandbox.run("textmill prepare d --drop-longer-than 3 --json --out store");
    assert_eq!((ran.stdout.lines().count(), &*ran.stderr), (1, ""));
    let found: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    let manifest = sandbox.json("cat store/manifest.json");
    let expected = json!({
        "path": sandbox.home.join("store"),
        "fingerprint": manifest["fingerprint"],
        "vocab_size": 4,
        "splits": {
            "train": {
                "records": 1, "tokens": 3, "unknown": 0, "dropped": {"too_long": 1},
                "fingerprint": manifest["splits"][0]["fingerprint"], "files": {"count": 1, "first": ["d/train.txt"]},
            },
            "valid": {
                "records": 1, "tokens": 2, "unknown": 1, "dropped": {},
                "fingerprint": manifest["splits"][1]["fingerprint"], "files": {"count": 1, "first": ["d/dev.txt"]},
            },
        },
        "left_out": {"count": 1, "first": ["d/README"]},
        "reused": false,
    });
    assert_eq!(found, expected);
    let summary = sandbox.ok("textmill prepare d --drop-longer-than 3");
    assert!(summary.contains("from train: 1 too_long\nLeft out     d/README\n"), "{summary}");
}

#[test]
fn the_summary_decodes_a_batch_unless_the_vocabulary_is_large() {
    let sandbox = Sandbox::new();
    for (words, has_batch) in [(30, false), (31, true), (100_001, false)] {
        sandbox.write("a.txt", String::from_iter((0..words).map(|n| format!("{n} "))));
        let summary = sandbox.ok("textmill prepare a.txt --no-eos");
        let rows = ["  10 11 12 13 14 15 16 17 18 19\n", "  11 12 13 14 15 16 17 18 19 20\n", "A batch"];
        assert_eq!(rows.map(|row| summary.contains(row)), [has_batch; 3], "{summary}");
    }
}

#[test]
fn names_and_text_cannot_steer_the_terminal() {
    let sandbox = Sandbox::with(&[("d/a\x1b[2J\nb.txt", &"\x1b[31m \u{9b}0m \x07\n".repeat(200))]);
    let summary = sandbox.ok("textmill prepare d");
    assert!(
        summary.contains(r"d/a\u{1b}[2J\nb.txt") && summary.contains(r"\u{1b}[31m \u{9b}0m"),
        "{summary}"
    );
    assert!(!summary.contains(|c: char| c.is_control() && c != '\n'), "{summary:?}");
    sandbox.fails("textmill prepare \"$(printf 'no\\033[2J.txt')\"", 1, &[r"no\u{1b}[2J.txt"]);
}

#[test]
fn cat_prints_a_split_and_reports_drops() {
    let sandbox = Sandbox::with(&[("train.txt", "a \"b\"\n\nc\n"), ("val.txt", "v\n")]);
    assert_eq!(
        sandbox.ok("textmill cat *"),
        "{\"text\":\"a \\\"b\\\"\"}\n{\"text\":\"\"}\n{\"text\":\"c\"}\n"
    );
    assert_eq!(sandbox.cat("* --limit 1 --threads 1"), ["a \"b\""]);
    assert_eq!(sandbox.cat("* --limit 0"), [""; 0]);
    assert_eq!(sandbox.cat("* --split dev"), ["v"]);
    sandbox.fails("textmill cat * --split test", 2, &["train, valid"]);
    assert_eq!(
        sandbox.run(r"printf 'a\n\377\n' | textmill cat - --on-invalid skip").stderr,
        "dropped: 1 invalid\n"
    );
}

#[test]
fn cat_takes_only_reading_options() {
    let sandbox = Sandbox::new();
    let help = sandbox.ok("textmill cat --help");
    assert!(help.contains("--encoding") && help.contains("--threads") && help.contains("Examples:"));
    for flag in ["--lowercase", "--min-count=2", "--tokenizer=chars", "--out=x", "--overwrite"] {
        let name = flag.split('=').next().unwrap();
        assert!(!help.contains(&format!("  {name}")), "{name}");
        sandbox.fails(&format!("textmill cat sample {flag}"), 2, &[name]);
    }
}

#[test]
fn a_wrong_call_exits_with_2() {
    let sandbox = Sandbox::new();
    for (arguments, word) in [
        ("prepare", "SOURCE"),
        ("perpare sample", "prepare"),
        ("prepare sample --threads 0", "--threads"),
        ("prepare sample --tokenizer wordz", "basic-english"),
        ("prepare sample --encoding klingon", "klingon"),
        ("prepare sample --eos x --no-eos", "contradict"),
        ("prepare sample --valid-fraction nan", "finite"),
        ("prepare sample ptb", "joined"),
    ] {
        sandbox.fails(&format!("textmill {arguments}"), 2, &[word]);
    }
    assert_eq!(sandbox.run("textmill").code, Some(2));
    assert_eq!(sandbox.ok("textmill --version"), format!("textmill {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn colour_follows_the_environment() {
    let sandbox = Sandbox::new();
    for command in ["textmill --help", "textmill info nothing"] {
        let has_colour = |env| sandbox.run(&format!("{env} {command} 2>&1")).stdout.contains('\x1b');
        assert_eq!(
            ["", "CLICOLOR_FORCE=1", "CLICOLOR_FORCE=1 NO_COLOR=1"].map(has_colour),
            [false, true, false]
        );
    }
}

#[test]
fn a_closed_pipe_is_a_quiet_success() {
    let sandbox = Sandbox::with(&[("a.txt", &prose(30_000))]);
    let address = crate::server::serve(sandbox.home.clone());
    sandbox.write("tale.txt", "a b\n");
    sandbox.write("tale.toml", crate::server::recipe("a b\n", &[format!("{address}/tale.txt")]));
    let calls = [
        "--help",
        "--version",
        "help prepare",
        "cat a.txt",
        "list",
        "list --json",
        "info ptb",
        "check-links tale.toml",
        "fetch tale.toml",
        "fetch tale.toml --from tale.txt",
        "prepare sample --out store",
        "prepare sample --json",
        "verify store",
        "stats store",
        "export store --to npy --out arrays",
        "plan tale.txt --tokenizer bytes --out planned",
        "step planned merge",
        "step planned finish 0",
        "step planned commit",
        "cache dir",
        "cache list",
        "cache clean",
        "completions bash",
    ];
    for call in calls {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let script = format!("{} textmill {call}", crate::server::ONLINE);
        let output = sandbox.shell(&script).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{call}: {output:?}");
    }
    let help = sandbox.ok("textmill --help");
    let commands = help.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    for command in commands.map(|line| line.split_whitespace().next().unwrap()) {
        assert!(calls.iter().any(|call| call.starts_with(command)), "{command} was not tried");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_stdout_is_an_error() {
    for arguments in ["cat sample", "list --json", "prepare sample", "--help"] {
        Sandbox::new().fails(
            &format!("textmill {arguments} > /dev/full"),
            1,
            &["standard output", "No space"],
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_path_need_not_be_utf8() {
    let sandbox = Sandbox::new();
    sandbox.ok(r#"echo a b > "$(printf 'caf\351.txt')""#);
    assert_eq!(sandbox.prepare("caf*").tokens("train"), "a b <eos>");
    assert_eq!(sandbox.prepare("caf*").0["reused"], true);
    assert_eq!(sandbox.cat("caf*"), ["a b"]);
    sandbox.ok(
        r#"out=$(printf '\351'); echo the > $out.list; textmill prepare sample --out $out --vocab $out.list"#,
    );
    sandbox.ok(r#"textmill verify "$(printf '\351')""#);
}

#[test]
fn list_and_info_describe_the_catalog() {
    let sandbox = Sandbox::new();
    let (list, ptb) = (sandbox.json("textmill list --json"), sandbox.json("textmill info PTB --json"));
    assert_eq!((&list[0]["cached"], &list[1], &ptb["cached"]), (&json!(true), &ptb, &json!(false)));
    assert_eq!(ptb["splits"][0]["tokens"], 929_589);
    let info = sandbox.ok("textmill info ptb");
    for fact in [&ptb["licence"], &ptb["citation"], &ptb["files"][0]["urls"][0], &json!("929,589")] {
        assert!(info.contains(fact.as_str().unwrap()), "{fact}");
    }
    sandbox.fails("textmill info wikitxt2", 1, &["\nhint: did you mean wikitext2?"]);
    sandbox.fails("textmill prepare wikitxt2", 1, &["\nhint: did you mean wikitext2?"]);
    sandbox.fails("textmill prepare ptb", 1, &["TEXTMILL_OFFLINE", "--from"]);
}

#[test]
fn info_shows_no_secrets() {
    let sandbox =
        Sandbox::with(&[("r.toml", &recipe("a\n", &["http://me:secret@127.0.0.1/t?key=secret".into()]))]);
    let shown = sandbox.ok("textmill info r.toml && textmill info r.toml --json");
    assert!(shown.contains("127.0.0.1/t") && !shown.contains("secret"), "{shown}");
}

#[test]
fn fetch_recovers_from_an_error_page_and_then_needs_no_network() {
    let sandbox = Sandbox::with(&[("site/tale.txt", "<html><title>Sign in</title></html>")]);
    let site = serve(sandbox.home.join("site"));
    sandbox.write("r.toml", recipe("a b\n", &[format!("{site}/tale.txt")]));
    sandbox.fails(&format!("{ONLINE} textmill fetch r.toml"), 1, &["error page (Sign in)"]);
    sandbox.write("site/tale.txt", "a b\n");
    assert!(sandbox.ok(&format!("{ONLINE} textmill fetch r.toml")).starts_with("tale is ready\n"));
    assert_eq!(sandbox.json("textmill info r.toml --json")["cached"], true);
    assert_eq!(sandbox.prepare("r.toml").tokens("train"), "a b <eos>");
    assert_eq!(sandbox.ok(&format!("{ONLINE} textmill cat {site}/tale.txt")), "{\"text\":\"a b\"}\n");
}

#[test]
fn check_links_reports_each_address() {
    let sandbox = Sandbox::with(&[("site/tale.txt", "a b\n")]);
    let site = serve(sandbox.home.join("site"));
    let urls = ["tale.txt", "gone.txt"].map(|file| format!("{site}/{file}"));
    sandbox.write("r.toml", recipe("a b\n", &urls[..1]));
    let alive = format!("ok      tale  {}\n", urls[0]);
    assert_eq!(sandbox.ok(&format!("{ONLINE} textmill check-links r.toml")), alive);
    sandbox.write("r.toml", recipe("a b\n", &urls));
    let ran = sandbox.run(&format!("{ONLINE} textmill check-links r.toml"));
    assert!(ran.stdout.starts_with(&format!("{alive}broken  tale  {}: ", urls[1])), "{ran:?}");
    assert_eq!((ran.code, &*ran.stderr), (Some(1), "error: 1 of 2 addresses failed\n"));
    sandbox.fails("textmill check-links r.toml", 1, &["TEXTMILL_OFFLINE"]);
}

#[test]
fn cleaning_keeps_adopted_files_unless_they_are_named() {
    let sandbox = Sandbox::with(&[("r.toml", &recipe("a b\n", &[])), ("copy", "a b\n"), ("other", "a c\n")]);
    assert_eq!(sandbox.ok("textmill cache dir"), format!("{}\n", sandbox.cache.display()));
    sandbox.fails("textmill fetch r.toml --from other", 1, &["found no file of tale"]);
    sandbox.ok("textmill fetch r.toml --from copy && textmill prepare r.toml");
    let kinds = || {
        let entries = sandbox.json("textmill cache list --json");
        Vec::from_iter(entries.as_array().unwrap().iter().map(|entry| entry["kind"].clone()))
    };
    assert_eq!(kinds(), ["adopted", "stores"]);
    sandbox.ok("textmill cache clean");
    assert_eq!(kinds(), ["adopted"]);
    sandbox.fails("textmill cache clean fable", 1, &["nothing named fable"]);
    sandbox.ok("textmill cache clean tale");
    assert_eq!(kinds(), [""; 0]);
}
