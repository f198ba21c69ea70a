//! Ctrl-C and SIGTERM.

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{SigId, flag, low_level};
use textmill::Context;

/// Keeps the handlers in place until it is dropped.
pub struct Handlers(Vec<SigId>);

/// Has the first signal cancel the work, and the second end the process.
pub fn cancel_on_signal(context: &Context) -> Handlers {
    let handlers = [SIGINT, SIGTERM].into_iter().flat_map(|signal| {
        [
            flag::register_conditional_shutdown(signal, crate::INTERRUPTED.into(), context.cancel_flag()),
            flag::register(signal, context.cancel_flag()),
        ]
    });
    Handlers(handlers.flatten().collect())
}

impl Drop for Handlers {
    fn drop(&mut self) {
        self.0.iter().for_each(|&handler| _ = low_level::unregister(handler));
    }
}
