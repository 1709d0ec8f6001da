//! The first pass over the terms: checks them, fills their gaps, and finds their moments.
//!
//! Sums of squares cancel unless they are taken about a value near the mean. The first block
//! suggests one, and the rare pass that shows it to be far off is repeated.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Block, Rows, Shift, Terms};
use crate::Result;
use crate::cpu::vectorized;
use crate::linalg::VectorView;
use crate::linalg::kernel::dense::{axpy, dot};
use crate::ml::data::{Columns, Encoded, filled_notice};

/// A term is shifted if its mean is over this many deviations. Few of its values can then be zero.
const SHIFT_FROM: f64 = 5.0;
/// A shift that is this many deviations from the mean costs two digits.
const WORST_SHIFT: f64 = 10.0;
/// Squares of larger values may overflow when they are weighted and summed.
const MAX_MAGNITUDE: f64 = 1e100;

/// Weighted sums of the shifted terms, and then of the label.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::ml::linear) struct Sums {
    pub weight: f64,
    pub values: Vec<f64>,
    pub squares: Vec<f64>,
    /// How many values the rows store.
    pub stored: u64,
}

/// The weighted mean and population deviation of each term, and then of the label.
pub(in crate::ml::linear) struct Moments {
    pub weight: f64,
    pub shift: Arc<Shift>,
    /// The mean less the shift.
    pub rests: Vec<f64>,
    /// Exactly zero for a constant.
    pub deviations: Vec<f64>,
}

/// Has `measure` make a pass about a good shift, and returns what else it found too.
pub(in crate::ml::linear) fn survey<T>(
    rows: &mut Rows,
    (data, terms, offset): (&Encoded, &Terms, Option<usize>),
    notices: &mut Vec<String>,
    measure: impl Fn(&Rows, &Shift) -> Result<(Sums, T)>,
) -> Result<(Moments, T)> {
    // Only a table has missing values. In vectors, NaN is a fault.
    let is_table = matches!(terms.schema.columns, Columns::Named(_));
    let (mut may_fill, mut better_shift) = (is_table, None);
    loop {
        let is_retry = better_shift.is_some();
        let shift = better_shift.take().map_or_else(|| pilot(rows), |shift| Ok(Some(shift)))?;
        let measured = shift.as_ref().map(|shift| measure(rows, shift)).transpose()?;
        match shift.zip(measured.filter(|(sums, _)| sums.are_finite())) {
            Some((shift, (sums, found))) => {
                rows.stored = sums.stored as f64 / rows.count;
                let moments = sums.into_moments(shift);
                if is_retry || moments.is_accurate() {
                    return Ok((moments, found));
                }
                better_shift = Some(moments.suggested_shift());
            }
            None if may_fill => {
                may_fill = false;
                fill_gaps(rows, terms, offset, notices)?;
            }
            None => {
                let offset = offset.map(|term| terms.column(term));
                return Err(data.first_faulty_value(|column, value| match value.abs() {
                    ..=MAX_MAGNITUDE => None,
                    f64::INFINITY => Some("an infinite value"),
                    MAX_MAGNITUDE.. => Some("a value beyond the limit of ±1e100"),
                    _ if Some(column) == offset => Some("no offset"),
                    _ if is_table || terms.schema.categories.contains_key(&column) => None,
                    _ => Some("NaN"),
                }));
            }
        }
    }
}

/// The shift that the first block with any weight suggests. `None` if it has a faulty value.
fn pilot(rows: &Rows) -> Result<Option<Shift>> {
    let first_used = |block: &Block| (0..block.labels.len()).find(|&row| block.weight(row) > 0.0);
    let block = rows.blocks.filter(move |block| first_used(block).is_some()).first()?;
    let Some((row, block)) = block.and_then(|block| Some((first_used(&block)?, block))) else {
        return Err(crate::Error::data("every row's weight is zero"));
    };
    // About one of its own values, the sums of a constant are exactly zero.
    let mut values = vec![0.0; rows.width + 1];
    block.inputs.actives(row).for_each(|(term, value)| values[term] = value);
    values[rows.width] = block.labels[row];
    let (shift, mut sums) = (Shift::new(values), Sums::new(rows.width));
    sums.add(&block, &shift);
    Ok(sums.are_finite().then(|| sums.into_moments(shift).suggested_shift()))
}

impl Sums {
    fn new(width: usize) -> Self {
        Self { weight: 0.0, values: vec![0.0; width + 1], squares: vec![0.0; width + 1], stored: 0 }
    }

    pub fn of(rows: &Rows, shift: &Shift) -> Result<Self> {
        let (start, cost) = (|| Self::new(rows.width), (2 * rows.width, rows.stored));
        rows.fold("survey terms", cost, start, |sums, block| sums.add(block, shift), Self::merge)
    }

