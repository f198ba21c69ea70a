//! JSON objects as records: which fields they have, and their values.

use super::chunks::Chunks;
use super::rows::{Fault, Parsed, Rows};
use super::scan::Scan;
use super::schema::with_usual_role;
use super::{Field, Kind, Reading, Role, Values};

/// Past this many, keys are data rather than the names of fields.
const MAX_FIELDS: usize = 1000;

/// What a value tells of its field's kind.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Null,
    EmptyList,
    Is(Kind),
}

impl Shape {
    /// With `skips_nulls`, a null in a list leaves its kind to the other items.
    fn of(json: &mut Scan, skips_nulls: bool) -> Parsed<Self> {
        let (first, start) = (json.peek(), json.at);
        json.skip()?;
        let mut value = Scan::new(&json.bytes[start..json.at]);
        Ok(match first {
            b'"' => Self::Is(Kind::Text),
            b'{' => Self::Is(Kind::Json),
            b'[' => {
                let mut shape = Self::EmptyList;
                value.array(|item| {
                    if skips_nulls && item.peek() == b'n' {
                        return item.skip();
                    }
                    let of_item = if item.peek() == b'[' {
                        item.skip().map(|()| Self::Null)
                    } else {
                        Self::of(item, false)
                    };
                    shape = shape.and(Self::Is(match of_item? {
                        Self::Is(Kind::Text) => Kind::TextList,
                        Self::Is(Kind::Integer) => Kind::IntegerList,
                        _ => Kind::Json,
                    }));
                    Ok(())
                })?;
                shape
            }
            _ => kind_of_atom(value.atom()?).map_or(Self::Null, Self::Is),
        })
    }

    /// The shape that fits the values of both.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (shape, Self::Null) | (Self::Null, shape) => shape,
            (Self::EmptyList, Self::Is(kind)) | (Self::Is(kind), Self::EmptyList) if kind.is_list() => {
                Self::Is(kind)
            }
            _ if self == other => self,
            (Self::Is(Kind::Integer | Kind::Float), Self::Is(Kind::Integer | Kind::Float)) => {
                Self::Is(Kind::Float)
            }
            _ => Self::Is(Kind::Json),
        }
    }
}

fn kind_of_atom(atom: &[u8]) -> Option<Kind> {
    let fits_64_bits =
        || atom.len() < 19 || str::from_utf8(atom).is_ok_and(|atom| atom.parse::<i64>().is_ok());
    match atom {
        b"null" => None,
        b"true" | b"false" => Some(Kind::Bool),
        _ if atom.iter().any(|byte| matches!(byte, b'.' | b'e' | b'E')) => Some(Kind::Float),
        _ => Some(if fits_64_bits() { Kind::Integer } else { Kind::Json }),
    }
}

/// The fields of a file's first records.
pub(super) struct Survey {
    /// Names such as `translation.de`, which reach into an object.
    paths: Vec<String>,
    shapes: Vec<(String, Shape)>,
    /// Then a null tag is a fault of its record, and must not make all the tags a field that is left out.
    roles_only: bool,
}

impl Survey {
    pub fn new(reading: &Reading) -> Self {
        let mut paths = Vec::from_iter(reading.options.field.iter().chain(&reading.options.label).cloned());
        paths.push("answers.text".into());
        paths.extend(reading.pair.as_ref().map(|_| "translation.".into()));
        Self { paths, shapes: Vec::new(), roles_only: reading.roles_only }
    }

    /// Notes the fields of the object that is next, unless it is broken.
    pub fn add(&mut self, json: &mut Scan) -> Parsed {
        let start = json.at;
        json.skip()?;
        self.add_members(&mut Scan { at: start, ..*json }, "")
    }

    fn add_members(&mut self, json: &mut Scan, prefix: &str) -> Parsed {
        json.object(|json, key| {
            let name = format!("{prefix}{}", String::from_utf8_lossy(key));
            if json.peek() == b'{' && self.paths.iter().any(|path| lies_in(path, name.as_bytes())) {
                return self.add_members(json, &format!("{name}."));
            }
            let shape = Shape::of(json, self.roles_only)?;
            match self.shapes.iter().position(|(known, _)| *known == name) {
                Some(index) => self.shapes[index].1 = self.shapes[index].1.and(shape),
                None if self.shapes.len() < MAX_FIELDS || self.paths.contains(&name) => {
                    self.shapes.push((name, shape))
                }
                None => {}
            }
            Ok(())
        })
    }

    /// The fields that were met. With none, those that the options ask for, so that parsing names the fault.
    pub fn fields(self, chunks: &mut Chunks, reading: &Reading) -> Vec<Field> {
        if self.shapes.is_empty() {
            return assumed_fields(reading);
        }
        // Even `{}` has a null for every field.
        chunks.max_size = (8 << 20) / self.shapes.len();
        let field = |(name, shape): (String, Shape)| {
            let kind = match shape {
                Shape::Is(kind) => kind,
                Shape::EmptyList if name.ends_with("answer_start") => Kind::IntegerList,
                Shape::EmptyList => Kind::TextList,
                Shape::Null => Kind::Json,
            };
            with_usual_role(Field::new(name, kind))
        };
        self.shapes.into_iter().map(field).collect()
    }
}

