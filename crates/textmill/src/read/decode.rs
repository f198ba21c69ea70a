//! Turning a file's encoding into UTF-8, without hiding what was malformed.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use super::chunks::MAX_RECORD;
use crate::input::{Input, Reader, peek};
use crate::{Error, Result};

/// What `--encoding` says of the input.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Charset {
    /// UTF-8, or what a byte-order mark says.
    Unstated,
    /// This one, unless a byte-order mark says otherwise.
    Stated(&'static Encoding),
    /// Bytes that need not be text.
    Binary,
}

impl Charset {
    pub fn named(name: Option<&str>) -> Result<Self> {
        let Some(name) = name else { return Ok(Self::Unstated) };
        let label = name.to_ascii_lowercase();
        if label == "binary" {
            return Ok(Self::Binary);
        }
        // Python spells some labels with other separators: latin-1, utf_8, utf-16-le, utf-8-sig.
        let label = label.trim_end_matches("-sig");
        [label.into(), label.replace('_', "-"), label.replace(['_', '-'], "")]
            .iter()
            .find_map(|label| Encoding::for_label_no_replacement(label.replace("utf16", "utf-16").as_bytes()))
            .map(Self::Stated)
            .ok_or_else(|| {
                Error::argument(format!("unknown encoding {name:?}"))
                    .with_hint("use a label such as utf-8, utf-16le, latin1, windows-1251, shift_jis or gbk")
            })
    }

    /// Reads `reader` as UTF-8 with no byte-order mark, and names the encoding that it had.
    pub fn decode(self, reader: Reader) -> io::Result<(Reader, &'static str)> {
        let stated = match self {
            Self::Binary => return Ok((reader, UTF_8.name())),
            Self::Unstated => UTF_8,
            Self::Stated(encoding) => encoding,
        };
        let (head, mut reader) = peek(reader)?;
        let (encoding, mark_len) = Encoding::for_bom(&head).unwrap_or((stated, 0));
        reader.read_exact(&mut [0; 3][..mark_len])?;
        if encoding != UTF_8 {
            let decoder = Some(encoding.new_decoder_without_bom_handling());
            let transcoder = Transcoder { reader: BufReader::with_capacity(1 << 16, reader), decoder };
            reader = Box::new(BufReader::with_capacity(1 << 16, transcoder));
        }
        Ok((reader, encoding.name()))
    }
}

/// The first `len` bytes of a file's text, by the same rules as a corpus.
pub(super) fn read_start(input: &Input, len: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let decoded = Charset::Unstated.decode(input.open()?);
    let read = decoded.and_then(|(reader, _)| reader.take(len as u64).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|cause| input.failure(cause))
}

/// All the text of a small file, such as a word list.
pub(super) fn read_whole(input: &Input) -> Result<Vec<u8>> {
    let bytes = read_start(input, MAX_RECORD + 1)?;
    if bytes.len() > MAX_RECORD {
        return Err(Error::input(format!("{} holds over {} GiB", input.name, MAX_RECORD >> 30))
            .with_hint("a list or a tokenizer is read whole: check that this is the right file"));
    }
    Ok(bytes)
}

/// As [`read_whole`], where it must be UTF-8.
pub(crate) fn read_to_string(input: &Input) -> Result<String> {
    String::from_utf8(read_whole(input)?).map_err(|invalid| {
        let line =
            1 + memchr::memchr_iter(b'\n', &invalid.as_bytes()[..invalid.utf8_error().valid_up_to()]).count();
        Error::input(format!("{}, line {line}: not valid UTF-8", input.name))
            .with_hint("save the file as UTF-8")
    })
}

/// Writes 0xFF, which UTF-8 never holds, for each malformed sequence, so that the one check for UTF-8 finds its
/// line. The library's own adapter would write U+FFFD and tell no one.
struct Transcoder {
    reader: BufReader<Reader>,
    decoder: Option<Decoder>,
}

impl Read for Transcoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let room = buffer.len() - 1;
        while let Some(decoder) = &mut self.decoder {
            let bytes = self.reader.fill_buf()?;
            let is_last = bytes.is_empty();
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(bytes, &mut buffer[..room], is_last);
            self.reader.consume(read);
            match result {
                DecoderResult::Malformed(..) => {
                    buffer[written] = 0xff;
                    return Ok(written + 1);
                }
                DecoderResult::InputEmpty if is_last => self.decoder = None,
                _ => {}
            }
            if written > 0 {
                return Ok(written);
            }
        }
        Ok(0)
    }
}
