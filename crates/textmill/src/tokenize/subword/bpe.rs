//! Learning a byte-level BPE with GPT-2's splitting, as a `tokenizer.json`.

use std::collections::HashSet;

use fearless_simd::{Level, dispatch};
use serde_json::{Map, Value, json};
use tokenizers::pipeline::{PreTokenize, PreTokenizerScratch};

use super::load::MAX_VOCAB;
use super::merges::Merger;
use super::pieces::{Pieces, Rule};
use super::{Subwords, bytes};
use crate::tokenize::table::WordTable;
use crate::tokenize::{Marked, Tally, Tokenizer, VocabRules};
use crate::{Column, Context, Error, Result};

/// The last of n merges is seldom rarer than once in n times this many bytes of distinct words.
const RARITY: usize = 128;
/// The words of about this many bytes are looked up together.
const BATCH: usize = 1 << 11;

/// One thread's count of the pieces of some texts. Each piece is one word or a few.
pub(crate) struct PieceCounter {
    pieces: Box<Pieces>,
    table: WordTable,
    ids: Column<u32>,
    tally: Tally,
}

impl PieceCounter {
    /// For about `text_len` bytes.
    pub fn new(text_len: usize) -> Self {
        Self {
            pieces: Pieces::new(),
            table: WordTable::new(text_len),
            ids: Column::default(),
            tally: Tally::default(),
        }
    }

    pub fn count(&mut self, text: &[u8]) {
        let Self { pieces, table, ids, tally } = self;
        pieces.rewind();
        dispatch!(Level::new(), simd => {
            while let Some([starts, ends]) = pieces.next(simd, Rule::Gpt2 { digits: false }, None, text) {
                ids.clear();
                table.intern_all(text, starts, ends, &mut ids.values);
                tally.add(&[ids], table.words.len(), None);
            }
        });
    }

    pub fn into_tally(mut self) -> Tally {
        self.tally.tokens = self.table.words;
        self.tally
    }
}

/// The specials, the 256 bytes, the merges, then the markers. The order of `tallies` and of their pieces is of no
/// account. Without any, it only checks the `rules`.
pub(crate) fn learn_bpe(tallies: Vec<Tally>, rules: &VocabRules, context: &Context) -> Result<Tokenizer> {
    let markers = rules.markers();
    let mut reserved = HashSet::new();
    let named =
        Vec::from_iter(rules.specials.iter().chain(markers.iter()).filter(|&token| reserved.insert(token)));
    let (mut tokens, mut ids) = (Vec::new(), [0; 256]);
    for (byte, spelled) in bytes::alphabet() {
        ids[usize::from(byte)] = tokens.len() as u32;
        tokens.push(spelled.to_string());
    }
    if let Some(token) = tokens.iter().find(|token| reserved.contains(token)) {
        return Err(Error::argument(format!(
            "{token:?} is a byte's token, so it cannot be a special or a marker"
        )));
    }
    let least = named.len() + tokens.len();
    let size = rules.size.filter(|size| (least..=MAX_VOCAB).contains(size)).ok_or_else(|| {
        Error::argument(format!("--tokenizer bpe needs a --vocab-size from {least} to {MAX_VOCAB}"))
            .with_hint("32000 is a common choice")
    })?;

    let (words, counts) = count_words(tallies)?;
    let mut words = Vec::from_iter(words.iter().zip(counts).filter(|(word, _)| word.len() > 1));
    words.sort_by_key(|&(_, count)| count);
    let (wanted, lowest) = (size - least, rules.min_count.max(1));
    let mut merges = Vec::new();
    // No merge is likely to be as rare as the first floor. If one is, the work starts over.
    let likely = words.iter().map(|(word, _)| word.len()).sum::<usize>() / (RARITY * wanted.max(1));
    for floor in (likely as u64 > lowest).then_some(likely as u64).into_iter().chain([lowest]) {
        let mut merger = Merger::new(&words, &ids, floor)?;
        let mut taken: HashSet<String> = named.iter().copied().cloned().collect();
        tokens.truncate(ids.len());
        merges.clear();
        while merges.len() < wanted
            && let Some((pair, _)) = merger.commonest()
        {
            context.check()?;
            let parts = pair.map(|id| tokens[id as usize].clone());
            if taken.insert(parts.concat()) {
                merger.merge(pair);
                tokens.push(parts.concat());
                merges.push(parts);
            }
        }
        if merges.len() == wanted {
            break;
        }
    }

    let (first, last) = named.split_at(rules.specials.len());
    let all = first.iter().copied().chain(&tokens).chain(last.iter().copied());
    let vocab = all.cloned().zip((0..).map(|id: u32| id.into())).collect();
    let subwords = Subwords::load(to_json(vocab, &merges, &named, &markers), "the learned BPE")?;
    Ok(Tokenizer::of_subwords(subwords.vocab.clone().with_markers(&markers)?, subwords))
}

