//! A job's progress, which its threads report and the calling thread shows.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use textmill::Context;
use textmill_cli::Meter;

/// The time between two showings. A job that ends sooner shows nothing.
const REFRESH: Duration = Duration::from_millis(500);

pub struct Screen<'py> {
    py: Python<'py>,
    meter: Arc<Mutex<Meter>>,
    shown: Instant,
    line: Option<Bound<'py, PyAny>>,
}

impl<'py> Screen<'py> {
    /// A screen, and `context` reporting to it.
    pub fn watch(py: Python<'py>, context: Context) -> (Self, Context) {
        let meter = Arc::<Mutex<Meter>>::default();
        let screen = Self { py, meter: meter.clone(), shown: Instant::now(), line: None };
        // No worker waits for another's report.
        (
            screen,
            context.on_progress(move |progress| _ = meter.try_lock().map(|mut meter| meter.update(progress))),
        )
    }

    /// Shows the latest report, if it is time to.
    pub fn refresh(&mut self) -> PyResult<()> {
        if self.shown.elapsed() < REFRESH {
            return Ok(());
        }
        self.shown = Instant::now();
        let line = match &mut self.line {
            Some(line) => line,
            none => none.insert(self.py.import("textmill._progress")?.call_method0("Line")?),
        };
        let width = line.call_method0("width")?.extract()?;
        let text = self.meter.lock().ok().and_then(|meter| meter.line(width));
        line.call_method1("show", (text.unwrap_or_default(),)).map(drop)
    }

    /// Takes the line off the screen.
    pub fn clear(self) -> PyResult<()> {
        self.line.map_or(Ok(()), |line| line.call_method1("show", ("",)).map(drop))
    }
}
