//! Reading on a thread of its own: to wait on a pipe without going deaf to Ctrl-C, or to decompress ahead.

use std::cell::LazyCell;
use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use super::Reader;
use crate::Context;

type Incoming = Receiver<io::Result<Vec<u8>>>;

/// Moves the reads of `reader` to a thread of their own, which starts at the first read and is left behind if
/// `context` is cancelled.
pub(super) fn read_ahead(reader: Reader, context: Option<Context>) -> Reader {
    let pieces = LazyCell::new(|| start(reader));
    Box::new(Pieces { pieces, current: Cursor::default(), ended: false, context })
}

fn start(mut reader: Reader) -> Incoming {
    let (sender, pieces) = sync_channel(16);
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 17];
        loop {
            let piece = match reader.read(&mut buffer) {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                result => result.map(|len| buffer[..len].to_vec()),
            };
            let is_last = !piece.as_ref().is_ok_and(|piece| !piece.is_empty());
            if sender.send(piece).is_err() || is_last {
                break;
            }
        }
    });
    pieces
}

struct Pieces<F> {
    pieces: LazyCell<Incoming, F>,
    current: Cursor<Vec<u8>>,
    ended: bool,
    context: Option<Context>,
}

impl<F: FnOnce() -> Incoming> Read for Pieces<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.ended && self.current.position() == self.current.get_ref().len() as u64 {
            self.context.as_ref().map_or(Ok(()), Context::check).map_err(io::Error::other)?;
            match self.pieces.recv_timeout(Duration::from_millis(50)) {
                Ok(piece) => {
                    self.current = Cursor::new(piece?);
                    self.ended = self.current.get_ref().is_empty();
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(io::ErrorKind::BrokenPipe.into()),
            }
        }
        self.current.read(buffer)
    }
}
