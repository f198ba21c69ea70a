//! Telling whether some bytes are the file that a recipe describes.

use std::io::{self, Write};

use sha2::digest::DynDigest;

use crate::catalog::File;
use crate::input::{
    Input, error_page, fill, is_archive_name, is_compressed, lfs_pointer, peek, strip_compression,
};
use crate::{Context, Error, Result, Step};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Algorithm {
    Sha256,
    Sha1,
    Md5,
    /// A file's id in Git, which hashes its length too.
    GitSha1,
    GitSha256,
}

impl Algorithm {
    fn start(self, input: &Input) -> Box<dyn DynDigest> {
        let mut hasher: Box<dyn DynDigest> = match self {
            Self::Sha256 | Self::GitSha256 => Box::new(sha2::Sha256::default()),
            Self::Sha1 | Self::GitSha1 => Box::new(sha1::Sha1::default()),
            Self::Md5 => Box::new(md5::Md5::default()),
        };
        if matches!(self, Self::GitSha1 | Self::GitSha256) {
            hasher.update(format!("blob {}\0", input.size().unwrap_or_default()).as_bytes());
        }
        hasher
    }

    fn name(self) -> &'static str {
        match self {
            Self::Sha256 | Self::GitSha256 => "SHA-256",
            Self::Sha1 | Self::GitSha1 => "SHA-1",
            Self::Md5 => "MD5",
        }
    }
}

/// The strongest of the file's digests, in lower case.
pub(super) fn pin(file: &File) -> Option<(Algorithm, String)> {
    let digests =
        [(Algorithm::Sha256, &file.sha256), (Algorithm::Sha1, &file.sha1), (Algorithm::Md5, &file.md5)];
    digests.into_iter().find_map(|(algorithm, digest)| Some((algorithm, digest.as_ref()?.to_lowercase())))
}

/// Bytes that may be one of a recipe's files. Each kind of digest is taken once, and only when it is asked for.
pub(super) struct Candidate<'a> {
    pub input: Input,
    digests: Vec<(Algorithm, String)>,
    context: &'a Context,
}

impl<'a> Candidate<'a> {
    pub fn new(input: Input, context: &'a Context) -> Self {
        Self { input, digests: Vec::new(), context }
    }

    /// How these bytes differ from the size or digest of `file`, as the rest of a sentence.
    pub fn difference(&mut self, file: &File) -> Result<Option<String>> {
        if let Some((found, size)) = self.input.size().zip(file.size).filter(|(found, size)| found != size) {
            return Ok(Some(format!("has {found} bytes, not {size}")));
        }
        let Some((algorithm, expected)) = pin(file) else { return Ok(None) };
        let found = self.digest(algorithm)?;
        Ok((found != expected).then(|| format!("has the {} {found}, not {expected}", algorithm.name())))
    }

    /// Why these bytes cannot be `file`. With no digest to go by, they must at least be what its name promises.
    pub fn fault(&mut self, file: &File) -> Result<Option<String>> {
        let difference = self.difference(file)?;
        if difference.is_none() && file.is_pinned() {
            return Ok(None);
        }
        let fault = impostor(&self.head()?, &file.name).or(difference);
        Ok(fault.or(if is_archive_name(&file.name) && !self.is_archive() {
            Some("is not a zip or tar archive".into())
        } else if strip_compression(&file.name) != file.name && !self.is_compressed()? {
            Some("is not compressed, though its name says so".into())
        } else {
            None
        }))
    }

    /// Whether the bytes are an archive, whatever they are called.
    pub fn is_archive(&self) -> bool {
        self.input.clone().named("").is_archive().unwrap_or(false)
    }

    pub fn is_compressed(&self) -> Result<bool> {
        Ok(is_compressed(&self.head()?))
    }

    pub fn head(&self) -> Result<Vec<u8>> {
        Ok(peek(self.input.open_raw()?).map_err(|cause| self.input.failure(cause))?.0)
    }

    pub fn digest(&mut self, algorithm: Algorithm) -> Result<String> {
        if let Some((_, digest)) = self.digests.iter().find(|(taken, _)| *taken == algorithm) {
            return Ok(digest.clone());
        }
        let mut hasher = algorithm.start(&self.input);
        self.pump(Step::Verify, &mut io::sink(), std::slice::from_mut(&mut hasher))?;
        let digest = hex::encode(hasher.finalize());
        self.digests.push((algorithm, digest.clone()));
        Ok(digest)
    }

    /// Writes out the bytes, and fails unless they are still those whose digests were taken.
    pub fn copy(&self, to: &mut impl Write) -> Result<()> {
        let mut hashers: Vec<_> =
            self.digests.iter().map(|(algorithm, _)| algorithm.start(&self.input)).collect();
        self.pump(Step::Unpack, to, &mut hashers)?;
        if hashers
            .into_iter()
            .zip(&self.digests)
            .any(|(again, (_, digest))| hex::encode(again.finalize()) != *digest)
        {
            return Err(Error::input(format!("{} changed while it was read", self.input.name)));
        }
        Ok(())
    }

    fn pump(&self, step: Step, to: &mut impl Write, hashers: &mut [Box<dyn DynDigest>]) -> Result<()> {
        let mut reader = self.input.open_raw()?;
        let mut buffer = vec![0; 1 << 18];
        let mut done = 0;
        loop {
            let len = fill(&mut reader, &mut buffer).map_err(|cause| self.input.failure(cause))?;
            if len == 0 {
                return Ok(());
            }
            hashers.iter_mut().for_each(|hasher| hasher.update(&buffer[..len]));
            to.write_all(&buffer[..len]).map_err(Error::writing)?;
            done += len as u64;
            self.context.report(step, &self.input.name, done, self.input.size())?;
        }
    }
}

/// What stands in the place of the file `name`, going by its first bytes, as the rest of a sentence.
pub(super) fn impostor(head: &[u8], name: &str) -> Option<String> {
    let suffix = name.rsplit_once('.').map(|(_, suffix)| suffix.to_lowercase());
    let is_markup = matches!(suffix.as_deref(), Some("html" | "htm" | "xhtml" | "xml" | "sgm" | "sgml"));
    let what = head.is_empty().then_some("empty").or(lfs_pointer(head)).map(String::from);
    what.or_else(|| error_page(head).filter(|_| !is_markup)).map(|what| format!("is {what}"))
}
