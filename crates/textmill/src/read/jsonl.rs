//! JSON lines: one object a line, of which one field is the text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Block;
use super::text::{is_blank, lines, numbered};
use crate::{Error, OnInvalid, Result};

pub(super) fn parse(block: &mut Block, field: &str, on_invalid: OnInvalid) -> Result<()> {
    let Block { raw, text, chunk, lines: numbers, skipped, .. } = block;
    let mut broken = Vec::new();
    text.clear();
    for (number, line) in numbered(chunk.line, skipped).zip(lines(raw)).filter(|(_, line)| !is_blank(line)) {
        let mut json = serde_json::Deserializer::from_slice(line);
        let error = match Field(field).deserialize(&mut json).and_then(|found| json.end().map(|()| found)) {
            Ok(Some(found)) => {
                text.push_text(found.as_bytes());
                numbers.push(number);
                continue;
            }
            _ if on_invalid == OnInvalid::Skip => {
                broken.push(number);
                continue;
            }
            Ok(None) => {
                let object: serde_json::Map<_, _> = serde_json::from_slice(line).unwrap_or_default();
                let names = Vec::from_iter(object.keys().map(String::as_str)).join(", ");
                Error::input(format!("{}, line {number}: no field {field:?}; it has: {names}", chunk.name))
                    .with_hint("name the text's field with --field")
            }
            Err(cause) => Error::input(format!(
                "{}, line {number}: {}",
                chunk.name,
                cause.to_string().replace(" line 1 ", " ")
            ))
            .with_hint("mend the line, drop it with --on-invalid skip, or name another layout with --format"),
        };
        return Err(error);
    }
    skipped.append(&mut broken);
    Ok(())
}

/// A string that is borrowed unless it has escapes.
#[derive(Deserialize)]
pub(crate) struct JsonText<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// Takes one field from an object.
struct Field<'a>(&'a str);

impl<'de> DeserializeSeed<'de> for Field<'_> {
    type Value = Option<Cow<'de, str>>;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        from.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Field<'_> {
    type Value = Option<Cow<'de, str>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some(JsonText(name)) = object.next_key()? {
            if name == self.0 {
                found = Some(object.next_value::<JsonText<'de>>()?.0);
            } else {
                object.next_value::<IgnoredAny>()?;
            }
        }
        Ok(found)
    }
}
