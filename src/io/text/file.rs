//! One text file, which is open only while a task reads it.

use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use encoding_rs::{Encoding, UTF_8};

use super::lines::Lines;
use crate::io::compression::Compression;
use crate::io::input::{Input, read_error};
use crate::io::transcode::to_utf8;
use crate::{Error, Result};

pub(super) struct TextFile {
    path: PathBuf,
    /// The length when the splits were made. What is appended later is not read.
    len: u64,
    layout: Layout,
    origin: Origin,
}

#[derive(Clone, Copy)]
enum Layout {
    /// UTF-8 from the given offset on, which can be read from any line.
    Plain { start: u64 },
    /// Compressed or UTF-16, which is read from its first byte.
    Stream(Option<Compression>),
}

enum Origin {
    /// A regular file, to be opened anew. Thousands of them could not all stay open.
    Disk(Identity),
    /// The copy of a pipe, which can itself be read only once.
    Pipe(Input),
}

/// Tells a file that has merely grown, as logs do, from another that has taken its name.
#[derive(PartialEq)]
struct Identity {
    created: Option<SystemTime>,
    head_checksum: u32,
}

impl Identity {
    fn of(path: &Path, head: &[u8]) -> Self {
        let created = path.metadata().and_then(|metadata| metadata.created()).ok();
        Self { created, head_checksum: crc32fast::hash(head) }
    }
}

impl TextFile {
    pub fn inspect(path: PathBuf) -> Result<Self> {
        let on_disk = path.is_file();
        let input = if on_disk { Input::raw(&path)? } else { Input::open(&path)? };
        let (len, head) = (input.end(), head_of(&input)?);
        let layout = match (Compression::of(&head), Encoding::for_bom(&head)) {
            (None, None) => Layout::Plain { start: 0 },
            (None, Some((found, mark))) if found == UTF_8 => Layout::Plain { start: mark as u64 },
            (compression, _) => Layout::Stream(compression),
        };
        let origin =
            if on_disk { Origin::Disk(Identity::of(&path, &head)) } else { Origin::Pipe(input) };
        Ok(Self { path, len, layout, origin })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_divisible(&self) -> bool {
        matches!(self.layout, Layout::Plain { .. })
    }

    /// The lines that start after `split.start`, up to and including `split.end`, as in Hadoop.
    /// The first split also has the first line. An indivisible file has only one split.
    pub fn lines(&self, split: Range<u64>) -> Result<Lines> {
        let input = self.open()?;
        let Layout::Plain { start } = self.layout else {
            return Ok(Lines::new(self.text(&input)?, input, 0));
        };
        // Searching no further than the split keeps a line that spans many of them linear.
        let first = if split.start == 0 { Some(start) } else { next_line(&input, split.clone())? };
        let own = match first {
            Some(first) if split.start == 0 || first <= split.end => {
                first..next_line(&input, split.end..self.len)?.unwrap_or(self.len)
            }
            _ => 0..0,
        };
        Ok(Lines::new(Box::new(input.cursor(own.clone())), input, own.start))
    }

    /// All of the text, with its line endings as they are.
    pub fn contents(&self) -> Result<String> {
        let mut contents = String::new();
        if contents.try_reserve_exact(self.len as usize).is_err() {
            return Err(Error::file(&self.path, "the file is too large to be read whole"));
        }
        match self.text(&self.open()?)?.read_to_string(&mut contents) {
            Ok(_) => Ok(contents),
            Err(cause) => {
                // Reading by lines meets the same fault, and can say where it is.
                let located = self.lines(0..self.len)?.find_map(Result::err);
                Err(located.unwrap_or_else(|| read_error(&self.path, cause)))
            }
        }
    }

    fn open(&self) -> Result<Input> {
        let identity = match &self.origin {
            Origin::Pipe(copy) => return Ok(copy.clone()),
            Origin::Disk(identity) => identity,
        };
        let input = Input::raw(&self.path)?.up_to(self.len);
        if input.end() < self.len || Identity::of(&self.path, &head_of(&input)?) != *identity {
            let message = "the file has been replaced or cut short since the collection was made";
            return Err(Error::file(&self.path, message));
        }
        Ok(input)
    }

    /// All of the text as UTF-8, not yet validated.
    fn text(&self, input: &Input) -> Result<Box<dyn Read>> {
        let from = |start| input.cursor(start..self.len);
        match self.layout {
            Layout::Plain { start } => return Ok(Box::new(from(start))),
            Layout::Stream(Some(compression)) => compression.unpack(from(0)).and_then(follow_mark),
            Layout::Stream(None) => follow_mark(Box::new(from(0))),
        }
        .map_err(|cause| read_error(&self.path, cause))
    }
}

fn head_of(input: &Input) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    input.read(0..4 << 10, &mut head)?;
    Ok(head)
}

/// Where the line starts that follows the first line ending in `range`.
fn next_line(input: &Input, range: Range<u64>) -> Result<Option<u64>> {
    let Some(end) = input.line_end(range)? else { return Ok(None) };
    let mut ending = Vec::new();
    input.read(end..end + 2, &mut ending)?;
    Ok(Some(end + if ending == b"\r\n" { 2 } else { 1 }))
}

/// Drops any byte order mark, and decodes the rest as it says.
fn follow_mark(mut bytes: Box<dyn Read>) -> io::Result<Box<dyn Read>> {
    let mut head = Vec::new();
    bytes.by_ref().take(3).read_to_end(&mut head)?;
    Ok(match Encoding::for_bom(&head) {
        Some((encoding, _)) if encoding == UTF_8 => bytes,
        Some((encoding, _)) => Box::new(to_utf8(encoding, io::Cursor::new(head).chain(bytes))),
        None => Box::new(io::Cursor::new(head).chain(bytes)),
    })
}
