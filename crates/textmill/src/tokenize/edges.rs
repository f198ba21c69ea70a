//! Where words start and end, found 64 bytes at a time.

use fearless_simd::{prelude::*, u8x64};

/// The bytes looked at in one call of [`Edges::find`]: few enough that their edges stay in the nearest cache.
pub(super) const STRETCH: usize = 2048;
/// Room for an edge at every byte, a word begun in an earlier stretch, and the spare edges of a fixed-size write.
const CAPACITY: usize = STRETCH + 1 + 64;

/// The edges of the tokens in a column of text. Each record's closing line feed is a token.
pub(super) struct Edges {
    starts: Positions,
    ends: Positions,
    /// Whether the last byte seen is part of a word, and whether it is a token by itself.
    in_word: u64,
    after_single: u64,
    /// The bytes of a wide space that reach into the next 64.
    space_spill: u64,
    /// How many tokens and records have ended.
    tokens: usize,
    records: usize,
}

pub(super) struct Positions {
    pub at: [u32; CAPACITY],
    pub len: usize,
}

impl Positions {
    pub fn new() -> Self {
        Self { at: [0; CAPACITY], len: 0 }
    }

    /// Appends `base` plus the place of each set bit.
    #[inline(always)]
    pub fn push<S: Simd>(&mut self, simd: S, base: u32, bits: u64) {
        let places = u8x64::from_fn(simd, |place| place as u8).compress(SimdMask::from_bitmask(simd, bits));
        let (places, count) = (places.to_array(), bits.count_ones() as usize);
        let room = &mut self.at[self.len..self.len + 64];
        // Writing a fixed 16 and 48 costs less than the mispredicted end of a loop.
        for index in 0..16 {
            room[index] = base + u32::from(places[index]);
        }
        if count > 16 {
            for index in 16..64 {
                room[index] = base + u32::from(places[index]);
            }
        }
        self.len += count;
    }
}

impl Edges {
    pub fn new() -> Self {
        Self {
            starts: Positions::new(),
            ends: Positions::new(),
            in_word: 0,
            after_single: 0,
            space_spill: 0,
            tokens: 0,
            records: 0,
        }
    }

    /// The starts and ends of the tokens that end in the stretch at `from`. Call it for each stretch in turn, up to
    /// and including `text.len()`. For each of `record_ends` it passes, it appends the tokens so far to `token_ends`.
    ///
    /// With `PUNCTUATION`, `'.,()!?` are tokens by themselves and `;:` are spaces.
    #[inline(always)]
    pub fn find<S: Simd, const PUNCTUATION: bool>(
        &mut self,
        simd: S,
        text: &[u8],
        from: usize,
        record_ends: &[usize],
        token_ends: &mut Vec<usize>,
    ) -> (&[u32], &[u32]) {
        self.tokens += self.ends.len;
        self.starts.at[0] = self.starts.at[self.ends.len];
        (self.starts.len, self.ends.len) = (self.starts.len - self.ends.len, 0);
        for base in (from..(from + STRETCH).min(text.len() + 1)).step_by(64) {
            let mut padded = [b' '; 66];
            let window = window(&text[base..], &mut padded);
            let (mut space, mut single) = (Self::spaces(simd, window, &mut self.space_spill), 0);
            if PUNCTUATION {
                let bytes = u8x64::from_slice(simd, &window[..64]);
                space |= (bytes | 1).simd_eq(b';').to_bitmask();
                let pairs = (bytes | 1).simd_eq(b')') | (bytes | 2).simd_eq(b'.');
                single =
                    (pairs | bytes.simd_eq(b'\'') | bytes.simd_eq(b'!') | bytes.simd_eq(b'?')).to_bitmask();
            }
            let word = !(space | single);
            let after_word = word << 1 | self.in_word;
            let mut starts = word & !after_word | single;
            while let Some(place) =
                record_ends.get(self.records).map(|end| end - 1 - base).filter(|&place| place < 64)
            {
                (single, starts) = (single | 1 << place, starts | 1 << place);
                token_ends
                    .push(self.tokens + self.starts.len + (starts << (63 - place)).count_ones() as usize);
                self.records += 1;
            }
            self.starts.push(simd, base as u32, starts);
            self.ends.push(simd, base as u32, after_word & !word | single << 1 | self.after_single);
            (self.in_word, self.after_single) = (word >> 63, single >> 63);
        }
        (&self.starts.at[..self.ends.len], &self.ends.at[..self.ends.len])
    }

    /// A bit for each of the window's first 64 bytes that is part of a whitespace character.
    #[inline(always)]
    fn spaces<S: Simd>(simd: S, window: &[u8; 66], spill: &mut u64) -> u64 {
        let first = u8x64::from_slice(simd, &window[..64]);
        let ascii = (first - 0x09).simd_le(0x0d - 0x09) | (first - 0x1c).simd_le(0x20 - 0x1c);
        let spaces = ascii.to_bitmask() | std::mem::take(spill);
        if first.simd_ge(0xc2).to_bitmask() == 0 {
            return spaces;
        }
        let (second, third) =
            (u8x64::from_slice(simd, &window[1..65]), u8x64::from_slice(simd, &window[2..]));
        // U+0085 and U+00A0.
        let two_wide = first.simd_eq(0xc2) & (second.simd_eq(0x85) | second.simd_eq(0xa0));
        // U+2000 to U+200A, U+2028, U+2029, U+202F and U+205F; then U+1680 and U+3000.
        let general = second.simd_eq(0x80)
            & (third.simd_le(0x8a) | (third | 1).simd_eq(0xa9) | third.simd_eq(0xaf))
            | second.simd_eq(0x81) & third.simd_eq(0x9f);
        let others = first.simd_eq(0xe1) & second.simd_eq(0x9a) | first.simd_eq(0xe3) & second.simd_eq(0x80);
        let three_wide = (first.simd_eq(0xe2) & general | others & third.simd_eq(0x80)).to_bitmask();
        let leads = two_wide.to_bitmask() | three_wide;
        *spill = leads >> 63 | three_wide >> 62;
        spaces | leads | leads << 1 | three_wide << 2
    }
}

/// The first bytes of `text`, in `padded` if they are too few.
#[inline(always)]
fn window<'a>(text: &'a [u8], padded: &'a mut [u8; 66]) -> &'a [u8; 66] {
    text.first_chunk().unwrap_or_else(|| {
        padded[..text.len()].copy_from_slice(text);
        padded
    })
}

/// How many words whitespace parts `text` into.
#[inline(always)]
pub(super) fn count_words<S: Simd>(simd: S, text: &[u8]) -> u32 {
    let (mut count, mut in_word, mut spill) = (0, 0, 0);
    for base in (0..text.len()).step_by(64) {
        let word = !Edges::spaces(simd, window(&text[base..], &mut [b' '; 66]), &mut spill);
        count += (word & !(word << 1 | in_word)).count_ones();
        in_word = word >> 63;
    }
    count
}
