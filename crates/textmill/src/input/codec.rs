//! Compression, told by a file's first bytes.

use std::io::{self, BufReader};

use super::{Reader, peek};

const SUFFIXES: [&str; 6] = [".gz", ".gzip", ".zst", ".zstd", ".xz", ".bz2"];
const MAX_LAYERS: usize = 8;

#[derive(Clone, Copy)]
pub(super) enum Codec {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Codec {
    fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second form is a skippable frame, which parallel compressors put first.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // Text can start with "BZh", so the first block's mark, or the end mark, must follow.
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
                if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P\x90") =>
            {
                Some(Self::Bzip2)
            }
            _ => None,
        }
    }

    /// Every decoder reads on through concatenated streams.
    pub fn decoder(self, compressed: Reader) -> io::Result<Reader> {
        let compressed = BufReader::with_capacity(1 << 17, compressed);
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(compressed)),
            Self::Xz => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(compressed)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(compressed)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(compressed)?;
                decoder.window_log_max(if usize::BITS == 64 { 31 } else { 30 })?;
                Box::new(decoder)
            }
        })
    }
}

pub(crate) fn is_compressed(head: &[u8]) -> bool {
    Codec::of(head).is_some()
}

/// Takes every layer of compression off `reader`, whose first bytes are `head`.
pub(super) fn decompress(mut head: Vec<u8>, mut reader: Reader) -> io::Result<Reader> {
    for _ in 0..=MAX_LAYERS {
        let Some(codec) = Codec::of(&head) else { return Ok(reader) };
        (head, reader) = peek(codec.decoder(reader)?)?;
    }
    Err(io::Error::new(
        io::ErrorKind::Unsupported,
        format!("it is compressed more than {MAX_LAYERS} times over"),
    ))
}

/// `name` without its compression suffixes.
pub(crate) fn strip_compression(mut name: &str) -> &str {
    while let Some(suffix) = SUFFIXES.iter().find(|suffix| has_suffix(name, suffix)) {
        name = &name[..name.len() - suffix.len()];
    }
    name
}

pub(super) fn has_suffix(name: &str, suffix: &str) -> bool {
    let start = name.len().checked_sub(suffix.len());
    start.is_some_and(|start| name.as_bytes()[start..].eq_ignore_ascii_case(suffix.as_bytes()))
}
