//! From what users have (points, matrices, tables, files) to the numbers that models see.
//!
//! A [`TrainingSet`] only names its source. A trainer has it take a `census`, which checks the
//! rows and finds the classes and categories. Those go into a `Schema`, which the model keeps and
//! which turns any later rows into the same numbers.

mod census;
mod encoded;
mod features;
mod levels;
mod matrix;
mod prepare;
mod raw;
mod reading;
mod schema;
mod selection;
mod training_set;

pub use matrix::FeatureMatrix;
pub use schema::{Task, Unseen};
pub use training_set::TrainingSet;

pub(crate) use encoded::{Encoded, Examples};
pub(crate) use features::{Features, UnseenCounts, filled_notice, unseen_error};
pub(crate) use levels::{Levels, MAX_LEVELS};
pub(crate) use reading::ignored_entries_notice;
pub(crate) use schema::{Column, Columns, Schema};
