//! Signals, and many processes at once.

use std::io::Write;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::sandbox::{Ran, Sandbox, prose};

fn start(sandbox: &Sandbox, arguments: &str) -> Child {
    sandbox.shell(&format!("exec textmill {arguments}")).stdin(Stdio::piped()).spawn().unwrap()
}

/// Returns once `child` is at work, since that much text does not fit in a pipe.
fn feed(child: &mut Child) {
    child.stdin.as_mut().unwrap().write_all(prose(30_000).as_bytes()).unwrap();
}

#[test]
fn a_signal_cancels_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.ok("textmill prepare sample --out store");
    let before = sandbox.files(".");
    for (signal, ends_input) in [("INT", false), ("INT", true), ("TERM", false)] {
        let mut child = start(&sandbox, "prepare - --out store --overwrite");
        feed(&mut child);
        sandbox.ok(&format!("kill -{signal} {}", child.id()));
        let _open = child.stdin.take().filter(|_| !ends_input);
        let ran = Ran::from(child.wait_with_output().unwrap());
        assert!(
            ran.code == Some(130) && ran.stdout.is_empty() && ran.stderr.starts_with("interrupted"),
            "{ran:?}"
        );
        assert!(sandbox.files(".") == before && sandbox.leftovers().is_empty());
    }
}

#[test]
fn a_second_signal_ends_a_process_that_is_stuck() {
    let sandbox = Sandbox::with(&[("a.txt", &prose(30_000))]);
    let mut child = start(&sandbox, "cat a.txt");
    // It has begun a write that no one will take.
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    sandbox.ok(&format!("kill -INT {0}; kill -TERM {0}", child.id()));
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn a_kill_at_any_point_leaves_what_the_next_run_can_use() {
    let sandbox = Sandbox::with(&[("a.txt", &prose(60_000))]);
    let began = Instant::now();
    let expected = sandbox.prepare("a.txt").fingerprint();
    let whole = began.elapsed().min(Duration::from_millis(300));
    for (out, sixths) in
        ["", "--out store --overwrite"].into_iter().flat_map(|out| (1..6).map(move |n| (out, n)))
    {
        sandbox.ok("textmill cache clean; textmill prepare sample --out store --overwrite");
        let mut child = start(&sandbox, &format!("prepare a.txt {out}"));
        std::thread::sleep(whole * sixths / 6);
        child.kill().unwrap();
        child.wait().unwrap();
        sandbox.ok("test ! -e store || textmill verify store");
        let store = sandbox.prepare(&format!("a.txt {out}"));
        assert!(sandbox.ok(&format!("textmill verify {}", store.path().display())).contains(&expected));
    }
}

#[test]
fn the_next_run_sweeps_up_after_a_kill() {
    let sandbox = Sandbox::new();
    let mut child = start(&sandbox, "prepare - --out store");
    feed(&mut child);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!sandbox.leftovers().is_empty());
    sandbox.ok("textmill prepare sample --out store");
    assert!(sandbox.leftovers().is_empty());
}

#[test]
fn eight_processes_get_one_result() {
    let text = prose(10_000);
    for arguments in ["a.txt", "a.txt --out store", "- < a.txt", "- --out store < a.txt"] {
        let sandbox = Sandbox::with(&[("a.txt", &text)]);
        let children = [(); 8].map(|()| start(&sandbox, &format!("prepare --json {arguments}")));
        let results = children.map(|child| {
            let ran = Ran::from(child.wait_with_output().unwrap());
            assert_eq!(ran.code, Some(0), "{arguments}: {ran:?}");
            ran.stdout.replace("\"reused\":true", "\"reused\":false")
        });
        assert!(results.iter().all(|result| *result == results[0]), "{results:#?}");
        assert!(sandbox.leftovers().is_empty());
    }
}
