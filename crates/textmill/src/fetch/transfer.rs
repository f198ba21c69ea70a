//! Downloading one address to its end, through cuts and across processes.
//!
//! A download grows in its process's own folder, and a hard link among the partial downloads outlives that
//! process. The next one copies from the link. Since a file has one writer, who only appends, no lock is needed.

use std::io::{self, Read, Write};
use std::time::Duration;

use fs_err::File;

use super::http::{self, Miss, Response};
use super::kept::Draft;
use super::url;
use crate::cache::{Aside, Bucket, Label, key};
use crate::{Context, Error, ErrorKind, Result, Step};

pub(super) struct Transfer<'a> {
    pub url: &'a str,
    /// What the cache lists it under.
    pub owner: &'a str,
    pub name: &'a str,
    /// Whether a digest will vouch for the bytes.
    pub is_pinned: bool,
    pub max_size: u64,
    /// A copy at hand, which spares the download if the server's is the same.
    pub cached: Option<&'a Label>,
    pub context: &'a Context,
}

/// The bytes of one version of the file, so far.
#[derive(Default)]
struct Prefix {
    validator: Option<String>,
    total: Option<u64>,
    len: u64,
    /// An earlier download that holds them.
    earlier: Option<File>,
    draft: Option<Draft>,
    is_joined: bool,
}

