//! One thread's work on columns: texts and lists of words to final ids with their markers, and answers to spans.

use std::ops::Range;

use super::Subwords;
use super::text::TextEncoder;
use crate::tokenize::{Framing, Markers};
use crate::{Column, Result};

/// The record that could not be encoded, and why.
pub(crate) type Fault = (usize, String);

pub(crate) struct Encoder {
    texts: TextEncoder,
    /// What goes before and after each record.
    opening: Vec<u32>,
    closing: Vec<u32>,
}

impl Encoder {
    pub fn new(subwords: &Subwords, markers: Markers) -> Result<Self> {
        let [opening, closing] = subwords.template();
        // A marker takes the place of what the tokenizer would add, unless it is just that.
        let or_marker = |added: &[u32], outermost: Option<&u32>, marker: Option<u32>| match outermost
            == marker.as_ref()
        {
            true => added.to_vec(),
            false => Vec::from_iter(marker),
        };
        Ok(Self {
            texts: TextEncoder::new(subwords)?,
            opening: or_marker(&opening, opening.first(), markers.bos),
            closing: or_marker(&closing, closing.last(), markers.eos),
        })
    }

    fn append(&mut self, record: usize, text: &[u8], ids: &mut Vec<u32>) -> Result<(), Fault> {
        self.texts
            .encode(text, ids)
            .map_err(|cause| (record, format!("the tokenizer fails on this text: {cause}")))
    }

    /// Replaces `ids` with those of `text`.
    pub fn encode(
        &mut self,
        text: &Column<u8>,
        framing: Framing,
        ids: &mut Column<u32>,
    ) -> Result<(), Fault> {
        ids.clear();
        for (record, own) in text.texts().chain(framing.is_open.then(|| text.tail())).enumerate() {
            if record > 0 || !framing.continues {
                ids.values.extend_from_slice(&self.opening);
            }
            self.append(record, own, &mut ids.values)?;
            if record < text.len() {
                ids.push(&self.closing);
            }
        }
        Ok(())
    }

    /// Replaces `ids` with those of the `lists` of `words`, as if spaces joined them, and `starts` with the place of
    /// each word's first id in its record.
    pub fn encode_words(
        &mut self,
        words: &Column<u8>,
        lists: &[usize],
        ids: &mut Column<u32>,
        starts: &mut Vec<u32>,
    ) -> Result<(), Fault> {
        ids.clear();
        starts.clear();
        let (mut spaced, subwords) = (Vec::new(), self.texts.subwords.clone());
        for (record, &end) in lists.iter().enumerate() {
            ids.values.extend_from_slice(&self.opening);
            for (index, word) in (starts.len()..end).map(|word| words.text(word)).enumerate() {
                let start = ids.tail().len();
                starts.push(start as u32);
                spaced.splice(.., (index > 0 && subwords.spells_spaces).then_some(b' '));
                spaced.extend_from_slice(word);
                self.append(record, &spaced, &mut ids.values)?;
                // A word that the normalizer takes away still needs a token for its tag.
                if ids.tail().len() == start {
                    let fault =
                        || format!("the tokenizer has no token for {:?}", String::from_utf8_lossy(word));
                    ids.values.push(subwords.unknown.ok_or_else(|| (record, fault()))?);
                }
            }
            ids.push(&self.closing);
        }
        Ok(())
    }

    /// The places among the ids of `text` of the first and last token that `range` touches, if it touches any.
    ///
    /// The library gives no offsets. But the text up to a place has the tokens of the whole, bar those of its last
    /// word, and the lengths of these tell how far into the whole's tokens the place is.
    pub fn token_span(&mut self, text: &[u8], range: Range<usize>) -> Option<[u32; 2]> {
        let stretch = str::from_utf8(&text[range.clone()]).ok()?;
        let start = range.end - stretch.trim_start().len();
        let end = start + Some(stretch.trim().len()).filter(|&len| len > 0)?;
        let [whole, before, through] = [text.len(), start, end].map(|len| {
            let mut ids = Vec::new();
            self.texts.encode(&text[..len], &mut ids).ok().map(|()| ids)
        });
        let (subwords, whole) = (&self.texts.subwords, whole?);
        // How many tokens of the whole lie within `part`, and whether it reaches into the next.
        let cover = |part: &[u32]| {
            let mut covered = whole.iter().zip(part).take_while(|(whole, part)| whole == part).count();
            let mut rest: usize = part[covered..].iter().map(|&id| subwords.width(id).unwrap_or(1)).sum();
            while let Some(width) =
                whole.get(covered).and_then(|&id| subwords.width(id)).filter(|&width| width <= rest)
            {
                (covered, rest) = (covered + 1, rest - width);
            }
            (covered, rest > 0)
        };
        let (before, through) = (before?, through?);
        let ((mut first, _), (covered, reaches)) = (cover(&before), cover(&through));
        let last = (covered + usize::from(reaches)).min(whole.len()).checked_sub(1)?;
        // An unknown token may stand for text on both sides of the start.
        if first > last && Some(whole[last]) == subwords.unknown {
            first = last;
        }
        (first <= last).then(|| [first, last].map(|place| (self.opening.len() + place) as u32))
    }
}
