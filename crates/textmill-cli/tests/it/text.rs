//! Lines, records, encodings and tokenizers.

use serde_json::json;

use crate::sandbox::{Sandbox, prose};

#[track_caller]
fn tokens(text: impl AsRef<[u8]>, options: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", text);
    sandbox.prepare(&format!("a.txt {options}")).tokens("train")
}

#[test]
fn each_line_ends_with_its_own_marker() {
    for text in ["a b\nc", "a b\nc\n", "a b\r\nc\r\n", "\u{feff}a b\nc\n", "a\tb\nc\n \t"] {
        assert_eq!(tokens(text, ""), "a b <eos> c <eos>", "{text:?}");
    }
    assert_eq!(tokens(" a b \n \n c \n", ""), "a b <eos> <eos> c <eos>");
}

#[test]
fn a_line_ends_at_a_line_feed_and_nowhere_else() {
    let sandbox =
        Sandbox::with(&[("a.txt", "red\rfox\u{85}\u{2028}\u{2029}x\r\nowl\n"), ("mac.txt", "a\rb\r")]);
    assert_eq!(sandbox.cat("a.txt"), ["red\rfox\u{85}\u{2028}\u{2029}x", "owl"]);
    assert_eq!(sandbox.prepare("a.txt").tokens("train"), "red fox x <eos> owl <eos>");
    sandbox.fails("textmill prepare mac.txt", 1, &["mac.txt", "no line feed"]);
}

#[test]
fn basic_english_is_torchtexts() {
    for (text, expected) in [
        ("Don't stop: it's 3.14, OK?", "don ' t stop it ' s 3 . 14 , ok ?"),
        ("He said \"a\"b; (x)!", "he said ab ( x ) !"),
        ("one<br /><BR />two<br>three", "one two<br>three"),
        ("well-known a/b $5 #1", "well-known a/b $5 #1"),
        ("<br\" />x", "x"),
        ("É\u{a0}Ü\x1fz", "é ü z"),
    ] {
        assert_eq!(tokens(text, "--tokenizer basic-english --no-eos"), expected);
    }
}

#[test]
fn chars_and_bytes_keep_the_whole_file() {
    assert_eq!(tokens("é\r\nb", "--tokenizer chars"), "é \r \n b");
    assert_eq!(tokens("Ab\nc\n", "--tokenizer chars --record line --eos $ --lowercase"), "a b $ c $");
    let sandbox = Sandbox::with(&[("a.txt", "é\n")]);
    let store = sandbox.prepare("a.txt --tokenizer bytes");
    assert_eq!((store.ids("train"), store.vocab().len()), (vec![0xc3, 0xa9, 10], 256));
    sandbox.write("a.bin", [0, 0, 0, 0xff]);
    assert_eq!(sandbox.prepare("a.bin --tokenizer bytes --encoding binary").ids("train"), [0, 0, 0, 255]);
}

#[test]
fn a_record_is_a_line_a_paragraph_or_a_file() {
    let text = "a\r\nb\n \n\nc\n";
    let sandbox = Sandbox::with(&[("a.txt", text)]);
    assert_eq!(sandbox.cat("a.txt --record paragraph"), ["a\nb", "c"]);
    assert_eq!(sandbox.cat("a.txt --record file"), [text]);
    assert_eq!(tokens(text, "--record paragraph"), "a b <eos> c <eos>");
    assert_eq!(tokens(text, "--record file"), "a b c <eos>");
}

#[test]
fn a_line_may_outgrow_many_blocks() {
    let line = prose(30_000).replace('\n', " ");
    assert_eq!(tokens(&line, ""), format!("{line}<eos>"));
}

#[test]
fn encodings_give_the_same_tokens() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(bytes));
    for (bytes, options) in [
        (utf16("\u{feff}café b\r\n", u16::to_le_bytes), ""),
        (utf16("\u{feff}café b\n", u16::to_be_bytes), ""),
        (utf16("café b\n", u16::to_le_bytes), "--encoding utf-16le"),
        (b"caf\xe9 b\n".into(), "--encoding latin-1"),
        ("\u{feff}café b\n".into(), "--encoding latin1"),
    ] {
        assert_eq!(tokens(bytes, options), "café b <eos>");
    }
    assert_eq!(tokens(b"\x93\xfa\x96\x7b\n", "--encoding shift_jis"), "日本 <eos>");
}

#[test]
fn an_invalid_line_stops_the_job_or_is_mended_or_counted() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", b"a\nb\xe9 c\nd\n");
    sandbox.fails("textmill prepare a.txt", 1, &["a.txt, line 2", "\nhint: ", "--encoding"]);
    assert_eq!(
        sandbox.prepare("a.txt --on-invalid replace").tokens("train"),
        "a <eos> b\u{fffd} c <eos> d <eos>"
    );
    let store = sandbox.prepare("a.txt --on-invalid skip");
    assert_eq!(store.tokens("train"), "a <eos> d <eos>");
    assert_eq!(store.each("dropped"), [json!({"invalid": 1})]);
}

#[test]
fn a_cut_json_line_is_named_or_dropped_alone() {
    let sandbox = Sandbox::with(&[
        ("a.jsonl", "{\"text\":\"a\\nb\"}\n{\"text\":\"cu\n{\"id\":1,\"text\":\"c\"}\n"),
        ("b.jsonl", "{\"body\":\"x\"}\n"),
    ]);
    sandbox.fails("textmill prepare a.jsonl", 1, &["a.jsonl, line 2"]);
    let store = sandbox.prepare("a.jsonl --on-invalid skip");
    assert_eq!(store.tokens("train"), "a b <eos> c <eos>");
    assert_eq!(store.each("dropped"), [json!({"invalid": 1})]);
    sandbox.fails("textmill prepare b.jsonl", 1, &["body", "--field"]);
    assert_eq!(sandbox.prepare("- --format jsonl --field body < b.jsonl").tokens("train"), "x <eos>");
}

#[test]
fn a_valid_fraction_of_one_record_is_its_tail() {
    let sandbox = Sandbox::with(&[("play.txt", &"to be\n".repeat(200_000)[..1_115_394]), ("a.txt", "ééé")]);
    assert_eq!(
        sandbox.prepare("play.txt --tokenizer chars --valid-fraction 0.1").each("tokens"),
        [1_003_854, 111_540]
    );
    assert_eq!(sandbox.prepare("- --tokenizer chars --valid-fraction 0.5 < a.txt").each("tokens"), [2, 1]);
    sandbox.fails("textmill prepare a.txt --valid-fraction 1", 2, &["between 0 and 1"]);
    sandbox.fails("textmill prepare sample --valid-fraction 0.1", 2, &["sample.valid.txt"]);
}

#[test]
fn a_valid_fraction_of_lines_loses_none_and_keeps_duplicates_together() {
    let lines = Vec::from_iter((0..4000).map(|n| format!("line {}", n % 2000)));
    let sandbox = Sandbox::with(&[("a.txt", &lines.join("\n"))]);
    let valid = sandbox.cat("a.txt --valid-fraction 0.2 --split valid");
    let (held_out, kept): (Vec<_>, Vec<_>) = lines.into_iter().partition(|line| valid.contains(line));
    assert!((700..900).contains(&valid.len()), "{}", valid.len());
    assert_eq!((&valid, &sandbox.cat("a.txt --valid-fraction 0.2")), (&held_out, &kept));
    assert_eq!(sandbox.prepare("- --valid-fraction 0.2 < a.txt").each("records"), [kept.len(), valid.len()]);
}
