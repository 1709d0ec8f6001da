//! Looks at data without a label: correlations, and files as matrices to decompose.

mod correlations;
mod data_matrix;
mod missing;
mod save;

pub use correlations::Correlations;
pub use data_matrix::DataMatrix;
