//! Spark MLlib for Rust, without the JVM.

pub mod engine;
mod error;
pub mod io;
pub mod linalg;
pub mod ml;
pub mod table;

pub use engine::{Context, Rdd};
pub use error::{Error, Result};

/// The names that most programs need: `use firesteel::prelude::*;`.
pub mod prelude {
    pub use crate::engine::{Context, Rdd};
    pub use crate::io::{LibsvmOptions, ReadFiles, ReadOptions};
    pub use crate::linalg::{LabeledPoint, Vector};
    pub use crate::table::Table;
}
