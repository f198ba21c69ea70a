//! Zip and tar archives as lists of members.
//!
//! Members are read where they lie, and their names never reach the file system. Only an archive that has no
//! random access, such as a compressed tar, is first unpacked to one nameless scratch file in the cache.

use std::collections::BTreeMap;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::sync::{Arc, Mutex};

use flate2::CrcReader;
use zip::CompressionMethod;

use super::codec::{Codec, has_suffix};
use super::slice::{Backing, Slice};
use super::{Body, FREE_EXPANSION, Input, MAX_EXPANSION, Reader, is_compressed, peek, strip_compression};
use crate::{Context, Error, Result, Step};

const SUFFIXES: [&str; 7] = [".zip", ".tar", ".tgz", ".tzst", ".txz", ".tbz2", ".tbz"];
const MAX_DEPTH: usize = 8;
const MAX_MEMBERS: usize = 10_000_000;
/// A tar may state a path of any length.
const MAX_PATH: usize = 4096;
/// A nested archive counts as at least this many bytes, since each takes time to open.
const LEAST_NESTED: u64 = 64 << 10;

/// A file in an archive.
#[derive(Clone)]
pub(crate) struct Member {
    /// Its path within the archive, with `/` between names. A nested archive counts as a folder.
    pub path: String,
    pub input: Input,
}

/// Whether `name` is that of a zip or tar archive.
pub(crate) fn is_archive_name(name: &str) -> bool {
    let name = strip_compression(name);
    SUFFIXES.iter().any(|suffix| has_suffix(name, suffix))
}

/// Whether the file or folder `name` is hidden, or is something that a system keeps beside a user's files.
pub(crate) fn is_sidecar(name: &str) -> bool {
    is_system_name(name) || name.starts_with('.') && name != ".."
}

/// Whether `name` is a sidecar that a shell's `*` matches.
pub(crate) fn is_system_name(name: &str) -> bool {
    ["__MACOSX", "Thumbs.db", "desktop.ini"].iter().any(|known| name.eq_ignore_ascii_case(known))
}

fn is_zip(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06")
}

/// The oldest tars have no mark, so go by the first header's checksum.
fn is_tar(head: &[u8]) -> bool {
    let Some(block) = head.get(..512).filter(|block| block.contains(&0)) else { return false };
    let mut header = tar::Header::from_byte_slice(block).clone();
    let stated = header.cksum().ok();
    header.set_cksum();
    stated == header.cksum().ok()
}

impl Input {
    /// Whether the content is an archive, whatever its name. A stream loses nothing by this look.
    pub fn is_archive(&mut self) -> Result<bool> {
        let (head, reader) = peek(self.open()?).map_err(|cause| self.failure(cause))?;
        if matches!(self.body, Body::Stream(_)) {
            *self = Self::once(strip_compression(&self.name).into(), reader);
        }
        Ok(is_archive_name(&self.name) || is_zip(&head) || is_tar(&head))
    }

    /// The files of this archive, sorted by path, without sidecars.
    ///
    /// An archive within it is replaced by its own members if `descend` accepts its path.
    pub fn members(&self, descend: &dyn Fn(&str) -> bool, context: &Context) -> Result<Vec<Member>> {
        Walk::through(self, descend, false, context)
    }

    /// As [`Self::members`], but those whose paths are not `wanted` may be left out, and so need no unpacking.
    pub fn wanted_members(&self, wanted: &dyn Fn(&str) -> bool, context: &Context) -> Result<Vec<Member>> {
        Walk::through(self, wanted, true, context)
    }

    /// If this is an archive, shows `visit` each member's path, and how much must be unpacked to get past it, for as
    /// long as `visit` returns true. Nothing is saved, and a fault only ends the look.
    pub fn glance(&self, mut visit: impl FnMut(&str, u64) -> bool, context: &Context) {
        let Some((head, reader)) = self.open().ok().and_then(|reader| peek(reader).ok()) else { return };
        if is_zip(&head) && self.lies_bare() {
            self.members(&|_| false, context).iter().flatten().all(|member| visit(&member.path, 0));
        } else if is_tar(&head) {
            let mut archive = tar::Archive::new(reader.take(self.unpacked_limit()));
            archive.entries().into_iter().flatten().map_while(Result::ok).all(|entry| {
                let end = entry.raw_file_position().saturating_add(entry.size());
                tar_path(&entry.path_bytes()).is_ok_and(|path| visit(&path, end))
            });
        }
    }

