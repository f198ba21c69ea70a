//! fairseq: indexed datasets of records that end in `</s>`, and dictionaries with train's counts.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::job::{Job, is_train, split_name, vocab_name};
use super::options::languages;
use super::recode::Recode;
use super::stream::Stream;
use super::symbols::Symbols;
use super::{indexed, records};
use crate::tokenize::Markers;
use crate::{Error, Result};

const RESERVED: [&str; 4] = ["<s>", "<pad>", "</s>", "<unk>"];
const ROLES: Markers = Markers { bos: Some(0), pad: Some(1), eos: Some(2), unk: Some(3) };

pub(super) fn write(job: &Job) -> Result<()> {
    if job.columns(&job.splits[0]).len() > 1 {
        let stored = job.corpus.manifest().options.get("pair").and_then(|pair| pair.as_str());
        let pair = job.options.name.as_deref().or(stored).and_then(languages);
        let sides = pair.unwrap_or(["source".into(), "target".into()]);
        let pair = sides.join("-");
        write_sides(job, sides.map(|side| (format!(".{pair}.{side}"), format!("dict.{side}.txt"))))
    } else if job.options.name.is_some() {
        Err(Error::argument("fairseq's --name is for a pair of texts, and there is one text"))
    } else {
        write_sides(job, [(String::new(), "dict.txt".into())])
    }
}

/// Each side has what follows the split in its files' names, and its dictionary's name.
fn write_sides<const N: usize>(job: &Job, sides: [(String, String); N]) -> Result<()> {
    let texts = job.texts::<N>()?;
    records::check_lengths(job, indexed::MAX_LEN)?;
    if job.corpus.split("valid").is_err() {
        job.note("there is no valid split: train with --disable-validation, or prepare one".into());
    }
    let mut dictionaries = BTreeMap::new();
    for column in job.all_columns() {
        if !dictionaries.contains_key(vocab_name(column)) {
            let symbols = Symbols::new(job, job.vocab(column)?, &RESERVED, ROLES)?;
            dictionaries
                .insert(vocab_name(column), (vec![0; symbols.lines.len().next_multiple_of(8)], symbols));
        }
    }
    for (split, columns) in &texts {
        for (column, (suffix, _)) in columns.iter().zip(&sides) {
            let (counts, symbols) =
                dictionaries.get_mut(vocab_name(column)).expect("every text's is made above");
            let recode = Recode {
                old: split.markers(column),
                table: Some(&symbols.table),
                before: None,
                after: ROLES.eos,
            };
            let (size, counts) = (counts.len(), if is_train(split) { &mut counts[..] } else { &mut [] });
            let stream = Stream { recode, counts, ..Stream::new(column) };
            indexed::write(job, &(split_name(split, "valid") + suffix), stream, size)?;
        }
    }
    for (column, (_, name)) in texts[0].1.iter().zip(&sides) {
        let (counts, symbols) = &dictionaries[vocab_name(column)];
        job.write_file(name, |file| write_dictionary(file, symbols, counts))?;
    }
    job.copy_vocabs([])
}

/// The reserved symbols are implied. Made-up words fill what is left of `counts`.
fn write_dictionary(file: &mut impl Write, symbols: &Symbols, counts: &[u64]) -> io::Result<()> {
    let mut number = itoa::Buffer::new();
    for (symbol, count) in symbols.lines.iter().zip(counts).skip(RESERVED.len()) {
        [symbol, b" ", number.format(*count).as_bytes(), b"\n"]
            .iter()
            .try_for_each(|part| file.write_all(part))?;
    }
    let is_free = |word: &String| symbols.lines.iter().all(|symbol| symbol != word.as_bytes());
    let made_up = (0..).map(|number| format!("madeupword{number:04}")).filter(is_free);
    made_up.take(counts.len() - symbols.lines.len()).try_for_each(|word| writeln!(file, "{word} 0"))
}
