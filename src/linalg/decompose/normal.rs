//! AᵀA as an operator, for an iteration that applies it hundreds of times.

use serde::{Deserialize, Serialize};

use super::centred::Centred;
use crate::engine::Items;
use crate::linalg::RowBlock;
use crate::linalg::distributed::Strip;
use crate::linalg::kernel::Sweep;
use crate::linalg::kernel::dense::{axpy, dot, sum_of};
use crate::{Rdd, Result};

/// The most values in one sweep, give or take a strip.
const SWEEP_VALUES: usize = 1 << 20;

/// `scale² · AᵀA`, for a centred A.
pub(super) struct Normal<'a> {
    matrix: &'a Centred,
    scale: f64,
    parts: Rdd<Part>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Part {
    Rows(RowBlock),
    Sweep(Sweep),
}

impl<'a> Normal<'a> {
    /// Wide sparse rows are laid out anew, and cached while memory allows.
    pub fn new(matrix: &'a Centred, scale: f64) -> Self {
        let (width, fill) = (matrix.rows.width, matrix.rows.fill);
        let strips = matrix.rows.strips.coalesce(fill.groups(width as u64));
        let parts = match fill.is_dense() || width < Sweep::SIDE {
            true => strips.map(|strip| Part::Rows(strip.block)),
            false => {
                strips.stream("order by column", move |_, strips| Ok(sweeps(strips, width))).cache()
            }
        };
        Self { matrix, scale, parts }
    }

    /// One pass, which uses each part twice while it is in the cache.
    pub fn apply(&self, x: &[f64]) -> Result<Vec<f64>> {
        let (Centred { rows, offset }, width) = (self.matrix, x.len());
        let at_offset = if offset.is_empty() { 0.0 } else { dot(offset, x) };
        let weight = |dot: f64| (dot - at_offset) * self.scale * self.scale;
        let weigh = |dots: Vec<f64>| Vec::from_iter(dots.into_iter().map(weight));
        // The sum of the weighted rows is followed by the sum of the weights, and their number.
        let add = |sums: &mut Vec<f64>, part: &Part| {
            let (sum, totals) = sums.split_at_mut(width);
            let weights = weigh(match part {
                Part::Rows(block) => block.dots(x),
                Part::Sweep(sweep) => sweep.dots(x),
            });
            match part {
                Part::Rows(block) => block.add_weighted_rows(&weights, sum),
                Part::Sweep(sweep) => sweep.add_weighted_rows(&weights, sum),
            }
            if !offset.is_empty() {
                axpy(1.0, &[weights.iter().sum(), weights.len() as f64], totals);
            }
            Ok(())
        };
        let start = || vec![0.0; width + 2];
        let mut sum = self.parts.fold_in_groups("lanczos step", usize::MAX, start, add, sum_of)?;
        let total = sum[width] + (rows.height as f64 - sum[width + 1]) * weight(0.0);
        sum.truncate(width);
        axpy(-total, offset, &mut sum);
        Ok(sum)
    }
}

fn sweeps(strips: Items<Strip>, width: usize) -> impl Iterator<Item = Result<Part>> {
    let mut blocks = strips.map(|strip| strip.map(|strip| strip.block)).peekable();
    std::iter::from_fn(move || {
        let first = match blocks.next()? {
            Ok(block) if block.height() <= Sweep::SIDE => block,
            other => return Some(other.map(Part::Rows)),
        };
        let (mut height, mut stored, mut taken) = (first.height(), first.stored(), vec![first]);
        while stored < SWEEP_VALUES
            && let Some(Ok(block)) = blocks.next_if(|next| {
                next.as_ref().is_ok_and(|next| height + next.height() <= Sweep::SIDE)
            })
        {
            (height, stored) = (height + block.height(), stored + block.stored());
            taken.push(block);
        }
        Some(Ok(Part::Sweep(Sweep::of(&taken, width))))
    })
}
