//! Stands in for the subword tokenizers in a build without them: none can be had, so nothing else is ever called.

use std::convert::Infallible;
use std::ops::Range;

use super::{Framing, Markers, Tally, Tokenizer, VocabRules};
use crate::read::Cutter;
use crate::{Column, Context, Error, Options, Result};

fn absent() -> Error {
    Error::argument("this build has no subword tokenizers")
        .with_hint("build textmill with the `subword` feature")
}

pub(crate) fn find(name: &str, _: &Options, _: &Context) -> Result<Option<Tokenizer>> {
    if name.contains(['/', '.']) { Err(absent()) } else { Ok(None) }
}

pub(crate) fn learn_bpe(_: Vec<Tally>, _: &VocabRules, _: &Context) -> Result<Tokenizer> {
    Err(absent())
}

#[derive(Clone, Debug)]
pub(crate) struct Subwords(Infallible);

impl Subwords {
    pub fn load(_: String, _: &str) -> Result<Self> {
        Err(absent())
    }

    pub fn json(&self) -> &str {
        match self.0 {}
    }

    pub fn cutter(&self) -> Option<Cutter> {
        match self.0 {}
    }

    pub fn encode(&self, _: &str) -> Result<Vec<u32>> {
        match self.0 {}
    }

    pub fn decode(&self, _: &[u32]) -> Result<String> {
        match self.0 {}
    }
}

pub(crate) struct Encoder(Infallible);

type Encoded = Result<(), (usize, String)>;

impl Encoder {
    pub fn new(subwords: &Subwords, _: Markers) -> Result<Self> {
        Ok(Self(subwords.0))
    }

    pub fn encode(&mut self, _: &Column<u8>, _: Framing, _: &mut Column<u32>) -> Encoded {
        match self.0 {}
    }

    pub fn encode_words(
        &mut self,
        _: &Column<u8>,
        _: &[usize],
        _: &mut Column<u32>,
        _: &mut Vec<u32>,
    ) -> Encoded {
        match self.0 {}
    }

    pub fn token_span(&mut self, _: &[u8], _: Range<usize>) -> Option<[u32; 2]> {
        match self.0 {}
    }
}

pub(crate) struct PieceCounter;

impl PieceCounter {
    pub fn new(_: usize) -> Self {
        Self
    }

    pub fn count(&mut self, _: &[u8]) {}

    pub fn into_tally(self) -> Tally {
        Tally::default()
    }
}
