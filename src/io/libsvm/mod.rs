//! Reads LIBSVM text in parallel, straight into blocks of rows.
//!
//! The width and the index base are known only once the whole file has been seen. So each block is
//! first packed as if it were the whole file, and those that then turn out to differ are refitted.

mod rows;

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

pub(super) use rows::resembles;

use super::input::{Fault, Input};
use crate::engine::slice_bounds;
use crate::linalg::{BLOCK_BYTES, LabeledBlock, LabeledPoint, MAX_SIZE, Vector, VectorView};
use crate::{Context, Error, Rdd, Result};
use rows::{Packed, Rows, Shape};

/// An entry takes about as many bytes in the text as in a block.
const TEXT_BYTES: u64 = BLOCK_BYTES as u64;

/// How to read a LIBSVM file. A file for scoring needs the width and base of the one for training.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct LibsvmOptions {
    index_base: Option<u32>,
    width: Option<usize>,
    streaming: bool,
}

impl LibsvmOptions {
    /// Takes the width and the index base from the file.
    pub fn new() -> Self {
        Self::default()
    }

    /// The index of the first feature, 0 or 1. Default: 0 if the file holds that index, else 1.
    pub fn index_base(mut self, index_base: u32) -> Self {
        self.index_base = Some(index_base);
        self
    }

    /// The number of features. Entries beyond them are [ignored](LibsvmFile::ignored_entries).
    /// Default: enough for the file's greatest index.
    pub fn width(mut self, width: usize) -> Self {
        self.width = Some(width);
        self
    }

    /// Whether the file is parsed anew by each action, in small partitions, instead of being held
    /// in memory. This needs both the width and the index base. Default: false.
    pub fn streaming(mut self, streaming: bool) -> Self {
        self.streaming = streaming;
        self
    }

    fn check(&self) -> Result<()> {
        if let Some(base @ 2..) = self.index_base {
            return Err(Error::parameter("index_base", "0 or 1", base));
        }
        if let Some(width) = self.width.filter(|&width| width > MAX_SIZE) {
            return Err(Error::parameter("width", format!("at most {MAX_SIZE}"), width));
        }
        if self.streaming && self.shape().is_none() {
            return Err(Error::parameter("streaming", "false without index_base and width", true));
        }
        Ok(())
    }

    fn shape(&self) -> Option<Shape> {
        Some(Shape { base: self.index_base?, width: self.width? })
    }
}

/// The labelled rows of a LIBSVM file. Cloning copies a handle, not the data.
#[derive(Clone)]
#[must_use]
pub struct LibsvmFile {
    blocks: Rdd<LabeledBlock>,
    shape: Shape,
    /// One count per partition, so that computing a partition again adds nothing.
    ignored: Arc<[AtomicU64]>,
    origin: Arc<Path>,
}

impl LibsvmFile {
    /// The number of features.
    pub fn width(&self) -> usize {
        self.shape.width
    }

    /// The index that the file gives the first feature: 0 or 1. In a [`Vector`] it is always 0.
    pub fn index_base(&self) -> u32 {
        self.shape.base
    }

    /// How many nonzero entries lay beyond the given width. When streaming, only those in
    /// partitions that have been computed are counted, each once.
    pub fn ignored_entries(&self) -> u64 {
        self.ignored.iter().map(|count| count.load(Relaxed)).sum()
    }

    /// The rows, one at a time.
    #[track_caller]
    pub fn points(&self) -> Rdd<LabeledPoint> {
        self.blocks.flat_map(|LabeledBlock { rows, labels }| {
            labels.into_iter().enumerate().map(move |(row, label)| match rows.row(row) {
                VectorView::Dense(values) => LabeledPoint::new(label, Vector::dense(values)),
                sparse => {
                    let features = Vector::sparse(rows.width(), sparse.actives());
                    LabeledPoint::new(label, features.expect("a block's rows are valid vectors"))
                }
            })
        })
    }

    /// Every block has the full width.
    pub(crate) fn blocks(&self) -> &Rdd<LabeledBlock> {
        &self.blocks
    }

    /// The file, for error messages.
    pub(crate) fn origin(&self) -> &Path {
        &self.origin
    }
}

impl fmt::Debug for LibsvmFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LibsvmFile")
            .field("path", &self.origin())
            .field("width", &self.width())
            .field("index_base", &self.index_base())
            .field("partitions", &self.blocks().num_partitions())
            .finish()
    }
}

