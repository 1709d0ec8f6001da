//! What a column is to a model, whatever its Arrow type.

use std::fmt;

use arrow_schema::DataType;
use serde::{Deserialize, Serialize};

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ColumnKind {
    /// Integers, floats or decimals. Dates, times and durations count too, as seconds.
    Number,
    /// True or false.
    Boolean,
    /// Strings.
    Text,
}

impl ColumnKind {
    /// `None` for types that models cannot use, such as lists.
    pub(crate) fn of(data_type: &DataType) -> Option<Self> {
        match data_type {
            DataType::Boolean => Some(Self::Boolean),
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Some(Self::Text),
            DataType::Dictionary(_, values) => Self::of(values),
            // A month has no fixed length.
            DataType::Interval(_) => None,
            other => (other.is_primitive() || other.is_null()).then_some(Self::Number),
        }
    }
}

impl fmt::Display for ColumnKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Text => "text",
        })
    }
}
