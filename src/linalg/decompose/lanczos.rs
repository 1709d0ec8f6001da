//! The largest eigenvalues of AᵀA, by thick-restart Lanczos (Wu and Simon, 2000).
//!
//! Two things would make plain Lanczos wrong, and both are mended by further rounds on what is
//! orthogonal to the vectors found so far:
//!
//! - Squaring drowns small values in the rounding of large ones. So a round keeps only the values
//!   near its largest. With those projected out on both sides, the rounding shrinks with the rest.
//! - One start vector sees only one copy of a repeated value. So a cheap probe from a fresh vector
//!   must show that nothing large is left.

use ndarray::{Array2, s};

use super::basis::Basis;
use crate::linalg::kernel::small::{Spectrum, symmetric_eigen};
use crate::{Context, Error, Result};

/// The residual of a singular triplet, as a share of the largest singular value.
const TOLERANCE: f64 = 4e-15;
/// A round keeps eigenvalues down to this share of its largest.
const ROUND_RANGE: f64 = 1e-4;
/// Eigenvalues below this share of the largest of all are only rounding.
const NOISE: f64 = 1e-30;
/// Eigenvalues that differ by less than this share count as one.
const TIED: f64 = 1e-13;
/// A probe overlooks a copy with a chance of about one in this many.
const CERTAINTY: f64 = 1e4;
const MOST_STEPS: usize = 50_000;

type Operator<'a> = &'a dyn Fn(&[f64]) -> Result<Vec<f64>>;

/// How many vectors a round holds to find `k`.
pub(super) fn basis_size(k: usize) -> usize {
    2 * k + 20
}

/// A search for the `k` largest eigenpairs of a positive semidefinite operator.
pub(super) struct Search<'a> {
    operator: Operator<'a>,
    k: usize,
    /// The eigenvectors that have been found, and then the vectors of the current round.
    basis: Basis<'a>,
    found: Vec<f64>,
    steps: usize,
    room: usize,
}

impl<'a> Search<'a> {
    /// Runs the first round, on vectors of `size`.
    pub fn start(
        context: &'a Context,
        size: usize,
        k: usize,
        operator: Operator<'a>,
    ) -> Result<Self> {
        let basis = Basis::new(context, size.min(k + basis_size(k)) + 1, size)?;
        let mut search =
            Self { operator, k, basis, found: Vec::new(), steps: 0, room: basis_size(k) };
        search.round(k).map(|()| search)
    }

    /// Whether some of the `k` values are so far below the largest that they need further rounds.
    pub fn lacks_small_values(&self) -> bool {
        self.found.len() < self.k
    }

    pub fn finish(mut self) -> Result<Spectrum> {
        let k = self.k;
        while self.lacks_small_values() {
            self.round(k - self.found.len())?;
        }
        while k < self.basis.size() && self.may_have_missed_a_copy()? {
            self.round(1)?;
            let (extra, least) = (self.found.pop().expect("a round finds one"), self.least());
            if extra <= self.found[least] * (1.0 + TIED) {
                break;
            }
            self.found[least] = extra;
            self.basis.copy(k, least);
        }
        let mut order = Vec::from_iter(0..k);
        order.sort_by(|&a, &b| self.found[b].total_cmp(&self.found[a]));
        let values = order.iter().map(|&index| self.found[index]).collect();
        Ok(Spectrum { values, vectors: self.basis.columns(&order) })
    }

    fn least(&self) -> usize {
        (0..self.found.len()).min_by(|&a, &b| self.found[a].total_cmp(&self.found[b])).unwrap_or(0)
    }

    fn largest(&self) -> f64 {
        self.found.iter().copied().fold(0.0, f64::max)
    }

    /// The operator's image of vector `index`, less its known part along the `previous` one. Also
    /// returns the share of the vector itself in that.
    fn step(&mut self, index: usize, previous: Option<(usize, f64)>) -> Result<(Vec<f64>, f64)> {
        self.steps += 1;
        if self.steps > MOST_STEPS + 20 * self.room {
            return Err(Error::data(format!(
                "the singular values did not converge in {} Lanczos steps: they lie too close together",
                self.steps - 1
            )));
        }
        let mut image = (self.operator)(self.basis.get(index))?;
        let share = self.basis.sweep(&mut image, previous.as_slice(), index..index + 1).0[0];
        Ok((image, share))
    }

