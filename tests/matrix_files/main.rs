//! Matrices from files and tables, and back to files.

mod data_matrix;
mod matrix_market;
#[path = "../support/mod.rs"]
mod support;
