//! Training sets, models and metrics.

mod analysis;
mod data;
mod evaluation;
pub mod metrics;
mod model_file;
mod predictions;
mod trees;

pub use analysis::{Correlations, DataMatrix};
pub use data::{FeatureMatrix, Task, TrainingSet, Unseen};
pub use evaluation::{Evaluation, Metrics};
pub use predictions::{Predictions, Written};
pub use trees::{
    ClassWeights, DecisionTreeClassifier, DecisionTreeRegressor, ForestModel, Impurity,
    MaxFeatures, RandomForestClassifier, RandomForestRegressor, TrainingSummary, TreeText,
};

/// "1 row", "2 rows".
fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
