//! The two views through which everything else sees a column: as numbers and as texts.

use std::hash::Hash;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    AnyDictionaryArray, Array, ArrayRef, ArrowPrimitiveType, DictionaryArray, Int32Array,
    StringArray, StringViewArray, downcast_integer_array,
};
use arrow_buffer::{ArrowNativeType, NullBuffer, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};
use foldhash::HashMap;

use crate::{Error, Result};

const SECONDS_PER_DAY: f64 = 86_400.0;

/// The values of a column of numbers or booleans, with NaN where one is missing.
///
/// Dates, times and durations are in seconds. A `Float64` column without nulls is not copied.
pub(crate) fn numbers(array: &dyn Array) -> Result<ScalarBuffer<f64>> {
    let mut values = match array.data_type() {
        DataType::Float64 if array.null_count() == 0 => {
            return Ok(array.as_primitive::<Float64Type>().values().clone());
        }
        _ => numbers_ignoring_nulls(array)?,
    };
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        (!nulls.inner()).set_indices().for_each(|row| values[row] = f64::NAN);
    }
    Ok(values.into())
}

fn numbers_ignoring_nulls(array: &dyn Array) -> Result<Vec<f64>> {
    use DataType::*;

    Ok(match array.data_type() {
        Null => vec![f64::NAN; array.len()],
        Boolean => array.as_boolean().values().iter().map(f64::from).collect(),
        Int8 => convert::<i8>(array, f64::from),
        Int16 => convert::<i16>(array, f64::from),
        Int32 => convert::<i32>(array, f64::from),
        Int64 => convert::<i64>(array, |value| value as f64),
        UInt8 => convert::<u8>(array, f64::from),
        UInt16 => convert::<u16>(array, f64::from),
        UInt32 => convert::<u32>(array, f64::from),
        UInt64 => convert::<u64>(array, |value| value as f64),
        Float16 => convert::<<Float16Type as ArrowPrimitiveType>::Native>(array, f64::from),
        Float32 => convert::<f32>(array, f64::from),
        Float64 => convert::<f64>(array, f64::from),
        Decimal32(_, scale) => unscale(convert::<i32>(array, f64::from), *scale),
        Decimal64(_, scale) => unscale(convert::<i64>(array, |value| value as f64), *scale),
        Decimal128(_, scale) => unscale(convert::<i128>(array, |value| value as f64), *scale),
        Decimal256(_, scale) => unscale(convert(array, wide_to_f64), *scale),
        Date32 => convert::<i32>(array, |days| f64::from(days) * SECONDS_PER_DAY),
        Date64 => convert(array, seconds(TimeUnit::Millisecond)),
        Time32(unit) => convert::<i32>(array, |ticks| seconds(*unit)(ticks.into())),
        Time64(unit) | Timestamp(unit, _) | Duration(unit) => convert(array, seconds(*unit)),
        Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let values = numbers(dictionary.values())?;
            let look_up = |key: &i32| values.get(*key as usize).copied().unwrap_or(f64::NAN);
            dictionary_keys(dictionary).iter().map(look_up).collect()
        }
        other => return Err(Error::data(format!("a column of type {other} holds no numbers"))),
    })
}

/// Maps a primitive array by its storage type, which many Arrow types share.
fn convert<T: ArrowNativeType>(array: &dyn Array, f: impl Fn(T) -> f64) -> Vec<f64> {
    array.to_data().buffer::<T>(0)[..array.len()].iter().map(|&value| f(value)).collect()
}

fn unscale(mut values: Vec<f64>, scale: i8) -> Vec<f64> {
    // Powers of ten are exact and their reciprocals are not, so 1234 at scale 2 gives just 12.34.
    let power = 10_f64.powi(scale.unsigned_abs().into());
    values.iter_mut().for_each(|v| *v = if scale >= 0 { *v / power } else { *v * power });
    values
}

fn wide_to_f64(value: arrow_buffer::i256) -> f64 {
    let (low, high) = value.to_parts();
    value.to_i128().map_or_else(|| high as f64 * 2_f64.powi(128) + low as f64, |v| v as f64)
}

