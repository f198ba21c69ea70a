//! One request, and whether its failure is worth another try.

use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use ureq::http::{Method, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};

use super::{drive, url};
use crate::input::{Input, Reader};
use crate::{Context, Error, ErrorKind, Result, Step};

const ROUNDS: u32 = 4;
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
/// The hub counts requests in windows of five minutes.
const LONGEST_RATE_LIMIT: Duration = Duration::from_secs(301);
const MAX_REDIRECTS: u32 = 10;
const TIMED_OUT: &str = "timed out";
const POLL: Duration = Duration::from_millis(50);

/// Why an address did not give its file.
pub(super) enum Miss {
    /// Another try would end the same way.
    Lasting(String),
    /// Another try may work, after this long at least.
    Passing(String, Duration),
    /// No other address would help: the disk is full, or the work was cancelled.
    Fatal(Error),
}

impl From<Error> for Miss {
    fn from(error: Error) -> Self {
        if error.kind() == ErrorKind::Input {
            Self::Lasting(error.message().into())
        } else {
            Self::Fatal(error)
        }
    }
}

impl From<ureq::Error> for Miss {
    fn from(error: ureq::Error) -> Self {
        use io::ErrorKind::{
            BrokenPipe, ConnectionAborted, ConnectionRefused, ConnectionReset, TimedOut, UnexpectedEof,
        };
        use ureq::Error::{
            BadUri, ConnectionFailed, Http, Io, Protocol, RequireHttpsOnly, Timeout, TooManyRedirects,
        };
        let passing = |cause: String| Self::Passing(cause, Duration::ZERO);
        match error {
            Timeout(_) => passing(TIMED_OUT.into()),
            ConnectionFailed => passing("could not connect".into()),
            Io(cause) => match cause.kind() {
                BrokenPipe | ConnectionAborted | ConnectionRefused | ConnectionReset | TimedOut
                | UnexpectedEof => passing(cause.to_string()),
                // An unknown host and an untrusted certificate both end here.
                _ => Self::Lasting(cause.to_string()),
            },
            // The library's own words for these can quote an address, secrets and all.
            RequireHttpsOnly(_) => Self::Lasting("redirects from https to http".into()),
            TooManyRedirects => Self::Lasting(format!("too many redirects: over {MAX_REDIRECTS}")),
            BadUri(_) | Http(_) | Protocol(_) => Self::Lasting("the answer is not valid HTTP".into()),
            other => Self::Lasting(other.to_string()),
        }
    }
}

impl Miss {
    /// The failure of a read from [`Response::body`].
    pub fn of_read(cause: io::Error) -> Self {
        cause.downcast::<Error>().map_or_else(|cause| ureq::Error::from(cause).into(), Self::Fatal)
    }

    /// The cause in words, unless it should end all work.
    pub fn cause(self) -> Result<String> {
        match self {
            Self::Lasting(cause) | Self::Passing(cause, _) => Ok(cause),
            Self::Fatal(error) => Err(error),
        }
    }
}

pub(super) struct Response(ureq::http::Response<ureq::Body>);

