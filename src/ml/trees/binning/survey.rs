//! Learns the distribution of each numeric column, in two passes.
//!
//! Zeros are counted and never listed, so that sparse data costs what it stores.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::cuts::{Level, place_cuts};
use super::ranker::Ranker;
use crate::Result;
use crate::cpu::vectorized;
use crate::engine::random::Key;
use crate::linalg::float::ordered_bits;
use crate::ml::data::{Encoded, Examples, Task};

/// The bins of a column unless it needs more. With the one for missing values, they fit a byte.
const USUAL_BINS: usize = 255;
/// The bins of a column whose usual bins would hide variation in the label.
const FINE_BINS: usize = 4095;
/// The bins of a column whose values are codes, each with a label of its own.
const CODE_BINS: usize = 16_383;
/// Beyond this many sampled values from either end, every row's value is collected.
const TAIL: usize = 8;

type ByColumn<T> = HashMap<u32, T>;

/// A numeric column that is not constant.
pub(super) struct Surveyed {
    pub column: u32,
    pub cuts: Box<[f64]>,
    /// How many values are not zero.
    pub stored: u64,
}

/// Surveys the numeric columns of `data`, and returns those that can be split, in order.
pub(super) fn survey(data: &Encoded, max_bins: Option<usize>, seed: u64) -> Result<Vec<Surveyed>> {
    let context = data.context();
    let bins = max_bins.unwrap_or(USUAL_BINS);
    // Wide data is sampled more thinly, to keep the sample small beside the data itself.
    let sample_rows =
        ((1 << 21) / data.schema.columns.width().max(1)).min(12_000).max(2 * bins.max(USUAL_BINS));
    let rate = (sample_rows as f64 / data.rows() as f64).min(1.0);

    let samples = draw_samples(data, rate, Key::new(seed, "bins"))?;
    let task = data.schema.task();
    let sketches: ByColumn<Sketch> = context.install(|| {
        let sketch = |column: u32| {
            let parts: Vec<_> =
                samples.iter().filter_map(|part| part.get(&column)).map(Vec::as_slice).collect();
            (column, Sketch::new(parts.concat(), rate, bins, task))
        };
        let columns: HashSet<_> = samples.iter().flat_map(|part| part.keys().copied()).collect();
        columns.into_par_iter().map(sketch).collect()
    });
    drop(samples);

    let mut remainders = Vec::from_iter(collect_remainders(data, &sketches)?);
    remainders.sort_unstable_by_key(|&(column, _)| column);
    if remainders.iter().any(|(_, rest)| rest.values.iter().any(|value| value.is_infinite())) {
        return Err(data.first_infinite_value());
    }
    let finish = |(column, rest): (u32, Remainder)| {
        let sketch = sketches.get(&column).unwrap_or(&UNSAMPLED);
        let (stored, has_missing) = (rest.stored, rest.has_missing);
        let levels = sketch.complete(rest, data.rows());
        let bins = max_bins.unwrap_or(sketch.bins);
        let varies = levels.len() + usize::from(has_missing) > 1;
        varies.then(|| Surveyed { column, cuts: place_cuts(&levels, bins), stored })
    };
    Ok(context.install(|| remainders.into_par_iter().filter_map(finish).collect()))
}

/// The (value, label) pairs of sampled rows, for finite values other than zero.
type Sample = ByColumn<Vec<(f64, f64)>>;

/// The sample of each partition.
fn draw_samples(data: &Encoded, rate: f64, key: Key) -> Result<Vec<Sample>> {
    let draw = |sample: &mut Sample, block: Examples| {
        let drawn = |&row: &usize| key.child(block.first_row + row as u64).unit() < rate;
        let rows: Vec<_> = (0..block.labels.len()).filter(drawn).collect();
        let usable = |&(value, _): &(f64, f64)| value != 0.0 && value.is_finite();
        if let Some(sparse) = block.features.as_sparse() {
            for &row in &rows {
                for (column, value) in sparse.row(row).actives() {
                    let pair = Some((value, block.labels[row])).filter(usable);
                    sample.entry(column as u32).or_default().extend(pair);
                }
            }
        } else {
            for column in 0..block.features.width() {
                let value = |row| block.features.run(column, row, &mut [0.0])[0];
                let pairs = sample.entry(column as u32).or_default();
                // Loading all before testing any lets the cache misses overlap.
                let known = pairs.len();
                pairs.extend(rows.iter().map(|&row| (value(row), block.labels[row])));
                pairs.extract_if(known.., |pair| !usable(pair)).for_each(drop);
            }
        }
    };
    data.fold_each("sample rows", |_| Sample::default(), draw)
}

/// What the sample shows of one column.
struct Sketch {
    /// The distinct sampled values that are trusted to stand for other rows, and for how many.
    values: Vec<f64>,
    masses: Vec<f64>,
    /// Whether there may be few enough values for a bin each, so that all must be found.
    few_values: bool,
    /// How many bins it gets, unless that is set.
    bins: usize,
}

static UNSAMPLED: Sketch =
    Sketch { values: Vec::new(), masses: Vec::new(), few_values: true, bins: USUAL_BINS };

impl Sketch {
    fn new(mut sample: Vec<(f64, f64)>, rate: f64, bins: usize, task: Task) -> Self {
        sample.sort_unstable_by_key(|&(value, _)| ordered_bits(value));
        let runs = || sample.chunk_by(|a, b| a.0 == b.0);
        let distinct = runs().count();
        let is_many = distinct >= bins.max(4 * TAIL);
        let bins = if is_many { bins_needed(&sample, task) } else { USUAL_BINS };
        let few_values = !is_many || bins == CODE_BINS;
        let tail = match bins {
            _ if few_values => 0,
            USUAL_BINS => TAIL,
            // Fine bins reach further in from the ends before they hold several sampled values.
            _ => TAIL.max(distinct / 64),
        };
        let trusted = runs().take(distinct - tail).skip(tail);
        let (values, masses) = trusted.map(|run| (run[0].0, run.len() as f64 / rate)).unzip();
        Self { values, masses, few_values, bins }
    }

