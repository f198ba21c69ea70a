//! Jobs of many parts: stopped and run again, grown, and taken step by step.

use std::os::unix::fs::MetadataExt;

use crate::sandbox::Sandbox;

const SHARDS: usize = 6;
const JOB: &str = "shards --part-size 3000";

fn shard(number: usize) -> String {
    (0..150).map(|line| format!("{{\"text\": \"w{} of s{number}\"}}\n", line * (number + 1) % 41)).collect()
}

fn with_shards() -> Sandbox {
    let files = Vec::from_iter((0..SHARDS).map(|number| (format!("shards/{number}.jsonl"), shard(number))));
    Sandbox::with(&Vec::from_iter(files.iter().map(|(name, text)| (name.as_str(), text.as_str()))))
}

/// The inode of each finished shard under `folder`, which tells a kept one from one made anew.
fn shard_inodes(sandbox: &Sandbox, folder: &str) -> Vec<u64> {
    let entries = walkdir::WalkDir::new(sandbox.home.join(folder)).into_iter().flatten();
    let is_ids = |entry: &walkdir::DirEntry| entry.path().to_string_lossy().ends_with(".ids.npy");
    entries.filter(is_ids).map(|entry| entry.metadata().unwrap().ino()).collect()
}

fn same_as_unbroken(sandbox: &Sandbox, arguments: &str) {
    sandbox.ok(&format!("textmill prepare {arguments} --out unbroken --overwrite && diff -r unbroken store"));
    assert!(!sandbox.home.join(".store.textmill-work").exists());
}

#[test]
fn a_large_file_in_parts_has_the_whole_files_ids_and_line_numbers() {
    let text = String::from_iter((0..SHARDS).map(shard));
    for (name, options) in
        [("a.jsonl", ""), ("a.txt", "--vocab-order first-seen"), ("a.txt", "--tokenizer chars --bos ^")]
    {
        let sandbox = Sandbox::with(&[(name, &text)]);
        let prepare = |more: &str| sandbox.json(&format!("textmill prepare --json {name} {options} {more}"));
        assert_eq!(prepare("--part-size 3000 --out store")["fingerprint"], prepare("")["fingerprint"]);
        assert!(shard_inodes(&sandbox, "store").len() > 5);
        let ran = sandbox
            .run(&format!("printf '\\377\\n' >> {name}; textmill prepare {name} {options} --part-size 3000"));
        assert!(ran.stderr.contains(&format!("{name}, line {}:", SHARDS * 150 + 1)), "{ran:?}");
    }
}

#[test]
fn a_broken_shard_is_named_and_the_others_work_is_kept() {
    for mend in ["sed -i '$d' shards/1.jsonl; textmill prepare", "textmill prepare --exclude 1.jsonl"] {
        let (sandbox, job) = (with_shards(), format!("{JOB} --tokenizer bytes"));
        let ran = sandbox.run(&format!("echo '{{' >> shards/1.jsonl; textmill prepare {job} --out store"));
        assert!(
            ran.stderr.contains("shards/1.jsonl, line 151") && ran.stderr.contains("--exclude"),
            "{ran:?}"
        );
        assert!(!sandbox.home.join("store").exists());
        // A second name keeps each inode from being used again.
        sandbox.ok("cp -al .store.textmill-work kept");
        sandbox.ok(&format!("{mend} {job} --out store"));
        let (kept, stored) = (shard_inodes(&sandbox, "kept"), shard_inodes(&sandbox, "store"));
        assert_eq!(kept.iter().filter(|inode| stored.contains(inode)).count(), SHARDS - 1);
        same_as_unbroken(&sandbox, &format!("{job} {}", mend.split_once("prepare").unwrap().1));
    }
}

#[test]
fn a_job_that_is_killed_at_any_point_goes_on_to_the_same_bytes() {
    let sandbox = with_shards();
    let mut delay = 0.004;
    while sandbox.run(&format!("timeout -s KILL {delay} textmill prepare {JOB} --out store")).code != Some(0)
    {
        delay *= 1.3;
        assert!(delay < 60.0);
    }
    sandbox.ok("textmill verify store");
    same_as_unbroken(&sandbox, JOB);
    // A folder whose maker died before it was locked is swept up only once it is a minute old.
    sandbox.ok("touch -c -t 200001010000 .textmill-tmp-*; textmill prepare sample --out another");
    assert_eq!(sandbox.leftovers(), [] as [std::path::PathBuf; 0]);
}

#[test]
fn kept_work_is_not_used_for_changed_input_or_options() {
    for (change, options) in [
        ("sed -i s/w1/v1/ shards/2.jsonl", ""),
        ("true", "--min-count 9"),
        ("truncate -s 9 .store*/s*/[it]*[0s] .store*/sh*/train/*ids*", ""),
    ] {
        let sandbox = with_shards();
        sandbox.ok(&format!("textmill plan {JOB} --out store && textmill step store scan $(seq 0 9)"));
        sandbox
            .ok(&format!("textmill step store merge && textmill step store finish 0 1 2; {change} || true"));
        sandbox.ok(&format!("textmill prepare {JOB} {options} --out store"));
        same_as_unbroken(&sandbox, &format!("{JOB} {options}"));
    }
}

#[test]
fn added_shards_leave_the_finished_parts_as_they_are() {
    let (sandbox, job) = (with_shards(), format!("{JOB} --tokenizer bytes"));
    sandbox.ok(&format!("mv shards/5.jsonl . && textmill prepare {job} --out store"));
    let before = shard_inodes(&sandbox, "store");
    sandbox.ok(&format!("mv 5.jsonl shards && textmill prepare {job} --out store --overwrite"));
    let after = shard_inodes(&sandbox, "store");
    assert_eq!(
        (after.len(), before.iter().filter(|inode| after.contains(inode)).count()),
        (SHARDS, SHARDS - 1)
    );
    same_as_unbroken(&sandbox, &job);
}

