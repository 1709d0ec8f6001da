//! Decision trees and random forests. docs/architecture.md explains how they are trained.

mod binning;
mod ensemble;
mod estimators;
mod file;
mod grow;
mod model;
mod settings;
mod text;
mod train;
mod tree;

pub use estimators::{
    DecisionTreeClassifier, DecisionTreeRegressor, RandomForestClassifier, RandomForestRegressor,
};
pub use model::{ForestModel, TrainingSummary};
pub use settings::{ClassWeights, Impurity, MaxFeatures};
pub use text::TreeText;

pub(super) use file::read_forest;
