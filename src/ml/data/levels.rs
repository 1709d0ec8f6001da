//! The classes of a label, or the categories of a feature.

use arrow_array::Array;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::cpu::vectorized;
use crate::table::ColumnKind;
use crate::table::column::{numbers, texts};

/// Codes take 16 bits, and one is kept for missing values.
pub(crate) const MAX_LEVELS: usize = u16::MAX as usize;

/// Comparing a value with each of this many levels is faster than hashing it.
const FEW_LEVELS: usize = 32;

/// Names, each known by its position: its code.
#[derive(Clone, Debug)]
pub(crate) struct Levels {
    names: Vec<String>,
    by_name: HashMap<String, usize>,
    /// If the names are numbers: their values, and the code of each value's [`identity`].
    numbers: Option<(Vec<f64>, HashMap<u64, usize>)>,
}

/// Equal numbers have the same identity: adding zero turns −0 into 0.
fn identity(value: f64) -> u64 {
    (value + 0.0).to_bits()
}

impl Levels {
    pub fn of_texts(names: Vec<String>) -> Self {
        // A name as written beats another's plain spelling, and a common one beats a rare one.
        let codes = || names.iter().enumerate().rev();
        let plain = codes().filter_map(|(code, name)| Some((plain_spelling(name)?, code)));
        let by_name = plain.chain(codes().map(|(code, name)| (name.clone(), code))).collect();
        Self { by_name, names, numbers: None }
    }

    pub fn of_numbers(values: Vec<f64>) -> Self {
        let names = values.iter().map(f64::to_string).collect();
        let codes = values.iter().map(|&value| identity(value)).zip(0..).collect();
        Self { names, by_name: HashMap::default(), numbers: Some((values, codes)) }
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The values, if the levels are numbers.
    pub fn numbers(&self) -> Option<&[f64]> {
        self.numbers.as_ref().map(|(values, _)| &values[..])
    }

    /// The number that stands for a level in a vector: its own value, or for text its code.
    pub fn value(&self, code: usize) -> f64 {
        self.numbers().map_or(code as f64, |values| values[code])
    }

    /// The inverse of [`value`](Self::value).
    pub fn code_of_value(&self, value: f64) -> Option<usize> {
        match &self.numbers {
            Some((_, codes)) => codes.get(&identity(value)).copied(),
            None => Some(value as usize).filter(|&code| code as f64 == value && code < self.len()),
        }
    }

    pub fn code_of_text(&self, text: &str) -> Option<usize> {
        match self.numbers {
            Some(_) => self.code_of_value(text.parse().ok()?),
            None => {
                self.by_name.get(text).or_else(|| self.by_name.get(&plain_spelling(text)?)).copied()
            }
        }
    }

    /// The code of `value`. NaN if it is missing, or unknown, which adds to `unseen`.
    pub fn encode_value(&self, value: f64, unseen: &mut u64) -> f64 {
        let code = self.code_of_value(value);
        *unseen += u64::from(code.is_none() && !value.is_nan());
        code.map_or(f64::NAN, |code| code as f64)
    }

    /// [`encode_value`](Self::encode_value) for each of `values`.
    pub fn encode_values(&self, values: &[f64], unseen: &mut u64) -> Vec<f64> {
        let Some(levels) = self.numbers().filter(|levels| levels.len() <= FEW_LEVELS) else {
            return values.iter().map(|&value| self.encode_value(value, unseen)).collect();
        };
        let mut codes = vec![f64::NAN; values.len()];
        vectorized(
            #[inline(always)]
            || {
                for (code, &level) in levels.iter().enumerate() {
                    for (place, &value) in codes.iter_mut().zip(values) {
                        *place = if value == level { code as f64 } else { *place };
                    }
                }
                *unseen += codes
                    .iter()
                    .zip(values)
                    .map(|(code, value)| u64::from(code.is_nan() & !value.is_nan()))
                    .sum::<u64>();
            },
        );
        codes
    }

    /// The same for a table's column.
    pub fn encode(&self, column: &dyn Array, unseen: &mut u64) -> Result<Vec<f64>> {
        if self.numbers.is_some() && is_number(column) {
            return Ok(self.encode_values(&numbers(column)?, unseen));
        }
        let texts = texts(column)?;
        let code = |text| self.code_of_text(text).map_or(f64::NAN, |code| code as f64);
        let codes: Vec<_> = texts.values().map(code).collect();
        let encode = |key: Option<usize>| {
            let code = key.map_or(f64::NAN, |key| codes[key]);
            *unseen += u64::from(key.is_some() & code.is_nan());
            code
        };
        Ok(texts.keys().map(encode).collect())
    }

    /// The first few names, for a message.
    pub fn preview(&self) -> String {
        let shown = self.names[..self.len().min(8)].join(", ");
        if self.len() > 8 { shown + ", …" } else { shown }
    }
}

/// The usual way to write a number or a truth value. Programs turn `1` into `1.0` and `true` into
/// `True` as they please, and the category should still be known.
fn plain_spelling(text: &str) -> Option<String> {
    if let Some(truth) =
        ["true", "false"].into_iter().find(|truth| text.eq_ignore_ascii_case(truth))
    {
        return Some(truth.into());
    }
    // Longer numbers are ids, and a code such as 1E5 is not a hundred thousand.
    let is_short_decimal = text.len() <= 15 && !text.contains(char::is_alphabetic);
    text.parse::<f64>().ok().filter(|_| is_short_decimal).map(|number| number.to_string())
}

fn is_number(column: &dyn Array) -> bool {
    ColumnKind::of(column.data_type()) == Some(ColumnKind::Number)
}

/// How often each value of a column occurs. A column is numbers or text, so one map stays empty.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct LevelCounts {
    numbers: HashMap<u64, u64>,
    texts: HashMap<String, u64>,
}