/// Asks for `url`. Unless a digest will vouch for the bytes, https may not lead to http.
pub(super) fn get(
    url: &str,
    headers: Vec<(&'static str, String)>,
    is_pinned: bool,
    context: &Context,
) -> Result<Response, Miss> {
    follow(Method::GET, url, &headers, is_pinned, context)
}

/// Asks the hub about `url`. A redirect that leaves the hub, or tells of the file, is the answer.
pub(super) fn head(url: &str, context: &Context) -> Result<Response, Miss> {
    follow(Method::HEAD, url, &[], false, context)
}

/// Follows Drive's forms, and the hub's redirects, so that the token goes along within its origin and no further.
fn follow(
    method: Method,
    url: &str,
    headers: &[(&'static str, String)],
    is_pinned: bool,
    context: &Context,
) -> Result<Response, Miss> {
    let https_only = !is_pinned && url::parse(url).is_some_and(|uri| uri.scheme_str() == Some("https"));
    let mut url = url.to_owned();
    for _ in 0..=MAX_REDIRECTS {
        let response = send(&method, &url, headers, https_only, context)?;
        if drive::is_page(&url, &response) {
            url = url::join(&url, &drive::confirm(response, context)?);
            continue;
        }
        let Some(location) = response.header("location").filter(|_| response.status().is_redirection())
        else {
            return Ok(response);
        };
        url = url::join(&url, location);
        if method == Method::HEAD && (response.header("x-linked-etag").is_some() || !is_hub(&url, context)) {
            return Ok(response);
        }
    }
    Err(ureq::Error::TooManyRedirects.into())
}

fn is_hub(url: &str, context: &Context) -> bool {
    url::origin(url).is_some_and(|origin| Some(origin) == url::origin(context.hub.base()))
}

fn send(
    method: &Method,
    url: &str,
    headers: &[(&'static str, String)],
    https_only: bool,
    context: &Context,
) -> Result<Response, Miss> {
    let is_hub = is_hub(url, context);
    if context.offline {
        return Err(Miss::Lasting("not tried, since TEXTMILL_OFFLINE forbids the network".into()));
    } else if is_hub && context.hub.offline {
        return Err(Miss::Lasting("not tried, since HF_HUB_OFFLINE forbids the hub".into()));
    }
    let uri = url::parse(url).ok_or_else(|| Miss::Lasting("not a valid http or https address".into()))?;
    let timeout = Some(context.timeout);
    let config = ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .https_only(https_only)
        .max_redirects(if is_hub { 0 } else { MAX_REDIRECTS })
        .http_status_as_error(false)
        .user_agent(concat!("textmill/", env!("CARGO_PKG_VERSION")))
        .accept_encoding("identity")
        .timeout_resolve(timeout)
        .timeout_connect(timeout)
        .timeout_per_read(timeout)
        .build();
    let agent = config.new_agent();
    let mut request = if method == Method::HEAD { agent.head(uri) } else { agent.get(uri) };
    if let Some(token) = context.hub.token.as_ref().filter(|_| is_hub) {
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Miss::Lasting(
                "the hub's token holds a space or an odd character; check HF_TOKEN".into(),
            ));
        }
        request = request.header("authorization", format!("Bearer {token}"));
    }
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));

    // The call cannot be interrupted, so it has a thread that a cancel leaves behind.
    let (sender, answer) = mpsc::channel();
    std::thread::spawn(move || drop(sender.send(request.call())));
    loop {
        context.check()?;
        match answer.recv_timeout(POLL) {
            Ok(response) => return Ok(Response(response?)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Miss::Lasting("the request broke down".into()));
            }
        }
    }
}

impl Response {
    pub fn status(&self) -> StatusCode {
        self.0.status()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.0.headers().get(name)?.to_str().ok()
    }

    fn date(&self, name: &str) -> Option<SystemTime> {
        httpdate::parse_http_date(self.header(name)?).ok()
    }

    pub fn len(&self) -> Option<u64> {
        self.0.body().content_length()
    }

    /// Where a partial answer starts, and the size of the whole.
    pub fn range(&self) -> Option<(u64, u64)> {
        let (start, rest) = self.header("content-range")?.strip_prefix("bytes ")?.split_once('-')?;
        Some((start.parse().ok()?, rest.split_once('/')?.1.parse().ok()?))
    }

    /// What tells this version of the file from any other: a strong tag, or a date whose second has passed.
    pub fn validator(&self) -> Option<String> {
        let is_settled =
            || self.date("last-modified").zip(self.date("date")).is_some_and(|(then, now)| then < now);
        match self.header("etag") {
            Some(tag) => (!tag.starts_with("W/")).then_some(tag),
            None => self.header("last-modified").filter(|_| is_settled()),
        }
        .map(String::from)
    }

    /// The page that follows this one, which is the answer to `url`.
    pub fn next_page(&self, url: &str) -> Option<String> {
        let links = self.0.headers().get_all("link").iter().flat_map(|links| links.to_str());
        let mut links = links.flat_map(|links| links.split('<')).filter_map(|link| link.split_once('>'));
        links
            .find(|(_, rest)| rest.replace('"', "").contains("rel=next"))
            .map(|(link, _)| url::join(url, link))
    }

