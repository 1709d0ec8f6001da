//! What the `of` constructors require of their input.

use crate::{Error, Result};

/// There is at least one label, and there are as many of `what` as labels.
pub(super) fn one_per_label(labels: usize, what: &str, count: usize) -> Result<()> {
    if count != labels {
        let row = count.min(labels);
        return Err(Error::data(format!(
            "there are {labels} labels but {count} {what}, so row {row} is incomplete"
        )));
    }
    if labels == 0 {
        return Err(Error::data("there are no rows to score"));
    }
    Ok(())
}

/// Every value passes. Otherwise the error names the first row that does not, and the `rule`.
pub(super) fn each_row<T: std::fmt::Debug>(
    what: &str,
    rule: &str,
    values: &[T],
    passes: impl Fn(&T) -> bool,
) -> Result<()> {
    match values.iter().position(|value| !passes(value)) {
        Some(row) => Err(bad_row(row, what, rule, &values[row])),
        None => Ok(()),
    }
}

pub(super) fn bad_row(row: usize, what: &str, rule: &str, given: impl std::fmt::Debug) -> Error {
    Error::data(format!("row {row}: the {what} must be {rule}, but is {given:?}"))
}

/// There is one usable weight per label, and some row counts.
pub(super) fn weights(labels: usize, weights: &[f64]) -> Result<()> {
    one_per_label(labels, "weights", weights.len())?;
    each_row("weight", "finite and not negative", weights, |w| w.is_finite() && *w >= 0.0)?;
    let total: f64 = weights.iter().sum();
    if total == 0.0 || total.is_infinite() {
        return Err(Error::parameter("the sum of the weights", "positive and finite", total));
    }
    Ok(())
}
