//! Gradient boosting: each round fits trees to the derivatives of a loss, at the scores so far.
//!
//! `objective` knows the losses, and `train` runs the rounds. The trees are grown by `grow::newton`.

mod model;
mod objective;
mod quantile;
mod settings;
mod targets;
mod train;
mod validation;

pub use model::{BoostedModel, BoostingSummary};
pub use settings::Loss;

pub(super) use settings::Boosting;
pub(super) use train::boost;
