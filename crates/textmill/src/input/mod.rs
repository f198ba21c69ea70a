//! Bytes to read, wherever they lie: in a file, in an archive, in memory or on a stream; compressed or not.

mod archive;
mod codec;
mod impostor;
mod slice;
mod stream;

use std::io::{self, Read, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use self::archive::ZipMember;
pub(crate) use self::archive::{Member, is_archive_name, is_sidecar, is_system_name};
pub(crate) use self::codec::{is_compressed, strip_compression};
pub(crate) use self::impostor::{error_page, lfs_pointer};
use self::slice::Backing;
pub(crate) use self::slice::Slice;
use crate::cache::{Stamp, Stamped};
use crate::{Checksum, Context, Error, Result, Step};

/// A source of bytes that can move between threads.
pub type Reader = Box<dyn Read + Send>;

/// A file's worth of bytes, with a name for messages and for telling its format.
#[derive(Clone)]
pub(crate) struct Input {
    pub name: Arc<str>,
    /// Whether the bytes are bare UTF-8 already, whatever their first few look like.
    pub is_decoded: bool,
    /// Differs for other bytes, and is the same on every machine that sees the file. A stream has none.
    pub version: Option<Checksum>,
    body: Body,
}

#[derive(Clone)]
enum Body {
    Slice(Slice),
    Zipped(Slice, ZipMember),
    Stream(Arc<Mutex<Option<Reader>>>),
}

impl Input {
    fn new(name: impl Into<Arc<str>>, body: Body) -> Self {
        Self { name: name.into(), is_decoded: false, version: None, body }
    }

    /// Marks these bytes as what `step` makes of those of version `parent`.
    fn made_of(self, parent: Option<Checksum>, step: impl std::fmt::Debug) -> Self {
        let version = parent.map(|mut version| {
            version.update(format!("{step:?}").as_bytes());
            version
        });
        Self { version, ..self }
    }

    /// The file at `path`. A pipe or a device is a stream.
    pub fn file(path: &Path, context: &Context) -> Result<Self> {
        // A path that is empty has no absolute form, and is refused as missing.
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        Ok(Self::stamped(path, absolute.into(), context)?.0)
    }

    /// As [`Self::file`], with its stamp unless it is a stream. It is opened by its `absolute` path, since the working
    /// folder may have changed by then.
    pub fn stamped(path: &Path, absolute: Arc<Path>, context: &Context) -> Result<(Self, Option<Stamped>)> {
        let name = path.to_string_lossy();
        let meta = fs_err::metadata(path).map_err(Error::input)?;
        if !meta.is_file() {
            let pipe = fs_err::File::open(path).map_err(Error::input)?;
            return Ok((Self::stream(&name, Box::new(pipe), context), None));
        }
        let file = Self::new(name, Body::Slice(Slice::whole(Backing::Path(absolute.clone()), meta.len())))
            .made_of(Some(Checksum::of(absolute.as_os_str().as_encoded_bytes())), Stamp::shared(&meta));
        Ok((file, Some((absolute, Stamp::new(&meta)))))
    }

    /// Bytes that are part of the program.
    pub fn embedded(name: &str, bytes: &'static [u8]) -> Self {
        let backing = Backing::Open(Arc::new(Mutex::new(io::Cursor::new(bytes))));
        Self::new(name, Body::Slice(Slice::whole(backing, bytes.len() as u64)))
            .made_of(Some(Checksum::of(bytes)), name)
    }

    /// The file of `size` bytes that `get` puts on disk, which it is asked to do at each opening. `version` tells it from any other.
    pub fn on_demand(
        name: &str,
        size: u64,
        version: impl std::fmt::Debug,
        get: impl Fn() -> Result<PathBuf> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, Body::Slice(Slice::whole(Backing::OnDemand(Arc::new(get)), size)))
            .made_of(Some(Checksum::default()), version)
    }

    /// Bytes that can be read only once. Waiting for them ends when `context` is cancelled.
    pub fn stream(name: &str, reader: Reader, context: &Context) -> Self {
        Self::once(name.into(), stream::read_ahead(reader, Some(context.clone())))
    }

    fn once(name: Arc<str>, reader: Reader) -> Self {
        Self::new(name, Body::Stream(Arc::new(Mutex::new(Some(reader)))))
    }

    /// The same bytes under another name.
    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The size before decompression, unless this is a stream.
    pub fn size(&self) -> Option<u64> {
        match &self.body {
            Body::Slice(slice) => Some(slice.len()),
            Body::Zipped(_, member) => Some(member.size),
            Body::Stream(_) => None,
        }
    }

    /// Whether the file is downloaded when it is read.
    pub fn is_remote(&self) -> bool {
        matches!(&self.body, Body::Slice(slice) if slice.is_on_demand())
    }

    /// Whether the content can be read from any place, as it lies.
    pub fn lies_bare(&self) -> bool {
        let head = || peek(self.open_raw().ok()?).ok();
        matches!(self.body, Body::Slice(_))
            && !self.is_remote()
            && head().is_some_and(|(head, _)| !is_compressed(&head))
    }

    /// Where a member starts in its archive.
    pub fn offset(&self) -> u64 {
        match &self.body {
            Body::Slice(slice) | Body::Zipped(slice, _) => slice.start(),
            Body::Stream(_) => 0,
        }
    }

    /// Reads the file as it was saved, compression and all.
    pub fn open_raw(&self) -> Result<Reader> {
        let reader = match &self.body {
            Body::Slice(slice) => slice.open().map(|reader| Box::new(reader) as Reader),
            Body::Zipped(slice, member) => slice.open().and_then(|reader| member.unzip(Box::new(reader))),
            Body::Stream(stream) => {
                let unread = stream.lock().ok().and_then(|mut stream| stream.take());
                unread.ok_or_else(|| io::Error::other("a stream can be read only once"))
            }
        };
        reader.map_err(|cause| self.failure(cause))
    }

    /// Reads the content, decompressed.
    pub fn open(&self) -> Result<Reader> {
        Ok(self.decompress(self.open_raw()?)?.0)
    }

    /// As [`Self::open`], adding to `progress` each byte of [`Self::size`] as it is used up.
    pub fn open_counting(&self, progress: Arc<AtomicU64>) -> Result<Reader> {
        let (reader, is_compressed) = self.decompress(Box::new(Counting(self.open_raw()?, progress)))?;
        // A decoder that workers passed around would lose its window from the cache at each turn.
        let is_long_work = is_compressed && self.size().is_none_or(|size| size > 1 << 18);
        Ok(if is_long_work { stream::read_ahead(reader, None) } else { reader })
    }

    /// The content of `raw`, and whether getting it takes decompressing.
    fn decompress(&self, raw: Reader) -> Result<(Reader, bool)> {
        if self.is_decoded {
            return Ok((raw, false));
        }
        let (head, raw) = peek(raw).map_err(|cause| self.failure(cause))?;
        if let Some(what) = lfs_pointer(&head) {
            return Err(Error::input(format!("{} is {what}", self.name))
                .with_hint("get the file with `git lfs pull`"));
        }
        if strip_compression(&self.name).len() < self.name.len() && !is_compressed(&head) {
            return Err(self.misnamed(&head, "compressed"));
        }
        let is_compressed = codec::is_compressed(&head) || matches!(self.body, Body::Zipped(..));
        Ok((codec::decompress(head, raw).map_err(|cause| self.failure(cause))?, is_compressed))
    }

    /// The error for a file that is not what its name says.
    pub fn misnamed(&self, head: &[u8], promised: &str) -> Error {
        let name = &self.name;
        match error_page(head) {
            Some(what) => Error::input(format!("{name} is {what}")).with_hint("download it again"),
            None if head.is_empty() => {
                Error::input(format!("{name} is empty")).with_hint("get the file again")
            }
            None => Error::input(format!("{name} is not {promised}, though its name says so"))
                .with_hint("get the file again, or rename it"),
        }
    }

    /// The error for a failed read of this input.
    pub fn failure(&self, cause: io::Error) -> Error {
        match cause.downcast::<Error>() {
            Ok(error) => error,
            Err(cause) if is_damage(&cause) => {
                Error::input(format!("{} is cut short or damaged: {cause}", self.name))
                    .with_hint("get the file again")
            }
            Err(cause) => Error::input(format!("cannot read {}: {cause}", self.name)),
        }
    }

    /// This input in a form that can be read again: a stream is saved to a scratch file in the cache.
    pub fn repeatable(&self, context: &Context) -> Result<Self> {
        match self.body {
            Body::Stream(_) => self.spool(self.open_raw()?, context),
            _ => Ok(self.clone()),
        }
    }

    /// The part `range` of the decompressed content.
    pub fn part(&self, range: Range<u64>, context: &Context) -> Result<Self> {
        let whole = self.seekable(context)?;
        if range.start > range.end || range.end > whole.len() {
            return Err(Error::input(format!(
                "{} has {} bytes, so no bytes {range:?}",
                self.name,
                whole.len()
            )));
        }
        Ok(Self {
            name: strip_compression(&self.name).into(),
            body: Body::Slice(whole.part(range.clone())),
            ..*self
        }
        .made_of(self.version, range))
    }

    /// The decompressed content with random access: in place where it lies bare, else in a scratch file.
    pub fn seekable(&self, context: &Context) -> Result<Slice> {
        if let Body::Slice(slice) = &self.body {
            let (head, _) = peek(self.open_raw()?).map_err(|cause| self.failure(cause))?;
            if !is_compressed(&head) {
                return Ok(slice.clone());
            }
        }
        self.save(self.open_counting(Arc::default())?, context)
    }

    /// An input that holds what `reader` gives, saved to a scratch file in the cache.
    pub fn spool(&self, reader: Reader, context: &Context) -> Result<Self> {
        Ok(Self::new(self.name.clone(), Body::Slice(self.save(reader, context)?))
            .made_of(self.version, "spooled"))
    }

    fn unpacked_limit(&self) -> u64 {
        self.size().map_or(u64::MAX, |size| size.saturating_mul(MAX_EXPANSION).max(FREE_EXPANSION))
    }

    fn save(&self, mut reader: Reader, context: &Context) -> Result<Slice> {
        let limit = self.unpacked_limit();
        let mut file = context.cache().scratch_file()?;
        let mut buffer = vec![0; 1 << 18];
        let mut len = 0;
        loop {
            let read = fill(&mut reader, &mut buffer).map_err(|cause| self.failure(cause))?;
            if read == 0 {
                return Ok(Slice::whole(Backing::Open(Arc::new(Mutex::new(file))), len));
            }
            len += read as u64;
            if len > limit {
                let message = format!("{} unpacks to over {MAX_EXPANSION} times its size", self.name);
                return Err(Error::input(message).with_hint("if that is right, unpack it yourself"));
            }
            file.write_all(&buffer[..read]).map_err(Error::writing)?;
            context.report(Step::Unpack, &self.name, len, None)?;
        }
    }
}

