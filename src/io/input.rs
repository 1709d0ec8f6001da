//! A file's contents as plain bytes that any thread can read at any offset.
//!
//! A pipe, a compressed file or UTF-16 text is first turned into an anonymous temporary file.
//! Parsers deal only in offsets; lines are counted when an error needs one.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use encoding_rs::{Encoding, UTF_8};

use super::BUFFER_BYTES;
use super::compression::Compression;
use super::transcode::to_utf8;
use crate::{Error, Result};

/// The most bytes that a line of text, or a row that spans several, may have.
pub(super) const MAX_ROW_BYTES: usize = 16 << 20;

/// A pipe can be read only once. What a peek drew from one waits here for the read that follows.
static PEEKED_PIPES: Mutex<BTreeMap<PathBuf, Input>> = Mutex::new(BTreeMap::new());

/// Cloning shares the open file.
#[derive(Clone)]
pub(super) struct Input {
    path: Arc<Path>,
    file: Arc<File>,
    /// The offsets of the contents, which follow any byte order mark.
    span: Range<u64>,
}

/// An error whose line has not been counted yet. See [`Input::locate`].
pub(super) enum Fault {
    At { offset: u64, message: String },
    Other(Error),
}

impl Fault {
    pub fn at(offset: u64, message: impl Into<String>) -> Self {
        Self::At { offset, message: message.into() }
    }

    pub fn too_long(offset: u64) -> Self {
        Self::at(offset, format!("the row is longer than the limit of {} MiB", MAX_ROW_BYTES >> 20))
    }

    /// Orders faults by their place in the file.
    pub fn offset(&self) -> u64 {
        if let Self::At { offset, .. } = self { *offset } else { 0 }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let peeked = PEEKED_PIPES.lock().unwrap_or_else(PoisonError::into_inner).remove(path);
        peeked.map_or_else(|| Self::unpack(path, u64::MAX), Ok)
    }

    /// Opens a file for a look at its start. Of a large compressed file, the rest is left out.
    pub fn peek(path: &Path) -> Result<Self> {
        if fs::metadata(path).is_ok_and(|metadata| metadata.is_file()) {
            return Self::unpack(path, 4 * MAX_ROW_BYTES as u64);
        }
        let input = Self::open(path)?;
        let mut peeked = PEEKED_PIPES.lock().unwrap_or_else(PoisonError::into_inner);
        peeked.insert(path.to_owned(), input.clone());
        Ok(input)
    }