    /// The `wanted` files of a compressed tar, saved as it streams by, and the tar's size.
    ///
    /// None for any other archive, and at anything out of the ordinary, which [`Self::entries`] then deals with.
    fn sift(&self, wanted: &dyn Fn(&str) -> bool, context: &Context) -> Option<(Entries, u64)> {
        let head = |reader: Result<Reader>| Some(peek(reader.ok()?).ok()?.0);
        if self.size().is_none() || !is_compressed(&head(self.open_raw())?) || !is_tar(&head(self.open())?) {
            return None;
        }
        let file = context.cache().scratch_file().ok()?;
        let mut writer = BufWriter::with_capacity(1 << 18, file.try_clone().ok()?);
        let saved = Slice::whole(Backing::Open(Arc::new(Mutex::new(file))), u64::MAX);
        let stream = self.open_counting(Arc::default()).ok()?.take(self.unpacked_limit());
        let mut archive = tar::Archive::new(BufReader::with_capacity(1 << 18, stream));
        let (mut entries, mut len) = (Entries::new(), 0);
        for entry in archive.entries().ok()? {
            let mut entry = entry.ok()?;
            context.report(Step::Unpack, &self.name, entry.raw_file_position(), None).ok()?;
            let (kind, names) = (entry.header().entry_type(), names(&tar_path(&entry.path_bytes()).ok()?));
            if kind.is_dir() || names.iter().any(|name| is_sidecar(name)) || !wanted(&names.join("/")) {
                continue;
            } else if !kind.is_file() || entry.path_bytes().ends_with(b"/") {
                return None;
            }
            let start = len;
            while let copied @ 1.. = io::copy(&mut (&mut entry).take(1 << 24), &mut writer).ok()? {
                len += copied;
                context.check().ok()?;
            }
            entries.insert(names, Body::Slice(saved.part(start..len)));
            check_count(entries.len()).ok()?;
        }
        // Only at its end does the stream check itself, and only a whole tar has a second closing block.
        let mut rest = archive.into_inner();
        let is_whole = io::copy(&mut rest, &mut io::sink()).ok()? >= 512 && rest.get_ref().limit() > 0;
        writer.flush().ok()?;
        (is_whole && !entries.is_empty()).then(|| (entries, self.unpacked_limit() - rest.get_ref().limit()))
    }

    /// The files of any archive, and its size once decompressed.
    fn entries(&self, context: &Context) -> Result<(Entries, u64)> {
        let slice = self.seekable(context)?;
        let (head, _) =
            slice.open().and_then(|reader| peek(Box::new(reader))).map_err(|cause| self.failure(cause))?;
        let entries = if is_zip(&head) {
            zip_entries(&slice)
        } else if is_tar(&head) {
            tar_entries(&slice)
        } else {
            return Err(self.misnamed(&head, "a zip or tar archive"));
        };
        let mut entries = entries.map_err(|cause| self.failure(cause))?;
        entries.retain(|names, _| !names.is_empty() && !names.iter().any(|name| is_sidecar(name)));
        Ok((entries, slice.len()))
    }
}

/// A walk through an archive and those within it.
struct Walk<'a> {
    descend: &'a dyn Fn(&str) -> bool,
    sifts: bool,
    context: &'a Context,
    members: Vec<Member>,
    /// What the nested archives may still come to. With a limit for each, every level would multiply it.
    room: u64,
}

impl<'a> Walk<'a> {
    fn through(
        archive: &Input,
        descend: &'a dyn Fn(&str) -> bool,
        sifts: bool,
        context: &'a Context,
    ) -> Result<Vec<Member>> {
        let mut walk = Self { descend, sifts, context, members: Vec::new(), room: 0 };
        walk.collect(archive, "", 1)?;
        Ok(walk.members)
    }

    fn collect(&mut self, archive: &Input, prefix: &str, depth: usize) -> Result<()> {
        let Self { descend, sifts, context, .. } = *self;
        let sifted =
            sifts.then(|| archive.sift(&|path| descend(&format!("{prefix}{path}")), context)).flatten();
        let (entries, size) = sifted.map_or_else(|| archive.entries(context), Ok)?;
        let past = |input: &Input, limit: String| {
            Error::input(format!("{} is past the limit of {limit}", input.name))
                .with_hint("unpack it yourself")
        };
        self.room = match depth {
            1 => archive.unpacked_limit().min(size.saturating_mul(MAX_EXPANSION).max(FREE_EXPANSION)),
            _ => self.room.checked_sub(size.max(LEAST_NESTED)).ok_or_else(|| {
                past(
                    archive,
                    format!("nested archives, {MAX_EXPANSION} times the outermost one's size in all"),
                )
            })?,
        };
        for (names, body) in entries {
            let input = Input::new(format!("{}/{}", archive.name, names.join("/")), body)
                .made_of(archive.version, &names);
            let path = format!("{prefix}{}", names.join("/"));
            if depth > MAX_DEPTH {
                return Err(past(&input, format!("{MAX_DEPTH} nested archives")));
            } else if self.members.len() == MAX_MEMBERS {
                return Err(past(&input, format!("{MAX_MEMBERS} members")));
            } else if is_archive_name(&path) && descend(&path) {
                self.collect(&input, &format!("{path}/"), depth + 1)?;
            } else {
                self.members.push(Member { path, input });
            }
        }
        context.check()
    }
}