    /// The seconds until the hub counts requests afresh.
    fn rate_limit(&self) -> Option<Duration> {
        let mut parts = self.header("ratelimit").filter(|_| self.status() == 429)?.split([';', ',']);
        parts.find_map(|part| part.trim().strip_prefix("t=")?.parse().ok()).map(Duration::from_secs)
    }

    /// The failure that this answer is, for one who wanted another.
    pub fn refusal(&self) -> Miss {
        let meaning = match self.header("x-error-code") {
            Some("RepoNotFound") => "no such repository, or a private one that needs HF_TOKEN",
            Some("RevisionNotFound") => "no such revision",
            Some("EntryNotFound") => "no such file",
            Some("GatedRepo") => "the repository is gated; accept its terms on its page, and set HF_TOKEN",
            Some("EgressLimitReached") => "the repository's download allowance is used up",
            _ if self.rate_limit().is_some() => "the rate limit is reached; a token in HF_TOKEN raises it",
            _ if self.status() == 401 && self.header("x-error-message").is_some() => {
                "no such repository, or a private one; check the name and HF_TOKEN"
            }
            _ => "",
        };
        let status = format!("HTTP {}", self.status());
        let cause = if meaning.is_empty() { status } else { format!("{meaning} ({status})") };
        let longest = self.rate_limit().map_or(LONGEST_RETRY_AFTER, |_| LONGEST_RATE_LIMIT);
        let seconds =
            self.header("retry-after").and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
        let until_date = || self.date("retry-after")?.duration_since(SystemTime::now()).ok();
        match (self.status().as_u16(), self.rate_limit().or(seconds).or_else(until_date).unwrap_or_default())
        {
            (408 | 429 | 500 | 502..=504, wait) if wait <= longest => Miss::Passing(cause, wait),
            (408 | 429 | 500 | 502..=504, wait) => {
                Miss::Lasting(format!("{cause}; try again in {} s", wait.as_secs()))
            }
            _ => Miss::Lasting(cause),
        }
    }

    /// The bytes as they were sent. Waiting for them ends when `context` is cancelled.
    pub fn body(self, context: &Context) -> Result<Reader> {
        Input::stream("the download", Box::new(self.0.into_body().into_reader()), context).open_raw()
    }
}

/// Tries each source that `is_wanted`, then goes round again to those whose failure may pass.
///
/// So a host that is down delays no mirror. Returns the last cause for each source that failed.
pub(super) fn in_turn<'a, S>(
    sources: &'a [S],
    context: &Context,
    is_wanted: impl Fn(&S) -> bool,
    mut attempt: impl FnMut(&S) -> Result<(), Miss>,
) -> Result<Vec<(&'a S, String)>> {
    let mut states = vec![(Some(Instant::now()), None::<String>); sources.len()];
    let first_pause = (context.timeout / 30).min(Duration::from_millis(500));
    for round in 0..ROUNDS {
        for (source, (next_try, cause)) in sources.iter().zip(&mut states) {
            let Some(time) = next_try.take().filter(|_| is_wanted(source)) else { continue };
            while let Some(left) = time.checked_duration_since(Instant::now()) {
                context.report(Step::Retry, cause.as_deref().unwrap_or_default(), 0, None)?;
                std::thread::sleep(left.min(POLL));
            }
            let miss = attempt(source).err();
            // A host that says nothing at all costs a whole time-out a try, so it gets only two.
            if let Some(Miss::Passing(cause, wait)) = &miss
                && (round == 0 || cause != TIMED_OUT)
            {
                *next_try = Some(Instant::now() + (*wait).max(first_pause * (1 << round)));
            }
            *cause = miss.map(Miss::cause).transpose()?;
        }
    }
    Ok(sources.iter().zip(states).filter_map(|(source, (_, cause))| Some((source, cause?))).collect())
}
