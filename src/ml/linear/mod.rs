//! Linear, logistic and generalized linear regression.
//!
//! Every fit minimizes a weighted mean `loss` plus a penalty, in coordinates in which each term is
//! centred and scaled. The `data` is never rescaled: coefficients are carried to its units before a
//! pass, and the sums carried back after it, so sparse rows stay sparse and dense ones uncopied.
//!
//! `fit` chooses the method. Least squares takes one pass for a Gramian, and more only if that is
//! not accurate enough. Other losses go to an iterative method in `solve`, whose time is all in
//! passes: one per gradient, and a dearer one per Hessian.

mod data;
mod estimators;
mod family;
mod fit;
mod loss;
mod model;
mod settings;
mod solve;

pub use estimators::{GeneralizedLinearRegression, LinearRegression, LogisticRegression};
pub use family::{Family, Link};
pub use model::{Inference, LinearModel, Method, RegressionSummary, Term};
pub use settings::Solver;

pub(super) use model::read_linear;
