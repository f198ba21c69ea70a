//! Google Drive, which answers a large file's address with a form to confirm, and a refusal with status 200.

use std::io::Read;

use super::http::{Miss, Response};
use super::url;
use crate::{Context, Result};

/// Whether `response`, the answer to `url`, is a page of Drive's in place of the file.
pub(super) fn is_page(url: &str, response: &Response) -> bool {
    let is_drive = url::parse(url).is_some_and(|uri| {
        let has_id = uri.query().unwrap_or_default().split('&').any(|part| part.starts_with("id="));
        has_id && ["/uc", "/download"].iter().any(|end| uri.path().ends_with(end))
    });
    is_drive
        && response.status() == 200
        && response.header("content-disposition").is_none()
        && response.header("content-type").is_some_and(|kind| kind.starts_with("text/html"))
}

/// Where the page's form leads, or else why the file is refused.
pub(super) fn confirm(page: Response, context: &Context) -> Result<String, Miss> {
    let mut html = Vec::new();
    page.body(context)?.take(1 << 20).read_to_end(&mut html).map_err(Miss::of_read)?;
    link_in(&String::from_utf8_lossy(&html))
}

pub(super) fn link_in(html: &str) -> Result<String, Miss> {
    // Each tag, with the text that follows it.
    let tags = || html.split('<').filter_map(|rest| rest.split_once('>'));
    let is = |name, value: &'static str| {
        move |(tag, _): &(&str, &str)| attribute(tag, name).as_deref() == Some(value)
    };

    let mut form =
        tags().skip_while(|tag| !is("id", "download-form")(tag)).take_while(|(tag, _)| *tag != "/form");
    let Some(mut link) = form.next().and_then(|(tag, _)| attribute(tag, "action")) else {
        let reason =
            tags().find(is("class", "uc-error-subcaption")).or(tags().find(|(tag, _)| *tag == "title"));
        let reason = reason.map(|(_, text)| format!(" ({})", unescape(text.trim()))).unwrap_or_default();
        return Err(Miss::Lasting(format!("the answer is an HTML error page{reason}, not the data")));
    };
    for (tag, _) in form.filter(is("type", "hidden")) {
        let [name, value] =
            ["name", "value"].map(|of| url::encode_segment(&attribute(tag, of).unwrap_or_default()));
        link += &format!("{}{name}={value}", if link.contains('?') { '&' } else { '?' });
    }
    Ok(link)
}

fn attribute(tag: &str, name: &str) -> Option<String> {
    Some(unescape(tag.split_once(&format!(" {name}=\""))?.1.split_once('"')?.0))
}

fn unescape(html: &str) -> String {
    html.replace("&#39;", "'").replace("&amp;", "&")
}
