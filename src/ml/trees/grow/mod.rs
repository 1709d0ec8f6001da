//! Grows one tree from binned rows.
//!
//! A `bag` picks the tree's rows. They sit in one array, in row order, and a node is a range of
//! it. At each node the `target` chooses a `tally`: a way to count the rows in integers. The
//! `splitter` draws features, fills a `histogram` for each, and the `judge` keeps the best cut.
//! The `grower` then partitions the range and goes on, depth first.
//!
//! Integer sums do not depend on their order, and each node's draws are keyed by its path from the
//! root. So a node's split is a pure function of its rows, whoever computes it and when.
//!
//! Filling histograms and partitioning take most of the time in large nodes, scanning in small ones.
//!
//! Boosting grows its trees in another order, and from gradients: see `newton`.

mod bag;
mod categories;
mod class_tally;
mod divide;
mod few_rows;
mod fixed;
mod grower;
mod histogram;
mod judge;
mod moment_tally;
mod newton;
mod sparse_node;
mod splitter;
mod tally;
mod target;

pub(super) use bag::Bag;
pub(super) use grower::{Grown, Limits, grow};
pub(super) use newton::{Derivatives, Fitted, Nursery, Shape, Spares, Workspace};
pub(super) use target::{Classes, Target, Values};
