//! What a tree learns: classes or values. A target picks each node's tally, and makes its leaves.

use super::class_tally::ClassTally;
use super::fixed::{Fixed, bits_of};
use super::judge::Split;
use super::moment_tally::{MomentTally, Units, add_up};
use super::splitter::Search;
use super::tally::Sample;
use crate::linalg::float::{float, larger, small_integer, smaller};
use crate::ml::trees::Impurity;
use crate::ml::trees::tree::{NodeView, Share};

/// What becomes of a node.
pub(in crate::ml::trees) enum Outcome<'a> {
    Split(Split),
    Leaf(NodeView<'a>),
}

pub(in crate::ml::trees) trait Target: Sync {
    type Sample: Sample;
    type Scratch: Default;

    fn sample(&self, row: u32, count: u32) -> Self::Sample;

    /// The weight of each row, if rows have weights.
    fn weights(&self) -> Option<&[f64]>;

    /// Splits the node if `search` allows it and its labels differ; otherwise makes it a leaf.
    fn decide<'a>(
        &self,
        samples: &[Self::Sample],
        search: Search<'_, '_>,
        scratch: &'a mut Self::Scratch,
    ) -> Outcome<'a>;
}

/// The scale for the weights of one node. Each node has its own, so that light rows get their
/// digits back once they are parted from heavy ones.
fn weight_scale(weights: &[f64], samples: &[impl Sample], count: u64) -> Fixed {
    let heaviest = samples.iter().map(|sample| weights[sample.row() as usize]).fold(0.0, larger);
    Fixed::for_sum(heaviest, count)
}

/// Class labels, numbered from 0.
pub(in crate::ml::trees) struct Classes<'a> {
    pub labels: &'a [f64],
    pub weights: Option<&'a [f64]>,
    pub classes: usize,
    pub impurity: Impurity,
}

#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
pub(in crate::ml::trees) struct ClassSample {
    pub row: u32,
    pub class: u16,
    pub count: u16,
}

impl Sample for ClassSample {
    #[inline(always)]
    fn row(&self) -> u32 {
        self.row
    }
}

#[derive(Default)]
pub(in crate::ml::trees) struct ClassScratch {
    /// Rows per class. All zero between nodes.
    counts: Vec<u64>,
    /// The classes of the node, in order. Deep nodes have few, and their cells are as short.
    present: Vec<u16>,
    lane_of: Vec<u16>,
    total: Vec<u64>,
    shares: Vec<Share>,
}

impl ClassScratch {
    /// Finds the classes of a node, and leaves their row counts in `total`.
    #[inline(always)]
    fn count(&mut self, samples: &[ClassSample], classes: usize) {
        self.total.clear();
        self.present.clear();
        self.lane_of.resize(classes, 0);
        if classes == 2 {
            let (mut all, mut ones) = (0_u32, 0_u32);
            for sample in samples {
                all += u32::from(sample.count);
                ones += u32::from(sample.count * sample.class);
            }
            for (class, count) in [(0, all - ones), (1, ones)] {
                if count > 0 {
                    self.present.push(class);
                    self.total.push(count.into());
                }
            }
        } else {
            self.counts.resize(classes, 0);
            for sample in samples {
                let count = &mut self.counts[usize::from(sample.class)];
                if *count == 0 {
                    self.present.push(sample.class);
                }
                *count += u64::from(sample.count);
            }
            self.present.sort_unstable();
            let counts =
                self.present.iter().map(|&c| std::mem::take(&mut self.counts[usize::from(c)]));
            self.total.extend(counts);
        }
        (0..).zip(&self.present).for_each(|(lane, &class)| self.lane_of[usize::from(class)] = lane);
    }

    /// Replaces the row counts in `total` with weights, followed by the count of all rows.
    fn weigh(&mut self, samples: &[ClassSample], weights: &[f64], count: u64) -> Fixed {
        let fixed = weight_scale(weights, samples, count);
        self.total.fill(0);
        for sample in samples {
            let lane = usize::from(self.lane_of[usize::from(sample.class)]);
            let weight = fixed.encode_weight(weights[sample.row as usize]);
            self.total[lane] += u64::from(sample.count) * weight;
        }
        self.total.push(count);
        fixed
    }
}

