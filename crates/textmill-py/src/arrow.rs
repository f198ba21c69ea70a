//! Records through Arrow's C interface. Text stays in its map, and other kinds are built a part at a time.

use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::builder::{Int64Builder, LargeListBuilder};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, LargeListArray, LargeStringArray, RecordBatch,
    RecordBatchIterator,
};
use arrow_buffer::{BooleanBufferBuilder, Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::ffi::FFI_ArrowSchema;
use arrow_schema::{ArrowError, DataType, Field, Schema};
use textmill::read::Kind;
use textmill::records::{Buffers, Part, Value};
use textmill::{Error, Records, Result};

pub fn schema(records: &Records) -> Result<FFI_ArrowSchema> {
    FFI_ArrowSchema::try_from(fields(records)?).map_err(Error::input)
}

pub fn stream(records: &Records) -> Result<FFI_ArrowArrayStream> {
    let (records, schema) = (records.clone(), Arc::new(fields(records)?));
    let of_batches = schema.clone();
    let batches = (0..).map_while(move |index| {
        let part = records.part(index)?;
        let columns = (0..records.fields().len()).map(|field| column(&records, part, field));
        Some(columns.collect::<Result<_, _>>().and_then(|all| RecordBatch::try_new(of_batches.clone(), all)))
    });
    Ok(FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(batches, schema))))
}

fn fields(records: &Records) -> Result<Schema> {
    if records.has_unlisted_fields() {
        return Err(Error::input(format!(
            "{} has too many different keys for a table: over 10,000",
            records.name()
        ))
        .with_hint("iterate over its records instead"));
    }
    let fields = records.fields().iter().map(|field| {
        let data_type = match field.kind {
            Kind::Text | Kind::Json => DataType::LargeUtf8,
            Kind::TextList => DataType::new_large_list(DataType::LargeUtf8, true),
            Kind::IntegerList => DataType::new_large_list(DataType::Int64, true),
            Kind::Integer => DataType::Int64,
            Kind::Float => DataType::Float64,
            Kind::Bool => DataType::Boolean,
        };
        Field::new(&field.name, data_type, true)
    });
    Ok(Schema::new(Vec::from_iter(fields)))
}

fn column(records: &Records, part: Part, field: usize) -> Result<ArrayRef, ArrowError> {
    let kind = records.fields()[field].kind;
    if let Some(buffers) = part.text_buffers(field) {
        return mapped(records, buffers, part.iter().len(), kind.is_list());
    }
    let values = part.iter().map(|record| record.at(field));
    Ok(match kind {
        Kind::Text => Arc::new(LargeStringArray::from_iter(values.map(|value| match value {
            Value::Text(text) => Some(text),
            _ => None,
        }))),
        Kind::Integer => Arc::new(Int64Array::from_iter(values.map(|value| value.as_i64()))),
        Kind::Float => Arc::new(Float64Array::from_iter(values.map(|value| value.as_f64()))),
        Kind::Bool => Arc::new(BooleanArray::from_iter(values.map(|value| value.as_bool()))),
        Kind::IntegerList => {
            let mut lists = LargeListBuilder::new(Int64Builder::new());
            lists.extend(values.map(|value| match value {
                Value::List(list) => Some(list.iter().map(|item| item.as_i64())),
                _ => None,
            }));
            Arc::new(lists.finish())
        }
        Kind::Json | Kind::TextList => {
            let json =
                values.map(|value| (value != Value::Null).then(|| serde_json::to_string(&value)).transpose());
            let json = json.collect::<Result<LargeStringArray, _>>();
            Arc::new(json.map_err(|cause| ArrowError::JsonError(cause.to_string()))?)
        }
    })
}

/// An array over `buffers`, which must be those of one of the parts of `records`.
fn mapped(records: &Records, buffers: Buffers, len: usize, is_list: bool) -> Result<ArrayRef, ArrowError> {
    let owner = Arc::new(AssertUnwindSafe(records.clone()));
    let shared = |bytes: &[u8]| {
        // SAFETY: the bytes lie in a read-only map that lives as long as `owner`, which the buffer keeps. Arrow
        // checks the offsets and the UTF-8 below. `Record::at` is the safe twin.
        unsafe { Buffer::from_custom_allocation(NonNull::from(bytes).cast(), bytes.len(), owner.clone()) }
    };
    let offsets = |offsets| OffsetBuffer::<i64>::new(shared(bytemuck::cast_slice::<u64, u8>(offsets)).into());
    let mut nulls = (!buffers.nulls.is_empty()).then(|| {
        let mut valid = BooleanBufferBuilder::new(len);
        valid.append_n(len, true);
        buffers.nulls.iter().for_each(|&null| valid.set_bit(null as usize, false));
        NullBuffer::new(valid.finish())
    });
    let of_items = nulls.take_if(|_| !is_list);
    let items =
        Arc::new(LargeStringArray::try_new(offsets(buffers.offsets), shared(buffers.bytes), of_items)?);
    if !is_list {
        return Ok(items);
    }
    let item = Arc::new(Field::new_list_field(DataType::LargeUtf8, true));
    Ok(Arc::new(LargeListArray::try_new(item, offsets(buffers.lists), items, nulls)?))
}
