//! The statistics of a [`RowMatrix`](super::RowMatrix). Missing rows and unstored values count as
//! zeros throughout.

mod columns;
mod products;
mod ranks;
mod similarity;

pub use columns::ColumnStats;
pub use products::Correlation;

pub(super) use products::{Scatter, shift_for};