/// Files by the names along their paths. As in unpacking, a later entry replaces an earlier one of the same path.
type Entries = BTreeMap<Vec<String>, Body>;

fn names(path: &str) -> Vec<String> {
    path.split(['/', '\\']).filter(|name| !matches!(*name, "" | ".")).map(String::from).collect()
}

fn content(archive: &Slice, start: u64, len: u64) -> io::Result<Slice> {
    let end = start.checked_add(len).filter(|&end| end <= archive.len());
    Ok(archive.part(start..end.ok_or_else(|| io::Error::other("a member runs past its end"))?))
}

fn unsupported(what: String) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, format!("{what}; unpack the archive yourself"))
}

/// Stops a listing early, since a member that is listed takes about 1 kB.
fn check_count(members: usize) -> io::Result<()> {
    if members > MAX_MEMBERS {
        return Err(unsupported(format!("it is past the limit of {MAX_MEMBERS} members")));
    }
    Ok(())
}

fn tar_path(bytes: &[u8]) -> io::Result<String> {
    if bytes.len() > MAX_PATH {
        return Err(unsupported(format!("a member's path is over {MAX_PATH} bytes long")));
    }
    Ok(String::from_utf8_lossy(bytes).into_owned())
}

fn tar_entries(slice: &Slice) -> io::Result<Entries> {
    let mut entries = Entries::new();
    let mut end = 0;
    for entry in tar::Archive::new(slice.open()?).entries_with_seek()? {
        let entry = entry?;
        let path = tar_path(&entry.path_bytes())?;
        let kind = entry.header().entry_type();
        end = entry.raw_file_position().saturating_add(entry.size());
        if kind.is_gnu_sparse() {
            return Err(unsupported(format!("{path} is stored sparse")));
        } else if (kind.is_file() || kind.is_contiguous()) && !path.ends_with('/') {
            entries
                .insert(names(&path), Body::Slice(content(slice, entry.raw_file_position(), entry.size())?));
        } else if kind.is_hard_link() {
            let original = names(&tar_path(&entry.link_name_bytes().unwrap_or_default())?);
            let body = entries
                .get(&original)
                .ok_or_else(|| io::Error::other(format!("{path} links to no member")))?;
            entries.insert(names(&path), body.clone());
        }
        check_count(entries.len())?;
    }
    // A tar that is cut between two members lacks nothing but its closing blocks.
    if slice.len() < end.next_multiple_of(512) + 512 {
        return Err(io::Error::other("it has no end mark"));
    }
    Ok(entries)
}

fn zip_entries(slice: &Slice) -> io::Result<Entries> {
    let mut archive = zip::ZipArchive::new(BufReader::with_capacity(1024, slice.open()?))?;
    check_count(archive.len())?;
    let mut entries = Entries::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index)?;
        let path = entry.name()?;
        if entry.encrypted() {
            return Err(unsupported(format!("{path} is encrypted")));
        }
        if let Some(start) = entry.data_start().filter(|_| entry.is_file()) {
            let member = ZipMember { method: entry.compression(), size: entry.size(), crc: entry.crc32() };
            entries
                .insert(names(&path), Body::Zipped(content(slice, start, entry.compressed_size())?, member));
        }
    }
    Ok(entries)
}

/// How a zip's member is stored, and what must come of it.
#[derive(Clone, Copy)]
pub(super) struct ZipMember {
    method: CompressionMethod,
    pub size: u64,
    crc: u32,
}

impl ZipMember {
    pub fn unzip(self, stored: Reader) -> io::Result<Reader> {
        let reader = match self.method {
            CompressionMethod::STORE => stored,
            CompressionMethod::DEFLATE => Box::new(flate2::read::DeflateDecoder::new(stored)),
            CompressionMethod::BZIP2 => Codec::Bzip2.decoder(stored)?,
            CompressionMethod::ZSTD => Codec::Zstd.decoder(stored)?,
            CompressionMethod::XZ => Codec::Xz.decoder(stored)?,
            other => return Err(unsupported(format!("its compression method, {other}, is not supported"))),
        };
        Ok(Box::new(Checked { reader: CrcReader::new(reader), member: self, len: 0 }))
    }
}

struct Checked {
    reader: CrcReader<Reader>,
    member: ZipMember,
    len: u64,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.reader.read(buffer)?;
        self.len += read as u64;
        let is_whole = self.len == self.member.size && self.reader.crc().sum() == self.member.crc;
        if self.len > self.member.size || read == 0 && !buffer.is_empty() && !is_whole {
            return Err(io::Error::other("its size or checksum is not the one in the zip's directory"));
        }
        Ok(read)
    }
}
