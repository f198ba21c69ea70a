//! A vocabulary as a trainer lists it: its reserved symbols first, and one symbol a line.

use super::job::Job;
use crate::read::is_space;
use crate::tokenize::Marked;
use crate::{Column, Error, Result, Vocab};

pub(super) struct Symbols {
    /// By the trainer's id.
    pub lines: Column<u8>,
    /// The trainer's id for each of the store's.
    pub table: Vec<u32>,
}

impl Symbols {
    /// The store's markers become those of `reserved` that `roles` gives. So does a token that is spelled like one
    /// of them, as in the trainer's own tools.
    pub fn new(job: &Job, vocab: &Vocab, reserved: &[&str], roles: Marked<u32>) -> Result<Self> {
        let mut symbols = Self { lines: Column::default(), table: Vec::with_capacity(vocab.len()) };
        reserved.iter().for_each(|symbol| symbols.lines.push(symbol.as_bytes()));
        let own = vocab.markers();
        // One token may have several roles.
        let roles = [(own.eos, roles.eos), (own.bos, roles.bos), (own.unk, roles.unk), (own.pad, roles.pad)];
        let roles = Vec::from_iter(roles.into_iter().filter_map(|(own, theirs)| own.zip(theirs)));
        for (id, token) in (0..).zip(vocab.tokens()) {
            let next = symbols.lines.len() as u32;
            let new_id = if let Some(&(_, theirs)) = roles.iter().find(|(own, _)| *own == id) {
                theirs
            } else if let Some(theirs) = reserved.iter().position(|symbol| *symbol == token) {
                job.note(format!("the token {token} is reserved in {}, and became its id {theirs}", job.to));
                theirs as u32
            } else if token.bytes().fold(false, |may, byte| may | may_start_space(byte))
                && token.contains(is_space)
            {
                symbols.lines.push(spelled_out(job, vocab, token)?.as_bytes());
                next
            } else {
                symbols.lines.push(token.as_bytes());
                next
            };
            symbols.table.push(new_id);
        }
        if !reserved.is_empty() && job.has_tokenizer_file() {
            job.note(
                "the ids are not tokenizer.json's: turn them into tokens with the exported vocabulary".into(),
            );
        }
        Ok(symbols)
    }
}

fn may_start_space(byte: u8) -> bool {
    matches!(byte, 0..=b' ' | 0xc2 | 0xe1..=0xe3)
}

/// Trainers cut their lists at line ends, and strip or split each line.
fn spelled_out(job: &Job, vocab: &Vocab, token: &str) -> Result<String> {
    let spell = |c| if is_space(c) { format!("<U+{:04X}>", u32::from(c)) } else { c.into() };
    let spelled: String = token.chars().map(spell).collect();
    if vocab.id(&spelled).is_some() {
        let to = job.to;
        return Err(Error::input(format!("{to} cannot list the token {token:?}, since {spelled} is taken"))
            .with_hint("export to megatron, parquet or npy"));
    }
    job.note("in the exported vocabulary, whitespace in a token is spelled out, as in <U+0020>".into());
    Ok(spelled)
}
