//! The one column type: values, and where each record ends.

use std::ops::Range;

/// Records of varying length in one buffer.
///
/// Values after the last end belong to a record that goes on in the next block. In a column of text, each
/// record's last byte is a line feed that is not part of the text, so a file of lines is a column as it stands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Column<T> {
    /// The values of all records, end to end.
    pub values: Vec<T>,
    /// For each record, the index just past its last value.
    pub ends: Vec<usize>,
}

impl<T> Column<T> {
    /// The number of records that end in this column.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether no record ends in this column.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Empties the column and keeps its memory.
    pub fn clear(&mut self) {
        self.values.clear();
        self.ends.clear();
    }

    /// Ends the open record.
    pub fn close(&mut self) {
        self.ends.push(self.values.len());
    }

    /// Where record `index` lies in `values`.
    pub fn range(&self, index: usize) -> Range<usize> {
        index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]
    }

    /// The values of record `index`.
    pub fn get(&self, index: usize) -> &[T] {
        &self.values[self.range(index)]
    }

    /// The records that end in this column.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The start of the record that goes on in the next block.
    pub fn tail(&self) -> &[T] {
        &self.values[self.ends.last().copied().unwrap_or(0)..]
    }
}

impl<T: Copy> Column<T> {
    /// Appends a whole record.
    pub fn push(&mut self, record: &[T]) {
        self.values.extend_from_slice(record);
        self.close();
    }

    /// Appends all of `other`.
    pub fn append(&mut self, other: &Self) {
        self.ends.extend(other.ends.iter().map(|end| self.values.len() + end));
        self.values.extend_from_slice(&other.values);
    }

    /// Keeps the records that pass `keep`, which is given each one's index and values, and the tail.
    pub fn retain(&mut self, mut keep: impl FnMut(usize, &[T]) -> bool) {
        let (mut start, mut kept, mut len) = (0, 0, 0);
        for index in 0..self.len() {
            let end = self.ends[index];
            if keep(index, &self.values[start..end]) {
                self.values.copy_within(start..end, len);
                len += end - start;
                self.ends[kept] = len;
                kept += 1;
            }
            start = end;
        }
        self.values.drain(len..start);
        self.ends.truncate(kept);
    }
}

impl Column<u8> {
    /// Appends `text` and its closing line feed.
    pub fn push_text(&mut self, text: &[u8]) {
        self.values.extend_from_slice(text);
        self.values.push(b'\n');
        self.close();
    }

    /// The text of record `index`, without its closing line feed.
    pub fn text(&self, index: usize) -> &[u8] {
        let Range { start, end } = self.range(index);
        &self.values[start..end - 1]
    }

    /// The text of each record that ends in this column.
    pub fn texts(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.text(index))
    }
}
