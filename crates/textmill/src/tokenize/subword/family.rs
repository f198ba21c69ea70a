//! What a tokenizer's stages allow: which cuts leave its ids as they are. Kinds not named here are never cut.

use tokenizers::SplitDelimiterBehavior::{Isolated, MergedWithNext};
use tokenizers::piece_normalizers::WhitespaceMatch;
use tokenizers::pipeline::{Normalize, Normalizer, PieceNormalizer, PreTokenizer};
use tokenizers::pre_tokenizers::{Split, SplitPattern};
use tokenizers::vocab::AddedToken;
use unicode_segmentation::UnicodeSegmentation;

use super::pieces::Rule;
use crate::read::Cutter;

pub(super) const GPT2: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
/// The regex of GPT-4 and Llama 3, and Qwen's: what comes before their rule for digits, and what after.
pub(super) const GPT4: [&str; 2] = [
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|",
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
];
pub(super) const GPT4O: &str = concat!(
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|",
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|",
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
);

#[derive(Clone, Copy)]
pub(super) struct Family {
    /// Cuts raw text into pieces small enough to cache.
    pub rule: Option<Rule>,
    /// Cuts a long document into blocks.
    pub cutter: Option<Cutter>,
    /// Whether it has added tokens that are not special, and so are matched in the text.
    pub matches_added: bool,
}

impl Family {
    pub fn of(library: &tokenizers::Tokenizer) -> Self {
        let added = library.get_added_vocabulary().get_added_tokens_decoder().map(|(_, token)| token);
        let added = Vec::from_iter(added);
        let ordinary = || added.iter().filter(|token| !token.special);
        let matches_added = ordinary().next().is_some();
        let splits = match library.get_pre_tokenizer() {
            PreTokenizer::Sequence(sequence) => sequence.pre_tokenizers(),
            only => std::slice::from_ref(only),
        };
        let rule = rule(library, splits).filter(|_| !ordinary().any(|token| token.normalized));

        let adds_prefix = library.get_piece_normalizer().is_some();
        let keeps_spaces = library.get_normalizers().iter().all(|normalizer| {
            use Normalizer::{Bert, Lowercase, NFC, NFD, NFKC, NFKD, StripAccents};
            matches!(
                normalizer,
                Bert(_) | Lowercase(_) | NFC(_) | NFD(_) | NFKC(_) | NFKD(_) | StripAccents(_)
            )
        });
        let cutter: Option<Cutter> = match rule {
            // A special token that is passed over still hides the added tokens that overlap it.
            _ if matches_added && added.iter().any(|token| reaches_over_spaces(library, token)) => None,
            Some(Rule::Whitespace) if !matches_added => Some(before_whitespace),
            Some(_) if !matches_added && !adds_prefix => Some(before_whitespace),
            Some(_) => Some(between_words),
            None if !keeps_spaces || !splits_between_words(library, splits) => None,
            None if matches_added || adds_prefix => Some(between_words),
            None => Some(between_words_or_lines),
        };
        Self { rule, cutter, matches_added }
    }
}

fn rule(library: &tokenizers::Tokenizer, splits: &[PreTokenizer]) -> Option<Rule> {
    use PreTokenizer::{Bert, Digits, Split};
    let is_gpt2 = |split| regex(split) == Some(GPT2);
    match (library.get_normalizers(), library.get_piece_normalizer(), splits) {
        ([], None | Some(PieceNormalizer::PrefixSpace(_)), [Split(split)]) if is_gpt2(split) => {
            Some(Rule::Gpt2 { digits: false })
        }
        ([], None, [Digits(_), Split(split)]) if is_gpt2(split) => Some(Rule::Gpt2 { digits: true }),
        ([], None, [Bert(_)]) => Some(Rule::Bert { han: false }),
        ([Normalizer::Bert(bert)], None, [Bert(_)]) => Some(Rule::Bert { han: bert.handle_chinese_chars }),
        (
            normalizers @ ([] | [Normalizer::Precompiled(_)]),
            Some(PieceNormalizer::Metaspace(marks)),
            [Split(split)],
        ) if marks.whitespace_match() == WhitespaceMatch::AnyUnicode
            && marks.prepend() == tokenizers::piece_normalizers::PrependScheme::Always
            && !marks.delimiter().is_ascii()
            && starts_words_at(split, marks.delimiter()) =>
        {
            let stays_blank = |space: &str| {
                let is_blank = |text: &str| !text.is_empty() && text.trim().is_empty();
                normalizers.iter().all(|normalizer| normalizer.normalize(space).is_ok_and(|to| is_blank(&to)))
            };
            [" ", "\t", "\n", "\r", "\r\n"].into_iter().all(stays_blank).then_some(Rule::Whitespace)
        }
        _ => None,
    }
}

