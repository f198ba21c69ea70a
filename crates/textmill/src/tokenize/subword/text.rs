//! One thread's way from a text to its ids.
//!
//! Where a [`Rule`] is known, raw pieces are looked up first, and most never reach the library. Otherwise the library
//! normalizes and splits the whole text, and its words are looked up.

use fearless_simd::{Level, Simd, dispatch};
use tokenizers::pipeline::{PieceNormalizer, Segment, SpecialSegmentIterator, normalize_all};

use super::Subwords;
use super::cache::{Cache, Stage};
use super::family::joins;
use super::normalize::CharMemo;
use super::pieces::{Pieces, Rule};
use super::words::{FEW, MANY, Shortcut, Solver, Splitter, mark_spaces};

/// Long texts are taken this much at a time, so that their buffers stay in the processor's cache.
const PORTION: usize = 1 << 16;
/// The words looked up between two looks for a newer cache.
const WORDS: usize = 1 << 10;

/// Why a piece has no ids.
enum Stop {
    Failed(tokenizers::Error),
    /// It shares a grapheme with the space beside it, so it cannot be normalized alone.
    Joined,
}

impl<E: Into<tokenizers::Error>> From<E> for Stop {
    fn from(cause: E) -> Self {
        Self::Failed(cause.into())
    }
}

pub(super) struct TextEncoder {
    pub subwords: Subwords,
    cache: Cache,
    pieces: Box<Pieces>,
    stages: Stages,
    prefixed: String,
}

struct Stages {
    memo: CharMemo,
    normalized: String,
    marked: String,
    splitter: Splitter,
    solver: Solver,
}

impl TextEncoder {
    pub fn new(subwords: &Subwords) -> crate::Result<Self> {
        let (normalized, marked, splitter, prefixed) = Default::default();
        Ok(Self {
            subwords: subwords.clone(),
            cache: Cache::new(&subwords.cache)?,
            pieces: Pieces::new(),
            stages: Stages {
                memo: CharMemo::new(),
                normalized,
                marked,
                splitter,
                solver: Solver::new(subwords),
            },
            prefixed,
        })
    }

    /// Appends the ids of `text`, which is UTF-8, with no markers.
    pub fn encode(&mut self, mut text: &[u8], ids: &mut Vec<u32>) -> tokenizers::Result<()> {
        let mut size = PORTION;
        while let Some((cutter, head)) = self.subwords.family.cutter.zip(text.get(..size)) {
            match cutter(head) {
                Some(cut) => {
                    self.portion(&text[..cut], ids)?;
                    (text, size) = (&text[cut..], PORTION);
                }
                None => size *= 2,
            }
        }
        self.portion(text, ids)
    }

    fn portion(&mut self, text: &[u8], ids: &mut Vec<u32>) -> tokenizers::Result<()> {
        u32::try_from(text.len() + 64).map_err(|_| "it is over 4 GiB long")?;
        let text = simdutf8::basic::from_utf8(text)?;
        if !self.subwords.family.matches_added {
            return self.segment(text, true, ids);
        }
        let subwords = self.subwords.clone();
        for segment in SpecialSegmentIterator::new(text, subwords.library.get_added_vocabulary(), false, true)
        {
            match segment {
                Segment::SpecialToken(id) => ids.push(id),
                Segment::Text { text, input_offset } => self.segment(text, input_offset == 0, ids)?,
            }
        }
        Ok(())
    }

