//! One column of a Parquet file as a field. A struct's columns are fields of their own, as in `answers.text`.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::{ConvertedType, Repetition, Type as Physical};
use parquet::column::reader::ColumnReader;
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::errors::Result;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type};

use super::{MAX_PAGE, fault, too_few_rows};
use crate::read::schema::with_usual_role;
use crate::read::{Field, Kind, Values};

pub(super) struct Leaf {
    pub field: Field,
    pub column: ColumnDescPtr,
    /// For each list that the values lie in, the definition level from which it has an element.
    lists: Vec<i16>,
    is_text: bool,
}

/// Some rows of a column, as Parquet stores them: values, and levels that place them among nulls and lists.
pub(super) struct Decoded {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    items: Items,
}

/// Declares the values of each physical type, and reading them.
macro_rules! items {
    ($($name:ident($item:ty) from $reader:ident,)*) => {
        enum Items {
            $($name(Vec<$item>),)*
        }

        impl Decoded {
            fn read(reader: &mut ColumnReader, rows: usize) -> Result<Self> {
                let (mut definitions, mut repetitions) = (Vec::new(), Vec::new());
                let (read, items) = match reader {
                    $(ColumnReader::$reader(reader) => {
                        let mut items = Vec::new();
                        let read = reader.read_records(rows, Some(&mut definitions), Some(&mut repetitions), &mut items)?;
                        (read.0, Items::$name(items))
                    })*
                };
                if read == rows { Ok(Self { definitions, repetitions, items }) } else { Err(too_few_rows()) }
            }

            pub fn skip(reader: &mut ColumnReader, rows: usize) -> Result<usize> {
                match reader {
                    $(ColumnReader::$reader(reader) => reader.skip_records(rows),)*
                }
            }
        }
    };
}

items! {
    Bool(bool) from BoolColumnReader,
    Int32(i32) from Int32ColumnReader,
    Int64(i64) from Int64ColumnReader,
    Int96(Int96) from Int96ColumnReader,
    Float(f32) from FloatColumnReader,
    Double(f64) from DoubleColumnReader,
    Bytes(ByteArray) from ByteArrayColumnReader,
    Fixed(FixedLenByteArray) from FixedLenByteArrayColumnReader,
}

/// What a column takes from the groups that it lies in.
#[derive(Clone, Default)]
struct Path<'a> {
    names: Vec<&'a str>,
    lists: Vec<i16>,
    level: i16,
    /// A list is a group that holds a repeated group that holds the element. Only the first names the field.
    is_wrapper: bool,
}

impl<'a> Path<'a> {
    /// Adds the path of each column in `node`, which this one leads to, in the file's order.
    fn descend(self, node: &'a Type, paths: &mut Vec<Self>) {
        if !node.is_group() {
            return paths.push(self);
        }
        let (children, is_in_list) =
            (node.get_fields(), node.get_basic_info().converted_type() == ConvertedType::LIST);
        for child in children {
            let (mut path, info) = (Self { is_wrapper: is_in_list, ..self.clone() }, child.get_basic_info());
            path.names
                .extend((!(is_in_list || self.is_wrapper && children.len() == 1)).then_some(child.name()));
            let repetition = info.has_repetition().then(|| info.repetition());
            path.level += i16::from(matches!(repetition, Some(Repetition::OPTIONAL | Repetition::REPEATED)));
            path.lists.extend((repetition == Some(Repetition::REPEATED)).then_some(path.level));
            path.descend(child, paths);
        }
    }
}

impl Leaf {
    pub fn all(schema: &SchemaDescriptor) -> Vec<Arc<Self>> {
        let mut paths = Vec::new();
        Path::default().descend(schema.root_schema(), &mut paths);
        paths
            .into_iter()
            .zip(schema.columns())
            .map(|(path, column)| Arc::new(Self::new(path, column.clone())))
            .collect()
    }

    fn new(Path { names, lists, .. }: Path, column: ColumnDescPtr) -> Self {
        let of_item = match (column.physical_type(), column.converted_type()) {
            (Physical::BOOLEAN, _) => Kind::Bool,
            (Physical::FLOAT | Physical::DOUBLE, _) | (_, ConvertedType::DECIMAL) => Kind::Float,
            (Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY, _) => Kind::Text,
            (_, ConvertedType::UINT_64) => Kind::Json,
            _ => Kind::Integer,
        };
        let kind = match (lists.len(), of_item) {
            (0, kind) => kind,
            (1, Kind::Text) => Kind::TextList,
            (1, Kind::Integer) => Kind::IntegerList,
            _ => Kind::Json,
        };
        let field = with_usual_role(Field::new(names.join("."), kind));
        Self { field, column, lists, is_text: of_item == Kind::Text }
    }

