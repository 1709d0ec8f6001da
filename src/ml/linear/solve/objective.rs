//! The function that is minimized: the mean loss plus the penalty.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::linalg::kernel::dense::axpy;
use crate::ml::linear::data::{Block, Frame, Inputs, Rows, Scaling};
use crate::ml::linear::loss::{Loss, Tile, Totals};

/// From this many deviations between a term and zero, margins would lose too many digits, and each
/// block is shifted first.
const MOST_ECCENTRICITY: f64 = 1e4;

/// Σ l1·|θ| + l2·θ²/2, with a value of each for every parameter θ.
pub(in crate::ml::linear) struct Penalty {
    pub l1: Vec<f64>,
    pub l2: Vec<f64>,
}

#[derive(Clone, Copy)]
pub(in crate::ml::linear) struct Objective<'a> {
    pub rows: &'a Rows,
    pub scaling: &'a Scaling,
    pub loss: Loss,
    pub penalty: &'a Penalty,
    /// Huber's scale, which is the last parameter, is kept above about this much. In a perfect fit
    /// it would fall to zero, where the loss has no derivative.
    pub least_scale: f64,
}

/// An objective at one place.
#[derive(Clone)]
pub(in crate::ml::linear) struct Point {
    pub parameters: Vec<f64>,
    /// Not finite where a mean is out of range.
    pub value: f64,
    /// Of all but the L1 penalty.
    pub gradient: Vec<f64>,
    pub totals: Totals,
}

#[derive(Clone, Serialize, Deserialize)]
struct Pass {
    totals: Totals,
    gradient: Vec<f64>,
    #[serde(skip)]
    tile: Tile,
}

impl Penalty {
    /// λ·(α·|β|₁ + (1 − α)/2·|β|²)
    pub fn new(scaling: &Scaling, loss: Loss, reg_param: f64, elastic_net: f64) -> Self {
        let each = |strength: &dyn Fn(f64) -> f64| {
            let terms = scaling.penalized.iter().map(|&factor| strength(factor));
            let all = terms.flat_map(|value| std::iter::repeat_n(value, scaling.outputs));
            all.chain(loss.has_scale().then_some(0.0)).collect()
        };
        let (l1, l2) = (reg_param * elastic_net, reg_param * (1.0 - elastic_net));
        Self { l1: each(&|factor| l1 * factor), l2: each(&|factor| l2 * factor * factor) }
    }

    pub fn has_l1(&self) -> bool {
        self.l1.iter().any(|&l1| l1 > 0.0)
    }

    pub fn is_zero(&self) -> bool {
        !self.has_l1() && self.l2.iter().all(|&l2| l2 == 0.0)
    }

    /// Adds the gradient of its L2 part to `gradient`, and returns the value of both parts.
    pub fn apply(&self, parameters: &[f64], gradient: &mut [f64]) -> f64 {
        let mut value = 0.0;
        for (((slope, at), l1), l2) in
            gradient.iter_mut().zip(parameters).zip(&self.l1).zip(&self.l2)
        {
            *slope += l2 * at;
            value += l1 * at.abs() + 0.5 * l2 * at * at;
        }
        value
    }
}