/// Text compresses 3 to 10 times. Far past that, an archive is out to fill the disk.
const MAX_EXPANSION: u64 = 200;
/// Up to this many bytes, any expansion is harmless.
const FREE_EXPANSION: u64 = 1 << 30;

trait Seekable: Read + Seek + Send {}
impl<T: Read + Seek + Send> Seekable for T {}

/// The system's errors reach here with their own kinds; the decoders use these.
fn is_damage(cause: &io::Error) -> bool {
    use io::ErrorKind::{InvalidData, InvalidInput, Other, UnexpectedEof};
    matches!(cause.kind(), UnexpectedEof | InvalidData | InvalidInput | Other)
}

/// The file name `name` without its folders.
pub(crate) fn base_name(name: &str) -> &str {
    &name[memchr::memrchr2(b'/', b'\\', name.as_bytes()).map_or(0, |slash| slash + 1)..]
}

/// Reads until `buffer` is full or the input ends, so that how a pipe delivers its bytes changes nothing.
pub(crate) fn fill(reader: &mut (impl Read + ?Sized), buffer: &mut [u8]) -> io::Result<usize> {
    let mut len = 0;
    while len < buffer.len() {
        match reader.read(&mut buffer[len..]) {
            Ok(0) => break,
            Ok(read) => len += read,
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(len)
}

/// The first bytes of `reader`, enough to tell any format by, and a reader that still gives them all.
pub(crate) fn peek(mut reader: Reader) -> io::Result<(Vec<u8>, Reader)> {
    let mut head = vec![0; 1024];
    let len = fill(&mut reader, &mut head)?;
    head.truncate(len);
    Ok((head.clone(), Box::new(io::Cursor::new(head).chain(reader))))
}

struct Counting(Reader, Arc<AtomicU64>);

impl Read for Counting {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        self.1.fetch_add(read as u64, Ordering::Relaxed);
        Ok(read)
    }
}
