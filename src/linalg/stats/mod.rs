//! The statistics of a [`RowMatrix`](super::RowMatrix). Missing rows and unstored values count as
//! zeros throughout.

mod columns;
mod products;
mod ranks;
mod similarity;
mod tally;

pub use columns::ColumnStats;
pub use products::Correlation;

pub(super) use columns::unit_for;
pub(super) use products::{Scatter, shifts_for};
