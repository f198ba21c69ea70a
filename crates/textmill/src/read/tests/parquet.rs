//! Parquet files that the library writes, whole and damaged.

use std::sync::Arc;

use parquet::data_type::{ByteArrayType, Int64Type};
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde_json::{Value, json};

use super::{fails, gives};

/// Two row groups of small pages, and their records.
fn sample(version: WriterVersion, has_dictionary: bool) -> (Vec<u8>, Vec<Value>) {
    let schema = "message m { required binary text (STRING); optional int64 label;
        optional group ids (LIST) { repeated group list { required int64 element; } } }";
    let properties = WriterProperties::builder()
        .set_writer_version(version)
        .set_dictionary_enabled(has_dictionary)
        .set_write_batch_size(2)
        .set_data_page_size_limit(20)
        .set_dictionary_page_size_limit(40);
    let (mut bytes, mut records) = (Vec::new(), Vec::new());
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut writer = SerializedFileWriter::new(&mut bytes, schema, Arc::new(properties.build())).unwrap();
    for rows in [0..11, 11..20] {
        let mut group = writer.next_row_group().unwrap();
        for number in 0..3 {
            let mut column = group.next_column().unwrap().unwrap();
            for row in rows.clone() {
                let (text, label) = (format!("row {row} {}", "é".repeat(9)), (row % 4 > 0).then_some(-row));
                let ids = [None, Some(vec![]), Some(vec![row, 7])][row as usize % 3].clone();
                match (number, &ids) {
                    (0, _) => {
                        column.typed::<ByteArrayType>().write_batch(&[text.as_str().into()], None, None)
                    }
                    (1, _) => column.typed::<Int64Type>().write_batch(
                        label.as_slice(),
                        Some(&[label.is_some().into()]),
                        None,
                    ),
                    (_, Some(ids)) if !ids.is_empty() => {
                        column.typed::<Int64Type>().write_batch(ids, Some(&[2, 2]), Some(&[0, 1]))
                    }
                    _ => column.typed::<Int64Type>().write_batch(
                        &[],
                        Some(&[ids.is_some().into()]),
                        Some(&[0]),
                    ),
                }
                .unwrap();
                records.extend((number == 0).then(|| json!({"text": text, "label": label, "ids": ids})));
            }
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    writer.close().unwrap();
    (bytes, records)
}

#[test]
fn pages_of_unequal_lengths_line_up() {
    for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
        for has_dictionary in [false, true] {
            let (bytes, records) = sample(version, has_dictionary);
            gives(&[("t.parquet", &bytes)], json!({}), records.into(), json!({}));
        }
    }
}

#[test]
fn damage_is_an_error_and_never_a_panic() {
    let (bytes, _) = sample(WriterVersion::PARQUET_1_0, true);
    fails(&[("t.parquet", &bytes[..bytes.len() - 1])], json!({}), &["t.parquet cannot be read as Parquet"]);
    fails(&[("t.parquet", b"text\n")], json!({}), &["t.parquet is not Parquet", "--format"]);
    let folder = tempfile::tempdir().unwrap();
    let is_refused = |&at: &usize| {
        let mut damaged = bytes.clone();
        damaged[at] ^= [1, 0x7f, 0xff][at % 3];
        fs_err::write(folder.path().join("t.parquet"), damaged).unwrap();
        super::read(folder.path(), &json!({}), 99, 1).is_err()
    };
    assert!((0..bytes.len()).filter(is_refused).count() > bytes.len() / 10);
}
