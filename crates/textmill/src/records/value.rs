//! A field's value in one record.

use std::borrow::Cow;

use serde::{Serialize, Serializer, ser::Error};
use serde_json::value::RawValue;

use crate::read::{JsonText, Kind};

/// A value, typed as `cat` prints it. It serializes to the same JSON value.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value<'a> {
    /// Null, or absent.
    Null,
    /// A string.
    Text(Cow<'a, str>),
    /// A whole number.
    Integer(i64),
    /// A number with a point or an exponent.
    Float(f64),
    /// `true` or `false`.
    Bool(bool),
    /// A list of strings or of whole numbers.
    List(List<'a>),
    /// Anything else, such as an object or a number past 64 bits, as JSON.
    #[serde(serialize_with = "as_it_is")]
    Json(Cow<'a, str>),
}

/// The items of a list.
#[derive(Clone, Copy, Debug)]
pub struct List<'a> {
    pub(super) bytes: &'a [u8],
    /// Where each item starts in `bytes`, and where the last ends.
    pub(super) offsets: &'a [u64],
    pub(super) is_text: bool,
}

impl<'a> Value<'a> {
    /// The string, if it is one.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The number, if it is a whole one.
    pub fn as_i64(&self) -> Option<i64> {
        if let Self::Integer(number) = self { Some(*number) } else { None }
    }

    /// The number, if it is one.
    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Float(number) = self { Some(*number) } else { self.as_i64().map(|number| number as f64) }
    }

    /// The truth value, if it is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    /// Reads an item as the readers leave it: a string's own bytes, or else JSON, where nothing is null.
    #[inline]
    pub(super) fn of(item: &'a [u8], is_text: bool) -> Self {
        let text = crate::read::lossy(item);
        if is_text {
            return Self::Text(text);
        }
        let scalar = match item {
            b"" | b"null" => Some(Self::Null),
            b"true" | b"false" => Some(Self::Bool(item == b"true")),
            [b'[' | b'{', ..] => None,
            [b'"', ..] => serde_json::from_slice(item).ok().map(|JsonText(text)| Self::Text(text)),
            _ if text.contains(['.', 'e', 'E']) => text.parse().ok().map(Self::Float),
            _ => text.parse().ok().map(Self::Integer),
        };
        scalar.unwrap_or(Self::Json(text))
    }

    /// The narrowest kind that holds it. Null fits any.
    pub(super) fn kind(&self) -> Option<Kind> {
        Some(match self {
            Self::Null => return None,
            Self::Text(_) => Kind::Text,
            Self::Integer(_) => Kind::Integer,
            Self::Float(_) => Kind::Float,
            Self::Bool(_) => Kind::Bool,
            Self::List(_) | Self::Json(_) => Kind::Json,
        })
    }
}

fn as_it_is<S: Serializer>(json: &str, to: S) -> Result<S::Ok, S::Error> {
    serde_json::from_str::<&RawValue>(json).map_err(Error::custom)?.serialize(to)
}

impl<'a> List<'a> {
    /// The items, in order.
    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = Value<'a>> {
        let item =
            move |ends: &[u64]| Value::of(&self.bytes[ends[0] as usize..ends[1] as usize], self.is_text);
        self.offsets.windows(2).map(item)
    }
}

impl PartialEq for List<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Serialize for List<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.iter())
    }
}