impl Transfer<'_> {
    /// Downloads the file and hands it to `accept`, unless the cached copy is current.
    pub fn run(&self, accept: impl FnOnce(Draft) -> Result<(), Miss>) -> Result<(), Miss> {
        let mut prefix = self.recover().unwrap_or_default();
        let outcome = self.complete(&mut prefix).and_then(|draft| match draft.map_or(Ok(()), accept) {
            // The fault may lie in the part that was kept, so start afresh.
            Err(Miss::Lasting(cause)) if prefix.is_joined => {
                forget(self.url, self.context);
                Err(Miss::Passing(cause, Duration::ZERO))
            }
            outcome => outcome,
        });
        match &outcome {
            Err(Miss::Passing(..)) => {}
            Err(Miss::Fatal(error)) if error.kind() == ErrorKind::Interrupted => {}
            // With no network, or no answer from the server, nothing is known against the kept part.
            Err(Miss::Lasting(_)) if prefix.earlier.is_some() => {}
            _ => forget(self.url, self.context),
        }
        outcome
    }

    fn complete(&self, prefix: &mut Prefix) -> Result<Option<Draft>, Miss> {
        let mut furthest = prefix.len;
        loop {
            self.context.report(Step::Download, self.name, prefix.len, prefix.total)?;
            let resumes = prefix.len > 0 && self.can_resume(prefix);
            let response = http::get(self.url, self.headers(prefix, resumes), self.is_pinned, self.context)?;
            let is_current = |cached: &Label| {
                cached.validator.is_some()
                    && (&cached.validator, cached.size) == (&response.validator(), response.len())
            };
            match response.status().as_u16() {
                304 if !resumes && self.cached.is_some_and(|cached| cached.validator.is_some()) => {
                    return Ok(None);
                }
                200 if self.cached.is_some_and(is_current) => return Ok(None),
                200 => {
                    *prefix =
                        Prefix { validator: response.validator(), total: response.len(), ..Prefix::default() }
                }
                206 if resumes && prefix.is_continued_by(&response) => {
                    prefix.total = response.range().map(|(_, total)| total);
                    prefix.is_joined = true;
                }
                206 | 416 if resumes => {
                    *prefix = Prefix::default();
                    continue;
                }
                _ => return Err(response.refusal()),
            }
            match self.receive(response, prefix) {
                // A try that got further is no failure, however often the line drops.
                Err(Miss::Passing(..)) if prefix.len > furthest && self.can_resume(prefix) => {
                    furthest = prefix.len
                }
                outcome => return outcome.map(|()| prefix.draft.take()),
            }
        }
    }

    fn can_resume(&self, prefix: &Prefix) -> bool {
        self.is_pinned || prefix.validator.is_some()
    }

    fn headers(&self, prefix: &Prefix, resumes: bool) -> Vec<(&'static str, String)> {
        if resumes {
            let condition = prefix.validator.clone().map(|validator| ("if-range", validator));
            return condition.into_iter().chain([("range", format!("bytes={}-", prefix.len))]).collect();
        }
        // Dates are compared here instead, since a server calls a file that was swapped for an older one unmodified.
        let tag = self.cached.and_then(|cached| cached.validator.clone()).filter(|tag| tag.starts_with('"'));
        tag.map(|tag| ("if-none-match", tag)).into_iter().collect()
    }

    fn receive(&self, response: Response, prefix: &mut Prefix) -> Result<(), Miss> {
        let too_large =
            || Miss::Lasting(format!("sends over {} bytes, far more than the recipe says", self.max_size));
        if prefix.total.is_some_and(|total| total > self.max_size) {
            return Err(too_large());
        }
        let draft = prefix.draft.take().map_or_else(|| self.start(prefix), Ok)?;
        let draft = prefix.draft.insert(draft);
        let mut body = response.body(self.context)?;
        let mut buffer = vec![0; 1 << 17];
        let cause = loop {
            self.context.report(Step::Download, self.name, prefix.len, prefix.total)?;
            match body.read(&mut buffer) {
                Ok(0) if prefix.total.is_none_or(|total| total == prefix.len) => return Ok(()),
                Ok(0) => break "the answer has another length".into(),
                Ok(len) if prefix.len + len as u64 > self.max_size => return Err(too_large()),
                Ok(len) => {
                    draft.file.write_all(&buffer[..len]).map_err(Error::writing)?;
                    prefix.len += len as u64;
                }
                Err(cause) => break Miss::of_read(cause).cause()?,
            }
        };
        let total = prefix.total.map(|total| format!(" of {total}")).unwrap_or_default();
        Err(Miss::Passing(format!("cut short after {}{total} bytes: {cause}", prefix.len), Duration::ZERO))
    }

    /// A file of this process's own that holds `prefix`.
    fn start(&self, prefix: &mut Prefix) -> Result<Draft> {
        let mut draft = Draft::new(Bucket::Downloads, self.owner, self.name, self.context)?;
        draft.label.validator = prefix.validator.clone();
        if let Some(earlier) = prefix.earlier.take() {
            let mut copied = 0;
            while copied < prefix.len {
                let mut step = (&earlier).take((prefix.len - copied).min(1 << 24));
                match io::copy(&mut step, &mut draft.file).map_err(Error::writing)? {
                    0 => return Err(Error::store(format!("{} shrank", earlier.path().display()))),
                    len => copied += len,
                }
                self.context.report(Step::Download, self.name, copied, prefix.total)?;
            }
        }
        if self.can_resume(prefix) {
            // On a file system with no hard links, a later process starts from the beginning.
            let _ = self.share(&draft, prefix);
        }
        Ok(draft)
    }

    fn share(&self, draft: &Draft, prefix: &Prefix) -> Result<()> {
        let bucket = self.context.cache().bucket(Bucket::Partial);
        let aside = Aside::new_in(&bucket)?;
        // Named by its version, so that one entry's label is never read with another's bytes.
        let file = key(&(&prefix.validator, prefix.total));
        fs_err::hard_link(draft.path(), aside.path().join(&file)).map_err(Error::writing)?;
        Label { file, size: prefix.total, ..draft.label.clone() }.write(aside.path())?;
        aside.publish(&bucket.join(key(&url::identity(self.url))), |_| Ok(false))
    }

    fn recover(&self) -> Option<Prefix> {
        let entry = self.context.cache().bucket(Bucket::Partial).join(key(&url::identity(self.url)));
        let Label { file, size: total, validator, .. } = Label::read(&entry)?;
        let earlier = File::open(entry.join(file)).ok()?;
        // Of a whole file, ask for the last byte again, which has the server vouch for the rest.
        let len = earlier.metadata().ok()?.len().min(total.unwrap_or(u64::MAX).saturating_sub(1));
        Some(Prefix { validator, total, len, earlier: Some(earlier), ..Prefix::default() })
    }
}

impl Prefix {
    fn is_continued_by(&self, response: &Response) -> bool {
        let fits = |(start, total)| start == self.len && self.total.is_none_or(|known| known == total);
        let is_other_version =
            self.validator.as_ref().zip(response.validator()).is_some_and(|(a, b)| *a != b);
        response.range().is_some_and(fits) && !is_other_version
    }
}

/// Drops what was kept of a download from `url`.
pub(super) fn forget(url: &str, context: &Context) {
    let _ = fs_err::remove_dir_all(context.cache().bucket(Bucket::Partial).join(key(&url::identity(url))));
}