/// Whole seconds are split off first, so that one instant gives the same number in any unit.
fn seconds(unit: TimeUnit) -> impl Fn(i64) -> f64 {
    let per_second = match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    };
    move |ticks| (ticks / per_second) as f64 + (ticks % per_second) as f64 / per_second as f64
}

/// The type that the readers give to text.
pub(crate) fn text_type() -> DataType {
    DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8))
}

/// An array of [`text_type`]. Every key that is not null must be a position in `values`.
pub(crate) fn text_array(keys: Int32Array, values: StringArray) -> ArrayRef {
    Arc::new(DictionaryArray::new(keys, Arc::new(values)))
}

/// A column as a list of texts and, for each row, a position in that list.
pub(crate) struct Texts {
    values: StringViewArray,
    keys: ScalarBuffer<i32>,
    nulls: Option<NullBuffer>,
}

impl Texts {
    /// The texts that keys refer to. Some may be repeated or unused.
    pub(crate) fn values(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.values.len()).map(|key| self.values.value(key))
    }

    /// Each row's position in [`values`](Self::values), or `None` where the value is missing.
    pub(crate) fn keys(&self) -> impl ExactSizeIterator<Item = Option<usize>> {
        let is_present = |row| self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        self.keys.iter().enumerate().map(move |(row, &key)| is_present(row).then_some(key as usize))
    }

    /// An array of [`text_type`].
    #[cfg(feature = "parquet")]
    pub(crate) fn into_array(self) -> ArrayRef {
        let values = self.values();
        text_array(
            Int32Array::new(self.keys.clone(), self.nulls.clone()),
            StringArray::from_iter_values(values),
        )
    }

    fn one_per_row(values: StringViewArray) -> Self {
        Self { keys: (0..values.len() as i32).collect(), nulls: values.nulls().cloned(), values }
    }

    /// Spells each distinct value once.
    fn spelled<T: Copy + Eq + Hash>(
        rows: impl Iterator<Item = Option<T>>,
        spell: impl Fn(T) -> String,
    ) -> Self {
        let (mut known, mut values) = (HashMap::default(), Vec::new());
        let mut key_of = |value| {
            *known.entry(value).or_insert_with(|| {
                values.push(spell(value));
                values.len() as i32 - 1
            })
        };
        let keys: Int32Array = rows.map(|row| row.map(&mut key_of)).collect();
        let (_, keys, nulls) = keys.into_parts();
        Self { values: StringViewArray::from_iter_values(values), keys, nulls }
    }
}

/// Any supported column as texts. Booleans are `false` and `true`. Numbers take their shortest
/// form, so 3.0 is `3`; integers are exact, and NaN is missing.
pub(crate) fn texts(array: &dyn Array) -> Result<Texts> {
    Ok(downcast_integer_array! {
        array => Texts::spelled(array.iter(), |integer| integer.to_string()),
        DataType::Utf8 => Texts::one_per_row(array.as_string::<i32>().into()),
        DataType::LargeUtf8 => Texts::one_per_row(array.as_string::<i64>().into()),
        DataType::Utf8View => Texts::one_per_row(array.as_string_view().clone()),
        DataType::Boolean => Texts::spelled(array.as_boolean().iter(), |truth| truth.to_string()),
        DataType::Decimal64(_, 0) => {
            Texts::spelled(array.as_primitive::<Decimal64Type>().iter(), |id| id.to_string())
        }
        DataType::Decimal128(_, 0) => {
            Texts::spelled(array.as_primitive::<Decimal128Type>().iter(), |id| id.to_string())
        }
        DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => dates_as_text(array),
        DataType::Float32 => float_texts(array, |value| (value as f32).to_string())?,
        DataType::Dictionary(..) => dictionary_texts(array.as_any_dictionary())?,
        _ => float_texts(array, |value| value.to_string())?,
    })
}

/// In ISO 8601. A time with a zone is given in UTC.
fn dates_as_text(array: &dyn Array) -> Texts {
    let zone = if matches!(array.data_type(), DataType::Timestamp(_, Some(_))) { "Z" } else { "" };
    let has_time = matches!(array.data_type(), DataType::Timestamp(..));
    arrow_array::downcast_temporal_array! {
        array => {
            let moments = (0..array.len()).map(|row| array.value_as_datetime(row).filter(|_| array.is_valid(row)));
            Texts::spelled(moments, |at| if has_time { format!("{at:?}{zone}") } else { at.date().to_string() })
        }
        other => unreachable!("{other} is not a date")
    }
}

