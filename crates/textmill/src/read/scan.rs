//! A JSON scanner that unescapes strings straight into a column, and allocates nothing.

use super::marks::find_below;
use super::rows::{Fault, Parsed};

/// How deep arrays and objects may nest.
pub(super) const MAX_DEPTH: usize = 128;

pub(super) struct Scan<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
    /// Whether half a surrogate pair becomes U+FFFD rather than a fault.
    pub replaces: bool,
}

impl<'a> Scan<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0, replaces: false }
    }

    /// The next byte that is not whitespace, or 0 at the end.
    #[inline]
    pub fn peek(&mut self) -> u8 {
        loop {
            match self.bytes.get(self.at) {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                byte => return byte.copied().unwrap_or(0),
            }
        }
    }

    pub fn is_done(&mut self) -> bool {
        self.peek() == 0 && self.at >= self.bytes.len()
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == byte;
        self.at += usize::from(is_next);
        is_next
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Fault {
        let rest = &self.bytes[self.at.min(self.bytes.len())..];
        match String::from_utf8_lossy(&rest[..rest.len().min(24)]) {
            found if found.is_empty() => Fault::new(format_args!("the JSON is cut short: expected {what}")),
            found => Fault::new(format_args!("broken JSON: expected {what}, found {found:?}")),
        }
    }

    /// Calls `element` at each element of an array.
    #[inline]
    pub fn array(&mut self, element: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        if !self.eat(b'[') {
            return Err(self.expected("an array"));
        }
        self.until(b']', element)
    }

    /// Calls `member` with each key of an object, at its value.
    #[inline]
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, &[u8]) -> Parsed) -> Parsed {
        if !self.eat(b'{') {
            return Err(self.expected("a JSON object"));
        }
        let mut unescaped = Vec::new();
        self.until(b'}', |json| {
            json.open_string()?;
            let (start, end) = (json.at, json.stop());
            let key = if json.bytes.get(end) == Some(&b'"') {
                json.at = end + 1;
                &json.bytes[start..end]
            } else {
                unescaped.clear();
                json.at = start - 1;
                json.string(&mut unescaped)?;
                &unescaped
            };
            if json.eat(b':') { member(json, key) } else { Err(json.expected("`:`")) }
        })
    }

    #[inline]
    fn until(&mut self, closer: u8, mut each: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        if self.eat(closer) {
            return Ok(());
        }
        loop {
            each(self)?;
            if self.eat(closer) {
                return Ok(());
            } else if !self.eat(b',') {
                return Err(self.expected(&format!("`,` or `{}`", closer as char)));
            }
        }
    }

    #[inline]
    fn open_string(&mut self) -> Parsed {
        if self.eat(b'"') { Ok(()) } else { Err(self.expected("a string")) }
    }

    /// The place of the next quote, backslash or control character, or the end.
    #[inline(always)]
    fn stop(&self) -> usize {
        find_below::<32>(self.bytes, self.at, b"\"\\", 0x20)
    }

    /// Adds a string's text to `text`.
    #[inline]
    pub fn string(&mut self, text: &mut Vec<u8>) -> Parsed {
        self.open_string()?;
        loop {
            let end = self.stop();
            text.extend_from_slice(&self.bytes[self.at..end]);
            self.at = end;
            if self.closes_string()? {
                return Ok(());
            }
            while self.bytes.get(self.at) == Some(&b'\\') {
                match self.escape()? {
                    Some(c) if c.is_ascii() => text.push(c as u8),
                    None if !self.replaces => {
                        return Err(Fault::new("a string holds half of a surrogate pair")
                            .with_hint("pass --on-invalid replace or skip"));
                    }
                    c => c
                        .unwrap_or('\u{fffd}')
                        .encode_utf8(&mut [0; 4])
                        .bytes()
                        .for_each(|byte| text.push(byte)),
                }
            }
        }
    }

    /// At a stop: true past the closing quote, false at a backslash.
    #[inline]
    fn closes_string(&mut self) -> Parsed<bool> {
        match self.bytes.get(self.at) {
            Some(b'"') => self.at += 1,
            Some(b'\\') => return Ok(false),
            _ => return Err(self.expected("the string's closing quote")),
        }
        Ok(true)
    }

    /// The character of the escape that is next. None for half a surrogate pair.
    #[inline]
    fn escape(&mut self) -> Parsed<Option<char>> {
        let c = match self.bytes.get(self.at + 1) {
            Some(b'n') => '\n',
            Some(&byte @ (b'"' | b'\\' | b'/')) => byte.into(),
            Some(b't') => '\t',
            Some(b'r') => '\r',
            Some(b'b') => '\x08',
            Some(b'f') => '\x0c',
            _ => {
                let mut code = self.code_unit().ok_or_else(|| self.expected("an escape"))?;
                self.at += 6;
                if let 0xd800..0xdc00 = code
                    && let Some(low @ 0xdc00..0xe000) = self.code_unit()
                {
                    (code, self.at) = (0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00), self.at + 6);
                }
                return Ok(char::from_u32(code));
            }
        };
        self.at += 2;
        Ok(Some(c))
    }

    #[inline]
    fn code_unit(&self) -> Option<u32> {
        /// Each hex digit's value, and for other bytes more than four digits can give.
        const DIGITS: [u32; 256] = {
            let (mut digits, mut byte) = ([1 << 16; 256], 0);
            while byte < 128 {
                if let Some(digit) = (byte as u8 as char).to_digit(16) {
                    digits[byte] = digit;
                }
                byte += 1;
            }
            digits
        };
        let [b'\\', b'u', digits @ ..] = self.bytes.get(self.at..)?.first_chunk::<6>()? else { return None };
        let code = digits.iter().fold(0, |code, &digit| code << 4 | DIGITS[usize::from(digit)]);
        (code < 1 << 16).then_some(code)
    }

    /// A number, `true`, `false` or `null`. Python's `NaN` and `Infinity`, which JSON lacks, are `null`.
    #[inline]
    pub fn atom(&mut self) -> Parsed<&'a [u8]> {
        self.peek();
        let rest = &self.bytes[self.at..];
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
        let word = &rest[..rest.iter().take_while(is_part).count()];
        let atom = match word {
            b"true" | b"false" | b"null" => word,
            b"NaN" | b"Infinity" | b"-Infinity" => b"null",
            _ if is_number(word) => word,
            _ => return Err(self.expected("a value")),
        };
        self.at += word.len();
        Ok(atom)
    }

    /// Passes over a value, checking it.
    #[inline]
    pub fn skip(&mut self) -> Parsed {
        self.skip_at(1)
    }

    fn skip_at(&mut self, depth: usize) -> Parsed {
        match self.peek() {
            b'[' | b'{' if depth >= MAX_DEPTH => Err(too_deep()),
            b'[' => self.array(|json| json.skip_at(depth + 1)),
            b'{' => self.object(|json, _| json.skip_at(depth + 1)),
            b'"' => {
                self.at += 1;
                loop {
                    self.at = self.stop();
                    if self.closes_string()? {
                        return Ok(());
                    }
                    self.escape()?;
                }
            }
            _ => self.atom().map(drop),
        }
    }

    /// Adds a value to `json` as it is written, without whitespace.
    pub fn copy(&mut self, json: &mut Vec<u8>) -> Parsed {
        let start = self.at;
        self.skip()?;
        let mut value = Scan { bytes: &self.bytes[..self.at], at: start, replaces: true };
        while !value.is_done() {
            let from = value.at;
            match value.peek() {
                b'[' | b']' | b'{' | b'}' | b',' | b':' => value.at += 1,
                b'"' => value.skip()?,
                _ => {
                    json.extend_from_slice(value.atom()?);
                    continue;
                }
            }
            json.extend_from_slice(&value.bytes[from..value.at]);
        }
        Ok(())
    }
}

pub(super) fn too_deep() -> Fault {
    Fault::new(format_args!("the JSON nests more than {MAX_DEPTH} deep"))
}

fn is_number(word: &[u8]) -> bool {
    fn after_digits(bytes: &[u8]) -> Option<&[u8]> {
        let len = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (len > 0).then(|| &bytes[len..])
    }
    let rest = match word.strip_prefix(b"-").unwrap_or(word) {
        [b'0', rest @ ..] => Some(rest),
        whole => after_digits(whole),
    };
    match rest.and_then(|rest| rest.strip_prefix(b".").map_or(Some(rest), after_digits)) {
        Some([b'e' | b'E', b'+' | b'-', power @ ..] | [b'e' | b'E', power @ ..]) => {
            after_digits(power) == Some(b"")
        }
        rest => rest == Some(b""),
    }
}
