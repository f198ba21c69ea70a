//! Waiting on a pipe without going deaf to Ctrl-C.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use super::Reader;
use crate::Context;

/// Moves the blocking reads of `reader` to a thread of their own, which is left behind on a cancel.
pub(super) fn cancellable(mut reader: Reader, context: Context) -> Reader {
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
    Box::new(Pieces { pieces, current: Cursor::default(), ended: false, context })
}

struct Pieces {
    pieces: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
    ended: bool,
    context: Context,
}

impl Read for Pieces {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.ended && self.current.position() == self.current.get_ref().len() as u64 {
            self.context.check().map_err(io::Error::other)?;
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
