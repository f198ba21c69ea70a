//! Long work runs on a thread of its own, so that the calling thread can hear Ctrl-C, show progress and run
//! Python code for it.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;
use std::{io, thread};

use pyo3::prelude::*;
use textmill::Context;

use crate::error::OrRaise;
use crate::progress::Screen;

/// How long a signal may go unheard. Requests and the end of the work are heard at once.
const SIGNAL_POLL: Duration = Duration::from_millis(50);

enum Event {
    Request { feed: usize, reply: Sender<Vec<u8>> },
    Done,
}

/// Runs `work` until it ends or a signal's handler raises.
pub fn run<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&Context) -> textmill::Result<T> + Send,
) -> PyResult<T> {
    Job::new()?.run(py, |_| unreachable!("the job has no pipes"), work)
}

pub struct Job {
    pub context: Context,
    sender: Sender<Event>,
    events: Receiver<Event>,
}

impl Job {
    pub fn new() -> PyResult<Self> {
        let (sender, events) = channel();
        Ok(Self { context: Context::from_env().or_raise()?, sender, events })
    }

    /// A reader that asks the calling thread for each piece of its bytes. An empty piece ends it.
    pub fn pipe(&self, feed: usize) -> impl io::Read + use<> {
        Pipe { feed, requests: self.sender.clone(), piece: io::Cursor::default() }
    }

    /// Runs `work`, and answers its pipes from `next_piece`. An exception cancels the work and is raised once that
    /// has tidied up.
    pub fn run<T: Send>(
        self,
        py: Python<'_>,
        next_piece: impl FnMut(usize) -> PyResult<Vec<u8>>,
        work: impl FnOnce(&Context) -> textmill::Result<T> + Send,
    ) -> PyResult<T> {
        let Self { context, sender, events } = self;
        let (mut screen, context) = Screen::watch(py, context);
        thread::scope(|scope| {
            let worker = thread::Builder::new().spawn_scoped(scope, || {
                let result = panic::catch_unwind(AssertUnwindSafe(|| work(&context)));
                _ = sender.send(Event::Done);
                result
            })?;
            let served = serve(py, events, &mut screen, next_piece).inspect_err(|_| context.cancel());
            let result = py.detach(|| worker.join()).flatten();
            served.and(screen.clear())?;
            result.unwrap_or_else(|payload| panic::resume_unwind(payload)).or_raise()
        })
    }
}

fn serve(
    py: Python<'_>,
    mut events: Receiver<Event>,
    screen: &mut Screen<'_>,
    mut next_piece: impl FnMut(usize) -> PyResult<Vec<u8>>,
) -> PyResult<()> {
    loop {
        let events = &mut events;
        let event = py.detach(move || events.recv_timeout(SIGNAL_POLL));
        py.check_signals()?;
        match event {
            Ok(Event::Request { feed, reply }) => _ = reply.send(next_piece(feed)?),
            Ok(Event::Done) => return Ok(()),
            Err(_) => {}
        }
        screen.refresh()?;
    }
}

struct Pipe {
    feed: usize,
    requests: Sender<Event>,
    piece: io::Cursor<Vec<u8>>,
}

impl io::Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.position() == self.piece.get_ref().len() as u64 {
            let (reply, answer) = channel();
            _ = self.requests.send(Event::Request { feed: self.feed, reply });
            // No answer must not look like the end, or half an iterable would be published.
            self.piece = io::Cursor::new(answer.recv().map_err(io::Error::other)?);
        }
        self.piece.read(buffer)
    }
}
