//! Decision trees, random forests and boosted trees, through the public API.

mod accuracy;
mod bad_input;
mod boosting;
mod categories;
mod determinism;
#[path = "../support/frames.rs"]
mod frames;
mod hard_numbers;
mod model_file;
mod plain_twin;
mod prediction;
mod shapes;
mod single_rows;
mod spark;
mod support;
mod weights;
