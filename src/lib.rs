//! Spark MLlib for Rust, without the JVM.
//!
//! A [`Context`] makes lazy, partitioned collections ([`Rdd`]) and [reads](io::ReadFiles) files
//! into [tables](table::Table). [`linalg`] has local and distributed matrices, and [`ml`] trains
//! regressions, forests and boosted trees.
//!
//! ```
//! use firesteel::prelude::*;
//!
//! let ctx = Context::new()?;
//! let penguins = ctx.read_csv("examples/data/penguins.csv")?;
//! let model = RandomForestClassifier::new().fit((&penguins, "species"))?;
//! assert!(model.out_of_bag_score() > Some(0.95));
//! # Ok::<(), firesteel::Error>(())
//! ```

mod cpu;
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
    pub use crate::engine::{Context, Partitioner, Rdd, StorageLevel};
    pub use crate::io::{LibsvmOptions, ReadFiles, ReadOptions, SaveLibsvm, SaveMatrix, SaveText};
    pub use crate::linalg::{
        BlockMatrix, CoordinateMatrix, Correlation, IndexedRow, IndexedRowMatrix, LabeledPoint,
        Matrix, MatrixBlock, MatrixEntry, RowMatrix, Vector,
    };
    pub use crate::ml::{
        BoostedModel, DataMatrix, DecisionTreeClassifier, DecisionTreeRegressor, Family,
        ForestModel, GeneralizedLinearRegression, GradientBoostingClassifier,
        GradientBoostingRegressor, LinearModel, LinearRegression, Link, LogisticRegression, Loss,
        MaxFeatures, Model, RandomForestClassifier, RandomForestRegressor, TrainingSet,
    };
    pub use crate::table::Table;
}

/// Has `cargo test` compile the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/boosting.md")]
#[doc = include_str!("../docs/collections.md")]
#[doc = include_str!("../docs/matrices.md")]
#[doc = include_str!("../docs/forests.md")]
#[doc = include_str!("../docs/from-spark.md")]
#[doc = include_str!("../docs/regression.md")]
struct Manual;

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
