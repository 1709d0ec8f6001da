//! Turns one column of a stretch of rows into an Arrow array.

use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, Int32Array, PrimitiveArray};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer};
use foldhash::HashMap;

use super::number::{Notation, Number};
use super::quick;
use super::records::{Field, Records};
use super::tally::{Markers, Tally, Type};
use super::value::{Value, is_empty, is_marker, unquote};
use crate::io::input::{Fault, excerpt};
use crate::io::options::Request;
use crate::table::ColumnKind;
use crate::table::column::text_array;

/// A column that is to be read.
#[derive(Clone)]
pub(super) struct Column {
    pub name: String,
    /// Which of a row's fields it is.
    pub position: usize,
    pub notation: Notation,
    pub request: Request,
    /// What is tried first. It is a guess until the whole file has been seen.
    pub expected: Type,
}

/// Some rows of a column, in a type that fits them but perhaps not the others.
pub(super) struct Draft {
    pub stored_as: Type,
    pub array: ArrayRef,
}

/// The row whose field is not of the type that was tried.
struct Misfit(usize);

impl Column {
    /// The type for a column that holds what `tally` counts.
    pub fn type_for(&self, tally: &Tally) -> Type {
        match self.request {
            Request::Inferred => tally.inferred_type(),
            Request::Kind(ColumnKind::Number) => Type::Float,
            Request::Kind(ColumnKind::Boolean) => Type::Boolean,
            Request::Kind(ColumnKind::Text) => Type::Text(tally.markers()),
            Request::Verbatim => Type::Text(Markers::None),
        }
    }

    /// Whether rows beyond those that `tally` counts could change the type.
    pub fn is_open(&self, tally: &Tally) -> bool {
        self.request == Request::Inferred
            || (self.request == Request::Kind(ColumnKind::Text) && tally.may_be_codes())
    }

    /// Reads the rows as the expected type. One that does not fit is a fault.
    pub fn read(&self, records: &Records) -> Result<ArrayRef, Fault> {
        self.read_as(self.expected, records, &mut Tally::default())
            .map_err(|misfit| self.fault(self.expected, records, misfit))
    }

    /// Reads the rows as the first type that fits, from the expected one on, and tallies them.
    pub fn draft(&self, records: &Records, tally: &mut Tally) -> Result<Draft, Fault> {
        let mut tried = self.expected;
        loop {
            let misfit = match self.read_as(tried, records, tally) {
                Ok(array) => return Ok(Draft { stored_as: tried, array }),
                Err(misfit) => misfit,
            };
            tried = match (self.request, tried) {
                (Request::Inferred, Type::Integer) => Type::Float,
                (Request::Inferred, Type::Float | Type::Boolean) => Type::Text(Markers::All),
                _ => return Err(self.fault(tried, records, misfit)),
            };
        }
    }

    fn read_as(&self, to: Type, records: &Records, tally: &mut Tally) -> Result<ArrayRef, Misfit> {
        let array = match to {
            Type::Integer => {
                self.primitives::<Int64Type>(records, tally, quick::integer, |value| {
                    if let Value::Number(Number::Integer(integer)) = value {
                        Some(integer)
                    } else {
                        None
                    }
                })?
            }
            Type::Float => {
                let mark = self.notation.decimal_mark();
                let quick = |field: Field| quick::float(field, mark?);
                self.primitives::<Float64Type>(records, tally, quick, |value| match value {
                    Value::Number(Number::Integer(integer)) => Some(integer as f64),
                    Value::Number(Number::Float(float)) => Some(float),
                    _ => None,
                })?
            }
            Type::Boolean => {
                let convert = |value| if let Value::Boolean(b) = value { Some(b) } else { None };
                let (values, nulls) = self.values(records, tally, quick::boolean, convert)?;
                Arc::new(BooleanArray::new(values.into(), nulls))
            }
            Type::Text(markers) => self.texts(records, markers, tally)?,
        };
        tally.add_all(to, (array.len() - array.null_count()) as u64);
        Ok(array)
    }

