//! Scores that compare predictions with labels.
//!
//! Each type is an accumulator. `of` fills one from slices, and checks them. `add` and `merge` fill
//! one row by row and partition by partition, as [`Rdd::tree_aggregate`](crate::Rdd::tree_aggregate)
//! does, and trust their caller. A weight of 2 counts like two copies of the row. The averages of
//! an accumulator that holds no weight are NaN.
//!
//! ```
//! use firesteel::ml::metrics::RegressionMetrics;
//!
//! # let ctx = firesteel::Context::new()?;
//! let metrics = ctx.parallelize([(1.0, 1.5), (3.0, 2.5)]).tree_aggregate(
//!     RegressionMetrics::new(),
//!     |mut metrics, &(label, prediction)| {
//!         metrics.add(label, prediction, 1.0);
//!         metrics
//!     },
//!     RegressionMetrics::merge,
//! )?;
//! assert_eq!((metrics.rmse(), metrics.r2()), (0.5, 0.75));
//! # Ok::<(), firesteel::Error>(())
//! ```

mod binary;
mod checks;
mod classification;
mod confusion;
mod display;
mod regression;

pub use binary::BinaryMetrics;
pub use classification::ClassificationMetrics;
pub use confusion::{ClassScores, ConfusionMatrix};
pub use regression::RegressionMetrics;

pub(crate) use classification::first_maximum;
pub(crate) use display::{align, significant};
