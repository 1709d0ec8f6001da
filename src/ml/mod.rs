//! Training sets, models and metrics.

mod analysis;
mod data;
mod evaluation;
mod linear;
pub mod metrics;
mod model;
mod model_file;
mod predictor;
mod trees;

pub use analysis::{Correlations, DataMatrix};
pub use data::{FeatureMatrix, Task, TrainingSet, Unseen};
pub use evaluation::{Evaluation, Metrics};
pub use linear::{
    Family, GeneralizedLinearRegression, Inference, LinearModel, LinearRegression, Link,
    LogisticRegression, Method, RegressionSummary, Solver, Term,
};
pub use model::Model;
pub use predictor::{Predictions, Predictor, Written};
pub use trees::{
    ClassWeights, DecisionTreeClassifier, DecisionTreeRegressor, ForestModel, Impurity,
    MaxFeatures, RandomForestClassifier, RandomForestRegressor, TrainingSummary, TreeText,
};

/// "1 row", "2 rows".
fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Gives each of the listed builders the same setters.
macro_rules! setters {
    ([$($builder:ident),+] $methods:tt) => { $(setters!($builder $methods);)+ };
    ($builder:ident { $($(#[$doc:meta])+ $name:ident($value:ty);)+ }) => {
        impl $builder {
            $($(#[$doc])+
            pub fn $name(mut self, $name: $value) -> Self {
                self.0.$name = $name.into();
                self
            })+
        }
    };
}

use setters;
