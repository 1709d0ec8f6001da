//! The probabilities of several classes, and their loss.

use super::{PerRow, Tile, Totals, sum};
use crate::cpu::vectorized;
use crate::linalg::float::larger;
use crate::linalg::kernel::dense::dot;
use crate::ml::elementary::{exp, ln};

/// Replaces each row's margins with probabilities. `visit` sees them less their largest, and `sums`
/// gets the sum of the exponentials of those.
#[inline(always)]
pub(super) fn probabilities(
    classes: usize,
    margins: &mut [f64],
    mut visit: impl FnMut(usize, &[f64]),
    sums: &mut Vec<f64>,
) {
    sums.clear();
    vectorized(
        #[inline(always)]
        || {
            for (index, row) in margins.chunks_exact_mut(classes).enumerate() {
                let largest = row.iter().fold(f64::MIN, |most, &margin| larger(most, margin));
                row.iter_mut().for_each(|margin| *margin -= largest);
                visit(index, row);
            }
            for margin in &mut *margins {
                *margin = exp(*margin);
            }
            for row in margins.chunks_exact_mut(classes) {
                let total: f64 = row.iter().sum();
                let share = total.recip();
                row.iter_mut().for_each(|odds| *odds *= share);
                sums.push(total);
            }
        },
    );
}

pub(super) fn evaluate(
    classes: usize,
    labels: &[f64],
    weights: Option<&[f64]>,
    tile: &mut Tile,
) -> Totals {
    let (PerRow { slopes, losses, .. }, mut totals) = (&mut tile.rows, Totals::default());
    let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
    let own =
        |row: usize, margins: &[f64]| totals.loss -= weight(row) * margins[labels[row] as usize];
    probabilities(classes, &mut tile.margins, own, losses);
    slopes.clone_from(&tile.margins);
    vectorized(
        #[inline(always)]
        || {
            for loss in &mut *losses {
                *loss = ln(*loss);
            }
            for (row, slopes) in slopes.chunks_exact_mut(classes).enumerate() {
                slopes[labels[row] as usize] -= 1.0;
                if weights.is_some() {
                    slopes.iter_mut().for_each(|slope| *slope *= weight(row));
                }
            }
        },
    );
    totals.weight = weights.map_or(labels.len() as f64, sum);
    totals.loss += weights.map_or_else(|| sum(losses), |weights| dot(weights, losses));
    totals.curvature = totals.weight / classes as f64;
    totals
}
