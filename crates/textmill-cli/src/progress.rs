//! Progress on stderr: one bar, or plain lines for a log.

use std::io::{IsTerminal, Write, stderr};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use textmill::{Context, Progress, Step};

use crate::output::{count, shown, size};

/// A job that ends sooner shows no bar.
const DELAY: Duration = Duration::from_millis(300);

/// The time between plain lines.
const LOG_EVERY: Duration = Duration::from_secs(10);

/// The bar on the screen. There is one screen, and whatever prints to it must clear the bar first.
static DRAWN: Mutex<Option<Drawn>> = Mutex::new(None);

/// Dropping it clears the bar.
struct Drawn {
    bar: ProgressBar,
    /// A step, and its size in bytes.
    work: (Step, Option<u64>),
    /// When a plain line was last printed.
    logged: Instant,
}

/// Draws the progress of `context`'s work, or if stderr is no terminal, now and then prints a line on it.
pub fn watch(context: Context, prints_while_reading: bool) -> Context {
    let (start, is_terminal) = (Instant::now(), stderr().is_terminal());
    context.on_progress(move |progress| {
        if start.elapsed() > DELAY && !(prints_while_reading && progress.step == Step::Read) {
            draw(progress, is_terminal);
        }
    })
}

/// Takes the bar off the screen.
pub fn clear() {
    drop(DRAWN.lock().map(|mut drawn| drawn.take()));
}

fn draw(Progress { step, subject, done, total, tokens }: Progress, is_terminal: bool) {
    // No worker waits for another's drawing.
    let Ok(mut drawn) = DRAWN.try_lock() else { return };
    let work = (step, total);
    drawn.take_if(|drawn| drawn.work != work);
    let Drawn { bar, logged, .. } = drawn.get_or_insert_with(|| {
        // Where there is no terminal the bar is hidden, and still keeps the rate and the time left.
        let bar = ProgressBar::new(total.unwrap_or_default()).with_style(style(work));
        let bar = bar.with_message(shown(subject)).with_position(done);
        bar.reset_eta();
        Drawn { bar, work, logged: Instant::now() }
    });
    let what =
        tokens.map_or(shown(subject), |tokens| format!("{}, {} tokens", shown(subject), count(tokens)));
    bar.set_position(done);
    if is_terminal {
        bar.set_message(what);
    } else if logged.elapsed() >= LOG_EVERY {
        *logged = Instant::now();
        let _ = writeln!(stderr(), "{}", line(step, &what, done, total, bar));
    }
}

fn line(step: Step, what: &str, done: u64, total: Option<u64>, bar: &ProgressBar) -> String {
    let rate = size(bar.per_sec() as u64);
    match (step, total) {
        (Step::Wait | Step::Retry, _) => format!("{} {what}", verb(step)),
        (_, None) => format!("{} {what}: {}, {rate}/s", verb(step), size(done)),
        (_, Some(total)) => format!(
            "{} {what}: {} of {}, {rate}/s, {:#} left",
            verb(step),
            size(done),
            size(total),
            HumanDuration(bar.eta())
        ),
    }
}

fn verb(step: Step) -> &'static str {
    match step {
        Step::Wait => "Waiting for another process:",
        Step::Retry => "Waiting to try again:",
        Step::Download => "Downloading",
        Step::Unpack => "Unpacking",
        Step::Read => "Reading",
        Step::Write => "Writing",
        Step::Verify => "Verifying",
    }
}

fn style((step, total): (Step, Option<u64>)) -> ProgressStyle {
    let amount = match (step, total) {
        (Step::Wait | Step::Retry, _) => "{elapsed}",
        (_, None) => "{decimal_bytes}, {decimal_bytes_per_sec}",
        (_, Some(_)) => {
            "[{bar:12}] {decimal_bytes} of {decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left"
        }
    };
    let style = ProgressStyle::with_template(&format!("{} {{wide_msg}} {amount}", verb(step)));
    style.expect("the templates are sound").progress_chars("=> ")
}

#[test]
fn a_plain_line_tells_bytes_tokens_rate_and_time_left() {
    let line = line(Step::Read, "train, 7 tokens", 2_000, Some(5_000_000), &ProgressBar::hidden());
    assert_eq!(line, "Reading train, 7 tokens: 2.00 kB of 5.00 MB, 0 B/s, 0s left");
}
