//! The tally for any number of classes, by Gini impurity or entropy.

use std::sync::LazyLock;

use super::fixed::Fixed;
use super::tally::{Criterion, Cut, Tally};
use super::target::ClassSample;
use crate::linalg::float::float;
use crate::ml::trees::Impurity;

/// A cell has a lane for each class that is present in the node, holding its weight. If rows have
/// weights, one more lane counts them.
pub(super) struct ClassTally<'a> {
    pub impurity: Impurity,
    /// The lane of each class.
    pub lane_of: &'a [u16],
    pub classes: usize,
    pub weights: Option<(&'a [f64], Fixed)>,
    pub total: &'a [u64],
}

#[derive(Clone, Copy)]
pub(super) struct ClassEntry {
    lane: usize,
    count: u64,
    weight: u64,
}

impl ClassTally<'_> {
    fn weight_of(&self, cell: &[u64]) -> u64 {
        cell[..self.classes].iter().sum()
    }

    /// `best_cut`, with `advance` moving one more cell to the left side.
    #[inline(always)]
    fn scan(
        &self,
        cells: &[u64],
        min_leaf: u64,
        sides: &mut Vec<u64>,
        mut advance: impl FnMut(&mut [u64], &[u64]) -> Step,
    ) -> Option<Cut> {
        sides.clear();
        sides.resize(2 * self.lanes(), 0);
        let weight = self.weight_of(self.total);
        let count = if self.weights.is_some() { self.total[self.classes] } else { weight };
        let (mut best, mut left_bins, mut left_weight) = (f64::NEG_INFINITY, 0, 0);
        for (taken, cell) in
            (1..).zip(cells[..cells.len() - self.lanes()].chunks_exact(self.lanes()))
        {
            let step = advance(sides, cell);
            if step.purity > best && step.count >= min_leaf && count - step.count >= min_leaf {
                (best, left_bins, left_weight) = (step.purity, taken, step.weight);
            }
        }
        (left_bins > 0).then(|| Cut {
            left_bins,
            gain: (best - self.purity(self.total)).max(0.0),
            right_is_heavier: weight - left_weight > left_weight,
        })
    }

    /// Each category's weight, and how its class shares differ from the node's.
    fn deviations(&self, cells: &[u64]) -> (Vec<f64>, Vec<f64>) {
        let whole = float(self.weight_of(self.total));
        let mut deviations = Vec::with_capacity(cells.len());
        let weigh = |cell: &[u64]| {
            let cell = &cell[..self.classes];
            let weight = float(self.weight_of(cell));
            let shares = cell.iter().zip(self.total);
            deviations.extend(shares.map(|(&n, &all)| float(n) / weight - float(all) / whole));
            weight
        };
        (cells.chunks_exact(self.lanes()).map(weigh).collect(), deviations)
    }
}

/// The left side of a cut, and the purity of both sides together.
struct Step {
    count: u64,
    weight: u64,
    purity: f64,
}

