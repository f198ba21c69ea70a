//! How a byte-level vocabulary spells bytes: the printable ones as themselves, and the rest from U+0100 on.

/// The 256 bytes, each with its character, in the order of those.
pub(super) fn alphabet() -> impl Iterator<Item = (u8, char)> {
    ('!'..='\u{143}').filter_map(|c| Some((byte_of(c)?, c)))
}

pub(super) fn byte_of(c: char) -> Option<u8> {
    let byte = match u32::from(c) {
        own @ (0x21..=0x7e | 0xa1..=0xac | 0xae..=0xff) => own,
        low @ 0x100..=0x120 => low - 0x100,
        high @ 0x121..=0x142 => high - 0x121 + 0x7f,
        0x143 => 0xad,
        _ => return None,
    };
    Some(byte as u8)
}