    /// Text between added tokens. `opens` if it starts its document.
    fn segment(&mut self, text: &str, opens: bool, ids: &mut Vec<u32>) -> tokenizers::Result<()> {
        let first = ids.len();
        if let Some(rule) = self.subwords.family.rule {
            match dispatch!(Level::new(), simd => self.by_pieces(simd, rule, text, ids)) {
                Ok(()) => return Ok(()),
                Err(Stop::Failed(cause)) => return Err(cause),
                Err(Stop::Joined) => ids.truncate(first),
            }
        }
        let subwords = self.subwords.clone();
        let normalized = normalize_all(subwords.library.get_normalizers(), text)?;
        if !subwords.family.matches_added {
            return self.by_words(&normalized, opens, ids);
        }
        for segment in
            SpecialSegmentIterator::new(&normalized, subwords.library.get_added_vocabulary(), true, true)
        {
            match segment {
                Segment::SpecialToken(id) => ids.push(id),
                Segment::Text { text, input_offset } => {
                    self.by_words(text, opens && input_offset == 0, ids)?
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn by_pieces<S: Simd>(
        &mut self,
        simd: S,
        rule: Rule,
        text: &str,
        ids: &mut Vec<u32>,
    ) -> Result<(), Stop> {
        let Self { subwords, cache, pieces, stages, prefixed, .. } = self;
        let mut text = text;
        if let Some(marks @ PieceNormalizer::PrefixSpace(_)) = subwords.library.get_piece_normalizer() {
            mark_spaces(marks, text, true, prefixed)?;
            text = prefixed;
        }
        let seams = if let Some(Shortcut::Seams(seams)) = &subwords.shortcut { Some(seams) } else { None };
        pieces.rewind();
        while let Some(edges) = pieces.next(simd, rule, seams, text.as_bytes()) {
            cache.refresh()?;
            let solve = |range, ids: &mut _| stages.piece(subwords, cache, rule, &text[range], ids);
            cache.look_up::<MANY, _>(Stage::Raw, text.as_bytes(), edges, ids, solve)?;
        }
        Ok(())
    }

    fn by_words(&mut self, text: &str, opens: bool, ids: &mut Vec<u32>) -> tokenizers::Result<()> {
        let Self { subwords, cache, stages: Stages { splitter, solver, .. }, .. } = self;
        let (text, [starts, ends]) =
            splitter.split(subwords, subwords.library.get_piece_normalizer(), text, opens)?;
        for (starts, ends) in starts.chunks(WORDS).zip(ends.chunks(WORDS)) {
            cache.refresh()?;
            let solve = |range, ids: &mut _| solver.word(subwords, cache, &text[range], ids);
            let (bytes, edges) = (text.as_bytes(), [starts, ends]);
            dispatch!(Level::new(), _simd => cache.look_up::<MANY, _>(Stage::Word, bytes, edges, ids, solve))?;
        }
        Ok(())
    }
}

impl Stages {
    /// Appends the ids of a piece that the cache lacks.
    #[inline(never)]
    fn piece(
        &mut self,
        subwords: &Subwords,
        cache: &Cache,
        rule: Rule,
        piece: &str,
        ids: &mut Vec<u32>,
    ) -> Result<(), Stop> {
        let Self { memo, normalized, marked, splitter, solver } = self;
        let normalizers = subwords.library.get_normalizers();
        if !normalizers.is_empty() && !memo.normalize(normalizers, piece, normalized) {
            let is_joined =
                piece.starts_with(|first| joins(' ', first)) || piece.ends_with(|last| joins(last, ' '));
            if is_joined && rule == Rule::Whitespace {
                return Err(Stop::Joined);
            }
            *normalized = normalize_all(normalizers, piece)?.into_owned();
        }
        let text = if normalizers.is_empty() { piece } else { normalized };
        let marks = subwords.library.get_piece_normalizer().filter(|_| rule == Rule::Whitespace);
        let mark =
            if let Some(PieceNormalizer::Metaspace(marks)) = marks { Some(marks.delimiter()) } else { None };
        // Most pieces are plainly one word. Such a word is not cached again, since its piece is about to be.
        if rule.is_one_word(text, mark) {
            marked.clear();
            marked.extend(mark);
            marked.push_str(text);
            return Ok(solver.word(subwords, cache, marked, ids)?);
        }
        let (text, edges) = splitter.split(subwords, marks, text, true)?;
        if let [&[start], &[end]] = edges {
            return Ok(solver.word(subwords, cache, &text[start as usize..end as usize], ids)?);
        }
        let solve = |range, ids: &mut _| solver.word(subwords, cache, &text[range], ids);
        Ok(cache.look_up::<FEW, _>(Stage::Word, text.as_bytes(), edges, ids, solve)?)
    }
}
