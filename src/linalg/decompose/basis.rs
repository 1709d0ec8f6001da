//! The orthonormal vectors of a Lanczos iteration. For a sparse matrix they are more data than the
//! matrix is, so their arithmetic is shared out by stretches of their components.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Axis, s};

use crate::engine::random::Key;
use crate::linalg::kernel::dense::{axpy, dot, product, sum_of};
use crate::linalg::shape::zeros;
use crate::linalg::workers::Workers;
use crate::{Context, Result};

/// Components in a stretch. One stretch of the new vector stays in the cache as the rest stream by.
const STRETCH: usize = 4096;
/// Components in a piece of the work.
const SHARE: usize = 4 * STRETCH;
/// Overlaps below this share of a vector's length are not worth a second sweep to remove.
const NEGLIGIBLE: f64 = 4e-15;

pub(super) struct Basis<'a> {
    workers: Workers<'a>,
    /// One to a row.
    vectors: Array2<f64>,
    draws: u64,
}

impl<'a> Basis<'a> {
    pub fn new(context: &'a Context, capacity: usize, size: usize) -> Result<Self> {
        Ok(Self {
            workers: Workers::Of(context),
            vectors: zeros(capacity as u64, size as u64)?,
            draws: 0,
        })
    }

    pub fn size(&self) -> usize {
        self.vectors.ncols()
    }

    pub fn get(&self, index: usize) -> &[f64] {
        self.vectors.row(index).to_slice().expect("row-major")
    }

    /// Stores `vector / length`.
    pub fn set(&mut self, index: usize, vector: &[f64], length: f64) {
        let (place, factor) =
            (self.vectors.row_mut(index).into_slice().expect("row-major"), length.recip());
        self.workers.map(place.chunks_mut(SHARE).zip(vector.chunks(SHARE)), |(place, values)| {
            place.iter_mut().zip(values).for_each(|(place, value)| *place = value * factor);
        });
    }

    /// Stores a random vector that is orthogonal to those before it, of which there is room for one.
    pub fn set_random(&mut self, index: usize) {
        loop {
            self.draws += 1;
            let key = Key::new(self.draws, "lanczos");
            let mut vector =
                Vec::from_iter((0..self.size() as u64).map(|at| key.child(at).unit() - 0.5));
            let length = self.orthogonalize(&mut vector, &[], 0..index);
            if length > 0.0 {
                return self.set(index, &vector, length);
            }
        }
    }

    /// Subtracts the given multiples of vectors from `vector`. Returns its overlaps with the vectors
    /// `against`, and its length.
    pub fn sweep(
        &self,
        vector: &mut [f64],
        less: &[(usize, f64)],
        against: Range<usize>,
    ) -> (Vec<f64>, f64) {
        let sums = self.workers.map(vector.chunks_mut(SHARE).enumerate(), |(share, own)| {
            let mut sums = vec![0.0; against.len() + 1];
            for (own, start) in own.chunks_mut(STRETCH).zip((share * SHARE..).step_by(STRETCH)) {
                let stretch = start..start + own.len();
                less.iter().for_each(|&(index, factor)| {
                    axpy(-factor, &self.get(index)[stretch.clone()], own)
                });
                let others = against.clone().map(|index| &self.get(index)[stretch.clone()]);
                sums.iter_mut()
                    .zip(others.chain([&*own]))
                    .for_each(|(sum, other)| *sum += dot(other, own));
            }
            sums
        });
        let mut overlaps = sums.into_iter().reduce(sum_of).expect("a vector has a component");
        let length = overlaps.pop().expect("the square comes last").sqrt();
        (overlaps, length)
    }

    /// Subtracts the `known` multiples from `vector`, and then what is left of its parts along the
    /// vectors `against`, by classical Gram-Schmidt. Returns its length, or 0 if that is only rounding.
    pub fn orthogonalize(
        &self,
        vector: &mut [f64],
        mut known: &[(usize, f64)],
        against: Range<usize>,
    ) -> f64 {
        for _ in 0..4 {
            let (overlaps, before) =
                self.sweep(vector, std::mem::take(&mut known), against.clone());
            let mut parts = Vec::from_iter(against.clone().zip(overlaps));
            parts.retain(|(_, overlap)| overlap.abs() > NEGLIGIBLE * before);
            let after = if parts.is_empty() { before } else { self.sweep(vector, &parts, 0..0).1 };
            // The test of Daniel, Gragg, Kaufman and Stewart: without cancellation, once is enough.
            if after >= 0.7 * before {
                return after;
            }
        }
        0.0
    }

    /// Replaces the vectors from `first` on with combinations of them, one for each column of `mix`.
    pub fn combine(&mut self, first: usize, mix: ArrayView2<'_, f64>) {
        let mut vectors = self.vectors.slice_mut(s![first..first + mix.nrows(), ..]);
        self.workers.map(vectors.axis_chunks_iter_mut(Axis(1), STRETCH / 4), |mut stretch| {
            let mixed = product(mix.t(), stretch.view());
            stretch.slice_mut(s![..mix.ncols(), ..]).assign(&mixed);
        });
    }

    pub fn copy(&mut self, from: usize, to: usize) {
        let size = self.size();
        let values = self.vectors.as_slice_mut().expect("row-major");
        values.copy_within(from * size..(from + 1) * size, to * size);
    }

    /// The given vectors, as columns.
    pub fn columns(&self, indexes: &[usize]) -> Array2<f64> {
        self.vectors.select(Axis(0), indexes).reversed_axes()
    }
}