impl Target for Classes<'_> {
    type Sample = ClassSample;
    type Scratch = ClassScratch;

    #[inline(always)]
    fn sample(&self, row: u32, count: u32) -> ClassSample {
        ClassSample {
            row,
            class: small_integer(self.labels[row as usize]) as u16,
            count: count as u16,
        }
    }

    fn weights(&self) -> Option<&[f64]> {
        self.weights
    }

    #[inline(always)]
    fn decide<'a>(
        &self,
        samples: &[ClassSample],
        search: Search<'_, '_>,
        scratch: &'a mut ClassScratch,
    ) -> Outcome<'a> {
        scratch.count(samples, self.classes);
        let count = scratch.total.iter().sum();
        let weights = self.weights.map(|all| (all, scratch.weigh(samples, all, count)));
        let ClassScratch { present, lane_of, total, shares, .. } = scratch;

        let split = if present.len() == 1 || !search.is_open(count) {
            None
        } else if let ([_, second], None, Impurity::Gini) = (&present[..], weights, self.impurity) {
            let second = *second;
            let encode = move |sample: &ClassSample| {
                [u64::from(sample.count) * (1 + (u64::from(sample.class == second) << 32))]
            };
            // Gini impurity is twice the variance.
            let units = Units { weight: 1.0, gain: 2.0, range: 1.0 };
            search.run(&MomentTally::new(samples, 32, units, encode), samples)
        } else {
            let (impurity, classes) = (self.impurity, present.len());
            search.run(&ClassTally { impurity, lane_of, classes, weights, total }, samples)
        };
        if let Some(split) = split {
            return Outcome::Split(split);
        }

        let weight = float(total[..present.len()].iter().sum());
        let share = |(&class, &part): (&u16, &u64)| Share { class, share: float(part) / weight };
        shares.clear();
        shares.extend(present.iter().zip(&*total).map(share));
        Outcome::Leaf(match shares.last() {
            Some(last) if self.classes == 2 => NodeView::Value(f64::from(last.class) * last.share),
            _ => NodeView::Shares(shares),
        })
    }
}

/// Regression targets.
pub(in crate::ml::trees) struct Values<'a> {
    pub labels: &'a [f64],
    pub weights: Option<&'a [f64]>,
}

#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
pub(in crate::ml::trees) struct ValueSample {
    row: u32,
    count: u32,
    value: f64,
}

impl Sample for ValueSample {
    #[inline(always)]
    fn row(&self) -> u32 {
        self.row
    }
}

/// In a one-lane cell, a count of b bits leaves 63 − 2b bits for each target. Up to this b, that
/// is 19 bits of the node's range or more: far finer than the choice of a cut can notice.
const MAX_SHARED_COUNT_BITS: u32 = 22;

impl Target for Values<'_> {
    type Sample = ValueSample;
    type Scratch = ();

    #[inline(always)]
    fn sample(&self, row: u32, count: u32) -> ValueSample {
        ValueSample { row, count, value: self.labels[row as usize] }
    }

    fn weights(&self) -> Option<&[f64]> {
        self.weights
    }

    /// Targets are measured from the node's least, at a scale set by the node's range. So neither
    /// a large offset nor an outlier elsewhere costs any digits.
    #[inline(always)]
    fn decide<'a>(
        &self,
        samples: &[ValueSample],
        search: Search<'_, '_>,
        (): &'a mut (),
    ) -> Outcome<'a> {
        let (mut least, mut most, mut count) = (f64::INFINITY, f64::NEG_INFINITY, 0);
        for sample in samples {
            least = smaller(least, sample.value);
            most = larger(most, sample.value);
            count += u64::from(sample.count);
        }
        if least == most {
            return Outcome::Leaf(NodeView::Value(least));
        }

        let count_bits = bits_of(count);
        let split = if !search.is_open(count) {
            None
        } else if self.weights.is_none() && count_bits <= MAX_SHARED_COUNT_BITS {
            let fixed = Fixed::new(most - least, (63 - 2 * count_bits).min(52 - count_bits));
            let encode = move |sample: &ValueSample| {
                let value = fixed.encode_small(sample.value - least);
                [u64::from(sample.count) * ((value << count_bits) + 1)]
            };
            let units = Units {
                weight: 1.0,
                gain: fixed.unit().powi(2),
                range: (most - least) / fixed.unit(),
            };
            search.run(&MomentTally::new(samples, count_bits, units, encode), samples)
        } else {
            let (encode, weight, value) = self.three_lanes(samples, least, count);
            let units =
                Units { weight, gain: weight * value * value, range: (most - least) / value };
            search.run(&MomentTally::new(samples, 0, units, encode), samples)
        };
        if let Some(split) = split {
            return Outcome::Split(split);
        }
        let (encode, _, value) = self.three_lanes(samples, least, count);
        let [_, weight, sum] = add_up(samples, encode);
        Outcome::Leaf(NodeView::Value(least + float(sum) / float(weight) * value))
    }
}

impl Values<'_> {
    /// Gives each of a node's samples a cell of count, weight and weighted target, at full
    /// precision. Also returns what 1 stands for in a weight, and in a sum over a weight.
    #[inline(always)]
    fn three_lanes(
        &self,
        samples: &[ValueSample],
        least: f64,
        count: u64,
    ) -> (impl Fn(&ValueSample) -> [u64; 3] + Copy, f64, f64) {
        let weights = self.weights.map(|all| (all, weight_scale(all, samples, count)));
        let weight = move |sample: &ValueSample| {
            weights.map_or(1, |(all, fixed)| fixed.encode_weight(all[sample.row as usize]))
        };
        let term = move |sample: &ValueSample| float(weight(sample)) * (sample.value - least);
        let fixed = Fixed::for_sum(samples.iter().map(term).fold(0.0, larger), count);
        let encode = move |sample: &ValueSample| {
            [1, weight(sample), fixed.encode(term(sample))]
                .map(|lane| lane * u64::from(sample.count))
        };
        (encode, weights.map_or(1.0, |(_, fixed)| fixed.unit()), fixed.unit())
    }
}