    fn primitives<T: ArrowPrimitiveType>(
        &self,
        records: &Records,
        tally: &mut Tally,
        quick: impl Fn(Field) -> Option<T::Native>,
        convert: impl Fn(Value) -> Option<T::Native>,
    ) -> Result<ArrayRef, Misfit> {
        let (values, nulls) = self.values(records, tally, quick, convert)?;
        Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), nulls)))
    }

    /// `quick` takes the usual spellings. Only what it refuses is classified and `convert`ed.
    fn values<T: Default>(
        &self,
        records: &Records,
        tally: &mut Tally,
        quick: impl Fn(Field) -> Option<T>,
        convert: impl Fn(Value) -> Option<T>,
    ) -> Result<(Vec<T>, Option<NullBuffer>), Misfit> {
        let mut values = Vec::with_capacity(records.len());
        let mut nulls = Nulls::new(records.len());
        for (row, field) in records.column(self.position).enumerate() {
            values.push(match quick(field) {
                Some(value) => value,
                None => match Value::of(field.trimmed(), self.notation) {
                    absent @ (Value::Missing | Value::Placeholder) => {
                        tally.add(absent, field.trimmed(), 1);
                        nulls.mark(row);
                        T::default()
                    }
                    value => convert(value).ok_or(Misfit(row))?,
                },
            });
        }
        Ok((values, nulls.finish()))
    }

    /// Rows cost one hash look-up each. All other work is done once for each distinct field.
    fn texts(
        &self,
        records: &Records,
        markers: Markers,
        tally: &mut Tally,
    ) -> Result<ArrayRef, Misfit> {
        struct Entry {
            /// `None` if the field is missing.
            key: Option<i32>,
            times: u32,
        }
        let mut entries = HashMap::<&[u8], Entry>::default();
        let (mut values, mut len) = (StringBuilder::with_capacity(0, 0), 0);
        let mut keys = Vec::with_capacity(records.len());
        let mut nulls = Nulls::new(records.len());
        for (row, field) in records.column(self.position).map(Field::trimmed).enumerate() {
            let entry = match entries.get_mut(field) {
                Some(entry) => entry,
                None => {
                    let key = (!markers.mean_missing(field)).then_some(len);
                    if key.is_some() {
                        values.append_value(str::from_utf8(&unquote(field)).or(Err(Misfit(row)))?);
                        len += 1;
                    }
                    entries.entry(field).or_insert(Entry { key, times: 0 })
                }
            };
            entry.times += 1;
            keys.push(entry.key.unwrap_or_else(|| {
                nulls.mark(row);
                0
            }));
        }
        for (field, entry) in entries {
            tally.add(Value::of(field, self.notation), field, entry.times.into());
        }
        // A copy, unlike the builder's own buffers, has no spare capacity.
        Ok(text_array(Int32Array::new(keys.into(), nulls.finish()), values.finish_cloned()))
    }

    #[cold]
    fn fault(&self, tried: Type, records: &Records, Misfit(row): Misfit) -> Fault {
        let field = records.get(row, self.position).unwrap_or_default();
        let (name, text) = (&self.name, unquote(field));
        let shown = excerpt(&text);
        let message = match (tried, Value::of(field, self.notation)) {
            (Type::Text(_), _) => {
                format!("{shown} in column {name:?} is not valid UTF-8; save the file as UTF-8")
            }
            (Type::Boolean, _) => format!("{shown} in column {name:?} is neither true nor false"),
            (_, Value::Misspelled) => format!(
                "{shown} in column {name:?} {}; set the decimal comma option to true or false, \
                 or read the column as text (categorical)",
                self.notation.objection(text.trim_ascii()),
            ),
            _ if self.request == Request::Inferred => format!(
                "{shown} in column {name:?} is not a number, unlike most of the column; \
                 correct it, or read the column as text (categorical)"
            ),
            _ => format!("{shown} in column {name:?} is not a number"),
        };
        Fault::at(records.offset_of(row, self.position), message)
    }
}

impl Markers {
    fn mean_missing(self, field: &[u8]) -> bool {
        is_empty(field)
            || match self {
                Self::All => is_marker(field),
                Self::AllButNa => is_marker(field) && field != b"NA",
                Self::None => false,
            }
    }
}

/// A validity mask that costs nothing for the rows that are present.
struct Nulls {
    rows: usize,
    mask: Option<BooleanBufferBuilder>,
}

impl Nulls {
    fn new(rows: usize) -> Self {
        Self { rows, mask: None }
    }

    fn mark(&mut self, row: usize) {
        let all_present = || {
            let mut mask = BooleanBufferBuilder::new(self.rows);
            mask.append_n(self.rows, true);
            mask
        };
        self.mask.get_or_insert_with(all_present).set_bit(row, false);
    }

    fn finish(self) -> Option<NullBuffer> {
        self.mask.map(|mut mask| mask.finish().into())
    }
}
