//! nanoGPT: bare 16-bit ids, and a pickled vocabulary.

use std::io::{self, Write};

use super::job::{Job, split_name};
use super::stream::Stream;
use crate::tokenize::TokenizerKind;
use crate::{Error, Result, Vocab};

const DEFAULT_BLOCK_SIZE: u64 = 1024;

pub(super) fn write(job: &Job) -> Result<()> {
    let texts = job.texts()?;
    let (_, [first]) = texts[0];
    for (split, [column]) in texts {
        let (name, len) = (format!("{}.bin", split_name(split, "val")), column.len());
        if len <= DEFAULT_BLOCK_SIZE && matches!(&*name, "train.bin" | "val.bin") {
            job.note(format!("{name} has only {len} ids, and nanoGPT's block_size must be below that"));
        }
        let mut file = job.create(name)?;
        Stream::new(column).write(job, |ids, _| file.write_all(ids))?;
        file.flush().map_err(Error::writing)?;
    }
    // With no meta.pkl nanoGPT takes the ids for GPT-2's, and with one it samples by characters.
    let vocab = job.vocab(first)?;
    if !(job.has_tokenizer_file() && vocab.len() == 50_257 && vocab.token(50_256) == Some("<|endoftext|>")) {
        job.write_file("meta.pkl", |file| pickle(file, vocab))?;
        if job.corpus.manifest().tokenizer.kind != TokenizerKind::Chars {
            job.note(
                "nanoGPT trains on these ids, but its sample.py spells only characters and GPT-2's".into(),
            );
        }
    }
    job.copy_vocabs([first])
}

/// Writes `{"vocab_size": ..., "itos": {...}, "stoi": {...}}` in pickle's protocol 2.
fn pickle(file: &mut impl Write, vocab: &Vocab) -> io::Result<()> {
    const START_DICT: &[u8] = b"}(";
    const END_DICT: &[u8] = b"u";
    let text = |text: &str| [b"X", &(text.len() as u32).to_le_bytes()[..], text.as_bytes()].concat();
    let number = |number: usize| [b"J", &(number as i32).to_le_bytes()[..]].concat();
    let (mut itos, mut stoi) = (Vec::new(), Vec::new());
    for (id, token) in vocab.tokens().enumerate() {
        let (id, token) = (number(id), text(token));
        itos.extend(id.iter().chain(&token));
        stoi.extend(token.iter().chain(&id));
    }
    file.write_all(&[b"\x80\x02", START_DICT, &text("vocab_size"), &number(vocab.len())].concat())?;
    for (key, items) in [("itos", itos), ("stoi", stoi)] {
        file.write_all(&[&text(key), START_DICT, &items, END_DICT].concat())?;
    }
    file.write_all(&[END_DICT, b"."].concat())
}
