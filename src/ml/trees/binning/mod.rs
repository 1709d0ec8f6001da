//! Replaces each feature value with the number of its bin, once, before any tree is grown.
//!
//! There are three passes over the partitions. The first samples rows by position; the second
//! collects what a sample cannot be trusted with: tails and rare values (`survey`). From both,
//! `cuts` places the edges of each column. The third pass writes the bins (`encode`). No step
//! depends on how the rows are partitioned or on whether they are stored dense or sparse.

mod binned;
mod cuts;
mod dense;
mod encode;
mod pages;
mod ranker;
mod sparse;
mod survey;

pub(super) use binned::{Binned, Feature, Home, MISSING};
pub(super) use dense::{BinMatrix, BinView};
pub(super) use sparse::SparseBins;

/// The most bins that a feature can have, besides the one for missing values.
pub(super) const MAX_BINS: usize = u16::MAX as usize;