    /// Finds between one and `wanted` further eigenpairs.
    fn round(&mut self, wanted: usize) -> Result<()> {
        let first = self.found.len();
        let left = self.basis.size() - first;
        let room = self.room.min(left);
        // The operator as the vectors of this round see it. Only its lower triangle is filled in.
        let mut projected = Array2::zeros((room + 1, room));
        self.basis.set_random(first);
        let mut len = 0;
        loop {
            let previous = (len > 0).then(|| (first + len - 1, projected[[len, len - 1]]));
            let (mut image, share) = self.step(first + len, previous)?;
            projected[[len, len]] = share;
            len += 1;
            let coupling = if len < left {
                self.basis.orthogonalize(&mut image, &[(first + len - 1, share)], 0..first + len)
            } else {
                0.0
            };
            projected[[len, len - 1]] = coupling;
            if coupling > 0.0 {
                self.basis.set(first + len, &image, coupling);
            } else if len < left {
                self.basis.set_random(first + len);
            }
            if len < room && (len < wanted || len % room.div_ceil(8) != 0) {
                continue;
            }

            let ritz = symmetric_eigen(projected.slice(s![..len, ..len]))?;
            let residuals = ritz.vectors.row(len - 1).mapv(|last| coupling * last);
            let largest = self.largest().max(ritz.values[0]);
            let is_noise = ritz.values[0] <= NOISE * largest;
            let in_range = |&value: &f64| is_noise || value >= ROUND_RANGE * ritz.values[0];
            let count = ritz.values[..wanted].partition_point(in_range);
            let bound = |value: f64| TOLERANCE * (largest * value.max(NOISE * largest)).sqrt();
            if (0..count).all(|i| residuals[i].abs() <= bound(ritz.values[i])) {
                self.basis.combine(first, ritz.vectors.slice(s![.., ..count]));
                self.found.extend(&ritz.values[..count]);
                return Ok(());
            }
            if len == room {
                len = wanted + (room - wanted) / 3;
                self.basis.combine(first, ritz.vectors.slice(s![.., ..len]));
                self.basis.copy(first + room, first + len);
                projected.fill(0.0);
                for i in 0..len {
                    (projected[[i, i]], projected[[len, i]]) = (ritz.values[i], residuals[i]);
                }
            }
        }
    }

    /// Whether a value that was found may have another copy, which would displace the least.
    ///
    /// Step j of Lanczos applies a polynomial pⱼ to a start vector, and gives a vector of length 1.
    /// So once pⱼ(λ) is large, the start can have had next to no part along an eigenvector of λ or
    /// more, which a random vector would have had. If pⱼ(λ) turns negative, there is such a value.
    fn may_have_missed_a_copy(&mut self) -> Result<bool> {
        let (first, least) = (self.found.len(), self.found[self.least()]);
        let floor = (least * (1.0 + TIED)).max(NOISE * self.largest());
        let Some(next) = self.found.iter().copied().filter(|&value| value > floor).reduce(f64::min)
        else {
            return Ok(false);
        };
        let at = next - (next - least) / 64.0;
        let enough = CERTAINTY * (self.basis.size() as f64).sqrt();
        self.basis.set_random(first);
        let (mut current, mut other) = (first, first + 1);
        let (mut value, mut earlier, mut coupling) = (1.0, 0.0, 0.0);
        loop {
            let (mut image, share) =
                self.step(current, (coupling > 0.0).then_some((other, coupling)))?;
            let scaled = (at - share) * value - coupling * earlier;
            coupling = self.basis.orthogonalize(&mut image, &[(current, share)], 0..first);
            if scaled <= 0.0 || scaled >= enough * coupling {
                return Ok(scaled <= 0.0);
            }
            (earlier, value) = (value, scaled / coupling);
            self.basis.set(other, &image, coupling);
            (current, other) = (other, current);
        }
    }
}
