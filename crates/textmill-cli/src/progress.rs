//! Progress on stderr: one bar, or plain lines for a log.

use std::io::{IsTerminal, Write, stderr};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use console::truncate_str;
use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use textmill::{Context, Progress, Step};

use crate::output::{count, shown, size};

/// A job that ends sooner shows no bar.
const DELAY: Duration = Duration::from_millis(300);

/// The time between plain lines.
const LOG_EVERY: Duration = Duration::from_secs(10);

/// The bar on the screen, and when a plain line was last printed. There is one screen, and whatever prints to it
/// must clear the bar first.
static DRAWN: Mutex<(Meter, Option<Instant>)> = Mutex::new((Meter::new(), None));

/// Follows a job's reports, and keeps the rate and the time left of its present step.
#[derive(Default)]
pub struct Meter(Option<Gauge>);

/// Dropping it clears the bar.
struct Gauge {
    /// Hidden unless it is given a screen.
    bar: ProgressBar,
    step: Step,
    total: Option<u64>,
}

impl Meter {
    const fn new() -> Self {
        Self(None)
    }

    /// Takes in a report. True if it begins another step.
    pub fn update(&mut self, Progress { step, subject, done, total, tokens }: Progress) -> bool {
        self.0.take_if(|gauge| (gauge.step, gauge.total) != (step, total));
        let is_new = self.0.is_none();
        let Gauge { bar, .. } = self.0.get_or_insert_with(|| {
            let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden());
            let bar = bar.with_style(style(step, total)).with_position(done);
            bar.reset_eta();
            Gauge { bar, step, total }
        });
        let tokens = tokens.map(|tokens| format!(", {} tokens", count(tokens)));
        bar.set_position(done);
        bar.set_message(shown(subject) + &tokens.unwrap_or_default());
        is_new
    }

    /// The latest report as plain text of at most `width` columns. The figures are the last to be cut.
    pub fn line(&self, width: usize) -> Option<String> {
        let Gauge { bar, step, total } = self.0.as_ref()?;
        let (done, rate) = (size(bar.position()), size(bar.per_sec() as u64));
        let amount = match total {
            _ if !counts_bytes(*step) => format!(", {:#}", HumanDuration(bar.elapsed())),
            None => format!(": {done}, {rate}/s"),
            Some(total) => {
                format!(": {done} of {}, {rate}/s, {:#} left", size(*total), HumanDuration(bar.eta()))
            }
        };
        let what = format!("{} {}", verb(*step), bar.message());
        let line = truncate_str(&what, width.saturating_sub(amount.len()), "...") + amount.as_str();
        Some(truncate_str(&line, width, "").into())
    }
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
    drop(DRAWN.lock().map(|mut drawn| std::mem::take(&mut *drawn)));
}

fn draw(progress: Progress, is_terminal: bool) {
    // No worker waits for another's drawing.
    let Ok(mut drawn) = DRAWN.try_lock() else { return };
    let (meter, logged) = &mut *drawn;
    if meter.update(progress) {
        *logged = Some(Instant::now());
        meter.0.iter().for_each(|gauge| gauge.bar.set_draw_target(ProgressDrawTarget::stderr()));
    }
    if !is_terminal && logged.is_some_and(|logged| logged.elapsed() >= LOG_EVERY) {
        *logged = Some(Instant::now());
        let _ = writeln!(stderr(), "{}", meter.line(usize::MAX).unwrap_or_default());
    }
}

fn counts_bytes(step: Step) -> bool {
    !matches!(step, Step::Wait | Step::Retry | Step::Learn)
}

fn verb(step: Step) -> &'static str {
    match step {
        Step::Wait => "Waiting for another process:",
        Step::Retry => "Waiting to try again:",
        Step::Download => "Downloading",
        Step::Unpack => "Unpacking",
        Step::Read => "Reading",
        Step::Learn => "Learning",
        Step::Write => "Writing",
        Step::Verify => "Verifying",
    }
}

fn style(step: Step, total: Option<u64>) -> ProgressStyle {
    let amount = match total {
        _ if !counts_bytes(step) => "{elapsed}",
        None => "{decimal_bytes}, {decimal_bytes_per_sec}",
        Some(_) => "[{bar:12}] {decimal_bytes} of {decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left",
    };
    let style = ProgressStyle::with_template(&format!("{} {{wide_msg}} {amount}", verb(step)));
    style.expect("the templates are sound").progress_chars("=> ")
}

#[test]
fn a_plain_line_tells_bytes_tokens_rate_and_time_left() {
    let mut meter = Meter::default();
    assert_eq!(meter.line(80), None);
    meter.update(Progress {
        step: Step::Read,
        subject: "訓練",
        done: 0,
        total: Some(5_000_000),
        tokens: Some(7),
    });
    assert_eq!(meter.line(80).unwrap(), "Reading 訓練, 7 tokens: 0 B of 5.00 MB, 0 B/s, 0s left");
    assert_eq!(meter.line(45).unwrap(), "Reading 訓...: 0 B of 5.00 MB, 0 B/s, 0s left");
    assert_eq!(meter.line(5).unwrap().len(), 5);
}
