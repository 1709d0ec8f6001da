//! The terms of a run of rows.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

use arrow_buffer::ScalarBuffer;
use ndarray::Array2;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::linalg::{Csr, RowBlock};

/// Numbers that may be shared with a table. They are serialized as plain bytes.
#[derive(Clone)]
pub(in crate::ml::linear) struct Values(pub ScalarBuffer<f64>);

/// The first terms are in `rows`, and the others in `columns`, each as its source has them.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::ml::linear) struct Inputs {
    pub rows: RowBlock,
    pub columns: Vec<Values>,
}

/// What to subtract from each term, and then from the label.
pub(in crate::ml::linear) struct Shift {
    pub values: Vec<f64>,
    /// The first that is not zero, so that wide rows need not look.
    first_moved: usize,
}

impl Shift {
    pub fn new(values: Vec<f64>) -> Self {
        let first_moved = values.iter().position(|&value| value != 0.0).unwrap_or(values.len());
        Self { values, first_moved }
    }

    /// The part for the terms in `rows`, or nothing if it is all zeros.
    pub fn of(&self, rows: &RowBlock) -> &[f64] {
        if self.first_moved < rows.width() { &self.values[..rows.width()] } else { &[] }
    }
}

impl Values {
    pub fn less(&self, shift: f64) -> Self {
        if shift == 0.0 { self.clone() } else { self.iter().map(|value| value - shift).collect() }
    }
}

impl Inputs {
    pub fn height(&self) -> usize {
        self.rows.height()
    }

    pub fn width(&self) -> usize {
        self.rows.width() + self.columns.len()
    }

    pub fn stored(&self) -> usize {
        self.rows.stored() + self.columns.len() * self.height()
    }

    pub fn column(&self, term: usize) -> Values {
        match term.checked_sub(self.rows.width()) {
            Some(column) => self.columns[column].clone(),
            None => self.rows.rows().map(|row| row.get(term)).collect(),
        }
    }

    /// The stored values of one row, with their terms.
    pub fn actives(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let columns = self.columns.iter().map(move |column| column[row]);
        self.rows.row(row).actives().chain((self.rows.width()..).zip(columns))
    }

    pub fn shifted(&self, shift: &Shift) -> Self {
        Self { rows: self.rows.shifted(shift.of(&self.rows)), columns: self.shifted_columns(shift) }
    }

    pub fn shifted_columns(&self, shift: &Shift) -> Vec<Values> {
        let shifts = &shift.values[self.rows.width()..];
        self.columns.iter().zip(shifts).map(|(column, &shift)| column.less(shift)).collect()
    }

    /// The same, with `fill(term)` for each NaN.
    pub fn filled(&self, mut fill: impl FnMut(usize) -> f64) -> Self {
        let has_gaps =
            |values: &[f64]| values.iter().fold(false, |any, value| any | value.is_nan());
        let mut known = |term, value: f64| if value.is_nan() { fill(term) } else { value };
        let rows = match &self.rows {
            RowBlock::Dense(array) if has_gaps(self.rows.values()) => {
                let filled = Array2::from_shape_fn(array.dim(), |at| known(at.1, array[at]));
                RowBlock::Dense(filled.into_shared())
            }
            RowBlock::Sparse(matrix) if has_gaps(matrix.data()) => {
                let mut filled = Csr::clone(matrix);
                for (value, &term) in filled.data_mut().iter_mut().zip(matrix.indices()) {
                    *value = known(term as usize, *value);
                }
                RowBlock::Sparse(Arc::new(filled))
            }
            whole => whole.clone(),
        };
        let fill_column = |(term, column): (usize, &Values)| match has_gaps(column) {
            true => column.iter().map(|&value| known(term, value)).collect(),
            false => column.clone(),
        };
        Self { columns: (rows.width()..).zip(&self.columns).map(fill_column).collect(), rows }
    }
}

impl Deref for Values {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl FromIterator<f64> for Values {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self(Vec::from_iter(values).into())
    }
}

impl Serialize for Values {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(self))
    }
}

impl<'de> Deserialize<'de> for Values {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes: Cow<'_, [u8]> = serde_bytes::deserialize(deserializer)?;
        Ok(Self(bytemuck::pod_collect_to_vec::<u8, f64>(&bytes).into()))
    }
}
