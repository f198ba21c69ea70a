//! Settling each vocabulary: from the options where they say, and else from what was counted.

use std::collections::BTreeSet;
use std::path::Path;

use super::columns::{Content, Vocabs};
use super::job::{Job, VocabSource};
use super::unknown::{LISTED, listed};
use crate::read::Dataset;
use crate::store::{
    ColumnInfo, ColumnKind, Manifest, TOKENIZER_FILE, UnknownWord, VocabInfo, vocab_path, write_vocab,
};
use crate::tokenize::subword::{Subwords, learn_bpe};
use crate::tokenize::{Learned, NO_TAG, NONE, Numbering, Scanner, Tally, Tokenizer, TokenizerKind, learn};
use crate::{Error, LabelType, Result, Unknown, Vocab};

/// For each vocabulary, its numbering if that does not depend on the text.
pub(super) fn fixed(vocabs: &Vocabs, dataset: &Dataset, job: &Job) -> Result<Vec<Option<Numbering>>> {
    let fixed = vocabs.list.iter().map(|(name, content)| match content {
        Content::Text => Ok(fixed_text(name, vocabs, dataset, job)?.map(Numbering::Text)),
        Content::Tags => Ok(None),
        Content::Labels => fixed_labels(name, vocabs, job),
    });
    fixed.collect()
}

fn fixed_text(name: &str, vocabs: &Vocabs, dataset: &Dataset, job: &Job) -> Result<Option<Tokenizer>> {
    let rules = &vocabs.rules;
    let mut subwords = None;
    let vocab = match &job.vocab {
        VocabSource::Train | VocabSource::Bpe => return Ok(None),
        VocabSource::Pretrained(tokenizer) => return Ok(Some(tokenizer.clone())),
        VocabSource::Bytes => rules.of_bytes()?,
        VocabSource::WordList(path) => {
            let path = job.options.target_vocab.as_ref().filter(|_| name == "target").unwrap_or(path);
            rules.of_word_list(&dataset.word_list(path, job.context)?)?
        }
        VocabSource::Store(corpus) => {
            subwords = corpus.tokenizer()?.subwords;
            rules.of_store(corpus.vocab_named(name).or_else(|_| corpus.vocab())?)?
        }
    };
    Ok(Some(Tokenizer { spec: job.spec, vocab, subwords }))
}

fn fixed_labels(name: &str, vocabs: &Vocabs, job: &Job) -> Result<Option<Numbering>> {
    let vocab_of = |names: &Vec<String>| names.iter().map(String::as_str).collect::<Vocab>();
    Ok(match (job.options.classes.as_ref().map(vocab_of), job.options.label_type) {
        (Some(spelled), _) => Some(Numbering::Names {
            shown: job.options.class_names.as_ref().map_or(spelled.clone(), vocab_of),
            spelled,
        }),
        (None, Some(LabelType::Float)) => Some(Numbering::Scores),
        (None, None) if !columns_of_store(ColumnKind::Score, job).is_empty() => Some(Numbering::Scores),
        (None, _) => of_store(name, Content::Labels, vocabs, job)?
            .map(|shown| Numbering::Names { spelled: stored_classes(job).unwrap_or(shown.clone()), shown }),
    })
}

/// The columns of one kind in the store that `--tokenizer` names.
fn columns_of_store<'a>(kind: ColumnKind, job: &'a Job) -> Vec<&'a ColumnInfo> {
    let VocabSource::Store(corpus) = &job.vocab else { return Vec::new() };
    corpus.manifest().splits[0].columns.iter().filter(|column| column.kind == kind).collect()
}