pub(super) fn read(context: &Context, path: &Path, options: &LibsvmOptions) -> Result<LibsvmFile> {
    options.check()?;
    let input = Input::open(path)?;
    input.check_is_text()?;
    let most = if options.streaming { 4 * TEXT_BYTES } else { 64 * TEXT_BYTES };
    let partitions = super::partitions(context, options.streaming, input.end(), TEXT_BYTES, most);
    let reader = Reader { input, partitions, options: *options };
    match options.shape() {
        Some(shape) if options.streaming => Ok(reader.stream(context, shape)),
        _ => reader.load(context),
    }
}

#[derive(Clone)]
struct Reader {
    input: Input,
    partitions: usize,
    options: LibsvmOptions,
}

impl Reader {
    fn stream(self, context: &Context, shape: Shape) -> LibsvmFile {
        let ignored: Arc<[_]> = (0..self.partitions).map(|_| AtomicU64::new(0)).collect();
        let (origin, counts) = (self.input.path().into(), Arc::clone(&ignored));
        let blocks = context.generate("read_libsvm", self.partitions, move |partition| {
            let (counts, mut so_far) = (Arc::clone(&counts), 0);
            Ok(self.clone().parse(partition).map(move |packed| {
                let packed = packed?;
                so_far += packed.ignored;
                counts[partition].fetch_max(so_far, Relaxed);
                Ok(packed.block)
            }))
        });
        LibsvmFile { blocks, shape, ignored, origin }
    }

    fn load(self, context: &Context) -> Result<LibsvmFile> {
        // As a job, so that the first fault in the file is the one reported, and stops the rest.
        let reader = self.clone();
        let parsed = context.generate("read_libsvm", self.partitions, move |partition| {
            Ok([reader.clone().parse(partition).collect::<Result<Vec<_>>>()])
        });
        let parsed = parsed.collect()?;

        let shapes = || parsed.iter().flatten().map(|packed| packed.shape);
        let Some(base) = shapes().map(|shape| shape.base).min() else {
            return Err(Error::file(self.input.path(), "the file has no rows"));
        };
        let widest = shapes().map(|shape| shape.width_from(base)).max().unwrap_or(0);
        let shape = Shape { base, width: self.options.width.unwrap_or(widest) };

        let refit = |partition: Vec<Packed>| {
            let refitted = partition.into_iter().map(|packed| packed.refit(shape));
            let (blocks, ignored): (Vec<_>, Vec<_>) =
                refitted.map(|p| (p.block, p.ignored)).unzip();
            (blocks, AtomicU64::new(ignored.iter().sum()))
        };
        let (blocks, ignored): (_, Vec<_>) =
            context.install(|| parsed.into_par_iter().map(refit).unzip());
        let blocks = context.hold("read_libsvm", blocks);
        Ok(LibsvmFile { blocks, shape, ignored: ignored.into(), origin: self.input.path().into() })
    }

    /// The blocks of the lines that start in one partition's share of the bytes.
    fn parse(self, partition: usize) -> impl Iterator<Item = Result<Packed>> {
        let share = slice_bounds(self.input.end(), self.partitions, partition);
        let len = share.end - share.start;
        let blocks = (len / TEXT_BYTES).max(1) as usize;
        let (mut text, mut rows) = (Vec::new(), Rows::default());
        (0..blocks).filter_map(move |block| {
            let Range { start, end } = slice_bounds(len, blocks, block);
            let packed = self.block(share.start + start..share.start + end, &mut text, &mut rows);
            packed.map_err(|fault| self.input.locate(fault)).transpose()
        })
    }

    fn block(
        &self,
        share: Range<u64>,
        text: &mut Vec<u8>,
        rows: &mut Rows,
    ) -> Result<Option<Packed>, Fault> {
        let start = self.input.line_start(share.start)?;
        if start >= share.end {
            return Ok(None);
        }
        self.input.read(start..self.input.line_start(share.end)?, text)?;
        rows.parse(text, start, self.options.index_base.unwrap_or(0))?;
        let shape = self.options.shape().unwrap_or_else(|| rows.shape(self.options.index_base));
        Ok((!rows.is_empty()).then(|| rows.pack(shape)))
    }
}
