//! What a failed download leaves in a file's place.

/// Describes `head`, a file's first bytes, if it is a Git LFS pointer.
pub(crate) fn lfs_pointer(head: &[u8]) -> Option<&'static str> {
    head.starts_with(b"version https://git-lfs.github.com/spec/")
        .then_some("a Git LFS pointer, not the file that it points to")
}

/// Describes `head`, a file's first bytes, if it is a server's message.
///
/// A corpus can be HTML too, so ask only about a file that should be something else.
pub(crate) fn error_page(head: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(head);
    let lower = text.to_ascii_lowercase();
    let element = |name: &str| {
        let start = lower.find(&format!("<{name}>"))? + name.len() + 2;
        let len = lower[start..].find('<')?;
        Some(format!(" ({})", text[start..start + len].trim()))
    };
    let start = lower.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']);
    let (language, reason) = if !start.starts_with('<') {
        return None;
    } else if start.contains("<html") || start.starts_with("<!doctype html") {
        ("HTML", element("title"))
    } else if start.contains("<error>") {
        ("XML", element("code"))
    } else {
        return None;
    };
    Some(format!("an {language} error page{}, not the data", reason.unwrap_or_default()))
}