/// That store's tags or classes for the vocabulary `name`: those of that name, or the only ones on either side.
fn of_store(name: &str, content: Content, vocabs: &Vocabs, job: &Job) -> Result<Option<Vocab>> {
    let VocabSource::Store(corpus) = &job.vocab else { return Ok(None) };
    let theirs =
        columns_of_store(if content == Content::Tags { ColumnKind::Tags } else { ColumnKind::Label }, job);
    let is_only = theirs.len() == 1 && vocabs.count(content) == 1;
    let same = theirs.iter().filter_map(|column| column.vocab.as_deref()).find(|&own| is_only || own == name);
    same.map(|name| corpus.vocab_named(name).cloned()).transpose()
}

/// How the files of that store spelled the classes that it shows by name.
fn stored_classes(job: &Job) -> Option<Vocab> {
    let VocabSource::Store(corpus) = &job.vocab else { return None };
    let Manifest { notes, options, .. } = corpus.manifest();
    if let Some(classes) = &notes.classes {
        return Some(classes.iter().map(String::as_str).collect());
    }
    options.get("classes")?.as_array()?.iter().map(|class| class.as_str()).collect()
}

/// A scanner for each vocabulary, for about `text_len` bytes.
pub(super) fn scanners(
    vocabs: &Vocabs,
    known: &[Option<&Numbering>],
    text_len: usize,
    job: &Job,
) -> Vec<Scanner> {
    let of_rules = vocabs.rules.markers();
    let scanner = |((_, content), known): (&(String, Content), &Option<&Numbering>)| match (content, known) {
        _ if job.spec.kind == TokenizerKind::Subword => Scanner::for_names(),
        (Content::Text, Some(Numbering::Text(tokenizer))) => {
            let markers = tokenizer.vocab.marker_tokens();
            Scanner::new(job.spec, markers.bos, markers.eos, text_len)
        }
        (Content::Text, _) => {
            Scanner::new(job.spec, of_rules.bos.as_deref(), of_rules.eos.as_deref(), text_len)
        }
        _ => Scanner::for_names(),
    };
    vocabs.list.iter().zip(known).map(scanner).collect()
}

/// The numbering of the vocabulary at `index`, and for each of train's tallies its final ids. `others` are the
/// tallies of the other splits, which are counted only for the sake of tags. The commonest words that miss the
/// vocabulary are added to `cut`.
pub(super) fn settle(
    vocabs: &Vocabs,
    index: usize,
    fixed: Option<Numbering>,
    train: &mut Vec<Tally>,
    others: &[Tally],
    cut: &mut Vec<UnknownWord>,
    job: &Job,
) -> Result<(Numbering, Vec<Vec<u32>>)> {
    let (name, content) = &vocabs.list[index];
    let outside = format!("{name}, outside train");
    let numbering = match (fixed, content) {
        (Some(numbering), _) => numbering,
        (None, Content::Text) if matches!(job.vocab, VocabSource::Bpe) => {
            let (train, rules, context) = (std::mem::take(train), vocabs.rules.clone(), job.context.clone());
            let bpe = job.context.learning(move || learn_bpe(train, &rules, &context))??;
            return Ok((Numbering::Text(bpe), Vec::new()));
        }
        (None, Content::Text) => {
            let (lent, rules, threads) = (std::mem::take(train), vocabs.rules.clone(), job.threads);
            let learned;
            (learned, *train) =
                job.context.learning(move || (learn(&lent, &rules, LISTED, threads), lent))?;
            let Learned { vocab, final_ids, left_out } = learned?;
            cut.extend(left_out.iter().map(|(word, count)| listed(word, name, *count)));
            if let Some(UnknownWord { word, .. }) = cut.first().filter(|_| job.spec.unknown == Unknown::Error)
            {
                return Err(Error::input(format!("{word:?} is in train, but is cut from the vocabulary"))
                    .with_hint("pass --unknown map or --unknown drop"));
            }
            let numbering = Numbering::Text(Tokenizer::new(job.spec, vocab));
            return check_known(&outside, &numbering, others).map(|()| (numbering, final_ids));
        }
        (None, Content::Labels) => {
            let numbering = Numbering::of_labels(name, counted(train), job.options.label_type)?;
            check_known(name, &numbering, train).map(|()| numbering)?
        }
        (None, Content::Tags) => tags(name, vocabs, [counted(train), counted(others)], job)?,
    };
    check_known(&outside, &numbering, others)?;
    let final_ids = train.iter().map(|tally| numbering.final_ids(&tally.tokens)).collect();
    Ok((numbering, final_ids))
}

