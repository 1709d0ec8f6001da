//! Vectors and matrices, local and distributed, with their statistics and decompositions.
//!
//! [`Vector`] and [`Matrix`] live in one process. [`RowMatrix`], [`IndexedRowMatrix`],
//! [`CoordinateMatrix`] and [`BlockMatrix`] are spread over partitions. `docs/matrices.md` says
//! when to choose each.

mod block;
mod decompose;
mod distributed;
pub(crate) mod float;
pub(crate) mod kernel;
mod matrix;
mod point;
mod shape;
mod stats;
mod text;
mod vector;
mod workers;

pub use decompose::{Pca, Qr, Svd, SvdMethod};
pub use distributed::{
    BlockMatrix, CoordinateMatrix, IndexedRow, IndexedRowMatrix, MatrixBlock, MatrixEntry,
    RowMatrix,
};
pub use matrix::Matrix;
pub use point::LabeledPoint;
pub use stats::{ColumnStats, Correlation};
pub use vector::Vector;

pub(crate) use block::{BLOCK_BYTES, Csr, LabeledBlock, RowBlock};
pub(crate) use vector::{MAX_SIZE, VectorView};
