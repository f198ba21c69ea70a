//! Cutting raw text into pieces that a tokenizer encodes apart as it would together.
//!
//! A rule need not find every place where the tokenizer splits, since the library still splits each piece. It must
//! only never cut where the tokenizer would not, unless the cut is at a seam.

use fearless_simd::{prelude::*, u8x64};

use super::seams::Seams;
use crate::tokenize::edges::{Positions, STRETCH};

/// Each window of 64 bytes decides on 60 of them, from the three before and the one after.
const BEHIND: usize = 3;
const STEP: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Rule {
    /// GPT-2's regex, after splitting at digits or not.
    Gpt2 { digits: bool },
    /// At whitespace, which is dropped, around punctuation, and around Chinese characters or not.
    Bert { han: bool },
    /// At whitespace, which is dropped.
    Whitespace,
}

impl Rule {
    /// Whether a normalized piece is sure to be just one word, where `mark` stands for a space.
    pub fn is_one_word(self, piece: &str, mark: Option<char>) -> bool {
        let all =
            |text: &str, is_plain: fn(&u8) -> bool| !text.is_empty() && text.as_bytes().iter().all(is_plain);
        match self {
            Self::Gpt2 { .. } => all(piece.strip_prefix(' ').unwrap_or(piece), u8::is_ascii_alphabetic),
            Self::Bert { .. } => all(piece, u8::is_ascii_alphanumeric),
            Self::Whitespace => {
                !piece.is_empty() && !piece.contains(|c: char| c.is_whitespace() || Some(c) == mark)
            }
        }
    }

    /// A bit for each byte of `window` that a cut goes before, and one for each byte that is dropped.
    #[inline(always)]
    fn apply<S: Simd>(self, simd: S, window: &[u8; 64], seams: Option<&Seams>) -> (u64, u64) {
        let bytes = u8x64::from_slice(simd, window);
        macro_rules! within {
            ($low:expr, $high:expr) => {
                (bytes - $low).simd_le($high - $low).to_bitmask()
            };
        }
        let blank = bytes.simd_eq(b' ').to_bitmask();
        let space = blank | within!(b'\t', b'\n') | bytes.simd_eq(b'\r').to_bitmask();
        let (letter, digit) = (((bytes | 0x20) - b'a').simd_le(25).to_bitmask(), within!(b'0', b'9'));
        let graphic = within!(b'!', b'~');
        let punctuation = graphic & !(letter | digit);
        match self {
            Self::Gpt2 { digits } => {
                // Every other whitespace character starts with one of these.
                let doubtful = within!(0x0b, 0x0c) | bytes.simd_eq(0xc2).to_bitmask() | within!(0xe1, 0xe3);
                let solid = !(space | doubtful);
                let run_starts = space & solid << 1 & !(doubtful << 2 | doubtful << 3);
                // The last space of a run leaves it, unless digits were split off first and so the text ends there.
                let run_ends = space & if digits { letter | punctuation } else { solid } >> 1;
                // An apostrophe may take the letters after it.
                let closed = punctuation & !bytes.simd_eq(b'\'').to_bitmask();
                let changes =
                    graphic & (letter << 1 & !letter | digit << 1 & !digit | closed << 1 & !punctuation);
                let mut cuts = run_starts | run_ends | (run_ends & !blank) << 1 | changes;
                // Cutting a run of one kind of character leaves two such runs, and at a seam they have the same ids.
                // Words beyond ASCII are so many that it pays to look up their fragments instead.
                let high = within!(0x80, 0xff);
                if let Some(seams) = seams.filter(|_| high != 0) {
                    // A byte beyond the window may be anything.
                    let is_next = |distance: u32, bits: u64| !(!bits >> distance);
                    let low = within!(0x80, 0x80);
                    let narrow = within!(0xc2, 0xc2);
                    let wide = within!(0xe1, 0xe1)
                        | within!(0xe2, 0xe2) & is_next(1, within!(0x80, 0x81))
                        | within!(0xe3, 0xe3) & is_next(1, low) & is_next(2, low);
                    let may_be_space = narrow | narrow << 1 | wide | wide << 2;
                    let (left, right) = (graphic | high, closed | letter | digit | within!(0xc0, 0xff));
                    let places = (left & !may_be_space) << 1 & right & !may_be_space & (high | high << 1);
                    cuts |= seams.among(places, window);
                }
                (cuts, 0)
            }
            Self::Bert { han } => {
                // U+4000 to U+9FFF, less the hexagrams.
                let leads = within!(0xe5, 0xe9)
                    | bytes.simd_eq(0xe4).to_bitmask() & !(bytes.simd_eq(0xb7).to_bitmask() >> 1);
                let leads = if han { leads } else { 0 };
                (punctuation | punctuation << 1 | leads | leads << 3, space)
            }
            Self::Whitespace => (0, space),
        }
    }
}

/// The pieces of one text, found a stretch at a time.
pub(super) struct Pieces {
    starts: Positions,
    ends: Positions,
    from: usize,
}

impl Pieces {
    pub fn new() -> Box<Self> {
        Box::new(Self { starts: Positions::new(), ends: Positions::new(), from: 0 })
    }

    /// Gets ready for another text.
    pub fn rewind(&mut self) {
        (self.starts.len, self.ends.len, self.from) = (0, 0, 0);
    }

    /// The starts and ends of the pieces that end in the next stretch of `text`, which is under 4 GiB.
    #[inline(always)]
    pub fn next<S: Simd>(
        &mut self,
        simd: S,
        rule: Rule,
        seams: Option<&Seams>,
        text: &[u8],
    ) -> Option<[&[u32]; 2]> {
        if self.from > text.len() {
            return None;
        }
        self.starts.at[0] = self.starts.at[self.ends.len];
        (self.starts.len, self.ends.len) = (self.starts.len - self.ends.len, 0);
        let stretch = self.from..(self.from + STRETCH / STEP * STEP).min(text.len() + 1);
        self.from = stretch.end;
        for base in stretch.step_by(STEP) {
            let (mut padded, mut inside) = ([b' '; 64], u64::MAX);
            let window =
                text.get(base.wrapping_sub(BEHIND)..).and_then(<[u8]>::first_chunk).unwrap_or_else(|| {
                    let (missing, rest) = (BEHIND.saturating_sub(base), &text[base.saturating_sub(BEHIND)..]);
                    let len = rest.len().min(64 - missing);
                    padded[missing..][..len].copy_from_slice(&rest[..len]);
                    inside = (((1u128 << len) - 1) << missing) as u64;
                    &padded
                });
            let (cuts, dropped) = rule.apply(simd, window, seams);
            let kept = inside & !dropped;
            let own = |bits: u64| bits >> BEHIND & ((1 << STEP) - 1);
            self.starts.push(simd, base as u32, own(kept & (cuts | !(kept << 1))));
            self.ends.push(simd, base as u32, own(kept << 1 & (cuts | !kept)));
        }
        Some([&self.starts.at[..self.ends.len], &self.ends.at[..self.ends.len]])
    }
}
