//! A signature, a version, then frames that each carry their own checksum.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use super::Reader;
use crate::io::write_atomically;
use crate::{Error, Result};

/// The last two bytes reveal a transfer that has changed line endings.
const SIGNATURE: &[u8; 12] = b"\x89firesteel\r\n";
const VERSION: u32 = 1;

/// Writes a model file, whole or not at all.
pub(in crate::ml) fn write_frames(
    path: &Path,
    frames: impl Iterator<Item = Vec<u8>>,
) -> Result<()> {
    write_atomically(path, |file| {
        let mut write = |bytes: &[u8]| file.write_all(bytes).map_err(Error::Output);
        write(SIGNATURE)?;
        std::iter::once(VERSION.to_le_bytes().into()).chain(frames).try_for_each(
            |frame: Vec<u8>| {
                write(&(frame.len() as u64).to_le_bytes())?;
                write(&frame)?;
                write(&crc32fast::hash(&frame).to_le_bytes())
            },
        )
    })
}

/// Reads one frame at a time, so that a large model is never in memory twice.
pub(in crate::ml) struct FrameReader<'a> {
    path: &'a Path,
    file: BufReader<File>,
    frame: Vec<u8>,
}

impl<'a> FrameReader<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let file = BufReader::new(File::open(path).map_err(|cause| Error::io(path, cause))?);
        let mut reader = Self { path, file, frame: Vec::new() };
        reader.read_up_to(SIGNATURE.len() as u64)?;
        if reader.frame.is_empty() || !SIGNATURE.starts_with(&reader.frame) {
            return Err(Error::file(path, "this is not a firesteel model file"));
        }
        match reader.next_frame()?.u32()? {
            VERSION => Ok(reader),
            version => Err(Error::file(
                path,
                format!(
                    "the model file has format version {version}, but this firesteel reads only up to {VERSION}; upgrade firesteel"
                ),
            )),
        }
    }

    pub fn next_frame(&mut self) -> Result<Reader<'_>> {
        self.read_exactly(8)?;
        let len = Reader(&self.frame).u64()?;
        self.read_exactly(len.saturating_add(4))?;
        let (frame, checksum) = self.frame.split_at(len as usize);
        if crc32fast::hash(frame).to_le_bytes() != checksum {
            return Err(Error::file(
                self.path,
                "the model file is corrupt: a checksum does not match",
            ));
        }
        Ok(Reader(frame))
    }

    /// Checks that the file ends here.
    pub fn finish(mut self) -> Result<()> {
        self.read_up_to(1)?;
        if !self.frame.is_empty() {
            return Err(Error::file(
                self.path,
                "the model file is corrupt: it goes on past its end",
            ));
        }
        Ok(())
    }

    fn read_exactly(&mut self, len: u64) -> Result<()> {
        self.read_up_to(len)?;
        if (self.frame.len() as u64) < len {
            return Err(Error::file(
                self.path,
                "the model file is truncated or corrupt: it ends too soon",
            ));
        }
        Ok(())
    }

    fn read_up_to(&mut self, len: u64) -> Result<()> {
        self.frame.clear();
        let read = self.file.by_ref().take(len).read_to_end(&mut self.frame);
        read.map(drop).map_err(|cause| Error::io(self.path, cause))
    }
}
