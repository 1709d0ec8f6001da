//! A few rows, converted for trees to read.

use std::hint::select_unpredictable;
use std::ops::Range;

use foldhash::HashMap;

use super::{MISSING_CATEGORY_KEY, MISSING_KEY, PANEL, category_key, place_of};
use crate::cpu::vectorized;
use crate::linalg::RowBlock;
use crate::linalg::float::ordered_bits;
use crate::ml::data::Features;

/// A feature of a forest.
#[derive(Clone, Copy, Debug)]
pub(in crate::ml) struct Input {
    pub column: u32,
    pub categorical: bool,
}

impl Input {
    /// Integers compare faster than floats.
    #[inline(always)]
    pub(super) fn key(self, value: f64) -> u64 {
        if self.categorical {
            select_unpredictable(value.is_nan(), MISSING_CATEGORY_KEY, category_key(value as u16))
        } else {
            select_unpredictable(value.is_nan(), MISSING_KEY, ordered_bits(value))
        }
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

/// Keys in panels of [`PANEL`] rows. Within a panel, each feature has its rows side by side, after
/// a first feature that is always missing.
pub(in crate::ml::trees) struct Tile<'a> {
    inputs: &'a Inputs,
    pub(super) keys: Vec<u64>,
    panel_len: usize,
    pub(super) has_missing: bool,
    /// The index and feature of each key that the last sparse rows set. Wide rows are not cleared whole.
    written: Vec<(usize, u32)>,
}

impl<'a> Tile<'a> {
    /// A tile for up to `rows` rows, which must all come from one block.
    pub fn new(inputs: &'a Inputs, rows: usize) -> Self {
        let zeros = inputs.list.iter().map(|input| input.key(0.0));
        let panel: Vec<_> =
            std::iter::once(MISSING_KEY).chain(zeros).map(|key| [key; PANEL]).collect();
        let keys = panel.as_flattened().repeat(rows.div_ceil(PANEL));
        Self {
            inputs,
            keys,
            panel_len: panel.len() * PANEL,
            has_missing: false,
            written: Vec::new(),
        }
    }

    /// Where `row` starts among the keys. Its features are at their [`place_of`] from there.
    #[inline(always)]
    pub(super) fn start_of(&self, row: usize) -> usize {
        row / PANEL * self.panel_len + row % PANEL
    }

    pub fn load(&mut self, features: &Features, rows: Range<usize>) {
        self.has_missing = false;
        match features.as_sparse() {
            Some(block) => self.load_sparse(block, rows),
            None => vectorized(
                #[inline(always)]
                || self.load_dense(features, rows),
            ),
        }
    }

    /// Goes down each column for a band of rows, so that values are converted a vector at a time.
    #[inline(always)]
    fn load_dense(&mut self, features: &Features, rows: Range<usize>) {
        const BAND: usize = 64;
        let (mut buffer, mut missing) = ([0.0; BAND], [0; PANEL]);
        let bands = self.keys.chunks_mut(BAND / PANEL * self.panel_len);
        for (first, band) in rows.clone().step_by(BAND).zip(bands) {
            let len = BAND.min(rows.end - first);
            for (feature, &input) in (0..).zip(&self.inputs.list) {
                let values = features.run(input.column as usize, first, &mut buffer[..len]);
                let (whole, rest) = values.as_chunks::<PANEL>();
                let mut last = [0.0; PANEL];
                rest.iter().enumerate().for_each(|(lane, &value)| last[lane] = value);
                for panel in 0..len.div_ceil(PANEL) {
                    let values = *whole.get(panel).unwrap_or(&last);
                    let keys = &mut band[panel * self.panel_len + place_of(feature)..][..PANEL];
                    for lane in 0..PANEL {
                        keys[lane] = input.key(values[lane]);
                        missing[lane] |= u64::from(values[lane].is_nan());
                    }
                }
            }
        }
        self.has_missing = missing != [0; PANEL];
    }

    fn load_sparse(&mut self, block: &RowBlock, rows: Range<usize>) {
        let inputs = self.inputs;
        for (at, feature) in self.written.drain(..) {
            self.keys[at] = inputs.list[feature as usize].key(0.0);
        }
        for (row, index) in rows.enumerate() {
            for (column, value) in block.row(index).actives() {
                if let Some(&feature) = inputs.by_column.get(&(column as u32)) {
                    let at = self.start_of(row) + place_of(feature);
                    self.keys[at] = inputs.list[feature as usize].key(value);
                    self.has_missing |= value.is_nan();
                    self.written.push((at, feature));
                }
            }
        }
    }
}
