//! The cuts and the cache against the library alone, for each kind of tokenizer, and the merges against a plain loop.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::family::{GPT4, GPT4O};
use super::merges::Merger;
use super::pieces::Rule;
use super::text::TextEncoder;
use super::*;
use crate::tokenize::{Task, TokenizerSpec, VocabRules};

/// So small that the cache grows, fills and starts again all the time.
const TINY: &[usize] = &[16, 64, 1 << 10];

#[rustfmt::skip]
const ATOMS: &[&str] = &[
    " ", " ", " ", "  ", "\n", "\n", "\r\n", "\r", "\t", "\x0b", "\x0c", "\x1c", "\0", "\u{85}", "\u{a0}", "\u{1680}",
    "\u{2003}", "\u{2028}", "\u{205f}", "\u{3000}", "\u{200b}", "\u{200d}", "\u{feff}", "\u{fffd}", "a", "b", "ab",
    "s", "t", "ll", "A", "B", "0", "00", "1", "'", "'s", "'", ".", "-", "--", "/", "_", "é", "e\u{301}", "\u{301}",
    "\u{341}", "\u{600}", "\u{d4e}", "Σ", "ж", "²", "٣", "ﬁ", "≠", "\u{37a}", "\u{fe70}", "中", "文", "\u{4dc0}",
    "の", "。", "，", "가", "\u{1100}", "\u{1161}", "▁", "😀", "<s>", "<unk>", "<tool>", "abababababababababab",
];

fn text() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(ATOMS), 0..120).prop_map(|atoms| atoms.concat())
}

/// Every pair of atoms but a few, so that tokens span most wrong cuts and there are still seams.
fn pairs() -> impl Iterator<Item = String> {
    let pairs = ATOMS.iter().flat_map(|first| ATOMS.iter().map(move |second| [*first, second].concat()));
    pairs.filter(|pair| !pair.contains(['文', '/', 'ж', 'B']))
}

fn ids_of(tokens: impl IntoIterator<Item = String>) -> Value {
    let mut seen = BTreeSet::new();
    let tokens = ["<unk>", "<s>"]
        .map(String::from)
        .into_iter()
        .chain(tokens)
        .filter(|token| seen.insert(token.clone()));
    Value::Object(tokens.zip((0..).map(|id: u32| id.into())).collect())
}

/// Merges that build each of `words` from the left.
fn bpe(alphabet: Vec<String>, words: impl Iterator<Item = String>) -> Value {
    let mut merges = BTreeMap::new();
    for word in words.filter(|word| word.chars().all(|c| alphabet.contains(&c.into()))) {
        for (at, last) in word.char_indices().skip(1) {
            let token = word[..at + last.len_utf8()].to_owned();
            merges.insert((token.chars().count(), token), [word[..at].to_owned(), last.into()]);
        }
    }
    let vocab = ids_of(alphabet.into_iter().chain(merges.keys().map(|(_, token)| token.clone())));
    json!({ "type": "BPE", "vocab": vocab, "merges": Vec::from_iter(merges.into_values()) })
}

/// It lacks the byte 0x1c.
fn byte_level() -> Value {
    let spelling = BTreeMap::from_iter(bytes::alphabet());
    let alphabet = spelling.iter().filter(|(byte, _)| **byte != 0x1c).map(|(_, c)| c.to_string()).collect();
    bpe(alphabet, pairs().map(|pair| pair.bytes().map(|byte| spelling[&byte]).collect()))
}

fn characters() -> Vec<String> {
    ATOMS.concat().chars().filter(|c| !"文ж😀".contains(*c)).map(String::from).collect()
}

fn word_piece(padding: usize) -> Value {
    let tokens = characters().into_iter().chain(pairs()).flat_map(|token| [format!("##{token}"), token]);
    json!({
        "type": "WordPiece", "unk_token": "<unk>", "continuing_subword_prefix": "##", "max_input_chars_per_word": 30,
        "vocab": ids_of((0..padding).map(|id| format!("[{id}]")).chain(tokens)),
    })
}

