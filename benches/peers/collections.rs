//! Operations on collections in memory. `compare/peers/collection.py` makes the same data and the
//! same checksums.

use std::error::Error;
use std::hint::black_box;
use std::path::PathBuf;

use compact_str::CompactString;
use firesteel::engine::{Data, HashKey, Portable};
use firesteel::{Context, Rdd, Result};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::timing::best_of;

/// Values are whole numbers below this, so that their sums are exact in any order.
const VALUES: u64 = 1024;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Work {
    SumByKey { rows: u64, keys: u64 },
    Sort { rows: u64 },
    Join { rows: u64, keys: u64 },
    WordCount { path: PathBuf, inline: bool },
    Chain { rows: u64, stored: bool, costly: bool },
    TinyPartitions { partitions: usize },
}

impl Work {
    pub fn run(self, ctx: &Context, repeats: usize) -> Result<Value, Box<dyn Error>> {
        Ok(match self {
            Self::SumByKey { rows, keys } => {
                let pairs = with_values(ctx, (0..rows).map(|i| mix(i) % keys));
                let sum_by_key = || pairs.reduce_by_key(|a, b| a + b);
                measure(repeats, sum_by_key, |_, &(key, sum)| digest(key, sum as u64))?
            }
            Self::Sort { rows } => {
                let pairs = with_values(ctx, (0..rows).map(mix));
                let sort = || pairs.sort_by_key();
                measure(repeats, sort, |at, &(key, value)| digest(key ^ at, value as u64))?
            }
            Self::Join { rows, keys } => {
                let left = match rows == keys {
                    true => with_values(ctx, shuffled(keys, 0)),
                    false => with_values(ctx, (0..rows).map(|i| mix(i) % keys)),
                };
                let right = with_values(ctx, shuffled(keys, keys));
                let join = || left.join(&right);
                measure(repeats, join, |_, &(key, (v, w))| {
                    digest(key, v as u64 * VALUES + w as u64)
                })?
            }
            Self::WordCount { path, inline } => {
                let text = std::fs::read_to_string(path)?;
                let lines = ctx.parallelize(text.lines().map(String::from));
                let count =
                    if inline { count_words::<CompactString> } else { count_words::<String> };
                count(&lines, repeats)?
            }
            Self::Chain { rows, stored, costly: true } => chain(ctx, repeats, rows, stored, churn)?,
            Self::Chain { rows, stored, costly: false } => {
                chain(ctx, repeats, rows, stored, |x| x ^ (x >> 3))?
            }
            Self::TinyPartitions { partitions } => {
                let (seconds, rows) = best_of(repeats, || {
                    ctx.parallelize_with(0..partitions, partitions).map(|x| x + 1).count()
                })?;
                json!({"seconds": seconds, "rows": rows})
            }
        })
    }
}

/// Times building a fresh lineage and computing it into memory. `digest` takes each position and
/// element of the result, outside the time.
fn measure<T: Portable>(
    repeats: usize,
    build: impl Fn() -> Rdd<T>,
    digest: impl Fn(u64, &T) -> u64 + Sync,
) -> Result<Value> {
    let (seconds, (rows, result)) = best_of(repeats, || {
        let result = build().cache();
        Ok((result.count()?, result))
    })?;
    let checksum = checksum(&result.zip_with_index(), |(item, at)| digest(*at, item))?;
    Ok(json!({"seconds": seconds, "rows": rows, "checksum": checksum}))
}

fn count_words<W: HashKey + AsRef<str> + for<'a> From<&'a str>>(
    lines: &Rdd<String>,
    repeats: usize,
) -> Result<Value> {
    let words = |line: String| {
        let mut words = Vec::with_capacity(16);
        words.extend(line.split_ascii_whitespace().map(|word| (W::from(word), 1_u64)));
        words
    };
    let count = || lines.flat_map(words).reduce_by_key(|a, b| a + b);
    measure(repeats, count, |_, (word, count)| digest(text_hash(word.as_ref()), *count))
}

/// Times the same maps, filter and sum here and in rayon.
fn chain(
    ctx: &Context,
    repeats: usize,
    rows: u64,
    stored: bool,
    step: impl Fn(u64) -> u64 + Copy + Send + Sync + 'static,
) -> Result<Value, Box<dyn Error>> {
    macro_rules! chain {
        ($numbers:expr) => {
            $numbers.map(|x| x * 3 + 1).map(step).filter(|x| *x % 4 != 0).map(|x| x & 0xffff).sum()
        };
    }
    let numbers = if stored { ctx.range(0..rows).cache() } else { ctx.range(0..rows) };
    numbers.count()?;
    let (seconds, sum) = best_of(repeats, || chain!(numbers))?;

    let pool = rayon::ThreadPoolBuilder::new().num_threads(ctx.threads()).build()?;
    let vector: Option<Vec<u64>> = stored.then(|| (0..rows).collect());
    let by_hand = || -> u64 {
        match black_box(&vector) {
            Some(vector) => chain!(vector.par_iter().copied()),
            None => chain!((0..black_box(rows)).into_par_iter()),
        }
    };
    let (rayon_seconds, rayon_sum) = best_of(repeats, || Ok(pool.install(by_hand)))?;
    assert_eq!(sum, rayon_sum, "the sides disagree");
    Ok(json!({"seconds": seconds, "rayon_seconds": rayon_seconds}))
}

/// About 100 ns of work. Not inlined, so that both sides run the same code.
#[inline(never)]
fn churn(x: u64) -> u64 {
    (0..32).fold(x, |x, _| mix(x))
}

fn with_values(ctx: &Context, keys: impl IntoIterator<Item = u64>) -> Rdd<(u64, f64)> {
    ctx.parallelize(keys.into_iter().zip((0_u64..).map(|i| (i % VALUES) as f64)))
}

/// The numbers below `count`, in an order that depends on `salt`.
fn shuffled(count: u64, salt: u64) -> Vec<u64> {
    let mut numbers: Vec<u64> = (0..count).collect();
    numbers.par_sort_unstable_by_key(|&i| mix(i + salt));
    numbers
}

/// SplitMix64. Distinct numbers stay distinct.
pub fn mix(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

pub fn digest(key: u64, value: u64) -> u64 {
    mix(mix(key) ^ value)
}

pub fn text_hash(text: &str) -> u64 {
    crc32fast::hash(text.as_bytes()).into()
}

/// The wrapping sum of the elements' digests.
pub fn checksum<T: Data>(items: &Rdd<T>, digest: impl Fn(&T) -> u64 + Sync) -> Result<u64> {
    items.tree_aggregate(0_u64, |sum, item| sum.wrapping_add(digest(item)), u64::wrapping_add)
}