/// Numbers the tags that were `found` in train and in the other splits.
fn tags(name: &str, vocabs: &Vocabs, found: [BTreeSet<&str>; 2], job: &Job) -> Result<Numbering> {
    let Some(classes) = job.options.classes.as_ref().filter(|_| vocabs.count(Content::Labels) == 0) else {
        return Ok(Numbering::of_tags(of_store(name, Content::Tags, vocabs, job)?.as_ref(), found));
    };
    let known = Vocab::from_iter(classes.iter().map(String::as_str));
    if let Some(tag) = found.iter().flatten().find(|tag| known.id(tag).is_none()) {
        return Err(Error::input(format!("{name}: the tag {tag:?} is not one of {}", classes.join(", ")))
            .with_hint("add it to --classes"));
    }
    Ok(Numbering::of_names(known))
}

/// Fails if `numbering` lacks a token that was counted at `place`.
fn check_known(place: &str, numbering: &Numbering, tallies: &[Tally]) -> Result<()> {
    for tally in tallies.iter().filter(|_| numbering.is_closed()) {
        let ids = numbering.final_ids(&tally.tokens);
        let is_refused = |&id: &usize| {
            tally.counts[id] > 0 && ids[id] == NONE && tally.tokens.get(id) != NO_TAG.as_bytes()
        };
        if let Some(id) = (0..tally.counts.len()).find(is_refused) {
            return Err(numbering.refusal(place, tally.tokens.get(id)));
        }
    }
    Ok(())
}

/// Writes the vocabularies into `folder`, as a store keeps them.
pub(super) fn save(vocabs: &Vocabs, numberings: &[Numbering], folder: &Path) -> Result<Vec<VocabInfo>> {
    let named = vocabs
        .list
        .iter()
        .zip(numberings)
        .filter_map(|((name, _), numbering)| Some((name, numbering.vocab()?, numbering.subwords())));
    named
        .map(|(name, vocab, subwords)| write_vocab(folder, name, vocab, subwords.map(|(own, _)| own.json())))
        .collect()
}

/// The numberings that were `saved` into `folder`.
pub(super) fn load(
    vocabs: &Vocabs,
    fixed: &[Option<Numbering>],
    saved: &[VocabInfo],
    folder: &Path,
    job: &Job,
) -> Result<Vec<Numbering>> {
    let load = |((name, content), fixed): (&(String, Content), &Option<Numbering>)| {
        let (None, Some(info)) = (fixed, saved.iter().find(|info| info.name == *name)) else {
            return Ok(fixed.clone().unwrap_or(Numbering::Scores));
        };
        let path = folder.join(vocab_path(name));
        let vocab = info.parse(&fs_err::read(&path).map_err(Error::store)?, &path)?;
        Ok(if info.tokenizer.is_some() {
            let json = fs_err::read(folder.join(TOKENIZER_FILE)).map_err(Error::store)?;
            let subwords = Subwords::load(info.checked_tokenizer(&json, folder)?.into(), "the learned BPE")?;
            Numbering::Text(Tokenizer::of_subwords(vocab, subwords))
        } else if *content == Content::Text {
            Numbering::Text(Tokenizer::new(job.spec, vocab))
        } else {
            Numbering::of_names(vocab)
        })
    };
    vocabs.list.iter().zip(fixed).map(load).collect()
}

fn counted(tallies: &[Tally]) -> BTreeSet<&str> {
    tallies.iter().flat_map(Tally::counted).filter(|&name| name != NO_TAG).collect()
}