#[test]
fn steps_taken_twice_from_anywhere_give_the_local_store() {
    for options in ["--valid-fraction 0.3 --min-count 2", "--vocab-order first-seen", "--tokenizer bytes"] {
        let sandbox = with_shards();
        let planned = sandbox.json(&format!("textmill plan {JOB} {options} --out store"));
        assert_eq!(planned["finish"].as_array().unwrap().len(), planned["parts"]);
        let twice = |step: &str| {
            format!("(cd shards; textmill step ../store {step} & textmill step ../store {step} && wait $!)")
        };
        for step in ["scan $(seq 20 -1 0)", "merge", "finish $(seq 0 20)"] {
            sandbox.ok(&twice(step));
        }
        assert_eq!(
            sandbox.json(&format!("textmill plan {JOB} {options} --out store"))["finish"],
            serde_json::json!([])
        );
        sandbox.ok("textmill step store commit");
        same_as_unbroken(&sandbox, &format!("{JOB} {options}"));
    }
}

#[test]
fn steps_on_wikitext_give_the_local_store() {
    let Some(sandbox) = Sandbox::with_real_data() else { return };
    for options in ["", "--tokenizer bpe --vocab-size 2000"] {
        let job = format!("data/wikitext-2 --part-size 3000000 {options}");
        let planned = sandbox.json(&format!("rm -rf store; textmill plan {job} --out store"));
        assert!(planned["scan"].as_array().unwrap().len() > 2);
        let each = |step| format!("seq 0 9 | xargs -n 1 textmill step store {step}");
        sandbox.ok(&format!("{} && textmill step store merge && {}", each("scan"), each("finish")));
        sandbox.ok("textmill step store commit");
        same_as_unbroken(&sandbox, &job);
    }
}

#[test]
fn a_job_goes_on_from_its_finished_parts_after_a_full_disk() {
    let (sandbox, job) = (with_shards(), "shards --part-size 3000 --tokenizer bytes --threads 1");
    sandbox.write("shards/6.jsonl", format!("{{\"text\": \"{}\"}}\n", "a".repeat(100_000)));
    let ran = sandbox.run(&format!("trap '' XFSZ; ulimit -f 64; textmill prepare {job} --out store"));
    assert!(ran.stderr.contains("the disk is full"), "{ran:?}");
    sandbox.ok(&format!("cp -al .store.textmill-work kept && textmill prepare {job} --out store"));
    let (kept, stored) = (shard_inodes(&sandbox, "kept"), shard_inodes(&sandbox, "store"));
    assert!(kept.iter().any(|inode| stored.contains(inode)));
    same_as_unbroken(&sandbox, job);
}

#[test]
fn a_step_out_of_turn_or_on_the_wrong_machine_fails_at_once() {
    let plan = format!("textmill plan {JOB} --out store > /dev/null;");
    for (script, message) in [
        ("textmill step store check".into(), "sees no plan"),
        (format!("{plan} textmill step store merge"), "6 of the parts lack the step scan"),
        (format!("{plan} textmill step store finish 0"), "not merged yet"),
        (format!("{plan} textmill step store commit"), "6 of the parts lack the step finish"),
        (format!("{plan} echo >> shards/0.jsonl; textmill step store check"), "not what it was"),
        (
            format!("{plan} sed -i '/version/s/\"[0-9]/\"99/' .store*/plan.json; textmill step store check"),
            "with textmill 99",
        ),
        ("textmill plan - --out store".into(), "several machines"),
    ] {
        let sandbox = with_shards();
        let ran = sandbox.run(&script);
        assert!(ran.code != Some(0) && ran.stderr.contains(message), "{script}: {ran:?}");
        assert!(!sandbox.home.join("store").exists());
    }
}

fn rows(count: usize, label: &str) -> String {
    (0..count).map(|row| format!("{{\"text\": \"w{row}\"{label}}}\n")).collect()
}

#[test]
fn a_splits_fields_are_those_of_its_first_file_that_has_any() {
    let sandbox = Sandbox::with(&[("d/a.jsonl", ""), ("d/b.jsonl", &rows(200, ", \"label\": 1"))]);
    let fingerprint =
        |more: &str| sandbox.json(&format!("textmill prepare d --json {more}"))["fingerprint"].clone();
    assert_eq!(fingerprint("--part-size 3000"), fingerprint(""));
    let ran =
        sandbox.run("printf '\\37\\213' > d/0.jsonl.gz; textmill prepare d --part-size 3000 --out store");
    assert!(ran.stderr.contains("0.jsonl.gz is cut short") && ran.stderr.contains("work is kept"), "{ran:?}");
}

#[test]
fn parts_are_not_reused_once_their_split_has_other_fields() {
    let labelled = rows(50, ", \"label\": 1");
    let sandbox = Sandbox::with(&[
        ("d/train/a.jsonl", &labelled),
        ("d/valid/0.jsonl", &rows(80, "")),
        ("d/valid/1.jsonl", &labelled),
    ]);
    let job = "d --part-size 1400";
    sandbox.ok(&format!("textmill prepare {job} --out store && cp d/valid/1.jsonl d/valid/0.jsonl"));
    sandbox.ok(&format!("textmill prepare {job} --out store --overwrite"));
    same_as_unbroken(&sandbox, job);
}

#[test]
fn parts_grow_so_that_there_are_never_too_many() {
    let sandbox = Sandbox::with(&[("a.txt", &"abcdefg\n".repeat(7 * 1024))]);
    assert_eq!(sandbox.json("textmill plan a.txt --part-size 8 --out store")["parts"], 3 * 1024);
}
