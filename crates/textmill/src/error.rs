//! One error type: what went wrong and where, with advice kept apart as a hint.

use std::{fmt, io};

/// The result of anything that textmill does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A source is missing, or does not hold what it should.
    Input,
    /// A file could not be fetched, or failed its digest.
    Download,
    /// A store or the cache is damaged, or cannot be written.
    Store,
    /// The call is wrong, whatever the data.
    Argument,
    /// The work was cancelled.
    Interrupted,
}

/// A failure, in words that are safe to print to a terminal.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
}

impl Error {
    /// An error of the given kind.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: printable(&message.to_string()), hint: None }
    }

    /// An [`ErrorKind::Input`] error.
    pub fn input(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    /// An [`ErrorKind::Download`] error.
    pub fn download(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Download, message)
    }

    /// An [`ErrorKind::Store`] error.
    pub fn store(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Store, message)
    }

    /// An [`ErrorKind::Argument`] error.
    pub fn argument(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Argument, message)
    }

    /// A failure to write to a store or the cache.
    pub(crate) fn writing(cause: io::Error) -> Self {
        use io::ErrorKind::{FileTooLarge, PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        let error = Self::store(&cause);
        match cause.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => error.with_hint(
                "the disk is full: free some space, or choose another with --out or TEXTMILL_CACHE",
            ),
            PermissionDenied | ReadOnlyFilesystem => {
                error.with_hint("choose a folder that you may write to with --out or TEXTMILL_CACHE")
            }
            _ => error,
        }
    }

    /// Adds what to do next.
    pub fn with_hint(mut self, hint: impl fmt::Display) -> Self {
        self.hint = Some(printable(&hint.to_string()));
        self
    }

    /// What the error is about.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What went wrong, and where.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do next.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "\nhint: {hint}"))
    }
}

impl std::error::Error for Error {}

/// Escapes the control characters in `text`, line feeds aside, so that a terminal shows them rather than obeys them.
/// Those that turn the direction of the text after them count too.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let turns = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() && c != '\n' || turns { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// At most `len` characters of `text`, and `…` if there were more.
pub fn shortened(text: &str, len: usize) -> String {
    text.char_indices().nth(len).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}
