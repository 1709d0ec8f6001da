//! A few rows, converted for trees to read.

use std::ops::Range;

use foldhash::HashMap;

use super::{MISSING_KEY, ordered_bits};
use crate::linalg::VectorView;
use crate::ml::data::Features;

/// A feature of a forest.
#[derive(Clone, Copy, Debug)]
pub(in crate::ml) struct Input {
    pub column: u32,
    pub categorical: bool,
}

impl Input {
    /// Integers compare faster than floats, and a category's key is its code. Zero gives 0.
    #[inline(always)]
    pub(super) fn key(self, value: f64) -> i64 {
        let key = if self.categorical { value as i64 } else { ordered_bits(value) };
        if value.is_nan() { MISSING_KEY } else { key }
    }
}

/// The features of a forest, which are only the columns that it uses.
#[derive(Clone)]
pub(in crate::ml::trees) struct Inputs {
    pub list: Vec<Input>,
    by_column: HashMap<u32, u32>,
}

impl Inputs {
    pub fn new(list: Vec<Input>) -> Self {
        Self { by_column: list.iter().map(|input| input.column).zip(0..).collect(), list }
    }
}

/// Row-major keys. Slot 0 of each row is always missing; feature `f` is in slot `f + 1`.
pub(in crate::ml::trees) struct Tile<'a> {
    inputs: &'a Inputs,
    pub(super) keys: Vec<i64>,
    pub(super) has_missing: bool,
    /// What the last sparse rows wrote, so that wide rows need not be cleared whole.
    written: Vec<usize>,
}

impl<'a> Tile<'a> {
    /// A tile for up to `rows` rows, which must all come from one block.
    pub fn new(inputs: &'a Inputs, rows: usize) -> Self {
        let stride = inputs.list.len() + 1;
        let mut keys = vec![0; rows * stride];
        keys.iter_mut().step_by(stride).for_each(|key| *key = MISSING_KEY);
        Self { inputs, keys, has_missing: false, written: Vec::new() }
    }

    pub(super) fn stride(&self) -> usize {
        self.inputs.list.len() + 1
    }

    pub fn load(&mut self, features: &Features, rows: Range<usize>) {
        let (inputs, stride) = (self.inputs, self.stride());
        let mut has_missing = false;
        let mut key = |input: Input, value: f64| {
            has_missing |= value.is_nan();
            input.key(value)
        };
        self.written.drain(..).for_each(|place| self.keys[place] = 0);
        match features {
            Features::Columns(columns) => {
                for (slot, &input) in (1..).zip(&inputs.list) {
                    let values = &columns[input.column as usize][rows.clone()];
                    for (row, &value) in self.keys.chunks_exact_mut(stride).zip(values) {
                        row[slot] = key(input, value);
                    }
                }
            }
            Features::Rows(block) => {
                for (start, row) in (1..).step_by(stride).zip(rows) {
                    match block.row(row) {
                        VectorView::Dense(values) => {
                            for (place, &input) in self.keys[start..].iter_mut().zip(&inputs.list) {
                                *place = key(input, values[input.column as usize]);
                            }
                        }
                        sparse => {
                            for (column, value) in sparse.actives() {
                                if let Some(&feature) = inputs.by_column.get(&(column as u32)) {
                                    let place = start + feature as usize;
                                    self.keys[place] = key(inputs.list[feature as usize], value);
                                    self.written.push(place);
                                }
                            }
                        }
                    }
                }
            }
        }
        self.has_missing = has_missing;
    }
}
