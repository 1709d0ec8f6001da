//! Recognizes compressed files, unpacks them as a stream, and packs output.

use std::borrow::Cow;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;

use super::BUFFER_BYTES;

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    /// Goes by a file's first bytes, since names mislead and a pipe has none.
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second is a skippable frame, with which `pzstd` starts its output.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    /// A part of the file at `path`, compressed if its name says so. Each part is a whole member or
    /// frame, so they can be packed in parallel.
    pub fn pack_for<'a>(path: &Path, text: &'a [u8]) -> io::Result<Cow<'a, [u8]>> {
        let ends_in = |end| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(end));
        Ok(if ends_in("gz") {
            let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
            encoder.write_all(text)?;
            encoder.finish()?.into()
        } else if ends_in("zst") {
            zstd::bulk::compress(text, 0)?.into()
        } else {
            text.into()
        })
    }

    /// The contents of all members or frames of `packed`. Reading fails if the last is cut short.
    pub fn unpack(self, packed: impl Read + 'static) -> io::Result<Box<dyn Read>> {
        let packed = BufReader::with_capacity(BUFFER_BYTES, packed);
        Ok(match self {
            Self::Gzip => Box::new(Named("gzip", MultiGzDecoder::new(packed))),
            Self::Zstd => Box::new(Named("zstd", zstd::Decoder::with_buffer(packed)?)),
        })
    }
}

/// A decoder whose complaints say which format they are about.
struct Named<R>(&'static str, R);

impl<R: Read> Read for Named<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let Self(format, decoder) = self;
        decoder.read(bytes).map_err(|cause| match cause.raw_os_error() {
            Some(_) => cause,
            None => io::Error::other(format!("cannot unpack the {format}: {cause}")),
        })
    }
}