fn float_texts(array: &dyn Array, spell: fn(f64) -> String) -> Result<Texts> {
    // Adding zero turns -0 into 0.
    let bits = |value: &f64| (!value.is_nan()).then(|| (value + 0.0).to_bits());
    Ok(Texts::spelled(numbers(array)?.iter().map(bits), |bits| spell(f64::from_bits(bits))))
}

fn dictionary_texts(dictionary: &dyn AnyDictionaryArray) -> Result<Texts> {
    let entries = texts(dictionary.values())?;
    let mut rows = Texts {
        values: entries.values.clone(),
        keys: dictionary_keys(dictionary),
        nulls: dictionary.nulls().cloned(),
    };
    if !entries.keys().enumerate().all(|(entry, key)| key == Some(entry)) {
        let entries: Vec<_> = entries.keys().collect();
        let keys = rows.keys().map(|key| Some(entries[key?]? as i32));
        (_, rows.keys, rows.nulls) = keys.collect::<Int32Array>().into_parts();
    }
    Ok(rows)
}

/// The keys of null rows are arbitrary.
fn dictionary_keys(dictionary: &dyn AnyDictionaryArray) -> ScalarBuffer<i32> {
    match dictionary.keys().as_primitive_opt::<Int32Type>() {
        Some(keys) => keys.values().clone(),
        None if dictionary.values().is_empty() => vec![0; dictionary.len()].into(),
        None => dictionary.normalized_keys().into_iter().map(|key| key as i32).collect(),
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::*;

    use super::*;

    fn spelled(array: &dyn Array) -> Vec<String> {
        let texts = texts(array).unwrap();
        let values: Vec<_> = texts.values().collect();
        texts.keys().map(|key| key.map_or("-", |key| values[key]).to_owned()).collect()
    }

    #[test]
    fn missing_numbers_are_nan_in_a_slice_too() {
        let array = Int16Array::from(vec![Some(1), Some(2), None, Some(4)]).slice(1, 3);
        assert_eq!(format!("{:?}", &numbers(&array).unwrap()[..]), "[2.0, NaN, 4.0]");
    }

    #[test]
    fn one_instant_is_the_same_number_in_any_unit() {
        let expected = [19_000.0 * SECONDS_PER_DAY];
        let nanoseconds = TimestampNanosecondArray::from(vec![19_000 * 86_400 * 1_000_000_000]);
        assert_eq!(numbers(&nanoseconds).unwrap()[..], expected);
        assert_eq!(numbers(&Date32Array::from(vec![19_000])).unwrap()[..], expected);
    }

    #[test]
    fn numbers_are_spelled_in_their_shortest_form() {
        let floats = Float64Array::from(vec![3.0, -0.0, 0.1, f64::NAN]);
        assert_eq!(spelled(&floats), ["3", "0", "0.1", "-"]);
        assert_eq!(spelled(&Float32Array::from(vec![0.1])), ["0.1"]);
        assert_eq!(spelled(&Int64Array::from(vec![i64::MAX])), ["9223372036854775807"]);
        let decimals = Decimal128Array::from(vec![1230]).with_precision_and_scale(9, 2).unwrap();
        assert_eq!(spelled(&decimals), ["12.3"]);
    }

    #[test]
    fn a_dictionary_may_have_null_keys_null_values_or_no_values() {
        let keys = UInt8Array::from(vec![Some(2), None, Some(1), Some(0)]);
        let values = Int64Array::from(vec![Some(7), None, Some(7)]);
        let array = DictionaryArray::new(keys, Arc::new(values));
        assert_eq!(spelled(&array), ["7", "-", "-", "7"]);
        assert_eq!(format!("{:?}", &numbers(&array).unwrap()[..]), "[7.0, NaN, NaN, 7.0]");
        assert_eq!(spelled(&Int8DictionaryArray::from_iter([None::<&str>])), ["-"]);
    }
}
