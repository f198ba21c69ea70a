//! Opening small files ahead of their turn, on several threads. Opening one costs more than parsing it, and on a
//! disk or a network most of that is waiting.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Reading;
use super::chunks::Chunks;
use crate::Result;
use crate::input::Input;
use crate::parallel::map_files;

/// The largest file that is read ahead.
const SMALL: u64 = 64 << 10;
/// The most files that are read ahead, and their most bytes.
const MAX_FILES: usize = 2048;
const MAX_BYTES: u64 = 2 << 20;
/// Compressed text is seldom over this many times its file's size.
const EXPANSION: u64 = 8;

/// The files from `first` on, each wholly in memory and closed again, or else none.
#[derive(Default)]
pub(super) struct Ahead {
    first: usize,
    files: Vec<Option<Box<Chunks>>>,
}

impl Ahead {
    /// Opens the input at `index`, which is later at each call.
    pub fn open(
        &mut self,
        inputs: &[Input],
        index: usize,
        reading: &Reading,
        progress: &Arc<AtomicU64>,
    ) -> Result<Box<Chunks>> {
        if index >= self.first + self.files.len() {
            self.read(inputs, index, reading);
        }
        match self.files.get_mut(index - self.first).and_then(Option::take) {
            Some(chunks) => {
                progress.fetch_add(inputs[index].size().unwrap_or(0), Ordering::Relaxed);
                Ok(chunks)
            }
            // A file that failed ahead of its turn fails again now.
            None => Chunks::open(&inputs[index], reading.charset, progress.clone()).map(Box::new),
        }
    }

    /// Takes no more files than came before, since some readers want only the first.
    fn read(&mut self, inputs: &[Input], first: usize, reading: &Reading) {
        let mut bytes = 0;
        let small = inputs[first..].iter().take(first.min(MAX_FILES)).take_while(|input| {
            let size = input.size().filter(|&size| size <= SMALL && !input.is_remote());
            size.inspect(|size| bytes += size).is_some() && bytes <= MAX_BYTES
        });
        let read = |input: &Input| {
            let mut chunks = Chunks::open(input, reading.charset, Arc::default()).ok()?;
            chunks.hold(input.size()? * EXPANSION).then(|| Box::new(chunks))
        };
        (self.first, self.files) =
            (first, map_files(&inputs[first..][..small.count()], || reading.options.thread_count(), read));
    }
}