    /// Adds to `rest` what this sketch does not account for among `values`.
    #[inline(always)]
    fn subtract(&self, values: &[f64], rest: &mut Remainder) {
        let (mut stored, mut missing) = (0, 0);
        let listed = |value: f64| value != 0.0 && !value.is_nan();
        let (low, high) = match self.values[..] {
            [low, .., high] if !self.few_values => (low, high),
            _ => (f64::NEG_INFINITY, f64::INFINITY),
        };
        let outside = |value: f64| (value < low) | (value > high);
        // Tail values are rare, so a short run is first checked as a whole, without branches.
        for run in values.chunks(64) {
            let mut in_tails = 0_u64;
            for &value in run {
                stored += u64::from(value != 0.0);
                missing += u64::from(value.is_nan());
                in_tails += u64::from(outside(value));
            }
            if in_tails > 0 {
                rest.values.extend(run.iter().filter(|&&value| outside(value) && listed(value)));
            }
        }
        if self.few_values {
            Ranker::default().rank_all(&self.values, values, |index, rank| {
                let value = values[index];
                if (self.values.get(rank) != Some(&value)) & listed(value) {
                    rest.values.push(value);
                }
            });
        }
        rest.stored += stored;
        rest.has_missing |= missing > 0;
    }

    /// All known values of the column in ascending order, given the second pass's findings.
    fn complete(&self, mut rest: Remainder, rows: u64) -> Vec<Level> {
        rest.values.sort_unstable_by(f64::total_cmp);
        let counted = rest.values.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as f64));
        let sampled = self.values.iter().copied().zip(self.masses.iter().copied());
        let zeros = (rest.stored < rows).then(|| (0.0, (rows - rest.stored) as f64));
        let mut levels: Vec<_> = sampled
            .chain(counted)
            .chain(zeros)
            .map(|(value, mass)| Level { value, mass })
            .collect();
        // A stable sort merges the three ascending runs in linear time.
        levels.sort_by(|a, b| a.value.total_cmp(&b.value));
        levels
    }
}

/// How many bins a column with many values needs, going by its sorted sample.
fn bins_needed(sample: &[(f64, f64)], task: Task) -> usize {
    // In a column of codes, such as shops, equal values agree on the label and neighbours do not.
    let runs = sample.chunk_by(|a, b| a.0 == b.0);
    let repeats = runs.clone().zip(runs.skip(1)).filter(|(run, _)| run.len() > 1);
    if is_closer(repeats.map(|(run, next)| [run[0].1, run[1].1, next[0].1]), task) {
        return CODE_BINS;
    }
    // Along a steep trend, neighbours agree better than values half a usual bin apart. Ties are
    // left out here, as their order may be the file's.
    let reach = (sample.len() / (2 * USUAL_BINS)).max(2);
    let windows = sample.windows(reach + 1).filter(|window| window[0].0 != window[1].0);
    if is_closer(windows.map(|w| [w[0].1, w[1].1, w[reach].1]), task) {
        FINE_BINS
    } else {
        USUAL_BINS
    }
}

/// Whether the first of three labels is clearly closer to the second than to the third.
fn is_closer(labels: impl Iterator<Item = [f64; 3]>, task: Task) -> bool {
    let distance = |a: f64, b: f64| match task {
        Task::Classification => f64::from(a != b),
        Task::Regression => (a - b) * (a - b),
    };
    let (mut near, mut far, mut wins, mut losses) = (0.0, 0.0, 0.0, 0.0);
    for [first, second, third] in labels {
        let (to_second, to_third) = (distance(first, second), distance(first, third));
        (near, far) = (near + to_second, far + to_third);
        wins += f64::from(to_third > to_second);
        losses += f64::from(to_third < to_second);
    }
    // Large enough to matter, and five standard errors from chance by a sign test.
    far > 1.05 * near && wins - losses > 5.0 * (wins + losses).sqrt()
}

/// What the second pass finds in one column.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Remainder {
    /// How many values are not zero.
    stored: u64,
    has_missing: bool,
    /// One entry for each row whose value the sketch does not account for.
    values: Vec<f64>,
}

fn collect_remainders(data: &Encoded, sketches: &ByColumn<Sketch>) -> Result<ByColumn<Remainder>> {
    let collect = |remainders: &mut ByColumn<Remainder>, block: Examples| {
        vectorized(
            #[inline(always)]
            || {
                block.features.for_each_run(
                    #[inline(always)]
                    |column, _, values| {
                        let sketch = sketches.get(&(column as u32)).unwrap_or(&UNSAMPLED);
                        sketch.subtract(values, remainders.entry(column as u32).or_default());
                    },
                )
            },
        );
    };
    let merge = |mut remainders: ByColumn<Remainder>, later: ByColumn<Remainder>| {
        for (column, more) in later {
            let all = remainders.entry(column).or_default();
            all.stored += more.stored;
            all.has_missing |= more.has_missing;
            all.values.extend(more.values);
        }
        remainders
    };
    let mut found = data.fold("find tails", |_| ByColumn::default(), collect, merge)?;
    found.retain(|&column, _| !data.schema.categories.contains_key(&(column as usize)));
    Ok(found)
}
