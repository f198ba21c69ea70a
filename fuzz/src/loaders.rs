//! The word scanner, and the readers of all that is not a corpus.

use std::io::Write;
use std::os::fd::AsRawFd;

use serde_json::json;
use textmill::tokenize::{Splitter, TokenizerKind};

use crate::{Run, options, pick, stream};

pub fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

/// The scanner splits as a plain loop does.
pub fn words(run: &Run) {
    // Repeats take the text across the scanner's stretches.
    let text = String::from_utf8_lossy(run.bytes).repeat(pick(&[1, 1, 1, 40], run.choices[1]));
    let kind =
        pick(&[TokenizerKind::Words, TokenizerKind::BasicEnglish, TokenizerKind::Chars], run.choices[0]);
    let mut plain = text.clone();
    if kind == TokenizerKind::BasicEnglish {
        plain = text.to_lowercase().replace('"', "").replace("<br />", " ").replace([';', ':'], " ");
        plain = "'.,()!?".chars().fold(plain, |text, mark| text.replace(mark, &format!(" {mark} ")));
    }
    let expected: Vec<_> = match kind {
        TokenizerKind::Chars => plain.split_inclusive(|_| true).map(str::as_bytes).collect(),
        _ => plain.split(is_space).filter(|word| !word.is_empty()).map(str::as_bytes).collect(),
    };
    assert_eq!(Vec::from_iter(Splitter::new(kind).split(text.as_bytes())), expected);
}

/// Every word has a row of its own.
pub fn vectors(run: &Run) {
    // A pipe, for the reason that others use a stream. It holds any input that fuzz/run allows.
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(run.bytes).unwrap();
    drop(writer);
    let limit = std::num::NonZeroUsize::new(run.choices[0] % 4);
    let options = textmill::vectors::VectorOptions { limit, member: None };
    let path = format!("/dev/fd/{}", reader.as_raw_fd());
    let Ok(vectors) = textmill::vectors::load_with(path, &options, &run.context) else { return };
    let table = vectors.table(vectors.words(), true);
    assert_eq!((table.weights.len(), table.missing.len()), (vectors.matrix().len(), 0));
}

/// A list's tokens are distinct, and come back from a file that they are saved to.
pub fn word_list(run: &Run) {
    let with = |list| {
        let options = options(&[json!({ "vocab": list })]);
        textmill::prepare_with([stream("a.txt", b"a b\n")], &options, &run.context).map(|made| made.corpus)
    };
    let Ok(corpus) = with(run.write(pick(&["list.txt", "list.json"], run.choices[0]), run.bytes)) else {
        return;
    };
    let vocab = corpus.vocab().unwrap();
    assert!(vocab.tokens().zip(0..).all(|(token, id)| vocab.id(token) == Some(id)));
    let saved = run.folder.join(pick(&["saved.txt", "saved.json"], run.choices[1]));
    if vocab.save(&saved).is_ok() {
        assert!(with(saved).unwrap().vocab().unwrap().tokens().eq(vocab.tokens()));
    }
}

/// With any `tokenizer.json` that loads, a store has the ids that the library alone gives.
pub fn tokenizer(run: &Run) {
    let [json, text] = run.halves();
    let text = format!("a{}", String::from_utf8_lossy(text));
    let options = options(&[json!({
        "tokenizer": run.write("model.json", json),
        "no_eos": true,
        "encoding": "utf-8",
        "part_size": 1 + run.choices[1],
    })]);
    let source = stream("a.txt", text.as_bytes());
    let Ok(textmill::Prepared { corpus, .. }) = textmill::prepare_with([source], &options, &run.context)
    else {
        return;
    };
    let ids = corpus.split("train").unwrap().tokens().record::<u32>(0).unwrap();
    assert!(ids.iter().all(|&id| (id as usize) < corpus.vocab_size()));
    assert!(ids.ends_with(&corpus.encode(&text).unwrap()));
    let _ = corpus.decode(ids);
}

pub fn recipe(run: &Run) {
    let path = run.write("a.toml", run.bytes);
    let _ = textmill::catalog::get(&format!("{}{}", path.display(), pick(&["", ":de"], run.choices[0])));
}

/// Addresses, globs and Drive's pages. Nothing is asked of any server.
pub fn address(run: &Run) {
    let [text, other] = run.halves().map(String::from_utf8_lossy);
    textmill::fetch::probe(&text, &other);
    let shown = textmill::fetch::redacted(&format!("https://user:SECRET{text}@host/a"));
    assert!(text.contains("SECRET") || !shown.contains("SECRET"));
}
