//! When to read ahead.
//!
//! Asking costs a system call a row, which is more than the row itself when it is in memory. So it starts when the
//! process has had to wait for the disk: that covers a store larger than memory or than a container's limit, and a
//! cold one, with no guess at how much memory there is.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};

/// Reading ahead ends the waits that started it, so it lasts this many steps and then looks again.
const STEPS: u64 = 256;

pub(super) struct ReadAhead {
    waits_seen: AtomicI64,
    steps_left: AtomicU64,
}

impl ReadAhead {
    pub fn new() -> Self {
        Self { waits_seen: waits().into(), steps_left: 0.into() }
    }

    /// Whether this step should read ahead. A race between threads costs only a little time.
    pub fn is_due(&self) -> bool {
        let waits = waits();
        if self.waits_seen.swap(waits, Relaxed) != waits {
            self.start();
        }
        self.steps_left.fetch_update(Relaxed, Relaxed, |steps| steps.checked_sub(1)).is_ok()
    }

    pub fn start(&self) {
        self.steps_left.store(STEPS, Relaxed);
    }
}

/// The process's major page faults so far.
#[cfg(unix)]
fn waits() -> i64 {
    // SAFETY: `rusage` is plain numbers, for which zero is valid, and the call writes only to it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    usage.ru_majflt as _
}

#[cfg(not(unix))]
fn waits() -> i64 {
    0
}
