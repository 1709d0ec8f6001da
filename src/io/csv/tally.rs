//! Counts what a column holds, and decides its type from that.

use std::hash::BuildHasher;

use arrow_schema::DataType;
use foldhash::quality::FixedState;

use super::number::Number;
use super::value::Value;
use crate::table::column::text_type;

/// Words are strays in a column of numbers if there is at most one in this many values.
const VALUES_PER_STRAY: u64 = 20;

/// They are also strays if they do not outnumber the numbers, and at most this many differ.
const DISTINCT_STRAYS: usize = 2;

/// How a column is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Type {
    Integer,
    Float,
    Boolean,
    Text(Markers),
}

/// Which markers mean a missing value in a column of text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Markers {
    All,
    /// Among codes of two capitals, NA is Namibia or North America.
    AllButNa,
    None,
}

impl Type {
    pub fn data_type(self) -> DataType {
        match self {
            Self::Integer => DataType::Int64,
            Self::Float => DataType::Float64,
            Self::Boolean => DataType::Boolean,
            Self::Text(_) => text_type(),
        }
    }
}

/// What has been seen of a column. However its rows are divided, the parts add up to the same.
#[derive(Clone, Default)]
pub(super) struct Tally {
    integers: u64,
    /// Includes integers that were read along with floats.
    floats: u64,
    booleans: u64,
    words: u64,
    /// The words that are two capitals without quotes.
    codes: u64,
    has_placeholders: bool,
    /// Hashes of the first different words, up to one more than [`DISTINCT_STRAYS`].
    distinct: Vec<u64>,
}

impl Tally {
    /// Counts `times` occurrences of `field`, which stands for `value`.
    pub fn add(&mut self, value: Value, field: &[u8], times: u64) {
        match value {
            Value::Missing => {}
            Value::Placeholder => self.has_placeholders = true,
            Value::Number(Number::Integer(_)) => self.integers += times,
            Value::Number(Number::Float(_)) | Value::Misspelled => self.floats += times,
            Value::Boolean(_) => self.booleans += times,
            Value::Word => {
                self.words += times;
                if let [b'A'..=b'Z', b'A'..=b'Z'] = field {
                    self.codes += times;
                }
                self.note_word(FixedState::default().hash_one(field));
            }
        }
    }

    /// Counts values that are known to be of one type. Texts must be [added](Self::add) singly.
    pub fn add_all(&mut self, of_type: Type, count: u64) {
        match of_type {
            Type::Integer => self.integers += count,
            Type::Float => self.floats += count,
            Type::Boolean => self.booleans += count,
            Type::Text(_) => {}
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.integers += other.integers;
        self.floats += other.floats;
        self.booleans += other.booleans;
        self.words += other.words;
        self.codes += other.codes;
        self.has_placeholders |= other.has_placeholders;
        other.distinct.into_iter().for_each(|hash| self.note_word(hash));
    }

    fn note_word(&mut self, hash: u64) {
        if self.distinct.len() <= DISTINCT_STRAYS && !self.distinct.contains(&hash) {
            self.distinct.push(hash);
        }
    }

    /// A column of numbers with stray words is [`Type::Float`], so that reading it finds them.
    pub fn inferred_type(&self) -> Type {
        let (numbers, others) = (self.integers + self.floats, self.words + self.booleans);
        let are_strays = others * VALUES_PER_STRAY <= numbers + others
            || (others <= numbers && self.distinct.len() <= DISTINCT_STRAYS);
        match (numbers, others) {
            (0, 0) if self.has_placeholders => Type::Text(Markers::All),
            (_, 0) if self.floats == 0 => Type::Integer,
            (0, _) if self.words == 0 => Type::Boolean,
            _ if are_strays => Type::Float,
            _ => Type::Text(self.markers()),
        }
    }

    pub fn markers(&self) -> Markers {
        if self.codes > 0 && self.may_be_codes() { Markers::AllButNa } else { Markers::All }
    }

    /// Whether nothing but codes has been seen, if anything.
    pub fn may_be_codes(&self) -> bool {
        self.codes == self.integers + self.floats + self.booleans + self.words
            && !self.has_placeholders
    }
}
