//! The little-endian fields within a frame.

use crate::{Error, Result};

/// The error for a frame that passed its checksum, yet does not follow the format.
pub(in crate::ml) fn malformed(what: &str) -> Error {
    Error::data(format!("the model file is malformed: {what}"))
}

#[derive(Default)]
pub(in crate::ml) struct Writer(pub Vec<u8>);

pub(in crate::ml) struct Reader<'a>(pub &'a [u8]);

macro_rules! numbers {
    ($($number:ident),+) => {
        impl Writer {
            $(#[inline]
            pub fn $number(&mut self, value: $number) {
                self.0.extend_from_slice(&value.to_le_bytes());
            })+
        }

        impl Reader<'_> {
            $(#[inline]
            pub fn $number(&mut self) -> Result<$number> {
                let (bytes, rest) = self.0.split_first_chunk().ok_or_else(overrun)?;
                self.0 = rest;
                Ok($number::from_le_bytes(*bytes))
            })+
        }
    };
}

numbers!(u8, u16, u32, u64, f64);

#[cold]
fn overrun() -> Error {
    malformed("a field runs past the end of its frame")
}

impl Writer {
    pub fn text(&mut self, text: &str) {
        self.u32(text.len() as u32);
        self.0.extend_from_slice(text.as_bytes());
    }

    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        let items = items.into_iter();
        self.u32(items.len() as u32);
        items.for_each(|item| write(self, item));
    }

    pub fn option<T>(&mut self, item: Option<T>, write: impl FnOnce(&mut Self, T)) {
        self.u8(item.is_some().into());
        if let Some(item) = item {
            write(self, item);
        }
    }
}

impl Reader<'_> {
    pub fn text(&mut self) -> Result<String> {
        let len = self.u32()? as usize;
        let bytes = self.0.split_off(..len).ok_or_else(overrun)?;
        String::from_utf8(bytes.to_vec()).map_err(|_| malformed("a text is not UTF-8"))
    }

    /// Nothing is reserved on the word of the count, so a false one cannot exhaust memory.
    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.u32()?).map(|_| read(self)).collect()
    }

    pub fn option<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        match self.u8()? {
            0 => Ok(None),
            1 => read(self).map(Some),
            _ => Err(malformed("an optional field has an unknown tag")),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
