//! Estimates the memory that elements take, heap included, by a serializer that only counts.

use std::any::type_name;
use std::fmt;

use serde::ser::{self, Serialize, Serializer};

/// One element in this many is measured.
const STRIDE: usize = 16;
/// A `String` or `Vec` itself, and what the allocator adds to its contents.
const ALLOCATION: usize = 24 + 16;

/// The bytes that `items` take.
pub(in crate::engine) fn estimate<'a, T: Serialize + 'a>(
    items: impl ExactSizeIterator<Item = &'a T>,
) -> usize {
    let len = items.len();
    if !std::mem::needs_drop::<T>() {
        return len * size_of::<T>().max(1);
    }
    let measure = |item: &T| {
        let mut counter = Counter(0);
        // An element that cannot be serialized is counted as far as it got.
        let _ = item.serialize(&mut counter);
        counter.0.max(size_of::<T>())
    };
    // Few elements are likely to be large ones, so all are measured. Otherwise the place within
    // each stride moves on, lest it keep step with a pattern in the data.
    let stride = if len <= 4 * STRIDE { 1 } else { STRIDE };
    let sampled = items.enumerate().filter(|(index, _)| index % stride == index / stride % stride);
    let (count, bytes) =
        sampled.fold((0, 0), |(count, bytes), (_, item)| (count + 1, bytes + measure(item)));
    (bytes as f64 / f64::from(count.max(1_u32)) * len as f64) as usize
}

/// For the `Serialize` of a type that knows its size, and would be costly to measure otherwise.
pub(crate) fn serialize_or_measure<S: Serializer>(
    serializer: S,
    bytes: impl FnOnce() -> usize,
    serialize: impl FnOnce(S) -> Result<S::Ok, S::Error>,
) -> Result<S::Ok, S::Error> {
    if type_name::<S>() == type_name::<&mut Counter>() {
        return ser::SerializeTupleStruct::end(
            serializer.serialize_tuple_struct(KNOWN_SIZE, bytes())?,
        );
    }
    serialize(serializer)
}

/// The name of a tuple struct whose "length" is a size in bytes.
const KNOWN_SIZE: &str = "$firesteel::size";

struct Counter(usize);

impl Counter {
    fn add(&mut self, bytes: usize) -> Result<&mut Self, fmt::Error> {
        self.0 += bytes;
        Ok(self)
    }
}

/// Methods that count a fixed or computed number of bytes.
macro_rules! leaves {
    ($($method:ident($($argument:ident: $kind:ty),*) => $bytes:expr;)+) => {
        $(fn $method(self, $($argument: $kind),*) -> fmt::Result {
            self.add($bytes).map(drop)
        })+
    };
}

/// Methods that count some bytes, and then what is put inside.
macro_rules! containers {
    ($($method:ident($($argument:ident: $kind:ty),*) -> $state:ident => $bytes:expr;)+) => {
        $(type $state = Self;

        fn $method(self, $($argument: $kind),*) -> Result<Self, fmt::Error> {
            self.add($bytes)
        })+
    };
}

type Name = &'static str;

impl Serializer for &mut Counter {
    type Ok = ();
    type Error = fmt::Error;

    leaves! {
        serialize_bool(_value: bool) => 1;
        serialize_i8(_value: i8) => 1;
        serialize_u8(_value: u8) => 1;
        serialize_i16(_value: i16) => 2;
        serialize_u16(_value: u16) => 2;
        serialize_i32(_value: i32) => 4;
        serialize_u32(_value: u32) => 4;
        serialize_f32(_value: f32) => 4;
        serialize_char(_value: char) => 4;
        serialize_i64(_value: i64) => 8;
        serialize_u64(_value: u64) => 8;
        serialize_f64(_value: f64) => 8;
        serialize_i128(_value: i128) => 16;
        serialize_u128(_value: u128) => 16;
        serialize_str(text: &str) => ALLOCATION + text.len().max(16);
        serialize_bytes(bytes: &[u8]) => ALLOCATION + bytes.len();
        serialize_none() => 8;
        serialize_unit() => 0;
        serialize_unit_struct(_name: Name) => 0;
        serialize_unit_variant(_name: Name, _index: u32, _variant: Name) => 1;
    }

    containers! {
        serialize_seq(_len: Option<usize>) -> SerializeSeq => ALLOCATION;
        serialize_map(len: Option<usize>) -> SerializeMap => ALLOCATION + 16 * len.unwrap_or(0);
        serialize_tuple(_len: usize) -> SerializeTuple => 0;
        serialize_struct(_name: Name, _len: usize) -> SerializeStruct => 0;
        serialize_tuple_struct(name: Name, len: usize) -> SerializeTupleStruct => if name == KNOWN_SIZE { len } else { 0 };
        serialize_tuple_variant(_name: Name, _index: u32, _variant: Name, _len: usize) -> SerializeTupleVariant => 8;
        serialize_struct_variant(_name: Name, _index: u32, _variant: Name, _len: usize) -> SerializeStructVariant => 8;
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> fmt::Result {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, value: &T) -> fmt::Result {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        _: Name,
        value: &T,
    ) -> fmt::Result {
        value.serialize(self.add(8)?)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// The states of containers, which all count each value that they are given.
macro_rules! states {
    ($($state:ident { $($method:ident($($key:ty)?)),+ })+) => {
        $(impl ser::$state for &mut Counter {
            type Ok = ();
            type Error = fmt::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $key,)? value: &T) -> fmt::Result {
                value.serialize(&mut **self)
            })+

            fn end(self) -> fmt::Result {
                Ok(())
            }
        })+
    };
}

states! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key(), serialize_value() }
    SerializeStruct { serialize_field(Name) }
    SerializeStructVariant { serialize_field(Name) }
}
