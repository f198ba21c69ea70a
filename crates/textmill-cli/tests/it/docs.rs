//! Runs the shell examples of every page in `docs/`.
//!
//! In a block fenced as `console`, a line that starts with `$ ` is a command, and the lines up to the next one are
//! all that it prints, on stdout and stderr together. There, `...` stands for any text, line ends included. A command
//! must succeed, unless what is shown has a line that starts with `error:`; then it must fail.
//!
//! A page's commands run in order, each in a new `sh`, offline, in one folder that starts empty. That folder is shown as
//! `/home/you`, and the cache as `/home/you/.cache/textmill`. Fence an example that cannot run as `sh`.

use std::path::Path;

use crate::sandbox::Sandbox;

/// Each command of `page`, with what it is shown to print.
fn examples(page: &str) -> impl Iterator<Item = (&str, &str)> {
    let blocks = page.split("\n```console").skip(1).map(|rest| rest.split("\n```").next().unwrap());
    blocks.flat_map(|block| block.split("\n$ ").skip(1)).map(|one| one.split_once('\n').unwrap_or((one, "")))
}

fn fits(printed: &str, shown: &str) -> bool {
    let Some((head, shown)) = shown.split_once("...") else { return printed == shown };
    printed.strip_prefix(head).is_some_and(|rest| {
        rest.char_indices().map(|(at, _)| at).chain([rest.len()]).any(|at| fits(&rest[at..], shown))
    })
}

#[test]
fn the_examples_print_what_is_shown() {
    let (mut count, mut wrong) = (0, String::new());
    for entry in fs_err::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "md") {
            continue;
        }
        let sandbox = Sandbox::new();
        for (command, shown) in examples(&fs_err::read_to_string(&path).unwrap()) {
            let ran = sandbox.run(&format!("exec 2>&1; {command}"));
            let printed = ran.stdout.replace(sandbox.home.to_str().unwrap(), "/home/you");
            let printed = printed.replace(sandbox.cache.to_str().unwrap(), "/home/you/.cache/textmill");
            let should_fail = shown.lines().any(|line| line.starts_with("error:"));
            if !fits(printed.trim_end(), shown.trim_end()) || (ran.code == Some(0)) == should_fail {
                wrong += &format!("\n{}, exit code {:?}:\n$ {command}\n{printed}", path.display(), ran.code);
            }
            count += 1;
        }
    }
    assert!(count > 0 && wrong.is_empty(), "{wrong}");
}

#[test]
fn only_dots_stand_for_other_text() {
    assert!(fits("a\nb\nc d", "a\n...\nc...") && !fits("a b", "a") && !fits("a b", "a...c"));
}