/// The regex whose matches are the words.
fn regex(split: &Split) -> Option<&str> {
    match &split.pattern {
        SplitPattern::Regex(regex) if split.behavior == Isolated && !split.invert => Some(&regex.pattern),
        _ => None,
    }
}

fn starts_words_at(split: &Split, mark: char) -> bool {
    split.pattern == SplitPattern::String(mark.into()) && split.behavior == MergedWithNext && !split.invert
}

/// Whether a word always ends at a lone space between letters, and at a lone line feed before one.
fn splits_between_words(library: &tokenizers::Tokenizer, splits: &[PreTokenizer]) -> bool {
    use PreTokenizer::{Bert, Digits, Split, Whitespace, WhitespaceSplit};
    let is_known = |regex: &str| {
        let digits = regex.strip_prefix(GPT4[0]).and_then(|rest| rest.strip_suffix(GPT4[1]));
        [GPT2, GPT4O].contains(&regex) || matches!(digits, Some(r"\p{N}{1,3}" | r"\p{N}"))
    };
    match (library.get_piece_normalizer(), splits) {
        (Some(PieceNormalizer::Metaspace(marks)), [Split(split)]) => {
            marks.whitespace_match() == WhitespaceMatch::OnlySpace
                && starts_words_at(split, marks.delimiter())
        }
        (None | Some(PieceNormalizer::PrefixSpace(_)), [Split(split)])
        | (None, [Digits(_), Split(split)]) => regex(split).is_some_and(is_known),
        (None, [Bert(_) | Whitespace(_) | WhitespaceSplit(_)]) => true,
        _ => false,
    }
}

/// Whether matching `token` can depend on text on both sides of a lone space.
fn reaches_over_spaces(library: &tokenizers::Tokenizer, token: &AddedToken) -> bool {
    let is_mixed = |text: &str| text.contains(char::is_whitespace) && !text.trim().is_empty();
    let normalized = tokenizers::pipeline::normalize_all(library.get_normalizers(), &token.content);
    !token.special && (token.lstrip || token.rstrip || token.single_word)
        || is_mixed(&token.content)
        || token.normalized && normalized.is_ok_and(|content| is_mixed(&content))
}

/// Whether two characters are one grapheme, which a normalizer may treat as a whole.
pub(super) fn joins(first: char, second: char) -> bool {
    !(first.is_ascii() && second.is_ascii())
        && String::from_iter([first, second]).graphemes(true).nth(1).is_none()
        || (first, second) == ('\r', '\n')
}

/// The last place of an ASCII byte in `bytes` that `fits`, given the characters before it, at it and after it.
fn last_place(bytes: &[u8], fits: impl Fn(char, u8, char) -> bool) -> Option<usize> {
    let is_lead = |byte: &u8| byte & 0xc0 != 0x80;
    let char_at = |at: usize| bytes[at..bytes.len().min(at + 4)].utf8_chunks().next()?.valid().chars().next();
    (1..bytes.len()).rev().filter(|&at| bytes[at].is_ascii_whitespace()).find(|&at| {
        let start = (at.saturating_sub(4)..at).rfind(|&start| is_lead(&bytes[start]));
        let before = start.and_then(|start| char_at(start).filter(|before| start + before.len_utf8() == at));
        before.zip(char_at(at + 1)).is_some_and(|(before, after)| {
            !before.is_whitespace()
                && fits(before, bytes[at], after)
                && !joins(before, bytes[at].into())
                && !joins(' ', after)
        })
    })
}

/// Before the last run of whitespace.
fn before_whitespace(bytes: &[u8]) -> Option<usize> {
    last_place(bytes, |_, space, _| space != 0x0c)
}

/// A letter or digit that no normalizer takes away, or turns into something that starts or ends with a space.
fn is_sturdy(c: char) -> bool {
    c.is_alphanumeric() && !joins(' ', c) && !matches!(c, '\u{37a}' | '\u{fb50}'..)
}

/// Before the last lone space between letters.
fn between_words(bytes: &[u8]) -> Option<usize> {
    last_place(bytes, |before, space, after| space == b' ' && is_sturdy(before) && is_sturdy(after))
}

/// As [`between_words`], or for text without spaces after the last lone line feed before a letter.
fn between_words_or_lines(bytes: &[u8]) -> Option<usize> {
    let ends_line =
        |before: char| is_sturdy(before) || before.is_ascii_graphic() || "。！？」”".contains(before);
    let is_line_end = |before, space, after| space == b'\n' && ends_line(before) && is_sturdy(after);
    between_words(bytes).or_else(|| Some(last_place(bytes, is_line_end)? + 1))
}