/// Its scores are not sums of powers of two, so rounding breaks its many ties.
fn unigram() -> Value {
    let tokens = ids_of(characters().into_iter().chain(pairs()));
    let scored = tokens
        .as_object()
        .unwrap()
        .keys()
        .zip(0..)
        .map(|(token, id)| json!([token, -3.1 - f64::from(id % 7) / 3.0]));
    json!({ "type": "Unigram", "unk_id": 0, "vocab": Vec::from_iter(scored) })
}

/// A SentencePiece character map: a double-array trie with 256 places for each node, then the replacements.
fn precompiled(rules: &[(&str, &str)]) -> Value {
    let (mut units, mut texts) = (vec![0u32; 512], Vec::new());
    units[0] = 256 << 10;
    for (from, to) in rules {
        let (mut base, mut at) = (256, 0);
        for byte in from.bytes() {
            at = base ^ usize::from(byte);
            if units[at] == 0 {
                units[at] = ((at ^ units.len()) as u32) << 10 | u32::from(byte);
                units.resize(units.len() + 256, 0);
            }
            base = at ^ (units[at] >> 10) as usize;
        }
        units[at] |= 1 << 8;
        units[base] = 1 << 31 | texts.len() as u32;
        texts.extend(to.bytes().chain([0]));
    }
    let map = [&(4 * units.len() as u32).to_le_bytes(), bytemuck::cast_slice(&units), &texts].concat();
    let alphabet = Vec::from_iter(('A'..='Z').chain('a'..='z').chain('0'..='9').chain(['+', '/']));
    let base64 = map.chunks(3).flat_map(|bytes| {
        let bits = (0..3).fold(0, |bits, at| bits << 8 | usize::from(*bytes.get(at).unwrap_or(&0)));
        Vec::from_iter(
            (0..4).map(|at| if at > bytes.len() { '=' } else { alphabet[bits >> (18 - 6 * at) & 63] }),
        )
    });
    json!({ "type": "Precompiled", "precompiled_charsmap": String::from_iter(base64) })
}

struct Kind {
    name: &'static str,
    subwords: Subwords,
    /// As the library's own reader loads it.
    reference: tokenizers::Tokenizer,
}

