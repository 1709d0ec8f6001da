//! Scratch files.
//!
//! They have no name from the moment that they are made. So no other user can open them, and they
//! vanish with their last handle, even if the process is killed.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::engine::task::Task;
use crate::{Error, Result};

/// A file that many threads append to. It is created by the first write.
pub(super) struct Spill {
    folder: PathBuf,
    file: OnceLock<File>,
    end: AtomicU64,
    lost: AtomicBool,
}

#[derive(Clone, Copy)]
pub(super) struct Extent {
    offset: u64,
    len: usize,
    checksum: u32,
}

impl Spill {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, file: OnceLock::new(), end: 0.into(), lost: false.into() }
    }

    /// Whether a read has failed. Whoever owns the data should then compute it again.
    pub fn is_lost(&self) -> bool {
        self.lost.load(Relaxed)
    }

    pub fn write(&self, bytes: &[u8]) -> Result<Extent> {
        let failed = |cause| Error::Scratch { folder: self.folder.clone(), cause };
        let file = match self.file.get() {
            Some(file) => file,
            None => tempfile::tempfile_in(&self.folder)
                .map(|new| self.file.get_or_init(|| new))
                .map_err(failed)?,
        };
        let offset = self.end.fetch_add(bytes.len() as u64, Relaxed);
        write_all_at(file, bytes, offset).map_err(failed)?;
        Task::record(|metrics| metrics.spilled_bytes += bytes.len() as u64);
        Ok(Extent { offset, len: bytes.len(), checksum: crc32fast::hash(bytes) })
    }

    pub fn read(&self, extent: Extent) -> Result<Vec<u8>> {
        let mut bytes = vec![0; extent.len];
        let file = self.file.get().expect("an extent comes from a write");
        let read = read_exact_at(file, &mut bytes, extent.offset).and_then(|()| {
            match crc32fast::hash(&bytes) {
                checksum if checksum == extent.checksum => Ok(()),
                _ => Err(io::Error::new(io::ErrorKind::InvalidData, "its checksum does not match")),
            }
        });
        read.map(|()| bytes).map_err(|cause| {
            self.lost.store(true, Relaxed);
            Error::ScratchLost { folder: self.folder.clone(), cause }
        })
    }
}

#[cfg(unix)]
fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(unix)]
fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(windows)]
fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let written = std::os::windows::fs::FileExt::seek_write(file, bytes, offset)?;
    if written == bytes.len() { Ok(()) } else { Err(io::ErrorKind::WriteZero.into()) }
}

/// A short read leaves zeros, which the checksum catches.
#[cfg(windows)]
fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::windows::fs::FileExt::seek_read(file, bytes, offset).map(drop)
}
