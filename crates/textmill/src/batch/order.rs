//! Seeded order with no table. Golden values in the tests freeze every constant here: checkpoints depend on them.

/// The finalizer of SplitMix64: a bijection in which every bit of input moves every bit of output.
fn scramble(word: u64) -> u64 {
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

/// Hashes two numbers together, so that seed 1 does not replay seed 0 an epoch later.
pub(super) fn hash(first: u64, second: u64) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    scramble(scramble(first.wrapping_add(GOLDEN_RATIO)).wrapping_add(second.wrapping_mul(GOLDEN_RATIO)))
}

/// A permutation of `0..len` for every `len`: keyed, or with no key the identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Order(pub Option<u64>);

impl Order {
    /// An unrelated order for each `salt`.
    pub fn with(self, salt: u64) -> Self {
        Self(self.0.map(|key| hash(key, salt)))
    }

    /// The number at `position`, which is below `len`.
    pub fn at(self, position: u64, len: u64) -> u64 {
        debug_assert!(position < len);
        let Some(key) = self.0.filter(|_| len > 1) else { return position };
        // A Feistel network permutes the numbers of this many bits. Narrower halves than these mix poorly.
        let bits = (u64::BITS - (len - 1).leading_zeros()).max(4);
        let low_bits = bits / 2;
        let (low_mask, high_mask) = ((1 << low_bits) - 1, (1 << (bits - low_bits)) - 1);
        let (mut high, mut low) = (position >> low_bits, position & low_mask);
        loop {
            for round in [0, 2, 4] {
                high = high.wrapping_add(scramble(key ^ (round << 32 | low))) & high_mask;
                low = low.wrapping_add(scramble(key ^ ((round + 1) << 32 | high))) & low_mask;
            }
            // Following the cycle until it comes back below `len` keeps this a bijection.
            let number = high << low_bits | low;
            if number < len {
                return number;
            }
        }
    }

    /// The number at `position` when `run`, which holds it, is permuted within itself.
    pub fn within(self, position: u64, run: std::ops::Range<u64>) -> u64 {
        run.start + self.with(run.start).at(position - run.start, run.end - run.start)
    }
}