static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    let (none, of_type) = (Value::Null, |name: &str| json!({ "type": name }));
    let all = |splits: &[&Value]| json!({ "type": "Sequence", "pretokenizers": splits });
    let bytes = |prefix: bool, regex: bool| json!({ "type": "ByteLevel", "add_prefix_space": prefix, "use_regex": regex });
    let by_regex = |regex: &str| {
        all(&[
            &json!({ "type": "Split", "pattern": { "Regex": regex }, "behavior": "Isolated" }),
            &bytes(false, false),
        ])
    };
    let digits =
        |single: bool| all(&[&json!({ "type": "Digits", "individual_digits": single }), &bytes(false, true)]);
    let bert = |lowercase: bool, han: bool| {
        json!({
            "type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": han, "strip_accents": null,
            "lowercase": lowercase,
        })
    };
    let marks = |scheme: &str, split: bool| json!({ "type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": split });
    let added = |content: &str, flag: &str| {
        let mut token = json!({
            "id": 0, "content": content, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
            "special": false,
        });
        token[flag] = (flag != "control").into();
        token
    };
    let rules = [
        ("\n", " "),
        ("\r", " "),
        ("\t", " "),
        ("\x0b", ""),
        ("\u{a0}", " "),
        ("\u{200b}", " "),
        ("ﬁ", "ab"),
        ("，", ","),
        ("e\u{301}", "é"),
        ("\u{341}", "\u{301}"),
        ("\u{600}", "a"),
        (" \u{301}", "b"),
        ("≠", " - "),
    ];
    let (spm, eats_lines) = (precompiled(&rules), precompiled(&[("\n", "")]));
    let (gpt2, t5) = (bytes(false, true), all(&[&of_type("WhitespaceSplit"), &marks("always", true)]));
    let (bpe_bytes, pieces, wide, unigram) = (byte_level(), word_piece(0), word_piece(1 << 16), unigram());
    let (mut whole_words, mut bpe_chars) = (bpe_bytes.clone(), bpe(characters(), pairs()));
    whole_words["ignore_merges"] = true.into();
    (bpe_chars["unk_token"], bpe_chars["fuse_unk"]) = ("<unk>".into(), true.into());
    let (llama3, qwen) = (by_regex(&GPT4.join(r"\p{N}{1,3}")), by_regex(&GPT4.join(r"\p{N}")));
    let (berts, tool) = (of_type("BertPreTokenizer"), Some(added("<tool>", "control")));
    let (plain, numeric) = (Some(Rule::Gpt2 { digits: false }), Some(Rule::Gpt2 { digits: true }));
    let (han, no_han) = (Some(Rule::Bert { han: true }), Some(Rule::Bert { han: false }));

    // The normalizer, pre-tokenizer, model and added token; then the rule that it must get, and whether a cutter.
    let kinds = [
        ("GPT-2", &none, &gpt2, &bpe_bytes, None, plain, true),
        ("prefix space", &none, &bytes(true, true), &bpe_bytes, tool.clone(), plain, true),
        ("SmolLM2", &none, &digits(true), &bpe_bytes, None, numeric, true),
        ("numbers", &none, &digits(false), &bpe_bytes, None, numeric, true),
        ("stripping token", &none, &gpt2, &bpe_bytes, Some(added("ab", "rstrip")), plain, false),
        ("two-word token", &none, &gpt2, &bpe_bytes, Some(added("a b", "control")), plain, false),
        ("NeoX", &of_type("NFC"), &gpt2, &bpe_bytes, Some(added("  ", "normalized")), None, true),
        ("Llama 3", &none, &llama3, &whole_words, None, None, true),
        ("Qwen", &of_type("NFC"), &qwen, &bpe_bytes, tool.clone(), None, true),
        ("GPT-4o", &of_type("NFKC"), &by_regex(GPT4O), &bpe_bytes, None, None, true),
        ("other regex", &none, &by_regex(r"\S+ \S+"), &bpe_bytes, None, None, false),
        ("BERT", &bert(true, true), &berts, &pieces, None, han, true),
        ("cased BERT", &bert(false, false), &berts, &wide, None, no_han, true),
        ("bare BERT", &none, &berts, &pieces, tool.clone(), no_han, true),
        ("whitespace", &of_type("NFKD"), &of_type("Whitespace"), &pieces, None, None, true),
        ("T5", &spm, &t5, &unigram, None, Some(Rule::Whitespace), true),
        ("T5 with a token", &spm, &t5, &unigram, tool.clone(), Some(Rule::Whitespace), true),
        ("joined lines", &eats_lines, &t5, &unigram, None, None, false),
        ("first mark", &of_type("NFKC"), &marks("first", true), &unigram, tool.clone(), None, true),
        ("no first mark", &none, &marks("never", true), &unigram, None, None, true),
        ("Llama 2", &none, &marks("first", false), &bpe_chars, tool, None, false),
    ];
    let load = |(name, normalizer, split, model, token, rule, has_cutter): (
        _,
        _,
        _,
        _,
        Option<Value>,
        _,
        _,
    )| {
        let tokens = Vec::from_iter([added("<s>", "special")].into_iter().chain(token));
        let file = json!({ "added_tokens": tokens, "normalizer": normalizer, "pre_tokenizer": split, "model": model });
        let subwords =
            Subwords::with_cache(file.to_string(), TINY).unwrap_or_else(|cause| panic!("{name}: {cause}"));
        assert_eq!((subwords.family.rule, subwords.cutter().is_some()), (rule, has_cutter), "{name}");
        Kind { name, subwords, reference: tokenizers::from_str(&file.to_string()).unwrap() }
    };
    kinds.into_iter().map(load).collect()
});

fn config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(5);
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