/// The words that the library splits the tallies' pieces into, and their counts.
fn count_words(tallies: Vec<Tally>) -> Result<(Column<u8>, Vec<u64>)> {
    let regex =
        tokenizers::RegexPattern::new(super::family::GPT2.into(), tokenizers::RegexSyntax::FancyRegex);
    let pattern = tokenizers::pre_tokenizers::SplitPattern::Regex(regex);
    let split = tokenizers::pre_tokenizers::Split::native(
        pattern,
        tokenizers::SplitDelimiterBehavior::Isolated,
        false,
    );
    let (split, mut scratch, mut spans) =
        (split.map_err(Error::input)?, PreTokenizerScratch::default(), Vec::new());
    let (mut table, mut counts) =
        (WordTable::new(tallies.iter().map(|tally| tally.tokens.len()).sum()), Vec::new());
    let (mut text, mut starts, mut ends, mut weights, mut ids) =
        <(String, Vec<_>, Vec<_>, Vec<_>, Vec<_>)>::default();
    for tally in tallies {
        let mut pieces = tally.with_counts().peekable();
        while let Some((piece, count)) = pieces.next() {
            spans.clear();
            split.pre_tokenize(piece, &mut scratch, &mut spans).map_err(Error::input)?;
            starts.extend(spans.iter().map(|span| text.len() as u32 + span.start));
            ends.extend(spans.iter().map(|span| text.len() as u32 + span.end));
            weights.resize(ends.len(), count);
            text.push_str(piece);
            if text.len() < BATCH && pieces.peek().is_some() {
                continue;
            }
            table.intern_all(text.as_bytes(), &starts, &ends, &mut ids);
            counts.resize(table.words.len(), 0);
            ids.drain(..).zip(weights.drain(..)).for_each(|(id, weight)| counts[id as usize] += weight);
            text.clear();
            starts.clear();
            ends.clear();
        }
    }
    Ok((table.words, counts))
}

/// In the format that every release of `tokenizers` since 0.20 reads. Its post-processor adds the markers.
fn to_json(
    vocab: Map<String, Value>,
    merges: &[[String; 2]],
    named: &[&String],
    markers: &Marked<String>,
) -> String {
    let added = Vec::from_iter(named.iter().map(|&token| {
        json!({
            "id": vocab[token], "content": token, "single_word": false, "lstrip": false, "rstrip": false,
            "normalized": false, "special": true,
        })
    }));
    let framed = |sequence: &str, type_id: u8| {
        let marker = |token: &String| json!({ "SpecialToken": { "id": token, "type_id": type_id } });
        let text = json!({ "Sequence": { "id": sequence, "type_id": type_id } });
        Vec::from_iter(markers.bos.iter().map(marker).chain([text]).chain(markers.eos.iter().map(marker)))
    };
    let spelled =
        |token: &String| (token.clone(), json!({ "id": token, "ids": [vocab[token]], "tokens": [token] }));
    let (single, pair) = (framed("A", 0), [framed("A", 0), framed("B", 1)].concat());
    let byte_level =
        json!({ "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true });
    let file = json!({
        "version": "1.0", "truncation": null, "padding": null, "added_tokens": added, "normalizer": null,
        "pre_tokenizer": byte_level,
        "post_processor": {
            "type": "TemplateProcessing", "single": single, "pair": pair,
            "special_tokens": Map::from_iter(markers.bos.iter().chain(&markers.eos).map(spelled)),
        },
        "decoder": byte_level,
        "model": { "type": "BPE", "vocab": vocab, "merges": merges },
    });
    format!("{file}\n")
}
