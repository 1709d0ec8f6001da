//! Training sets, models and metrics.

mod analysis;
mod data;
mod elementary;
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
pub use predictor::{Predictions, Predictor, RowScorer, Written};
pub use trees::{
    BoostedModel, BoostingSummary, ClassWeights, DecisionTreeClassifier, DecisionTreeRegressor,
    ForestModel, GradientBoostingClassifier, GradientBoostingRegressor, Impurity, Loss,
    MaxFeatures, RandomForestClassifier, RandomForestRegressor, TrainingSummary, TreeEnsemble,
    TreeText,
};

/// "1 row", "2 rows".
fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Gives each of the listed builders the same setters, for the settings in its field `.0` or another.
macro_rules! setters {
    ([$($builder:ident),+] $methods:tt) => { setters!([$($builder),+].0 $methods); };
    ([$($builder:ident),+].$field:tt $methods:tt) => { $(setters!($builder.$field $methods);)+ };
    ($builder:ident.$field:tt { $($(#[$doc:meta])+ $name:ident($value:ty);)+ }) => {
        impl $builder {
            $($(#[$doc])+
            pub fn $name(mut self, $name: $value) -> Self {
                self.$field.$name = $name.into();
                self
            })+
        }
    };
}

use setters;
