//! Spark MLlib for Rust, without the JVM.

pub mod engine;
mod error;
pub mod io;
pub mod linalg;
pub mod ml;
pub mod table;
#[cfg(feature = "cli")]
pub mod ui;

pub use engine::{Context, Rdd};
pub use error::{Error, Result};

/// The names that most programs need: `use firesteel::prelude::*;`.
pub mod prelude {
    pub use crate::engine::{Context, Rdd};
    pub use crate::io::{LibsvmOptions, ReadFiles, ReadOptions};
    pub use crate::linalg::{LabeledPoint, Vector};
    pub use crate::ml::{
        DecisionTreeClassifier, DecisionTreeRegressor, ForestModel, MaxFeatures,
        RandomForestClassifier, RandomForestRegressor, TrainingSet,
    };
    pub use crate::table::Table;
}

#[cfg(test)]
mod testing {
    use proptest::test_runner::{Config, RngSeed};

    /// Property tests are seeded, so that a failure repeats.
    pub fn config(cases: u32) -> Config {
        Config {
            cases,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        }
    }
}
