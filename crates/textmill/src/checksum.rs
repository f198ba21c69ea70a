//! Checksums and digests. CRC-64/NVME is as fast as memory, and the checksums of pieces join into that of the whole.

use crc_fast::CrcAlgorithm::Crc64Nvme;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The length and CRC-64/NVME of some bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checksum {
    /// How many bytes there are.
    pub bytes: u64,
    /// Their CRC, written as 16 hex digits.
    #[serde(with = "as_hex")]
    pub crc64: u64,
}

impl Checksum {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self { bytes: bytes.len() as u64, crc64: crc_fast::crc64_nvme(bytes) }
    }

    pub(crate) fn update(&mut self, bytes: &[u8]) {
        // This CRC's result is its state, inverted.
        let mut digest = crc_fast::Digest::new_with_init_state(Crc64Nvme, !self.crc64);
        digest.update(bytes);
        *self = Self { bytes: self.bytes + bytes.len() as u64, crc64: digest.finalize() };
    }

    /// The checksum of these bytes followed by those of `next`.
    pub(crate) fn then(self, next: Self) -> Self {
        if self.bytes == 0 || next.bytes == 0 {
            return if self.bytes == 0 { next } else { self };
        }
        let crc64 = crc_fast::checksum_combine(Crc64Nvme, self.crc64, next.crc64, next.bytes);
        Self { bytes: self.bytes + next.bytes, crc64 }
    }
}

/// The first 128 bits of the SHA-256 of `bytes`, in hex: what names a store, a cache entry or an order of batches.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..16])
}

mod as_hex {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(crc: &u64, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&format_args!("{crc:016x}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
        u64::from_str_radix(&String::deserialize(from)?, 16).map_err(D::Error::custom)
    }
}

#[test]
fn pieces_give_the_published_check_value() {
    let whole = Checksum { bytes: 9, crc64: 0xae8b_1486_0a79_9888 };
    for cut in 0..=9 {
        let (head, tail) = b"123456789".split_at(cut);
        let mut running = Checksum::default();
        running.update(head);
        running.update(tail);
        assert_eq!((running, Checksum::of(head).then(Checksum::of(tail))), (whole, whole));
    }
}