fn encoded(encoder: &mut TextEncoder, text: &str) -> Vec<u32> {
    let mut ids = Vec::new();
    encoder.encode(text.as_bytes(), &mut ids).unwrap();
    ids
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn pieces_and_the_cache_change_no_id(text in text()) {
        for Kind { name, subwords, reference } in &*KINDS {
            let (mut encoder, expected) = (TextEncoder::new(subwords).unwrap(), encode(reference, &text).unwrap());
            prop_assert_eq!(&encoded(&mut encoder, &text), &expected, "{}", name);
            prop_assert_eq!(&encoded(&mut encoder, &text), &expected, "{}, from the cache", name);
        }
    }

    #[test]
    fn a_cut_changes_no_id(text in text()) {
        for Kind { name, subwords, .. } in &*KINDS {
            let Some(cutter) = subwords.cutter() else { continue };
            let whole = subwords.encode(&text).unwrap();
            // A block may end anywhere, even within a character.
            for cut in BTreeSet::from_iter((0..text.len()).filter_map(|end| cutter(&text.as_bytes()[..end]))) {
                let apart = [&text[..cut], &text[cut..]].map(|part| subwords.encode(part).unwrap());
                prop_assert_eq!(&apart.concat(), &whole, "{}: {:?}", name, text.split_at(cut));
            }
        }
    }

    #[test]
    fn merges_are_those_of_a_plain_loop(words in prop::collection::vec(("[abc]{1,12}", 1..4u64), 1..20), shift in 0..2, floor in 1..6u64) {
        let words = Vec::from_iter(words.iter().map(|(word, count)| (word.as_bytes(), count << (32 * shift))));
        let mut merger = Merger::new(&words, &std::array::from_fn(|byte| byte as u32), floor).unwrap();
        let mut plain = Vec::from_iter(words.iter().map(|(word, _)| Vec::from_iter(word.iter().map(|&byte| u32::from(byte)))));
        for new in 256.. {
            let mut counts = BTreeMap::new();
            for (word, (_, count)) in plain.iter().zip(&words) {
                word.windows(2).for_each(|pair| *counts.entry([pair[0], pair[1]]).or_insert(0) += count);
            }
            let commonest = counts.into_iter().rev().max_by_key(|&(_, count)| count).filter(|&(_, count)| count >= floor);
            prop_assert_eq!(merger.commonest(), commonest);
            let Some((pair, _)) = commonest else { break };
            merger.merge(pair);
            for word in &mut plain {
                while let Some(at) = word.windows(2).position(|found| found == pair) {
                    word.splice(at..at + 2, [new]);
                }
            }
        }
    }
}

#[test]
fn threads_share_a_cache_through_long_texts() {
    let atom = |place: usize| ATOMS[(place * place / 7 + place / 1000) % ATOMS.len()];
    let text: String = (0..40_000).map(atom).collect();
    for Kind { name, subwords, .. } in
        KINDS.iter().filter(|kind| ["GPT-2", "cased BERT", "T5", "Qwen"].contains(&kind.name))
    {
        let expected = subwords.encode(&text).unwrap();
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    assert!(encoded(&mut TextEncoder::new(subwords).unwrap(), &text) == expected, "{name}")
                });
            }
        });
    }
}

#[test]
fn merges_below_the_likely_floor_are_found() {
    // Each merge halves the count, and the twelfth has a count of one.
    let (word, mut counter) = ("a".repeat(1 << 12), PieceCounter::new(0));
    counter.count(word.as_bytes());
    let options = crate::Options { vocab_size: Some(256 + 12), no_eos: true, ..Default::default() };
    let rules = VocabRules::new(&options, TokenizerSpec::SUBWORD, Task::Running).unwrap();
    let learned = learn_bpe(vec![counter.into_tally()], &rules, &crate::Context::new("")).unwrap();
    assert_eq!(learned.encode(&word).unwrap(), [256 + 11]);
}

#[test]
fn odd_unigram_vocabularies_give_the_library_s_ids() {
    // A token twice, an empty one, one that two unknown characters outscore, and the unknown token in the text.
    let vocab =
        json!([["?", 30.0], ["a", 25.0], ["", 26.0], ["xy", 21.0], ["aa", 50.0], ["a", 24.0], ["??", 22.0]]);
    let file = json!({ "added_tokens": [], "model": { "type": "Unigram", "unk_id": 0, "vocab": vocab } });
    let subwords = Subwords::with_cache(file.to_string(), TINY).unwrap();
    assert!(subwords.shortcut.is_some());
    for text in ["aaa", "axya", "xyz", "a??a", "?x", "a?"] {
        let found = encoded(&mut TextEncoder::new(&subwords).unwrap(), text);
        assert_eq!(found, subwords.encode(text).unwrap(), "{text}");
    }
}
