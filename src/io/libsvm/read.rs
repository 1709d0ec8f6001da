//! Reads LIBSVM text in parallel, straight into blocks of rows.
//!
//! The width and the index base are known only once the whole file has been seen. So each block is
//! first packed as if it were the whole file, and those that then turn out to differ are refitted.
//! A file that is streamed is scanned for its shape instead.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::rows::{Packed, Rows, Shape};
use super::{LibsvmFile, LibsvmOptions};
use crate::io::input::Input;
use crate::io::stretches::Stretches;
use crate::{Context, Error, Result};

pub(in crate::io) fn read(
    context: &Context,
    input: Input,
    options: &LibsvmOptions,
) -> Result<LibsvmFile> {
    options.check()?;
    input.check_is_text()?;
    let streaming = options.streaming.applies(context, memory_for(&input)?);
    let reader =
        Reader { file: Stretches::new(context, input, 0, options.streaming), options: *options };
    match options.shape() {
        _ if !streaming => reader.load(context),
        Some(shape) => Ok(reader.stream(context, shape)),
        None => Ok(reader.stream(context, reader.scan(context)?)),
    }
}

/// Roughly the bytes that the rows would take, to judge by the first of them.
fn memory_for(input: &Input) -> Result<u64> {
    let head = input.head()?;
    let count = |byte| memchr::memchr_iter(byte, &head).count();
    let bytes = 12 * count(b':') + 16 * count(b'\n');
    Ok((input.end() as f64 * bytes as f64 / head.len() as f64) as u64)
}

#[derive(Clone)]
struct Reader {
    file: Stretches,
    options: LibsvmOptions,
}

impl Reader {
    fn scan(&self, context: &Context) -> Result<Shape> {
        let shapes = context.run_tasks("read_libsvm", self.file.partitions, |partition| {
            let shapes = self
                .parse(self.file.shares(partition), |rows, _| rows.shape(self.options.index_base));
            shapes.collect::<Result<Vec<_>>>()
        })?;
        self.shape_of(shapes.iter().flatten().copied())
    }

    fn stream(&self, context: &Context, shape: Shape) -> LibsvmFile {
        let ignored: Arc<[_]> = (0..self.file.partitions).map(|_| AtomicU64::new(0)).collect();
        let (reader, counts) = (self.clone(), Arc::clone(&ignored));
        let blocks = context.generate("read_libsvm", self.file.partitions, move |partition| {
            let (counts, mut so_far) = (Arc::clone(&counts), 0);
            Ok(reader.parse(reader.file.shares(partition), move |rows, _| {
                let packed = rows.pack(shape);
                so_far += packed.ignored;
                counts[partition].fetch_max(so_far, Relaxed);
                packed.block
            }))
        });
        LibsvmFile { blocks, shape, ignored, origin: self.path().into(), is_streamed: true }
    }

    fn load(&self, context: &Context) -> Result<LibsvmFile> {
        let options = self.options;
        let pack = move |rows: &mut Rows, share| {
            let shape = options.shape().unwrap_or_else(|| rows.shape(options.index_base));
            (rows.pack(shape), share)
        };
        // As a job, so that the first fault in the file is the one reported, and stops the rest.
        let reader = self.clone();
        let parsed = context.generate("read_libsvm", self.file.partitions, move |partition| {
            Ok([reader.parse(reader.file.shares(partition), pack).collect::<Result<Vec<_>>>()])
        });
        let parsed = parsed.collect()?;
        let shape = self.shape_of(parsed.iter().flatten().map(|(packed, _)| packed.shape))?;

        let refit = |partition: Vec<(Packed, Range<u64>)>| {
            let (mut blocks, mut ignored) = (Vec::new(), 0);
            for (packed, share) in partition {
                let again = || self.parse([share], |rows, _| rows.pack(shape)).next();
                if let Some(packed) = packed.widen(shape).map(Ok).or_else(again).transpose()? {
                    ignored += packed.ignored;
                    blocks.push(packed.block);
                }
            }
            Ok((blocks, AtomicU64::new(ignored)))
        };
        let (blocks, ignored): (_, Vec<_>) =
            context.install(|| parsed.into_par_iter().map(refit).collect::<Result<_>>())?;
        let (blocks, ignored) = (context.hold("read_libsvm", blocks), ignored.into());
        Ok(LibsvmFile { blocks, shape, ignored, origin: self.path().into(), is_streamed: false })
    }

    /// The shape of the file whose stretches have these.
    fn shape_of(&self, shapes: impl Iterator<Item = Shape> + Clone) -> Result<Shape> {
        let base = shapes.clone().map(|shape| shape.base).min();
        let base = base.ok_or_else(|| Error::file(self.path(), "the file has no rows"))?;
        let widest = shapes.map(|shape| shape.width_from(base)).max().unwrap_or(0);
        Ok(Shape { base, width: self.options.width.unwrap_or(widest) })
    }

    /// What `make` makes of the rows of each share that has any.
    fn parse<T, S, F>(
        &self,
        shares: S,
        mut make: F,
    ) -> impl Iterator<Item = Result<T>> + use<T, S, F>
    where
        S: IntoIterator<Item = Range<u64>>,
        F: FnMut(&mut Rows, Range<u64>) -> T,
    {
        let (file, least_index) = (self.file.clone(), self.options.index_base.unwrap_or(0));
        let (mut text, mut rows) = (Vec::new(), Rows::default());
        shares.into_iter().filter_map(move |share| {
            let offset = file.read(share.clone(), &mut text);
            match offset.and_then(|offset| rows.parse(&text, offset, least_index)) {
                Ok(()) => (!rows.is_empty()).then(|| Ok(make(&mut rows, share))),
                Err(fault) => Some(Err(file.input.locate(fault))),
            }
        })
    }

    fn path(&self) -> &Path {
        self.file.input.path()
    }
}
