//! One progress bar on stderr.

use std::io::{IsTerminal, stderr};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use textmill::{Context, Progress, Step};

use crate::output::shown;

/// A job that ends sooner shows no bar.
const DELAY: Duration = Duration::from_millis(300);

/// The bar on the screen. There is one screen, and whatever prints to it must clear the bar first.
static DRAWN: Mutex<Option<Drawn>> = Mutex::new(None);

/// Dropping it clears the bar.
struct Drawn {
    bar: ProgressBar,
    /// A step, and its size in bytes.
    work: (Step, Option<u64>),
}

/// Draws the progress of `context`'s work, if stderr is a terminal.
pub fn watch(context: Context, prints_while_reading: bool) -> Context {
    if !stderr().is_terminal() {
        return context;
    }
    let start = Instant::now();
    context.on_progress(move |progress| {
        if start.elapsed() > DELAY && !(prints_while_reading && progress.step == Step::Read) {
            draw(progress);
        }
    })
}

/// Takes the bar off the screen.
pub fn clear() {
    drop(DRAWN.lock().map(|mut drawn| drawn.take()));
}

fn draw(Progress { step, subject, done, total, .. }: Progress) {
    // No worker waits for another's drawing.
    let Ok(mut drawn) = DRAWN.try_lock() else { return };
    let work = (step, total);
    drawn.take_if(|drawn| drawn.work != work);
    let Drawn { bar, .. } = drawn.get_or_insert_with(|| {
        let bar = ProgressBar::new(total.unwrap_or_default()).with_style(style(work));
        let bar = bar.with_message(shown(subject)).with_position(done);
        bar.reset_eta();
        Drawn { bar, work }
    });
    bar.set_position(done);
    bar.set_message(shown(subject));
}

fn style((step, total): (Step, Option<u64>)) -> ProgressStyle {
    let verb = match step {
        Step::Wait => "Waiting for another process:",
        Step::Retry => "Waiting to try again:",
        Step::Download => "Downloading",
        Step::Unpack => "Unpacking",
        Step::Read => "Reading",
        Step::Write => "Writing",
        Step::Verify => "Verifying",
    };
    let amount = match (step, total) {
        (Step::Wait | Step::Retry, _) => "{elapsed}",
        (_, None) => "{decimal_bytes}, {decimal_bytes_per_sec}",
        (_, Some(_)) => "[{bar:20}] {decimal_bytes} of {decimal_total_bytes}, {eta} left",
    };
    let style = ProgressStyle::with_template(&format!("{verb} {{wide_msg}} {amount}"));
    style.expect("the templates are sound").progress_chars("=> ")
}
