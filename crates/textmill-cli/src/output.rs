//! Results on stdout, messages on stderr, and how both are laid out.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use clap::builder::styling::AnsiColor;
use console::{Alignment, measure_text_width, pad_str};
use indicatif::{DecimalBytes, HumanCount};
use serde_json::Value;
use textmill::{Error, ErrorKind, Result, printable};

use crate::progress;

/// Standard output, for whole pieces of UTF-8.
pub struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        progress::clear();
        let mut stdout = io::stdout().lock();
        if !stdout.is_terminal() {
            return stdout.write(bytes).map_err(named);
        }
        // JSON leaves these control characters as they are, and a terminal would obey them.
        let written = String::from_utf8_lossy(bytes).chars().try_for_each(|c| match c {
            '\u{7f}'..='\u{9f}' => write!(stdout, "\\u{:04x}", u32::from(c)),
            _ => write!(stdout, "{c}"),
        });
        written.map(|()| bytes.len()).map_err(named)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush().map_err(named)
    }
}

/// A failed write to stdout, told apart from one to a store.
pub fn named(cause: io::Error) -> io::Error {
    match cause.kind() {
        io::ErrorKind::BrokenPipe | io::ErrorKind::Interrupted => cause,
        _ => io::Error::other(format!("cannot write to standard output: {cause}")),
    }
}

/// What came of a write to stdout. A reader that has had enough is no failure.
pub fn written(result: io::Result<()>) -> Result<()> {
    match result.and_then(|()| Stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Error::store(cause)),
        _ => Ok(()),
    }
}

pub fn print(text: &str) -> Result<()> {
    written(Stdout.write_all(text.as_bytes()))
}

pub fn print_json(value: &Value) -> Result<()> {
    print(&format!("{value}\n"))
}

/// Prints a line to stderr. Should that fail, there is nowhere left to say so.
pub fn note(line: &str) {
    progress::clear();
    let _ = writeln!(anstream::stderr(), "{line}");
}

pub fn report(error: &Error) {
    if error.kind() == ErrorKind::Interrupted {
        return note("interrupted; nothing was left half-written");
    }
    let [red, cyan] = [AnsiColor::Red, AnsiColor::Cyan].map(|colour| colour.on_default().bold());
    note(&format!("{red}error:{red:#} {}", error.message()));
    if let Some(hint) = error.hint() {
        note(&format!("{cyan}hint:{cyan:#} {hint}"));
    }
}

/// Someone else's text, as one line that a terminal only shows.
pub fn shown(text: impl Display) -> String {
    printable(&text.to_string()).replace('\n', "\\n")
}

/// `n` with commas between its thousands.
pub fn count(n: u64) -> String {
    HumanCount(n).to_string()
}

pub fn size(bytes: u64) -> String {
    DecimalBytes(bytes).to_string()
}

/// Lines of `rows` in columns, of which those in `numeric` are set to the right. Cells are escaped.
pub fn table(numeric: &[usize], rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>) -> String {
    let rows = Vec::from_iter(rows.into_iter().map(|row| Vec::from_iter(row.into_iter().map(shown))));
    let width = |column| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| measure_text_width(cell)).max()
    };
    let widths = Vec::from_iter((0..).map_while(width));
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            let side = if numeric.contains(&column) { Alignment::Right } else { Alignment::Left };
            format!("{}  ", pad_str(cell, width, side, None))
        });
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

/// As [`table`], under a line of headings.
pub fn titled<const N: usize>(
    headings: [&str; N],
    numeric: &[usize],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    table(numeric, std::iter::once(headings.map(String::from)).chain(rows))
}

/// Names and values, a pair a line, without those whose value is empty.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, String)>) -> String {
    table(
        &[],
        facts.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| [name.into(), value]),
    )
}

#[test]
fn columns_line_up_under_wide_and_combining_characters() {
    let rows = [["訓練", "1"], ["e\u{301}", "22"], ["train", "三"]].map(|row| row.map(String::from));
    assert_eq!(table(&[1], rows), "訓練    1\ne\u{301}      22\ntrain  三\n");
}