    /// Opens a file's bytes as they are stored, neither unpacked nor decoded.
    pub fn raw(path: &Path) -> Result<Self> {
        let failed = |cause| Error::io(path, cause);
        let mut file = File::open(path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        if metadata.is_dir() {
            Err(Error::file(path, "this is a directory, not a file"))
        } else if metadata.is_file() {
            Ok(Self { path: path.into(), file: Arc::new(file), span: 0..metadata.len() })
        } else {
            Ok(Self::spool(path, |out| io::copy(&mut file, out))?.0)
        }
    }

    fn unpack(path: &Path, most_inflated: u64) -> Result<Self> {
        let mut input = Self::raw(path)?;
        if let Some(compression) = Compression::of(&input.head()?) {
            let packed = input.cursor(0..input.end());
            (input, _) = Self::spool(path, |out| {
                io::copy(&mut compression.unpack(packed)?.take(most_inflated), out)
            })?;
        }
        match Encoding::for_bom(&input.head()?) {
            Some((encoding, mark)) if encoding == UTF_8 => input.span.start = mark as u64,
            Some((encoding, _)) => input = input.decode(encoding)?,
            None => {}
        }
        Ok(input)
    }

    /// A temporary file with what `fill` writes, and what `fill` returns.
    fn spool<R>(
        path: &Path,
        fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<R>,
    ) -> Result<(Self, R)> {
        let write = || -> io::Result<_> {
            let mut out = BufWriter::with_capacity(4 * BUFFER_BYTES, tempfile::tempfile()?);
            let outcome = fill(&mut out)?;
            let file = out.into_inner()?;
            let span = 0..file.metadata()?.len();
            Ok((Self { path: path.into(), file: Arc::new(file), span }, outcome))
        };
        write().map_err(|cause| read_error(path, cause))
    }

    /// The same text in UTF-8.
    fn decode(&self, encoding: &'static Encoding) -> Result<Self> {
        let mut text = to_utf8(encoding, self.cursor(0..self.end()));
        let (decoded, malformed) = Self::spool(&self.path, |out| match io::copy(&mut text, out) {
            Err(cause) if cause.kind() == ErrorKind::InvalidData => Ok(Some(cause)),
            outcome => outcome.map(|_| None),
        })?;
        match malformed {
            Some(cause) => Err(decoded.locate(Fault::at(decoded.end(), cause.to_string()))),
            None => Ok(decoded),
        }
    }

    /// Leaves out whatever lies beyond `end`.
    pub fn up_to(mut self, end: u64) -> Self {
        self.span.end = self.span.end.min(end);
        self
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn start(&self) -> u64 {
        self.span.start
    }

    pub fn end(&self) -> u64 {
        self.span.end
    }

    /// The first few kilobytes.
    pub fn head(&self) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        self.read(self.start()..self.start() + BUFFER_BYTES as u64, &mut head)?;
        Ok(head)
    }

    /// Refuses what no parser of text could make sense of.
    pub fn check_is_text(&self) -> Result<()> {
        let Some(zero) = memchr::memchr(0, &self.head()?) else { return Ok(()) };
        let message = "a zero byte shows that this is not a text file, \
                       or is UTF-16 without a byte order mark; save it as UTF-8 text";
        Err(self.locate(Fault::at(self.start() + zero as u64, message)))
    }

    /// Replaces the contents of `bytes` with as much of `range` as the file has.
    pub fn read(&self, range: Range<u64>, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.resize(range.end.min(self.end()).saturating_sub(range.start) as usize, 0);
        self.cursor(range).read_exact(bytes).map_err(|cause| read_error(&self.path, cause))
    }

    /// Reads as much of `range` as the file has.
    pub fn cursor(&self, range: Range<u64>) -> Cursor {
        Cursor { file: Arc::clone(&self.file), unread: range.start..range.end.min(self.end()) }
    }

    /// The first offset from `offset` on that follows a CR or an LF, or is an end of the file.
    /// So to the parsers, a CRLF is the end of a line and then a blank one.
    pub fn line_start(&self, offset: u64) -> Result<u64, Fault> {
        if offset <= self.start() {
            return Ok(self.start());
        }
        let limit = offset + MAX_ROW_BYTES as u64 + 1;
        match self.line_end(offset - 1..limit)? {
            Some(line_end) => Ok(line_end + 1),
            None if limit < self.end() => Err(Fault::too_long(offset)),
            None => Ok(self.end()),
        }
    }

    /// The offset of the first CR or LF in `range`.
    pub fn line_end(&self, range: Range<u64>) -> Result<Option<u64>> {
        const STEP: usize = 4 << 10;
        let mut bytes = Vec::new();
        for from in (range.start..range.end.min(self.end())).step_by(STEP) {
            self.read(from..range.end.min(from + STEP as u64), &mut bytes)?;
            if let Some(at) = memchr::memchr2(b'\n', b'\r', &bytes) {
                return Ok(Some(from + at as u64));
            }
        }
        Ok(None)
    }

    /// Names the line of a fault, which takes a pass over the file up to there.
    pub fn locate(&self, fault: Fault) -> Error {
        match fault {
            Fault::At { offset, message } => match self.line_of(offset) {
                Ok(line) => Error::at_line(&self.path, line, message),
                Err(error) => error,
            },
            Fault::Other(error) => error,
        }
    }

    /// The number of the line that holds `offset`, counted from 1.
    pub fn line_of(&self, offset: u64) -> Result<u64> {
        let (mut line, mut bytes) = (1, Vec::new());
        for from in (0..offset).step_by(BUFFER_BYTES) {
            let len = (offset - from).min(BUFFER_BYTES as u64);
            // One byte more shows whether a last CR is half of a CRLF.
            self.read(from..from + len + 1, &mut bytes)?;
            let ends = memchr::memchr2_iter(b'\n', b'\r', &bytes[..len as usize]);
            line += ends.filter(|&at| !bytes[at..].starts_with(b"\r\n")).count() as u64;
        }
        Ok(line)
    }
}

/// A position in a file that, unlike the file's own, is not shared with other readers.
pub(super) struct Cursor {
    file: Arc<File>,
    unread: Range<u64>,
}

impl Read for Cursor {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let Range { start, end } = self.unread;
        let wanted = end.saturating_sub(start).min(bytes.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_at(&*self.file, &mut bytes[..wanted], start)?;
        #[cfg(windows)]
        let read =
            std::os::windows::fs::FileExt::seek_read(&*self.file, &mut bytes[..wanted], start)?;
        if read == 0 {
            return Err(io::Error::other("the file shrank while in use"));
        }
        self.unread.start += read as u64;
        Ok(read)
    }
}

/// Tells a refusal by the operating system from a complaint about a file's contents.
pub(super) fn read_error(path: &Path, cause: io::Error) -> Error {
    match cause.kind() {
        ErrorKind::Other => Error::file(path, cause.to_string()),
        _ => Error::io(path, cause),
    }
}

/// A piece of a file as an error message shows it: in quotes, and cut short if it is long.
pub(super) fn excerpt(bytes: &[u8]) -> String {
    const MOST: usize = 60;
    let ellipsis = if bytes.len() > MOST { "..." } else { "" };
    format!("{:?}{ellipsis}", String::from_utf8_lossy(&bytes[..bytes.len().min(MOST)]))
}