    fn add(&mut self, block: &Block, shift: &Shift) {
        let (inputs, width) = (block.inputs.shifted(shift), block.inputs.width());
        let weights = Vec::from_iter((0..inputs.height()).map(|row| block.weight(row)));
        self.weight += weights.iter().sum::<f64>();
        self.stored += block.inputs.stored() as u64;
        let (values, squares) = (&mut self.values[..], &mut self.squares[..]);
        let add = |sum: &mut f64, square: &mut f64, weight: f64, value: f64| {
            *sum += weight * value;
            *square += weight * value * value;
        };
        vectorized(
            #[inline(always)]
            || {
                for (row, &weight) in weights.iter().enumerate().filter(|_| inputs.rows.width() > 0)
                {
                    match inputs.rows.row(row) {
                        VectorView::Dense(row) => {
                            for ((sum, square), &value) in
                                values.iter_mut().zip(&mut *squares).zip(row)
                            {
                                add(sum, square, weight, value);
                            }
                        }
                        VectorView::Sparse { indices, values: row } => {
                            for (&term, &value) in indices.iter().zip(row) {
                                add(
                                    &mut values[term as usize],
                                    &mut squares[term as usize],
                                    weight,
                                    value,
                                );
                            }
                        }
                    }
                }
            },
        );
        let labels = block.labels.less(shift.values[width]);
        let mut weighted = Vec::new();
        for (term, column) in (inputs.rows.width()..).zip(inputs.columns.iter().chain([&labels])) {
            if block.weights.is_some() {
                weighted.clear();
                weighted.extend(column.iter().zip(&weights).map(|(value, weight)| value * weight));
            }
            values[term] += dot(column, &weights);
            squares[term] += dot(column, if weighted.is_empty() { column } else { &weighted });
        }
    }

    fn merge(mut self, other: Self) -> Self {
        axpy(1.0, &other.values, &mut self.values);
        axpy(1.0, &other.squares, &mut self.squares);
        Self { weight: self.weight + other.weight, stored: self.stored + other.stored, ..self }
    }

    fn are_finite(&self) -> bool {
        self.squares.iter().all(|square| square.is_finite())
    }

    fn into_moments(self, shift: Shift) -> Moments {
        let Self { weight, values: mut rests, squares: mut deviations, .. } = self;
        for (rest, deviation) in rests.iter_mut().zip(&mut deviations) {
            *rest /= weight;
            *deviation = (*deviation / weight - *rest * *rest).max(0.0).sqrt();
        }
        Moments { weight, shift: Arc::new(shift), rests, deviations }
    }
}

impl Moments {
    pub fn mean(&self, term: usize) -> f64 {
        self.shift.values[term] + self.rests[term]
    }

    /// Those of [`Rows::with_only`].
    pub fn with_only(&self, offset: Option<usize>) -> Self {
        let pick =
            |all: &[f64]| offset.into_iter().chain([all.len() - 1]).map(|at| all[at]).collect();
        let shift = Arc::new(Shift::new(pick(&self.shift.values)));
        Self {
            weight: self.weight,
            shift,
            rests: pick(&self.rests),
            deviations: pick(&self.deviations),
        }
    }

    fn is_accurate(&self) -> bool {
        self.rests
            .iter()
            .zip(&self.deviations)
            .all(|(rest, deviation)| rest.abs() <= WORST_SHIFT * deviation)
    }

    fn suggested_shift(&self) -> Shift {
        let shift = |(term, deviation): (usize, &f64)| match self.mean(term) {
            mean if mean.abs() > SHIFT_FROM * deviation => mean,
            _ => 0.0,
        };
        Shift::new(self.deviations.iter().enumerate().map(shift).collect())
    }
}

/// The weighted mean of a column's known values, and the number of its gaps.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Known {
    weight: f64,
    mean: f64,
    gaps: u64,
}

impl Known {
    fn of(column: &[f64], block: &Block) -> Self {
        let rows = column.iter().enumerate().map(|(row, &value)| (value, block.weight(row)));
        let known = rows.filter(|&(value, weight)| value.is_finite() && weight > 0.0);
        let first = known.clone().next().map_or(0.0, |(value, _)| value);
        let (weight, sum) = known.fold((0.0, 0.0), |(all, sum), (value, weight)| {
            (all + weight, sum + weight * (value - first))
        });
        let gaps = column.iter().filter(|value| value.is_nan()).count() as u64;
        Self { weight, mean: if weight > 0.0 { first + sum / weight } else { 0.0 }, gaps }
    }

    fn merge(&mut self, other: Self) {
        self.gaps += other.gaps;
        if other.weight > 0.0 {
            self.weight += other.weight;
            self.mean += (other.mean - self.mean) * (other.weight / self.weight);
        }
    }
}

/// Replaces each missing number in a table, except for an offset, with the mean of its column.
fn fill_gaps(
    rows: &mut Rows,
    terms: &Terms,
    offset: Option<usize>,
    notices: &mut Vec<String>,
) -> Result<()> {
    let add = |all: &mut Vec<Known>, block: &Block| {
        let of_columns = all[block.inputs.rows.width()..].iter_mut().zip(&block.inputs.columns);
        of_columns.for_each(|(all, column)| all.merge(Known::of(column, block)));
    };
    let merge = |mut all: Vec<Known>, more: Vec<Known>| {
        all.iter_mut().zip(more).for_each(|(all, more)| all.merge(more));
        all
    };
    let start = || vec![Known::default(); rows.width];
    let mut known = rows.fold("find means", (3 * rows.width, rows.stored), start, add, merge)?;
    if let Some(offset) = offset {
        known[offset] = Known { mean: f64::NAN, ..Known::default() };
    }
    for (term, known) in known.iter().enumerate().filter(|(_, known)| known.gaps > 0) {
        notices.push(filled_notice(&terms.name(term), known.gaps));
    }
    *rows = rows.map("fill gaps", move |block| Block {
        inputs: block.inputs.filled(|term| known[term].mean),
        ..block.with_only(None)
    });
    Ok(())
}
