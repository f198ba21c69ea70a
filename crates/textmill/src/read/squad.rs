//! SQuAD 1 and 2: a record for each question in `data[].paragraphs[].qas[]`.

use memchr::memmem;

use super::block::Parser;
use super::chunks::{Chunk, Cut, Cuts};
use super::json::{brackets, document, follows_comma, stop};
use super::object::read_value;
use super::rows::{Fault, Parsed, Rows};
use super::scan::Scan;
use super::{Field, Kind, Reading, Values};
use crate::{Error, Result};

const FIELDS: [(&str, Kind); 6] = [
    ("id", Kind::Text),
    ("title", Kind::Text),
    ("context", Kind::Text),
    ("question", Kind::Text),
    ("answers", Kind::TextList),
    ("answer_start", Kind::IntegerList),
];
const ID: usize = 0;
const TITLE: usize = 1;
const CONTEXT: usize = 2;
const QUESTION: usize = 3;
const ANSWERS: usize = 4;
const STARTS: usize = 5;

pub(super) fn open(reading: &Reading) -> (Cuts, Parser, Vec<Field>) {
    let options = &reading.options;
    let needs_title =
        !reading.roles_only || options.field.iter().chain(&options.label).any(|name| name == "title");
    let cuts = Cuts::reopened(move |bytes| before_last_paragraph(bytes, needs_title));
    (cuts, Parser::Squad, FIELDS.map(|(name, kind)| Field::new(name, kind)).into())
}

