//! Decision trees, random forests and boosted trees. docs/architecture.md explains how they are trained.

mod binning;
mod boost;
mod ensemble;
mod estimators;
mod file;
mod forest;
mod grow;
mod link;
mod model;
mod settings;
mod text;
mod train;
mod tree;
mod weighing;

pub use boost::{BoostedModel, BoostingSummary, Loss};
pub use estimators::{
    DecisionTreeClassifier, DecisionTreeRegressor, GradientBoostingClassifier,
    GradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor,
};
pub use forest::{ForestModel, TrainingSummary};
pub use model::TreeEnsemble;
pub use settings::{ClassWeights, Impurity, MaxFeatures};
pub use text::TreeText;

pub(super) use file::{read_boosted, read_forest};