impl LevelCounts {
    pub fn add(&mut self, column: &dyn Array) -> Result<()> {
        if is_number(column) {
            numbers(column)?.iter().for_each(|&value| self.add_number(value));
            return Ok(());
        }
        let texts = texts(column)?;
        let mut counts = vec![0; texts.values().len()];
        texts.keys().flatten().for_each(|key| counts[key] += 1);
        for (text, count) in texts.values().zip(counts).filter(|&(_, count)| count > 0) {
            match self.texts.get_mut(text) {
                Some(total) => *total += count,
                None => drop(self.texts.insert(text.to_owned(), count)),
            }
        }
        Ok(())
    }

    pub fn add_number(&mut self, value: f64) {
        if !value.is_nan() {
            *self.numbers.entry(identity(value)).or_default() += 1;
        }
    }

    pub fn merge(&mut self, other: Self) {
        other.numbers.into_iter().for_each(|(bits, n)| *self.numbers.entry(bits).or_default() += n);
        other.texts.into_iter().for_each(|(text, n)| *self.texts.entry(text).or_default() += n);
    }

    pub fn distinct(&self) -> usize {
        self.numbers.len() + self.texts.len()
    }

    pub fn are_whole_numbers(&self) -> bool {
        self.numbers.keys().all(|&bits| f64::from_bits(bits).fract() == 0.0)
    }

    /// Whether nearly every row has a text of its own, as in a column of names or ids.
    pub fn looks_like_ids(&self) -> bool {
        let rows: u64 = self.texts.values().sum();
        rows >= 20 && 10 * self.texts.len() as u64 > 9 * rows
    }

    /// The levels in ascending order, as classes are.
    pub fn into_sorted(self) -> Levels {
        self.into_levels(|_| 0)
    }

    /// The [`MAX_LEVELS`] commonest levels, commonest first, so that most rows have small codes.
    pub fn into_commonest(self) -> Levels {
        self.into_levels(|count| !count)
    }

    fn into_levels(self, rank: impl Fn(u64) -> u64) -> Levels {
        if self.numbers.is_empty() {
            let mut all: Vec<_> = self.texts.into_iter().map(|(text, n)| (rank(n), text)).collect();
            all.sort_unstable();
            return Levels::of_texts(
                all.into_iter().take(MAX_LEVELS).map(|(_, text)| text).collect(),
            );
        }
        let mut all: Vec<_> =
            self.numbers.into_iter().map(|(bits, n)| (rank(n), f64::from_bits(bits))).collect();
        all.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        Levels::of_numbers(all.into_iter().take(MAX_LEVELS).map(|(_, value)| value).collect())
    }
}
