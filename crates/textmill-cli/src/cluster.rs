//! `plan` and `step`, and `prepare --engine ray`, which is those two with Ray between them.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::json;
use textmill::{Context, Error, Options, Prepared, Result, Source, Stage};

use crate::args::Step;
use crate::output::{print, print_json};
use crate::{progress, summary};

pub fn plan(sources: impl Iterator<Item = Source>, options: &Options, context: &Context) -> Result<()> {
    print_json(&json!(textmill::plan(sources, options, context)?))
}

pub fn step(Step { out, stage, parts, threads, json }: Step, context: &Context) -> Result<()> {
    if parts.is_empty() == matches!(stage, Stage::Scan | Stage::Finish) {
        return Err(Error::argument(
            "scan and finish take the numbers of some parts, and the other steps none",
        ));
    }
    match textmill::step(&out, stage, &parts, threads, context)? {
        Some(prepared) if json => print_json(&summary::json(&prepared)),
        Some(prepared) => print(&summary::text(&prepared)?),
        None => Ok(()),
    }
}

/// Ray is a Python library, so the Python package drives it. That package's script names its own interpreter.
pub fn on_ray(
    sources: impl Iterator<Item = Source>,
    options: &Options,
    context: &Context,
) -> Result<Prepared> {
    let planned = textmill::plan(sources, options, context)?;
    let out = options.out.as_deref().unwrap_or(Path::new(""));
    let python = std::env::var_os("TEXTMILL_PYTHON").unwrap_or("python3".into());
    progress::clear();
    let drive = || {
        let mut driver = Command::new(&python);
        driver.args(["-m", "textmill._ray"]).arg(std::path::absolute(out)?);
        // Results alone go to stdout, and Ray prints there.
        let mut driver = driver.stdin(Stdio::piped()).stdout(std::io::stderr()).spawn()?;
        let _ = writeln!(driver.stdin.as_mut().expect("it was piped"), "{}", json!(planned));
        // The driver ends when its input does, so it cannot outlive this process.
        loop {
            driver.stdin.take_if(|_| context.check().is_err());
            match driver.try_wait()? {
                Some(status) => return std::io::Result::Ok(status),
                None => std::thread::sleep(std::time::Duration::from_millis(20)),
            }
        }
    };
    let status = drive().map_err(|cause| {
        Error::argument(format!("cannot run {}: {cause}", python.display()))
            .with_hint("pip install 'textmill[ray]'")
    })?;
    if !status.success() {
        return Err(Error::input("the job on Ray did not end well")
            .with_hint("its finished parts are kept for the next run"));
    }
    Ok(textmill::step(out, Stage::Commit, &[], options.threads, context)?
        .expect("a commit returns its store"))
}
