//! The `textmill` command. [`run`] serves both the binary and the Python package's script.

mod args;
mod cache;
mod cluster;
mod completions;
mod corpora;
mod export;
mod output;
mod progress;
mod signals;
pub mod stats;
mod summary;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Parser;
use textmill::{Context, ErrorKind, Result, Source};

use crate::args::{Cat, Cli, Command, Engine};
use crate::output::{Stdout, note, print, print_json, shown};
pub use crate::progress::Meter;

const FAILED: u8 = 1;
const WRONG_CALL: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Runs a command line, whose first item is the program's name, and returns its exit code.
///
/// Meanwhile, Ctrl-C and SIGTERM cancel the work, and a second such signal ends the process.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let result = match Cli::try_parse_from(args) {
        Ok(cli) => watched(cli.command),
        Err(wrong) if wrong.use_stderr() => {
            let _ = wrong.print();
            return WRONG_CALL;
        }
        Err(help) => output::written(help.print().map_err(output::named)),
    };
    let Err(error) = result else { return 0 };
    output::report(&error);
    match error.kind() {
        ErrorKind::Argument => WRONG_CALL,
        ErrorKind::Interrupted => INTERRUPTED,
        _ => FAILED,
    }
}

fn watched(command: Command) -> Result<()> {
    let context = progress::watch(Context::from_env()?, matches!(command, Command::Cat(_)));
    let _signals = signals::cancel_on_signal(&context);
    // Ctrl-C also ends the program that feeds a pipe, and what comes of that is not the input's fault.
    execute(command, &context).map_err(|error| context.check().err().unwrap_or(error))
}

fn execute(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::Prepare { to: Some(_), engine: Engine::Ray, .. } => {
            Err(textmill::Error::argument("with --engine ray, --out is the store, so there can be no --to")
                .with_hint("run `textmill export` on that store afterwards"))
        }
        Command::Prepare { sources, json, options, to: Some(to), export, .. } => export::prepared(
            textmill::prepare_to(sources.into_iter().map(source), &options, to, &export, context)?,
            json,
        ),
        Command::Prepare { sources, json, options, engine, to: None, export } => {
            export.check_unset()?;
            let prepare = if engine == Engine::Ray { cluster::on_ray } else { textmill::prepare_with };
            let prepared = prepare(sources.into_iter().map(source), &options, context)?;
            if json { print_json(&summary::json(&prepared)) } else { print(&summary::text(&prepared)?) }
        }
        Command::Plan { sources, options } => {
            cluster::plan(sources.into_iter().map(source), &options, context)
        }
        Command::Step(arguments) => cluster::step(arguments, context),
        Command::Export(arguments) => export::run(arguments, context),
        Command::Cat(arguments) => cat(arguments, context),
        Command::Stats { store, html, json } => stats::run(&store, html.as_deref(), json, context),
        Command::Verify { store } => verify(&store, context),
        Command::List { json } => corpora::list(json, context),
        Command::Info { name, json } => corpora::info(&name, json, context),
        Command::Fetch { name, from: None } => corpora::download(&name, context),
        Command::Fetch { name, from: Some(from) } => corpora::adopt(&name, &from, context),
        Command::CheckLinks { name } => corpora::check_links(name.as_deref(), context),
        Command::Cache(command) => cache::execute(command, context),
        Command::Completions { shell } => completions::run(shell),
    }
}

/// An argument that is not UTF-8 can only be a path.
fn source(argument: OsString) -> Source {
    argument.into_string().map_or_else(|path| PathBuf::from(path).into(), Source::from)
}

fn cat(Cat { sources, split, limit, reading }: Cat, context: &Context) -> Result<()> {
    let sources = sources.into_iter().map(source);
    let dropped = textmill::cat(sources, &reading.0, split.as_deref(), limit, Stdout, context)?;
    if !dropped.is_empty() {
        note(&format!("dropped: {}", summary::reasons(&dropped)));
    }
    context.check()
}

fn verify(store: &Path, context: &Context) -> Result<()> {
    let corpus = textmill::open(store)?;
    corpus.verify(context)?;
    print(&format!("{} is sound; its fingerprint is {}\n", shown(store.display()), corpus.fingerprint()))
}
