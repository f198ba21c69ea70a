//! One field's values in a block.

use std::ops::Range;

use crate::Column;

/// One field of some records. Every value is text: a number is its decimal digits, and JSON is its own text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Values {
    /// One item for each record, or for a list kind all the lists' items. Each has a closing line feed.
    /// A null within a list, which only Parquet has, is an empty item.
    pub items: Column<u8>,
    /// For a list kind, the index just past each record's last item.
    pub lists: Vec<usize>,
    /// The records whose value is null, in order. Each has an empty item, or an empty list.
    pub nulls: Vec<usize>,
    pub(super) is_list: bool,
}

impl Values {
    /// The number of records.
    pub fn len(&self) -> usize {
        if self.is_list { self.lists.len() } else { self.items.len() }
    }

    /// The bytes that it takes in memory.
    #[inline]
    pub(super) fn size(&self) -> usize {
        self.items.values.len()
            + size_of::<usize>() * (self.items.len() + self.lists.len() + self.nulls.len())
    }

    /// Where the items of `record` lie in `items`.
    pub fn range(&self, record: usize) -> Range<usize> {
        if !self.is_list {
            return record..record + 1;
        }
        record.checked_sub(1).map_or(0, |before| self.lists[before])..self.lists[record]
    }

    /// The items of `record`, without their closing line feeds.
    pub fn texts(&self, record: usize) -> impl ExactSizeIterator<Item = &[u8]> {
        self.range(record).map(|item| self.items.text(item))
    }

    pub fn is_null(&self, record: usize) -> bool {
        self.nulls.binary_search(&record).is_ok()
    }

    /// The bytes of the last record, which is `record`, closing line feeds and all.
    pub(super) fn last_bytes(&self, record: usize) -> &[u8] {
        let first = self.range(record).start;
        &self.items.values[first.checked_sub(1).map_or(0, |before| self.items.ends[before])..]
    }

    /// Ends the item whose bytes were added to `items.values`.
    #[inline]
    pub(super) fn close_item(&mut self) {
        self.items.values.push(b'\n');
        self.items.close();
    }

    /// Adds `bytes[range]` as an item. For a word or a tag, copying 16 bytes is quicker than a call to copy a few.
    #[inline(always)]
    pub(super) fn push_short(&mut self, bytes: &[u8], range: Range<usize>) {
        let values = &mut self.items.values;
        let end = values.len() + range.len();
        match bytes[range.start..].first_chunk::<16>().filter(|_| range.len() < 16) {
            Some(window) => {
                values.extend_from_slice(window);
                values[end] = b'\n';
                values.truncate(end + 1);
                self.items.close();
            }
            None => self.items.push_text(&bytes[range]),
        }
    }

    pub(super) fn close_list(&mut self) {
        self.lists.push(self.items.len());
    }

    /// Adds `record` of `other`.
    pub(super) fn push_from(&mut self, other: &Self, record: usize) {
        other.range(record).for_each(|item| self.items.push(other.items.get(item)));
        if self.is_list {
            self.close_list();
        }
    }

    pub(super) fn push_null(&mut self) {
        self.nulls.push(self.len());
        if self.is_list { self.close_list() } else { self.close_item() }
    }

    /// Keeps the first `records`, and nothing of a record that was begun.
    pub(super) fn truncate(&mut self, records: usize) {
        self.lists.truncate(records);
        self.items.ends.truncate(if self.is_list {
            self.lists.last().copied().unwrap_or(0)
        } else {
            records
        });
        self.items.values.truncate(self.items.ends.last().copied().unwrap_or(0));
        self.nulls.truncate(self.nulls.partition_point(|&null| null < records));
    }
}
