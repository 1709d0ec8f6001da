//! Minimizes an objective, in the coordinates of a `Scaling`.

mod factor;
mod hessian;
mod history;
mod lasso;
mod lbfgs;
mod newton;
mod objective;
mod search;
mod sgd;

pub(super) use factor::Factor;
pub(super) use lasso::Lasso;
pub(super) use lbfgs::lbfgs;
pub(super) use newton::Newton;
pub(super) use objective::{Objective, Penalty, Point};
pub(super) use search::{Ending, Goal, Solution};
pub(super) use sgd::sgd;