/// The fields of a split that has no record to tell them by.
pub(super) fn assumed_fields(reading: &Reading) -> Vec<Field> {
    let options = &reading.options;
    let names = options.field.iter().map(String::as_str).chain(options.field.is_empty().then_some("text"));
    names.chain(options.label.as_deref()).map(|name| Field::new(name, Kind::Text)).collect()
}

fn lies_in(path: &str, object: &[u8]) -> bool {
    path.as_bytes().strip_prefix(object).is_some_and(|rest| rest.starts_with(b"."))
}

/// Writes the object that is next as a record.
#[inline]
pub(super) fn read(json: &mut Scan, rows: &mut Rows) -> Parsed {
    let start = json.at;
    read_members(json, b"", rows)?;
    if rows.reading.roles_only {
        let is_missing = |&index: &usize| {
            rows.fields[index].len() == rows.len() && rows.schema.fields[index].role != Role::Label
        };
        if let Some(index) = (0..rows.fields.len()).find(is_missing) {
            return Err(missing(Scan { at: start, ..*json }, &rows.schema.origins[index]));
        }
    }
    Ok(())
}

#[cold]
fn missing(mut json: Scan, name: &str) -> Fault {
    let mut names = Vec::new();
    let _ = json.object(|json, key| {
        names.push(String::from_utf8_lossy(key).into_owned());
        json.skip()
    });
    if names.iter().any(|known| known == name) {
        return Fault::new(format_args!("the field {name:?} is null"));
    }
    Fault::new(format_args!("no field {name:?}; it has: {}", names.join(", ")))
        .with_hint("name the text's field with --field, or drop such records with --on-invalid skip")
}

fn read_members(json: &mut Scan, prefix: &[u8], rows: &mut Rows) -> Parsed {
    let (record, schema, roles_only) = (rows.len(), rows.schema, rows.reading.roles_only);
    json.object(|json, key| {
        let path = (!prefix.is_empty()).then(|| [prefix, b".", key].concat());
        let mut key = path.as_deref().unwrap_or(key);
        let start = json.at;
        if let Some(index) = schema.origins.iter().position(|origin| origin.as_bytes() == key) {
            let (field, values) = (&schema.fields[index], &mut rows.fields[index]);
            // Of two equal keys the last counts, as in Python.
            if values.len() > record {
                values.truncate(record);
            }
            let takes_any_scalar =
                field.role == Role::Label && (roles_only || rows.reading.options.label_type.is_some());
            if read_value(json, field.kind, takes_any_scalar, values)? {
                return Ok(());
            } else if roles_only {
                let wanted = match field.role {
                    Role::Text => "a string",
                    Role::Label => "a string, a number or a boolean",
                    _ if field.kind == Kind::IntegerList => "a list of whole numbers",
                    _ => "a list of strings",
                };
                return Err(Fault::new(format_args!(
                    "the field {:?} is not {wanted}",
                    schema.origins[index]
                )));
            }
            values.truncate(record);
            (json.at, key) = (start, field.name.as_bytes());
        } else if json.peek() == b'{' && schema.origins.iter().any(|origin| lies_in(origin, key)) {
            return read_members(json, key, rows);
        } else if roles_only {
            return json.skip();
        }
        let mut extra = format!("{}:", serde_json::Value::from(String::from_utf8_lossy(key))).into_bytes();
        json.copy(&mut extra)?;
        if rows.is_suspect {
            extra = String::from_utf8_lossy(&extra).into_owned().into_bytes();
        }
        rows.extras.push((record, extra));
        Ok(())
    })
}

/// Adds the value that is next to `values`, or nothing for null. False if it is not of that `kind`.
#[inline]
pub(super) fn read_value(
    json: &mut Scan,
    kind: Kind,
    takes_any_scalar: bool,
    values: &mut Values,
) -> Parsed<bool> {
    match (json.peek(), kind) {
        (b'"', _) if kind == Kind::Text || takes_any_scalar => json.string(&mut values.items.values)?,
        (b'[', Kind::TextList | Kind::IntegerList) => {
            let (of_item, mut fits) = (if kind == Kind::TextList { Kind::Text } else { Kind::Integer }, true);
            json.array(|json| {
                let (start, len) = (json.at, values.items.len());
                if !(read_value(json, of_item, false, values)? && values.items.len() > len) {
                    (fits, json.at) = (false, start);
                    json.skip()?;
                }
                Ok(())
            })?;
            values.close_list();
            return Ok(fits);
        }
        (b'"' | b'[' | b'{', Kind::Json) if !takes_any_scalar => json.copy(&mut values.items.values)?,
        (b'"' | b'[' | b'{', _) => return Ok(false),
        _ => {
            let atom = json.atom()?;
            let Some(found) = kind_of_atom(atom) else { return Ok(true) };
            if !(takes_any_scalar
                || kind == found
                || kind == Kind::Json
                || (kind, found) == (Kind::Float, Kind::Integer))
            {
                return Ok(false);
            }
            values.items.values.extend_from_slice(atom);
        }
    }
    values.close_item();
    Ok(true)
}
