//! LIBSVM text: a line for each row, of a label and then `index:value` entries.

mod read;
mod rows;
mod write;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use write::SaveLibsvm;

pub(super) use read::read;
pub(super) use rows::resembles;

use super::ReadOptions;
use super::streaming::Streaming;
use crate::engine::StorageLevel;
use crate::linalg::{LabeledBlock, LabeledPoint, MAX_SIZE, RowMatrix, Vector};
use crate::{Error, Rdd, Result};
use rows::Shape;

/// How to read a LIBSVM file. A file for scoring needs the width and base of the one for training.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct LibsvmOptions {
    index_base: Option<u32>,
    width: Option<usize>,
    streaming: Streaming,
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

    /// Whether the file is parsed anew by each action, instead of being held in memory. Opening it
    /// then takes one pass, unless both the width and the index base are given. Default: if it
    /// would take over half of the memory limit.
    pub fn streaming(mut self, streaming: bool) -> Self {
        self.streaming = Streaming::given(streaming);
        self
    }

    /// Streams the file in partitions that are small enough to collect a few at a time.
    pub(crate) fn piecemeal(mut self) -> Self {
        self.streaming = Streaming::Piecemeal;
        self
    }

    /// Streams the file or not, as `options` would a table.
    pub(crate) fn like(options: &ReadOptions) -> Self {
        Self { streaming: options.streaming, ..Self::new() }
    }

    fn check(&self) -> Result<()> {
        if let Some(base @ 2..) = self.index_base {
            return Err(Error::parameter("index_base", "0 or 1", base));
        }
        if let Some(width) = self.width.filter(|&width| width > MAX_SIZE) {
            return Err(Error::parameter("width", format!("at most {MAX_SIZE}"), width));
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
    is_streamed: bool,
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
            labels.into_iter().enumerate().map(move |(row, label)| {
                LabeledPoint::new(label, Vector::from_view(rows.width(), rows.row(row)))
            })
        })
    }

    /// The features, without the labels. A streamed file's rows are kept, on disk if need be.
    #[track_caller]
    pub fn to_row_matrix(&self) -> RowMatrix {
        RowMatrix::from_blocks(self.blocks_for_many_passes().map(|block| block.rows), self.width())
    }

    /// Every block has the full width.
    pub(crate) fn blocks(&self) -> &Rdd<LabeledBlock> {
        &self.blocks
    }

    /// The blocks, for work that takes several passes. A streamed file is parsed only once more.
    #[track_caller]
    pub(crate) fn blocks_for_many_passes(&self) -> Rdd<LabeledBlock> {
        match self.is_streamed {
            true => self.blocks.persist(StorageLevel::MemoryAndDisk),
            false => self.blocks.clone(),
        }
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
