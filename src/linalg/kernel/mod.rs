//! The arithmetic on one block, which matrices and trainers share.
//!
//! Kernels trust their callers with shapes. Each runs on one thread, faer's too.

pub(crate) mod compressed;
pub(crate) mod dense;
mod design;
mod gram;
mod householder;
mod rows;
pub(crate) mod small;
mod sweep;
mod syrk;
#[cfg(test)]
mod tests;
mod triangle;
mod views;

pub(crate) use design::Design;
pub(crate) use gram::Gram;
pub(crate) use householder::Householder;
pub(crate) use sweep::Sweep;
pub(crate) use triangle::Triangle;
pub(crate) use views::{as_faer, as_faer_mut};
