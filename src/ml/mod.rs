//! Training sets, models and metrics.

pub mod metrics;