    /// The next `rows` of this column. The library checks neither their levels nor their size.
    pub fn read(&self, reader: &mut ColumnReader, rows: usize) -> Result<Decoded> {
        let decoded = Decoded::read(reader, rows)?;
        let Decoded { definitions, repetitions, items } = &decoded;
        // A value can carry on only a list that both it and the value before it lie in.
        let is_placed = |(level, &repetition): (usize, &i16)| {
            let both = level.checked_sub(1).and_then(|before| definitions.get(before..=level));
            let list =
                usize::try_from(repetition).ok().and_then(|depth| self.lists.get(depth.checked_sub(1)?));
            repetition == 0 || both.zip(list).is_some_and(|(both, list)| both.iter().all(|own| own >= list))
        };
        let size = match items {
            Items::Bytes(items) => items.iter().map(ByteArray::len).sum(),
            Items::Fixed(items) => items.iter().map(|item| item.len()).sum(),
            _ => 0,
        };
        if size > MAX_PAGE {
            Err(fault("a few rows of one column hold over 1 GiB"))
        } else if definitions.iter().all(|level| (0..=self.column.max_def_level()).contains(level))
            && repetitions.iter().enumerate().all(is_placed)
        {
            Ok(decoded)
        } else {
            Err(fault("a column's levels do not fit its type"))
        }
    }

    /// Adds the row at `cursor`, the places of the next level and the next value, to `values`. Null adds nothing.
    #[inline]
    pub fn write_row(&self, decoded: &Decoded, (level, item): &mut (usize, usize), values: &mut Values) {
        let (first, full) = (*level, self.column.max_def_level());
        *level +=
            1 + decoded.repetitions.iter().skip(first + 1).take_while(|&&repetition| repetition > 0).count();
        let definition = |level: usize| decoded.definitions.get(level).copied().unwrap_or(full);
        let mut write = |level, out: &mut Vec<u8>| {
            *item += usize::from(definition(level) == full);
            definition(level) == full && self.write_item(&decoded.items, *item - 1, out).is_some()
        };
        let out = &mut values.items.values;
        match self.lists[..] {
            [] if write(first, out) => values.close_item(),
            [] => {}
            [outer, ..] if definition(first) < outer - 1 => {}
            [outer] if values.is_list => {
                for level in (first..*level).filter(|&level| definition(level) >= outer) {
                    write(level, &mut values.items.values);
                    values.close_item();
                }
                values.close_list();
            }
            _ => {
                let (mut depth, mut text) = (0, Vec::new());
                for level in first..*level {
                    let kept = decoded.repetitions.get(level).map_or(0, |&kept| kept as usize).min(depth);
                    out.extend((kept..depth).map(|_| b']').chain((level > first).then_some(b',')));
                    depth = self.lists.partition_point(|&list| list <= definition(level)).max(kept);
                    out.extend((kept..depth).map(|_| b'['));
                    text.clear();
                    match self.lists.get(depth) {
                        Some(list) if definition(level) == list - 1 => out.extend_from_slice(b"[]"),
                        None if write(level, &mut text) => match self.is_text {
                            true => _ = serde_json::to_writer(&mut *out, &String::from_utf8_lossy(&text)),
                            false => out.extend_from_slice(&text),
                        },
                        _ => out.extend_from_slice(b"null"),
                    }
                }
                out.extend((0..depth).map(|_| b']'));
                values.close_item();
            }
        }
    }

    /// Adds a value as text. None for one that JSON cannot hold, such as NaN.
    #[inline]
    fn write_item(&self, items: &Items, index: usize, out: &mut Vec<u8>) -> Option<()> {
        let kind = || self.column.converted_type();
        let big_endian = |bytes: &[u8]| {
            let sign = i128::from(*bytes.first()? as i8 >> 7);
            (bytes.len() <= 16)
                .then(|| bytes.iter().fold(sign, |number, &byte| number << 8 | i128::from(byte)))
        };
        let number: i128 = match items {
            Items::Bytes(items) if self.is_text => return out.write_all(items.get(index)?.data()).ok(),
            Items::Fixed(items) if self.is_text => {
                return out.write_all(hex::encode(items.get(index)?.data()).as_bytes()).ok();
            }
            Items::Bool(items) => return serde_json::to_writer(out, items.get(index)?).ok(),
            Items::Float(items) => {
                return serde_json::to_writer(out, items.get(index).filter(|x| x.is_finite())?).ok();
            }
            Items::Double(items) => {
                return serde_json::to_writer(out, items.get(index).filter(|x| x.is_finite())?).ok();
            }
            Items::Int32(items) if kind() == ConvertedType::UINT_32 => {
                items.get(index)?.cast_unsigned().into()
            }
            Items::Int64(items) if kind() == ConvertedType::UINT_64 => {
                items.get(index)?.cast_unsigned().into()
            }
            Items::Int32(items) => (*items.get(index)?).into(),
            Items::Int64(items) => (*items.get(index)?).into(),
            Items::Int96(items) => items.get(index)?.to_nanos().into(),
            Items::Bytes(items) => big_endian(items.get(index)?.data())?,
            Items::Fixed(items) => big_endian(items.get(index)?.data())?,
        };
        serde_json::to_writer(&mut *out, &number).ok()?;
        if kind() == ConvertedType::DECIMAL {
            write!(out, "e{}", -i64::from(self.column.type_scale())).ok()?;
        }
        Some(())
    }
}
