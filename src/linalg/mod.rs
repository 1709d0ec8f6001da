//! Vectors, labelled points, and the blocks in which rows are stored.

mod block;
pub(crate) mod float;
pub(crate) mod kernel;
mod point;
mod vector;

pub use point::LabeledPoint;
pub use vector::Vector;

pub(crate) use block::{BLOCK_BYTES, Csr, LabeledBlock, RowBlock};
pub(crate) use vector::{MAX_SIZE, VectorView};
