//! Addresses, which may hold secrets: a password, or a signed query.

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use ureq::http::Uri;

/// What people paste into an address, and a request line cannot carry.
const UNSAFE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');
const UNSAFE_IN_NAME: &AsciiSet = &UNSAFE.add(b'%').add(b'?').add(b'#');
const UNSAFE_IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Whether a source's `name` is meant as an http or https address, valid or not.
pub(crate) fn is_address(name: &str) -> bool {
    name.starts_with("https://") || name.starts_with("http://")
}

/// `url` as a request's target, if it is a valid http or https address.
pub(super) fn parse(url: &str) -> Option<Uri> {
    let uri: Uri = utf8_percent_encode(url.trim(), UNSAFE).to_string().parse().ok()?;
    // A password with a slash in it reads as a port.
    let port = host_and_port(&uri).strip_prefix(uri.host()?)?;
    let has_valid_port = port.is_empty() || port.strip_prefix(':')?.parse::<u16>().is_ok();
    (matches!(uri.scheme_str(), Some("http" | "https")) && has_valid_port).then_some(uri)
}

fn host_and_port(uri: &Uri) -> &str {
    uri.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default()
}

/// `url` without its credentials and query, unless it is the catalog's, fit to print or save.
pub fn redacted(url: &str) -> String {
    let Some(uri) = parse(url) else {
        return if url.starts_with("hf://datasets/") { url } else { "the address" }.into();
    };
    let query = match uri.query() {
        Some(_) if crate::catalog::has_address(url) => return url.into(),
        Some(_) => "?…",
        None => "",
    };
    format!("{}://{}{}{query}", uri.scheme_str().unwrap_or_default(), host_and_port(&uri), uri.path())
}

/// All of `url` that says which file it is. The password is left out, since a digest of it could be guessed.
pub(super) fn identity(url: &str) -> (String, Option<String>, Option<String>) {
    let uri = parse(url).unwrap_or_default();
    let user = uri.authority().and_then(|authority| authority.as_str().rsplit_once('@')?.0.split(':').next());
    (redacted(url), user.map(String::from), uri.query().map(String::from))
}

/// The last segment of the path of `url`, decoded.
pub(super) fn last_segment(url: &str) -> String {
    let uri = parse(url).unwrap_or_default();
    percent_decode_str(uri.path()).decode_utf8_lossy().rsplit('/').next().unwrap_or_default().into()
}

/// `text` as one segment of a path, or one value of a query.
pub(super) fn encode_segment(text: &str) -> String {
    utf8_percent_encode(text, UNSAFE_IN_SEGMENT).to_string()
}

pub(super) fn encode_path(path: &str) -> String {
    path.split('/').map(encode_segment).collect::<Vec<_>>().join("/")
}

/// The scheme, host and port of `url`.
pub(super) fn origin(url: &str) -> Option<String> {
    let uri = parse(url)?;
    Some(format!("{}://{}", uri.scheme_str()?, host_and_port(&uri)).to_lowercase())
}

/// The address that `link` leads to from the page `url`.
pub(super) fn join(url: &str, link: &str) -> String {
    let page = url.split('?').next().unwrap_or_default();
    match link.as_bytes() {
        _ if origin(link).is_some() => link.into(),
        [b'/', b'/', ..] => format!("{}:{link}", page.split(':').next().unwrap_or_default()),
        [b'/', ..] => origin(url).unwrap_or_default() + link,
        [b'?', ..] => format!("{page}{link}"),
        _ => format!("{}/{link}", page.rsplit_once('/').unwrap_or_default().0),
    }
}

/// The address of the file `name` on `mirror`.
pub(super) fn on_mirror(mirror: &str, name: &str) -> String {
    let (folder, query) = mirror.split_at(mirror.find('?').unwrap_or(mirror.len()));
    format!("{}/{}{query}", folder.trim_end_matches('/'), utf8_percent_encode(name, UNSAFE_IN_NAME))
}

#[test]
fn a_password_is_never_shown_as_a_host_or_a_port() {
    for password in ["hunter2/x", "hunter2#x", "hunter2[a]:2#x"] {
        assert_eq!(redacted(&format!("https://me:{password}@host/a")), "the address");
    }
    assert_eq!(redacted("https://me:hunter2@[::1]:80/a"), "https://[::1]:80/a");
}
