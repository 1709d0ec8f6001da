//! The rows of a regression, as terms: numeric columns, and an indicator for each category.

mod block;
mod inputs;
mod lines;
mod products;
mod rows;
mod scaling;
mod survey;
mod terms;

pub(super) use block::Block;
pub(super) use inputs::{Inputs, Shift};
pub(super) use rows::Rows;
pub(super) use scaling::{Frame, Scaling};
pub(super) use survey::{Moments, Sums, survey};
pub(super) use terms::Terms;