impl Objective<'_> {
    /// The loss and its gradient, in one pass.
    pub fn evaluate(&self, parameters: Vec<f64>) -> Result<Point> {
        let (frame, outputs, scale) = (self.frame(), self.scaling.outputs, self.scale(&parameters));
        let coefficients = self.scaling.coefficients(&parameters, frame);
        let start = || Pass {
            totals: Totals::default(),
            gradient: vec![0.0; parameters.len()],
            tile: Tile::default(),
        };
        let add = |Pass { totals, gradient, tile }: &mut Pass, block: &Block| {
            let inputs = self.inputs(block, frame);
            for rows in inputs.tiles(outputs) {
                inputs.margins(rows.clone(), &coefficients, outputs, gradient, &mut tile.margins);
                let weights = block.weights.as_ref().map(|weights| &weights[rows.clone()]);
                totals.add(self.loss.evaluate(&block.labels[rows.clone()], weights, scale, tile));
                inputs.accumulate(
                    rows,
                    &tile.rows.slopes,
                    outputs,
                    &mut gradient[..coefficients.len()],
                );
            }
        };
        let merge = |mut all: Pass, more: Pass| {
            all.totals.add(more.totals);
            axpy(1.0, &more.gradient, &mut all.gradient);
            all
        };
        let cost = (parameters.len(), self.pass_cost());
        let Pass { totals, mut gradient, .. } =
            self.rows.fold("find gradient", cost, start, add, merge)?;

        let share = totals.weight.recip();
        gradient.iter_mut().for_each(|slope| *slope *= share);
        self.scaling.pull_back(&mut gradient, frame);
        let mut value = totals.loss * share + self.penalty.apply(&parameters, &mut gradient);
        if self.loss.has_scale() {
            let barrier = 0.5 * (self.least_scale / scale).powi(2);
            value += barrier * scale;
            gradient[coefficients.len()] = totals.scale_slope * share - barrier;
        }
        Ok(Point { parameters, value, gradient, totals })
    }

    /// `point`, which was found under an `earlier` penalty, under this one. It takes no pass.
    pub fn carry_over(&self, mut point: Point, earlier: &Penalty) -> Point {
        let mut removed = vec![0.0; point.gradient.len()];
        point.value -= earlier.apply(&point.parameters, &mut removed);
        axpy(-1.0, &removed, &mut point.gradient);
        point.value += self.penalty.apply(&point.parameters, &mut point.gradient);
        point
    }

    /// The rank of the Hessian if no terms are collinear.
    pub fn full_rank(&self) -> usize {
        let outputs = self.scaling.outputs;
        let terms = self.scaling.factors.iter().zip(self.penalty.l2.chunks(outputs));
        // Adding the same to every class changes nothing, unless that is penalized.
        let rank = |(_, l2): (_, &[f64])| outputs - usize::from(outputs > 1 && l2[0] == 0.0);
        terms.filter(|&(&factor, _)| factor > 0.0).map(rank).sum::<usize>()
            + usize::from(self.loss.has_scale())
    }

    /// The most by which a `step` in the parameters changes a margin.
    pub fn largest_move(&self, step: &[f64]) -> Result<f64> {
        let (frame, outputs) = (self.frame(), self.scaling.outputs);
        let change = self.scaling.change(step, frame);
        let add = |most: &mut f64, block: &Block| {
            let (inputs, mut moves) = (self.inputs(block, frame), Vec::new());
            for rows in inputs.tiles(outputs) {
                inputs.margins(rows.clone(), &change, outputs, &[], &mut moves);
                let used =
                    rows.zip(moves.chunks(outputs)).filter(|&(row, _)| block.weight(row) > 0.0);
                *most =
                    used.flat_map(|(_, moves)| moves).fold(*most, |most, by| most.max(by.abs()));
            }
        };
        self.rows.fold("test separation", (1, self.pass_cost()), || 0.0, add, f64::max)
    }

    /// The largest share of `step`, up to 1, that leaves Huber's scale a tenth of what it is.
    pub fn longest_share(&self, parameters: &[f64], step: &[f64]) -> f64 {
        let fall = -self.scale(step);
        if fall > 0.0 { (0.9 * self.scale(parameters) / fall).min(1.0) } else { 1.0 }
    }

    /// Roughly the nanoseconds that a row takes in [`evaluate`](Self::evaluate).
    pub fn pass_cost(&self) -> f64 {
        let outputs = self.scaling.outputs as f64;
        let per_value =
            if self.rows.is_sparse() { 1.3 + 0.2 * outputs } else { 0.3 + 0.06 * outputs };
        self.rows.stored * per_value + 3.0 * outputs
    }

    pub(super) fn scale(&self, parameters: &[f64]) -> f64 {
        parameters.get(self.scaling.len()).copied().unwrap_or(1.0)
    }

    pub(super) fn frame(&self) -> Frame {
        if self.scaling.eccentricity > MOST_ECCENTRICITY { Frame::Shifted } else { Frame::Original }
    }

    pub(super) fn inputs<'b>(&self, block: &'b Block, frame: Frame) -> Cow<'b, Inputs> {
        match frame {
            Frame::Original => Cow::Borrowed(&block.inputs),
            Frame::Shifted => Cow::Owned(block.inputs.shifted(&self.scaling.shift)),
        }
    }
}
