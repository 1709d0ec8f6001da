//! Looks at data without a label: correlations, and files as matrices to decompose.

mod correlations;

pub use correlations::Correlations;

use crate::table::{ColumnKind, Table};

/// The names of the columns of numbers or booleans.
fn numeric_columns(table: &Table) -> Vec<&str> {
    let numeric = table.schema().fields().iter().filter(|field| {
        matches!(ColumnKind::of(field.data_type()), Some(ColumnKind::Number | ColumnKind::Boolean))
    });
    numeric.map(|field| field.name().as_str()).collect()
}
