//! Where parsers put their records. The rules that hold for every format are applied here, once.

use std::collections::BTreeMap;
use std::io::Write;

use super::chunks::MAX_RECORD;
use super::dataset::Share;
use super::{Reading, Role, Schema, Values};
use crate::{Checksum, Error, LabelType, OnInvalid, Result};

/// The most that a block's records may come to. Nulls, Parquet's dictionaries and SQuAD's contexts make them larger
/// than their bytes in the file.
const MAX_PARSED: usize = 2 * MAX_RECORD;
/// Each answer costs a walk through its context.
const MAX_ANSWERS: usize = 10_000;

/// Why a record cannot be read. It says what is wrong, and [`Rows`] adds where.
pub(super) struct Fault(Box<(String, &'static str)>);

pub(super) type Parsed<T = ()> = std::result::Result<T, Fault>;

impl Fault {
    #[cold]
    pub fn new(message: impl std::fmt::Display) -> Self {
        let hint = "mend it, drop such records with --on-invalid skip, or name another layout with --format";
        Self(Box::new((message.to_string(), hint)))
    }

    pub fn with_hint(mut self, hint: &'static str) -> Self {
        self.0.1 = hint;
        self
    }

    pub fn at(self, place: &str) -> Error {
        Error::input(format!("{place}: {}", self.0.0)).with_hint(self.0.1)
    }
}

pub(super) struct Rows<'a> {
    pub schema: &'a Schema,
    pub reading: &'a Reading,
    pub fields: &'a mut [Values],
    pub extras: &'a mut Vec<(usize, Vec<u8>)>,
    /// Where each record is, as `place` takes it.
    pub marks: &'a mut Vec<usize>,
    pub place: &'a dyn Fn(usize) -> String,
    pub dropped: &'a mut BTreeMap<String, u64>,
    pub share: Share,
    /// Whether some of the block's bytes may not be UTF-8.
    pub is_suspect: bool,
}

impl Rows<'_> {
    /// The number of the record being written.
    pub fn len(&self) -> usize {
        self.marks.len()
    }

    /// Ends the record that is at `mark`: keeps it, drops and counts it, or fails. Unwritten fields are null.
    #[inline]
    pub fn finish(&mut self, mark: usize, parsed: Parsed) -> Result<()> {
        if self.fields.iter().map(Values::size).sum::<usize>() > MAX_PARSED {
            let fault =
                Fault::new(format_args!("the records up to here swell to over {} GiB", MAX_PARSED >> 30));
            let hint = "write smaller records or Parquet pages, or fewer questions to a SQuAD paragraph";
            return Err(fault.with_hint(hint).at(&(self.place)(mark)));
        }
        match parsed.and_then(|()| self.check()) {
            Ok(None) if self.share == Share::All || self.share.holds(self.text_checksum()) => {
                self.marks.push(mark)
            }
            Ok(None) => self.undo(),
            Ok(Some(reason)) => self.drop(reason),
            Err(_) if self.reading.on_invalid == OnInvalid::Skip => self.drop("invalid"),
            Err(fault) => return Err(fault.at(&(self.place)(mark))),
        }
        Ok(())
    }

    /// Drops the record being written, and counts it.
    pub fn drop(&mut self, reason: &str) {
        self.undo();
        self.share.count(self.dropped, reason, 1);
    }

    /// Takes back what was written of a record.
    pub fn undo(&mut self) {
        let len = self.len();
        self.fields.iter_mut().for_each(|values| values.truncate(len));
        self.extras.truncate(self.extras.partition_point(|(record, _)| *record < len));
    }

    /// The reason to drop the record, if there is one.
    #[inline]
    fn check(&mut self) -> Parsed<Option<&'static str>> {
        let (record, schema) = (self.len(), self.schema);
        for (index, field) in schema.fields.iter().enumerate() {
            let values = &mut self.fields[index];
            if values.len() == record {
                if self.reading.roles_only && field.role != Role::Label {
                    return Err(Fault::new(format_args!(
                        "the field {:?} is missing or null",
                        schema.origins[index]
                    )));
                }
                values.push_null();
            } else if self.is_suspect && simdutf8::basic::from_utf8(values.last_bytes(record)).is_err() {
                self.replace_invalid(index)?;
            }
        }
        for (index, field) in schema.fields.iter().enumerate() {
            match field.role {
                Role::Label if !self.check_label(index)? => return Ok(Some("other_label")),
                Role::Tokens | Role::Tags
                    if self.reading.roles_only && self.fields[index].texts(record).any(<[u8]>::is_empty) =>
                {
                    return Err(Fault::new(format_args!("{} holds an empty string", field.name)));
                }
                Role::Tags => self.check_tags(index)?,
                Role::Answers => self.check_answers(index)?,
                _ => {}
            }
        }
        Ok(None)
    }

    #[cold]
    fn replace_invalid(&mut self, index: usize) -> Parsed {
        if self.reading.on_invalid != OnInvalid::Replace {
            return Err(Fault::new("not valid UTF-8").with_hint("pass --on-invalid replace or skip"));
        }
        let (record, values) = (self.len(), &mut self.fields[index]);
        let texts =
            Vec::from_iter(values.texts(record).map(|text| String::from_utf8_lossy(text).into_owned()));
        values.truncate(record);
        texts.iter().for_each(|text| values.items.push_text(text.as_bytes()));
        if values.is_list {
            values.close_list();
        }
        Ok(())
    }

    /// False if the label is to be dropped for being none of the classes.
    fn check_label(&mut self, index: usize) -> Parsed<bool> {
        let (record, options, values) = (self.len(), &self.reading.options, &mut self.fields[index]);
        let label = values.items.text(record);
        let shown = || String::from_utf8_lossy(label);
        if let Some(classes) = &options.classes
            && !classes.iter().any(|class| class.as_bytes() == label)
        {
            if options.drop_other_labels {
                return Ok(false);
            } else if !label.is_empty() {
                let message = format!("the label {:?} is not one of {}", shown(), classes.join(", "));
                return Err(Fault::new(message).with_hint("add it to --classes, or pass --drop-other-labels"));
            }
        }
        let Some(kind @ (LabelType::Integer | LabelType::Float)) = options.label_type else {
            return Ok(true);
        };
        let text = str::from_utf8(label.trim_ascii()).unwrap_or("?");
        let mut digits = [0; 32];
        let mut room = &mut digits[..];
        let is_number = match kind {
            _ if text.is_empty() => true,
            LabelType::Integer => text.parse().is_ok_and(|number: i64| write!(room, "{number}").is_ok()),
            _ => {
                text.parse().is_ok_and(|number: f64| number.is_finite() && write!(room, "{number:?}").is_ok())
            }
        };
        if !is_number {
            let message =
                format!("the label {:?} is not a number of the kind that --label-type names", shown());
            return Err(Fault::new(message));
        }
        let len = 32 - room.len();
        values.truncate(record);
        if len == 0 {
            values.push_null()
        } else {
            values.items.push_text(&digits[..len])
        }
        Ok(true)
    }

    fn check_tags(&self, index: usize) -> Parsed {
        let len = |index: usize| self.fields[index].range(self.len()).len();
        match self.schema.with_role(Role::Tokens).next().map(len) {
            Some(tokens) if tokens != len(index) && !self.fields[index].is_null(self.len()) => {
                let name = &self.schema.fields[index].name;
                Err(Fault::new(format_args!("there are {tokens} tokens but {} in {name:?}", len(index))))
            }
            _ => Ok(()),
        }
    }

    fn check_answers(&self, index: usize) -> Parsed {
        let record = self.len();
        let Some((context, starts)) = self.schema.answered else { return Ok(()) };
        let context = self.fields[context].items.text(record);
        let (answers, starts) = (self.fields[index].texts(record), self.fields[starts].texts(record));
        if answers.len() != starts.len() {
            return Err(Fault::new(format_args!(
                "there are {} answers but {} starts",
                answers.len(),
                starts.len()
            )));
        } else if answers.len() > MAX_ANSWERS {
            return Err(Fault::new(format_args!("a question has over {MAX_ANSWERS} answers")));
        }
        for (answer, start) in answers.zip(starts) {
            let rest = whole_number(start).and_then(|start| after_chars(context, start));
            if !rest.is_some_and(|rest| rest.starts_with(answer)) {
                let [answer, start] = [answer, start].map(String::from_utf8_lossy);
                return Err(Fault::new(format_args!(
                    "the answer {answer:?} is not at character {start} of its context"
                )));
            }
        }
        Ok(())
    }

    /// Of the record's text, or with none chosen of all its fields.
    fn text_checksum(&self) -> Checksum {
        let is_text = |index: &usize| matches!(self.schema.fields[*index].role, Role::Text | Role::Tokens);
        let has_text = (0..self.fields.len()).any(|index| is_text(&index));
        let mut checksum = Checksum::default();
        for index in (0..self.fields.len()).filter(|index| !has_text || is_text(index)) {
            checksum.update(self.fields[index].last_bytes(self.len()));
        }
        checksum
    }
}

/// The number that `digits` spell as JSON would.
fn whole_number(digits: &[u8]) -> Option<usize> {
    let add = |number: usize, &digit: &u8| {
        number.checked_mul(10)?.checked_add((digit as char).to_digit(10)? as usize)
    };
    if matches!(digits, [] | [b'0', _, ..]) { None } else { digits.iter().try_fold(0, add) }
}

/// `text` without its first `count` code points.
pub(crate) fn after_chars(mut text: &[u8], mut count: usize) -> Option<&[u8]> {
    let is_start = |byte: &u8| (*byte as i8) >= -0x40;
    while count > 0 {
        let (skipped, rest) = text.split_at_checked(count)?;
        count -=
            if skipped.is_ascii() { count } else { skipped.iter().filter(|byte| is_start(byte)).count() };
        text = rest;
    }
    Some(&text[text.iter().take_while(|byte| !is_start(byte)).count()..])
}