/// Cuts before an article, or before a paragraph unless its title is needed and still to come.
fn before_last_paragraph(bytes: &[u8], needs_title: bool) -> Option<Cut> {
    let has_key = |at: usize, key: &[u8]| {
        bytes[..at]
            .trim_ascii_end()
            .strip_suffix(b":")
            .is_some_and(|before| before.trim_ascii_end().ends_with(key))
    };
    let (mut depth, mut in_data, mut article, mut heading, mut cut) = (0usize, false, 0, None, None);
    brackets(bytes, |at, bracket| {
        match (depth, bracket) {
            (1, b'[' | b'{') => in_data = has_key(at, b"\"data\""),
            (2, b'{') => {
                article = at;
                if in_data && follows_comma(bytes, at) {
                    cut = Some((at, 0..0));
                }
            }
            (3, b'[' | b'{') => {
                let has_title = || memmem::find(&bytes[article..at], b"\"title\"").is_some();
                let can_cut = in_data
                    && has_key(at, b"\"paragraphs\"")
                    && at - article < 4096
                    && (!needs_title || has_title());
                heading = can_cut.then_some(article..at + 1);
            }
            (4, b'{') if heading.is_some() && follows_comma(bytes, at) => {
                cut = heading.clone().map(|heading| (at, heading))
            }
            _ => {}
        }
        depth = if matches!(bracket, b'[' | b'{') { depth + 1 } else { depth.saturating_sub(1) };
    });
    cut.map(|(at, heading)| {
        let on_one_line = bytes[heading].iter().filter(|&&byte| byte != b'\n');
        Cut { at, reopening: br#"{"data":["#.iter().chain(on_one_line).copied().collect() }
    })
}

pub(super) fn parse(bytes: &[u8], chunk: &Chunk, places: &[Option<usize>], rows: &mut Rows) -> Result<()> {
    let held = FIELDS.map(|(_, kind)| Values { is_list: kind.is_list(), ..Values::default() });
    document(bytes, chunk, rows, |json, rows, failure| {
        let mut walk = Walk { held, marks: Vec::new(), places, rows, failure };
        let mut has_data = false;
        json.object(|json, key| {
            has_data |= key == b"data";
            if key == b"data" { json.array(|json| walk.article(json)) } else { json.skip() }
        })?;
        require(has_data, "data")?;
        if json.is_done() { Ok(()) } else { Err(json.expected("the end of the file")) }
    })
}

fn require(is_there: bool, key: &str) -> Parsed {
    if is_there {
        Ok(())
    } else {
        Err(Fault::new(format_args!("this is not SQuAD's layout: {key:?} is missing")))
    }
}

struct Walk<'a, 'r> {
    /// The article's title, and the paragraph's context and questions, since their keys come in any order.
    held: [Values; 6],
    /// Where each held question is.
    marks: Vec<usize>,
    places: &'a [Option<usize>],
    rows: &'a mut Rows<'r>,
    failure: &'a mut Option<Error>,
}

impl Walk<'_, '_> {
    /// Holds the value that is next as item `index` of `field`.
    fn hold(&mut self, json: &mut Scan, field: usize, index: usize) -> Parsed {
        self.held[field].truncate(index);
        let fits = read_value(json, Kind::Text, field == ID, &mut self.held[field])?;
        if fits { Ok(()) } else { Err(Fault::new(format_args!("{:?} is not a string", FIELDS[field].0))) }
    }

    fn article(&mut self, json: &mut Scan) -> Parsed {
        self.held[TITLE].truncate(0);
        let (mut has_paragraphs, mut put_off) = (false, None);
        json.object(|json, key| match key {
            b"title" => self.hold(json, TITLE, 0),
            b"paragraphs"
                if self.places[TITLE].is_some() && self.held[TITLE].items.is_empty() && {
                    let mut rest = Scan { ..*json };
                    rest.skip().is_ok() && rest.peek() == b','
                } =>
            {
                (has_paragraphs, put_off) = (true, Some(json.at));
                json.skip()
            }
            b"paragraphs" => {
                has_paragraphs = true;
                json.array(|json| self.paragraph(json))
            }
            _ => json.skip(),
        })?;
        if let Some(start) = put_off {
            let end = std::mem::replace(&mut json.at, start);
            json.array(|json| self.paragraph(json))?;
            json.at = end;
        }
        require(has_paragraphs, "paragraphs")
    }

    fn paragraph(&mut self, json: &mut Scan) -> Parsed {
        [ID, CONTEXT, QUESTION, ANSWERS, STARTS].iter().for_each(|&field| self.held[field].truncate(0));
        self.marks.clear();
        let mut has_questions = false;
        json.object(|json, key| {
            has_questions |= key == b"qas";
            match key {
                b"context" => self.hold(json, CONTEXT, 0),
                b"qas" => json.array(|json| self.question(json)),
                _ => json.skip(),
            }
        })?;
        require(has_questions, "qas")?;
        for (index, &mark) in self.marks.iter().enumerate() {
            let mut parsed = Ok(());
            for (field, (held, place)) in self.held.iter().zip(self.places).enumerate() {
                let record = if matches!(field, TITLE | CONTEXT) { 0 } else { index };
                if record >= held.len() || held.is_null(record) {
                    parsed = parsed.and_then(|()| require(matches!(field, ID | TITLE), FIELDS[field].0));
                } else if let Some(place) = *place {
                    self.rows.fields[place].push_from(held, record);
                }
            }
            self.rows.finish(mark, parsed).map_err(|error| {
                let id = String::from_utf8_lossy(self.held[ID].items.text(index));
                let named = Error::input(format!("{}, in the question with id {id:?}", error.message()));
                stop(json, self.failure, named.with_hint(error.hint().unwrap_or_default()))
            })?;
        }
        Ok(())
    }

    fn question(&mut self, json: &mut Scan) -> Parsed {
        let index = self.marks.len();
        json.peek();
        self.marks.push(json.at);
        json.object(|json, key| match key {
            b"id" => self.hold(json, ID, index),
            b"question" => self.hold(json, QUESTION, index),
            b"answers" if json.peek() == b'[' => json.array(|json| self.answer(json)),
            b"answers" if json.peek() != b'n' => Err(json.expected("an array of answers")),
            _ => json.skip(),
        })?;
        self.held[ANSWERS..].iter_mut().for_each(Values::close_list);
        for field in [ID, QUESTION] {
            if self.held[field].len() == index {
                self.held[field].push_null();
            }
        }
        Ok(())
    }

    fn answer(&mut self, json: &mut Scan) -> Parsed {
        json.object(|json, key| {
            let (field, is_start) = match key {
                b"text" => (ANSWERS, false),
                b"answer_start" => (STARTS, true),
                _ => return json.skip(),
            };
            let values = &mut self.held[field];
            let len = values.items.len();
            if !read_value(json, Kind::Text, is_start, values)? {
                return Err(Fault::new("an answer needs a string and a whole number"));
            }
            // Annotation tools write "177" and 177.0 too.
            if is_start && values.items.len() > len && values.items.values.ends_with(b".0\n") {
                values.items.ends.pop();
                values.items.values.truncate(values.items.values.len() - 3);
                values.close_item();
            }
            Ok(())
        })
    }
}
