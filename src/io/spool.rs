//! Writes text that is made in parallel to one file, in order and in bounded memory.
//!
//! Tasks append their pieces to a scratch file as they come, and the pieces are then copied out in
//! order. So a partition of any size is never held, and a header can give the number of lines.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use super::compression::Compression;
use super::write_atomically;
use crate::engine::Batches;
use crate::{Error, Rdd, Result};

/// Lines of text. A file has the first lane of every piece, then the second, and so on, which
/// turns blocks of rows into whole columns.
#[derive(Clone)]
pub(crate) struct Piece {
    pub(crate) lanes: Vec<Vec<u8>>,
    pub(crate) lines: u64,
}

/// Writes `pieces` whole or not at all, after the `header` for their number of lines, and
/// compressed if the name of the file says so.
#[track_caller]
pub(crate) fn save(
    pieces: &Rdd<Piece>,
    path: &Path,
    header: impl FnOnce(u64) -> Vec<u8>,
) -> Result<()> {
    let folder = pieces.context().scratch_folder();
    let failed = |cause| Error::Scratch { folder: folder.into(), cause };
    let spool = Mutex::new(tempfile::tempfile_in(folder).map_err(failed)?);
    let append = |text: &[u8]| -> io::Result<Range<u64>> {
        let bytes = Compression::pack_for(path, text)?;
        let mut spool = spool.lock().unwrap_or_else(PoisonError::into_inner);
        let start = spool.stream_position()?;
        spool.write_all(&bytes).map(|()| start..start + bytes.len() as u64)
    };
    let store = |_, pieces: Batches<Piece>| {
        let (mut lines, mut extents) = (0, Vec::new());
        pieces.visit(|piece| {
            lines += piece.lines;
            for (lane, text) in piece.lanes.iter().enumerate() {
                extents.push((lane, append(text).map_err(failed)?));
            }
            Ok(())
        })?;
        Ok((lines, extents))
    };
    let (lines, extents): (Vec<u64>, Vec<_>) = pieces.run("save", store)?.into_iter().unzip();
    let mut extents = extents.concat();
    extents.sort_by_key(|&(lane, _)| lane);

    let (mut spool, mut bytes) =
        (spool.into_inner().unwrap_or_else(PoisonError::into_inner), Vec::new());
    write_atomically(path, |out| {
        write_packed(out, path, &header(lines.iter().sum()))?;
        extents.into_iter().try_for_each(|(_, Range { start, end })| {
            bytes.resize((end - start) as usize, 0);
            let read =
                spool.seek(SeekFrom::Start(start)).and_then(|_| spool.read_exact(&mut bytes));
            read.map_err(|cause| Error::ScratchLost { folder: folder.into(), cause })?;
            out.write_all(&bytes).map_err(Error::Output)
        })
    })
}

/// Writes some of the text of the file at `path`.
pub(crate) fn write_packed(out: &mut dyn Write, path: &Path, text: &[u8]) -> Result<()> {
    Compression::pack_for(path, text).and_then(|bytes| out.write_all(&bytes)).map_err(Error::Output)
}

/// Appends the shortest digits that give `value` back, and then `end`.
#[inline]
pub(crate) fn push_number(text: &mut Vec<u8>, value: f64, end: u8) {
    let mut buffer = zmij::Buffer::new();
    let digits = buffer.format(value);
    text.extend_from_slice(digits.strip_suffix(".0").unwrap_or(digits).as_bytes());
    text.push(end);
}

/// Appends an index, counted from 1 as the file formats do, and then `end`.
#[inline]
pub(super) fn push_index(text: &mut Vec<u8>, index: u64, end: u8) {
    text.extend_from_slice(itoa::Buffer::new().format(index + 1).as_bytes());
    text.push(end);
}
