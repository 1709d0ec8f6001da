//! Cuts a stream of UTF-8 into batches of lines.

use std::io::{ErrorKind, Read};
use std::ops::Range;

use memchr::{memchr2_iter, memrchr2};

use crate::io::input::{Input, read_error};
use crate::{Error, Result};

/// Enough to hide the cost of a read, and little enough to stay in the L2 cache.
const CHUNK_BYTES: usize = 128 << 10;
const FIRST_READ_BYTES: usize = 4 << 10;
const BATCH_LINES: usize = 1024;
const MAX_LINE_BYTES: usize = 1 << 30;

/// Holds one chunk of the text, or one line if that is longer.
pub(super) struct Lines {
    text: Box<dyn Read>,
    /// The file and the offset at which the text starts, from which an error's line is counted.
    input: Input,
    offset: u64,
    lines_given: usize,
    buffer: Vec<u8>,
    /// The whole lines in the buffer that are yet to be given. Part of a line may follow them.
    ready: Range<usize>,
    filled: usize,
    last_read: usize,
}

impl Lines {
    pub fn new(text: Box<dyn Read>, input: Input, offset: u64) -> Self {
        Self {
            text,
            input,
            offset,
            lines_given: 0,
            buffer: Vec::new(),
            ready: 0..0,
            filled: 0,
            last_read: 0,
        }
    }

    fn next_batch(&mut self) -> Result<Option<Vec<String>>> {
        if self.ready.is_empty() {
            self.refill()?;
        }
        let bytes = &self.buffer[self.ready.clone()];
        if bytes.is_empty() {
            return Ok(None);
        }
        let (lines, used) = first_lines(bytes);
        // Only the first line can have outgrown a chunk.
        if lines[0].len() > MAX_LINE_BYTES {
            let limit = MAX_LINE_BYTES >> 30;
            return Err(self.fault(0, format!("the line is longer than the limit of {limit} GiB")));
        }
        let text = simdutf8::compat::from_utf8(&bytes[..used]).map_err(|invalid| {
            let sound = lines.partition_point(|line| line.end <= invalid.valid_up_to());
            self.fault(sound, "the text is not valid UTF-8; save the file as UTF-8".into())
        })?;
        self.ready.start += used;
        self.lines_given += lines.len();
        Ok(Some(lines.into_iter().map(|line| text[line].to_owned()).collect()))
    }

    /// Reads until a line is whole or too long, or the text ends. No byte is searched again.
    fn refill(&mut self) -> Result<()> {
        self.buffer.copy_within(self.ready.end..self.filled, 0);
        self.filled -= self.ready.end;
        let mut searched = 0;
        let end = loop {
            if searched > MAX_LINE_BYTES || self.read_chunk()? == 0 {
                break self.filled;
            }
            // A last CR waits for the next byte, which may make it a CRLF.
            let settled = self.filled - usize::from(self.ends_in_cr());
            if let Some(at) = memrchr2(b'\n', b'\r', &self.buffer[searched..settled]) {
                break searched + at + 1;
            }
            searched = settled;
        };
        self.ready = 0..end;
        Ok(())
    }

    fn read_chunk(&mut self) -> Result<usize> {
        // The room starts small, since clearing a chunk takes longer than reading a small file.
        let room = (2 * self.last_read).clamp(FIRST_READ_BYTES, CHUNK_BYTES);
        self.buffer.resize(self.buffer.len().max(self.filled + room), 0);
        match self.text.read(&mut self.buffer[self.filled..][..room]) {
            Ok(read) => {
                self.filled += read;
                self.last_read = read;
                Ok(read)
            }
            Err(cause) if cause.kind() == ErrorKind::InvalidData => {
                Err(self.fault(usize::from(self.ends_in_cr()), cause.to_string()))
            }
            Err(cause) => Err(read_error(self.input.path(), cause)),
        }
    }

    fn ends_in_cr(&self) -> bool {
        self.buffer[..self.filled].ends_with(b"\r")
    }

    /// An error in the line that is `ahead` lines past the next one to be given.
    fn fault(&self, ahead: usize, message: String) -> Error {
        let past = (self.lines_given + ahead) as u64;
        match self.input.line_of(self.offset) {
            Ok(first) => Error::at_line(self.input.path(), first + past, message),
            Err(error) => error,
        }
    }
}

impl Iterator for Lines {
    type Item = Result<Vec<String>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().transpose()
    }
}

/// Where a batch of lines lies in `bytes`, without their endings, and where the rest begins.
fn first_lines(bytes: &[u8]) -> (Vec<Range<usize>>, usize) {
    let (mut lines, mut start) = (Vec::with_capacity(BATCH_LINES), 0);
    for end in memchr2_iter(b'\n', b'\r', bytes) {
        // Otherwise this is the LF of a CRLF.
        if end >= start {
            lines.push(start..end);
            start = end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 };
            if lines.len() == BATCH_LINES {
                return (lines, start);
            }
        }
    }
    if start < bytes.len() {
        lines.push(start..bytes.len());
    }
    (lines, bytes.len())
}
