//! Which token gets which id.

use crate::sandbox::Sandbox;

#[track_caller]
fn vocab(text: &str, options: &str) -> String {
    Sandbox::with(&[("a.txt", text)]).prepare(&format!("a.txt {options}")).vocab().join(" ")
}

#[test]
fn ids_follow_counts_then_bytes() {
    for threads in 1..=3 {
        assert_eq!(vocab("b a c a", &format!("--threads {threads}")), "a <eos> b c <unk>");
    }
}

#[test]
fn each_option_shapes_the_vocabulary() {
    for (options, expected) in [
        ("", "a b <eos> B c <unk>"),
        ("--min-count 2", "a b <eos> <unk>"),
        ("--vocab-size 3", "a <eos> <unk>"),
        ("--vocab-order first-seen", "c b a B <eos> <unk>"),
        ("--lowercase", "a b <eos> c <unk>"),
        ("--no-eos", "a b B c <unk>"),
        ("--unknown error", "a b <eos> B c"),
        ("--specials '<pad>,<unk>'", "<pad> <unk> a b <eos> B c"),
        ("--bos ^ --eos $ --unk '?' --pad _", "a b $ B ^ c _ ?"),
    ] {
        assert_eq!(vocab("c b a a B a b\n", options), expected, "{options}");
    }
}

#[test]
fn a_special_in_the_text_takes_one_place() {
    assert_eq!(vocab("a <eos> b", "--specials '<pad>,<eos>,<unk>' --vocab-size 4"), "<pad> <eos> <unk> a");
}

#[test]
fn an_unseen_word_is_mapped_dropped_or_refused() {
    let sandbox = Sandbox::with(&[("train.txt", "a\n"), ("valid.txt", "a z\n")]);
    for (options, expected) in [("", "a <unk> <eos>"), ("--unknown drop", "a <eos>")] {
        let store = sandbox.prepare(&format!("* {options}"));
        assert_eq!(store.tokens("valid"), expected);
        assert_eq!(store.each("unknown"), [0, 1]);
    }
    sandbox.fails("textmill prepare * --unknown error", 1, &["valid.txt, line 1", "\"z\""]);
}

#[test]
fn only_train_loses_its_long_records() {
    let sandbox = Sandbox::with(&[("train.txt", "a b\nc c c\n"), ("test.txt", "a a a\n")]);
    let store = sandbox.prepare("* --drop-longer-than 3");
    assert_eq!([store.tokens("train"), store.tokens("test")], ["a b <eos>", "a a a <eos>"]);
    assert_eq!(store.vocab(), ["<eos>", "a", "b", "<unk>"]);
}

#[test]
fn ids_widen_before_they_wrap() {
    for words in [65_535, 65_536, 70_000] {
        let sandbox =
            Sandbox::with(&[("a.txt", &String::from_iter((0..words).map(|n| format!("w{n:05}\n"))))]);
        let store = sandbox.prepare("a.txt --no-eos --specials '<unk>' --out store");
        assert_eq!(store.ids("train"), Vec::from_iter(1..=words));
        let column = &sandbox.json("cat store/manifest.json")["splits"][0]["columns"][0];
        assert_eq!(column["dtype"], if words == 65_535 { "u16" } else { "u32" });
    }
}

#[test]
fn odd_tokens_survive_saving_and_loading() {
    let text = "plain \u{feff}a b\0c \"q\" \\ 😀";
    let sandbox = Sandbox::with(&[("a.txt", text)]);
    let store = sandbox.prepare("a.txt --out store");
    assert_eq!(store.tokens("train"), format!("{text} <eos>"));
    sandbox.write("list.txt", store.vocab().join("\n"));
    for source in ["--tokenizer store", "--vocab store/vocab.json", "--vocab list.txt"] {
        assert_eq!(
            sandbox.prepare(&format!("a.txt {source}")).fingerprint(),
            store.fingerprint(),
            "{source}"
        );
    }
}

#[test]
fn a_store_lends_its_tokenizer_and_vocabulary() {
    let sandbox = Sandbox::with(&[("a.txt", "Hi, you\n"), ("b.txt", "YOU, me\n")]);
    let first = sandbox.prepare("a.txt --tokenizer basic-english --bos '<s>' --out store");
    let second = sandbox.prepare("--test b.txt --tokenizer store");
    assert_eq!((second.vocab(), &*second.tokens("test")), (first.vocab(), "<s> you , <unk> <eos>"));
    sandbox.fails("textmill prepare b.txt --tokenizer store --min-count 2", 2, &["taken as it is"]);
    sandbox.fails("textmill prepare --test b.txt", 1, &["no train split"]);
}

#[test]
fn word_lists_come_in_several_forms() {
    for (name, list) in [
        ("list", "b\na\n"),
        ("list", "\u{feff}b\r\n\r\na"),
        ("list", "b 9\na\t2\n"),
        ("list", "      9 b\n      2 a\n"),
        ("list", "a\t1\nb\t0\n"),
        ("list.json", r#"["b", "a"]"#),
        ("list.json", r#"{"a": 1, "b": 0}"#),
    ] {
        let sandbox = Sandbox::with(&[("a.txt", "a b z\n"), (name, list)]);
        let store = sandbox.prepare(&format!("a.txt --vocab {name}"));
        assert_eq!(store.vocab(), ["b", "a", "<eos>", "<unk>"], "{list:?}");
        assert_eq!(store.ids("train"), [1, 0, 3, 2]);
    }
}

#[test]
fn unusual_spaces_in_a_word_list_shift_no_id() {
    let sandbox = Sandbox::with(&[("a.txt", "a\n"), ("list", "\u{3000}\n\u{2028}\n1\u{a0}000\na\n")]);
    assert_eq!(sandbox.prepare("a.txt --vocab list --no-eos").ids("train"), [3]);
}

#[test]
fn a_word_list_keeps_its_own_markers_and_can_be_cut() {
    let sandbox = Sandbox::with(&[("a.txt", "a b c\n"), ("list", "[UNK] 0\na 9\nb 5\nc 1\n</s> 0\n")]);
    assert_eq!(sandbox.prepare("a.txt --vocab list --min-count 5").tokens("train"), "a b [UNK] </s>");
    assert_eq!(sandbox.prepare("a.txt --vocab list --vocab-size 3").vocab(), ["[UNK]", "a", "</s>"]);
    sandbox.fails("textmill prepare a.txt --vocab list --bos '<s>'", 1, &["\"<s>\" is not in list"]);
    sandbox.fails("textmill prepare a.txt --vocab lost", 1, &["lost: no such word list"]);
    for (list, cause) in [
        ("a\nb\na\n", "lines 1 and 3"),
        ("word,count\na,9\nb,5\n", "looks like CSV"),
        ("a\r1\r", "no line feed"),
    ] {
        sandbox.write("list", list);
        sandbox.fails("textmill prepare a.txt --vocab list", 1, &[cause]);
    }
}
