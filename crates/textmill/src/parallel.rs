//! Blocks of work on scoped threads. No thread outlives its job, so a process may fork at any other time.

use std::num::NonZeroUsize;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use crate::{Error, Result};

/// The number of worker threads: those `asked` for, or else one for each core.
pub(crate) fn thread_count(asked: Option<NonZeroUsize>) -> usize {
    const MAX_THREADS: usize = 1024;
    asked.or(std::thread::available_parallelism().ok()).map_or(1, |n| n.get().min(MAX_THREADS))
}

/// Workers take turns to `take` a block, `work` on theirs side by side, and `commit` them in the order taken.
///
/// Taking is where reading happens, so it overlaps the other workers' blocks.
/// `take` returns false at the end. Of several errors, the one from the earliest block is returned.
pub(crate) fn in_order<W: Send>(
    workers: &mut [W],
    take: impl FnMut(&mut W) -> Result<bool> + Send,
    work: impl Fn(&mut W) -> Result<()> + Sync,
    commit: impl FnMut(&mut W) -> Result<()> + Send,
) -> Result<()> {
    run(workers, take, |worker, _| work(worker), Some(commit))
}

/// As [`in_order`], where nothing needs committing: `work` is told its block's number, and no worker waits.
pub(crate) fn in_any_order<W: Send>(
    workers: &mut [W],
    take: impl FnMut(&mut W) -> Result<bool> + Send,
    work: impl Fn(&mut W, u64) -> Result<()> + Sync,
) -> Result<()> {
    run(workers, take, work, None::<fn(&mut W) -> Result<()>>)
}

/// Whose turn it is to commit, and the earliest block that failed.
#[derive(Default)]
struct State {
    turn: u64,
    failure: Option<(u64, Error)>,
}

#[derive(Default)]
struct Turns {
    state: Mutex<State>,
    changed: Condvar,
}

impl Turns {
    fn fail(&self, block: u64, error: Error) {
        let mut state = lock(&self.state);
        if state.failure.as_ref().is_none_or(|(earliest, _)| block < *earliest) {
            state.failure = Some((block, error));
        }
        self.changed.notify_all();
    }

    /// Waits until `block` is next. False if an earlier block failed, so that it never will be.
    fn wait_for(&self, block: u64) -> bool {
        let is_waiting = |state: &mut State| {
            state.turn < block && state.failure.as_ref().is_none_or(|(failed, _)| *failed > block)
        };
        self.changed.wait_while(lock(&self.state), is_waiting).unwrap_or_else(PoisonError::into_inner).turn
            == block
    }

    fn advance(&self) {
        lock(&self.state).turn += 1;
        self.changed.notify_all();
    }
}

/// Frees the other workers should this one panic.
struct Unblock<'a>(&'a Turns);

impl Drop for Unblock<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.fail(0, Error::store("a worker panicked"));
        }
    }
}

fn run<W: Send>(
    workers: &mut [W],
    take: impl FnMut(&mut W) -> Result<bool> + Send,
    work: impl Fn(&mut W, u64) -> Result<()> + Sync,
    commit: Option<impl FnMut(&mut W) -> Result<()> + Send>,
) -> Result<()> {
    let (source, commit, turns) = (Mutex::new((0.., Some(take))), commit.map(Mutex::new), Turns::default());
    let step = |worker: &mut W| -> Result<bool, (u64, Error)> {
        let block = {
            let (numbers, take) = &mut *lock(&source);
            let block = numbers.next().unwrap_or(u64::MAX);
            // Put back only after a good block, so that no one reads past the end or an error.
            let Some(mut taker) = take.take().filter(|_| lock(&turns.state).failure.is_none()) else {
                return Ok(false);
            };
            if !taker(worker).map_err(|error| (block, error))? {
                return Ok(false);
            }
            *take = Some(taker);
            block
        };
        work(worker, block).map_err(|error| (block, error))?;
        if let Some(commit) = commit.as_ref().filter(|_| turns.wait_for(block)) {
            lock(commit)(worker).map_err(|error| (block, error))?;
            turns.advance();
        }
        Ok(true)
    };
    let keep_stepping = |worker: &mut W| {
        let _unblock = Unblock(&turns);
        while step(worker).unwrap_or_else(|(block, error)| {
            turns.fail(block, error);
            false
        }) {}
    };
    std::thread::scope(|scope| {
        let (first, others) = workers.split_first_mut().expect("there is at least one worker");
        for worker in others {
            // If the system refuses a thread, the others do its share.
            let _ = std::thread::Builder::new().spawn_scoped(scope, || keep_stepping(worker));
        }
        keep_stepping(first);
    });
    lock(&turns.state).failure.take().map_or(Ok(()), |(_, error)| Err(error))
}

/// A panic is passed on when its thread is joined, so a poisoned lock has nothing to add.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `job`, and the parallel iterators in it, on a pool that ends with it.
pub(crate) fn in_pool<T: Send>(threads: usize, job: impl FnOnce() -> T + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
    pool.build_scoped(rayon::ThreadBuilder::run, |pool| pool.install(job)).map_err(|cause| {
        Error::argument(format!("cannot start {threads} threads: {cause}")).with_hint("lower --threads")
    })
}

/// Gives each of `files` to `ask`, which asks the file system. If they are many, some of `threads()` share them.
pub(crate) fn map_files<T: Sync, U: Send>(
    files: &[T],
    threads: impl FnOnce() -> usize,
    ask: impl Fn(&T) -> U + Sync,
) -> Vec<U> {
    /// Fewer files do not pay for a thread.
    const SHARE: usize = 64;
    /// More only wait for the kernel's locks, and each part that is read has its own.
    const MAX_THREADS: usize = 8;
    let threads = match files.len() / SHARE {
        0 | 1 => 1,
        useful => useful.min(MAX_THREADS).min(threads()),
    };
    let shared = (threads > 1).then(|| in_pool(threads, || files.par_iter().map(&ask).collect()).ok());
    shared.flatten().unwrap_or_else(|| files.iter().map(&ask).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn committed(threads: usize, fails: impl Fn(u64) -> bool + Sync) -> (Vec<u64>, Result<()>) {
        let (mut blocks, mut order) = (0..500, Vec::new());
        let result = in_order(
            &mut vec![0; threads],
            |held| Ok(blocks.next().map(|block| *held = block).is_some()),
            |held| if fails(*held) { Err(Error::input(held)) } else { Ok(()) },
            |held| {
                order.push(*held);
                Ok(())
            },
        );
        (order, result)
    }

    #[test]
    fn commits_in_order_up_to_the_earliest_error() {
        for threads in [1, 2, 7] {
            assert_eq!(committed(threads, |_| false).0, Vec::from_iter(0..500));
            let (order, result) = committed(threads, |block| block >= 100);
            assert_eq!((order, result.unwrap_err().message()), (Vec::from_iter(0..100), "100"));
        }
    }
}