impl Criterion for ClassTally<'_> {
    #[inline(always)]
    fn lanes(&self) -> usize {
        self.classes + usize::from(self.weights.is_some())
    }

    fn total(&self) -> &[u64] {
        self.total
    }

    #[inline(always)]
    fn best_cut(&self, cells: &[u64], min_leaf: u64, scratch: &mut Vec<u64>) -> Option<Cut> {
        if self.impurity == Impurity::Gini && self.weights.is_none() {
            // Counts fit 32 bits, so their squares are exact, and integer sums vectorize.
            let square = |n: u64| u64::from(n as u32) * u64::from(n as u32);
            let whole = self.weight_of(self.total);
            return self.scan(
                cells,
                min_leaf,
                scratch,
                #[inline(always)]
                |left, cell| {
                    let (mut count, mut left_squares, mut right_squares) = (0, 0, 0);
                    for ((left, &more), &total) in left.iter_mut().zip(cell).zip(self.total) {
                        *left += more;
                        count += *left;
                        left_squares += square(*left);
                        right_squares += square(total - *left);
                    }
                    let (on_left, on_right) = (float(count), float(whole - count));
                    let purity = (float(left_squares) * on_right + float(right_squares) * on_left)
                        / (on_left * on_right);
                    Step { count, weight: count, purity }
                },
            );
        }
        self.scan(
            cells,
            min_leaf,
            scratch,
            #[inline(always)]
            |sides, cell| {
                let (left, right) = sides.split_at_mut(self.lanes());
                for lane in 0..self.lanes() {
                    left[lane] += cell[lane];
                    right[lane] = self.total[lane] - left[lane];
                }
                let weight = self.weight_of(left);
                let count = if self.weights.is_some() { left[self.classes] } else { weight };
                Step { count, weight, purity: self.purity(left) + self.purity(right) }
            },
        )
    }

    /// Projects the categories' class shares on their first principal component (Coppersmith, Hong
    /// and Hosking, 1999). With two classes that is the order by share, which is exact.
    fn category_keys(&self, cells: &[u64], keys: &mut Vec<f64>) -> bool {
        let (weights, deviations) = self.deviations(cells);
        let rows = || deviations.chunks_exact(self.classes).zip(&weights);
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(x, y)| x * y).sum::<f64>();
        let spread = |&(row, weight): &(&[f64], &f64)| weight * dot(row, row);
        let widest = rows().max_by(|a, b| spread(a).total_cmp(&spread(b)));
        let mut axis = widest.map(|(row, _)| row.to_vec()).unwrap_or_default();
        // Power iteration. Only the order matters, and that settles in a few rounds.
        for _ in 0..if self.classes > 2 { 4 } else { 0 } {
            let mut next = vec![0.0; self.classes];
            for (row, weight) in rows() {
                let along = weight * dot(row, &axis);
                next.iter_mut().zip(row).for_each(|(sum, share)| *sum += along * share);
            }
            let length = dot(&next, &next).sqrt().max(f64::MIN_POSITIVE);
            axis = next.into_iter().map(|x| x / length).collect();
        }
        keys.extend(rows().map(|(row, _)| dot(row, &axis)));
        self.classes == 2
    }

    #[inline(always)]
    fn purity(&self, cell: &[u64]) -> f64 {
        let (classes, weight) = (cell[..self.classes].iter(), self.weight_of(cell));
        match self.impurity {
            Impurity::Gini => classes.map(|&n| float(n) * float(n)).sum::<f64>() / float(weight),
            Impurity::Entropy => classes.map(|&n| n_log_n(n)).sum::<f64>() - n_log_n(weight),
        }
    }
}

impl Tally for ClassTally<'_> {
    type Sample = ClassSample;
    type Entry = ClassEntry;

    #[inline(always)]
    fn entry(&self, sample: &ClassSample) -> ClassEntry {
        let count = u64::from(sample.count);
        let each =
            self.weights.map_or(1, |(all, fixed)| fixed.encode_weight(all[sample.row as usize]));
        ClassEntry {
            lane: self.lane_of[usize::from(sample.class)].into(),
            count,
            weight: count * each,
        }
    }

    #[inline(always)]
    fn add(&self, cell: &mut [u64], entry: ClassEntry) {
        cell[entry.lane] += entry.weight;
        if self.weights.is_some() {
            cell[self.classes] += entry.count;
        }
    }

    fn impurity(&self, _: &[ClassSample]) -> f64 {
        let when_pure = match self.impurity {
            Impurity::Gini => float(self.weight_of(self.total)),
            Impurity::Entropy => 0.0,
        };
        when_pure - self.purity(self.total)
    }

    fn gain_unit(&self) -> f64 {
        self.weights.map_or(1.0, |(_, fixed)| fixed.unit())
    }

    fn weight(&self) -> f64 {
        float(self.weight_of(self.total)) * self.gain_unit()
    }
}

/// n·log₂ n. Most nodes are small, and their counts come from a table.
#[inline(always)]
fn n_log_n(n: u64) -> f64 {
    fn compute(n: u64) -> f64 {
        float(n) * float(n.max(1)).log2()
    }
    static SMALL: LazyLock<Vec<f64>> = LazyLock::new(|| (0..1 << 14).map(compute).collect());
    SMALL.get(n as usize).copied().unwrap_or_else(|| compute(n))
}
