//! Splits a stretch of the file into rows and fields, without looking at their values.
//!
//! A quote opens only at the start of a field, so `5" nail` is plain text. Inside quotes, `""` is
//! a quote, and delimiters and line breaks are text.

use std::ops::Range;

use crate::io::input::{Fault, Input, MAX_ROW_BYTES};

/// The bytes that are searched at once: one for each bit of a mask.
const LANES: usize = 64;

/// The rows of one stretch of a file, blank ones left out. The buffers are reused.
pub(super) struct Records {
    delimiter: u8,
    /// The stretch, and then at least [`LANES`] zeros, so that loads may overshoot.
    text: Vec<u8>,
    /// Where `text` starts in the file.
    offset: u64,
    /// For each row, where each field starts, and then where another would.
    bounds: Vec<u32>,
    /// The part of `bounds` that belongs to each row.
    rows: Vec<Range<u32>>,
    /// Where the row after the last starts in `text`.
    consumed: usize,
}

/// One field as it stands in the file, with any padding and quotes.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    /// The field and whatever follows it, which is at least [`LANES`] bytes.
    pub onward: &'a [u8],
    pub len: usize,
}

impl<'a> Field<'a> {
    #[inline]
    pub fn trimmed(self) -> &'a [u8] {
        self.onward[..self.len].trim_ascii()
    }
}

impl Records {
    pub fn new(delimiter: u8) -> Self {
        let (text, bounds, rows) = Default::default();
        Self { delimiter, text, offset: 0, bounds, rows, consumed: 0 }
    }

    /// Reads the rows that start in `range`, which must begin with one. The last is expected to
    /// end within `overhang` bytes after it; if it does not, it may be left to the next call.
    ///
    /// After a fault, the rows before it are there.
    pub fn read(&mut self, input: &Input, range: Range<u64>, overhang: u64) -> Result<(), Fault> {
        self.offset = range.start;
        let wanted = (range.end.min(input.end()) - range.start) as usize;
        let mut window = wanted as u64 + overhang;
        loop {
            input.read(range.start..range.start + window, &mut self.text)?;
            let is_last = range.start + window >= input.end();
            let len = self.text.len();
            if is_last {
                self.text.push(b'\n');
            }
            self.text.extend([0; 2 * LANES]);

            let open_quote = self.split(wanted)?;
            self.consumed = self.consumed.min(len);
            let exhausted = is_last || (self.consumed == 0 && len > MAX_ROW_BYTES);
            match open_quote {
                Some(quote) if exhausted => {
                    return Err(self.fault(quote, "a quote opens here and is never closed"));
                }
                _ if is_last || self.consumed > 0 => return Ok(()),
                _ if exhausted => return Err(Fault::too_long(range.start)),
                _ => window *= 2,
            }
        }
    }

    /// Finds the whole rows that start before `stop`. If the text runs out inside quotes, returns
    /// where they opened.
    fn split(&mut self, stop: usize) -> Result<Option<usize>, Fault> {
        let Self { delimiter, ref text, offset, ref mut bounds, ref mut rows, ref mut consumed } =
            *self;
        rows.clear();
        bounds.clear();
        bounds.push(0);
        *consumed = 0;
        let mut first_bound = 0;
        let mut marks = Marks::new(text, delimiter);
        while let Some(at) = marks.next() {
            if text[at] == delimiter {
                bounds.push(at as u32 + 1);
            } else if text[at] == b'"' {
                let before = &text[bounds[bounds.len() - 1] as usize..at];
                if before.iter().rev().all(u8::is_ascii_whitespace) {
                    let Some(quoted) = marks.skip_quoted() else { return Ok(Some(at)) };
                    if quoted.spans_lines && !ends_field(&text[quoted.end..], delimiter) {
                        let message = "a quote opens here, and the next one, on a later line, \
                                       is in the middle of a field";
                        return Err(Fault::at(offset + at as u64, message));
                    }
                }
            } else {
                let row = &text[*consumed..at];
                if row.len() > MAX_ROW_BYTES {
                    return Err(Fault::too_long(offset + *consumed as u64));
                }
                if is_blank(row, delimiter) {
                    bounds.truncate(first_bound);
                } else {
                    bounds.push(at as u32 + 1);
                    rows.push(first_bound as u32..bounds.len() as u32);
                    first_bound = bounds.len();
                }
                bounds.push(at as u32 + 1);
                *consumed = at + 1;
                if *consumed >= stop {
                    break;
                }
            }
        }
        Ok(None)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn truncate(&mut self, rows: usize) {
        self.rows.truncate(rows);
    }

    /// Where the row after the last starts in the file.
    pub fn end(&self) -> u64 {
        self.offset + self.consumed as u64
    }

    /// The number of fields in a row.
    pub fn width(&self, row: usize) -> usize {
        self.rows[row].len() - 1
    }

    /// The trimmed fields of one row.
    pub fn row(&self, row: usize) -> impl Iterator<Item = &[u8]> {
        (0..self.width(row)).map(move |position| self.field(&self.rows[row], position).trimmed())
    }

    /// A trimmed field, if the row has it.
    pub fn get(&self, row: usize, position: usize) -> Option<&[u8]> {
        (position < self.width(row)).then(|| self.field(&self.rows[row], position).trimmed())
    }

    /// One field of each row. Every row must have it.
    #[inline]
    pub fn column(&self, position: usize) -> impl ExactSizeIterator<Item = Field<'_>> {
        self.rows.iter().map(move |row| self.field(row, position))
    }

    /// Where a field starts in the file.
    pub fn offset_of(&self, row: usize, position: usize) -> u64 {
        self.offset + u64::from(self.bounds[self.rows[row].start as usize + position])
    }

    #[inline]
    fn field(&self, row: &Range<u32>, position: usize) -> Field<'_> {
        let bounds = &self.bounds[row.start as usize + position..][..2];
        Field {
            onward: &self.text[bounds[0] as usize..],
            len: (bounds[1] - 1 - bounds[0]) as usize,
        }
    }

    fn fault(&self, at: usize, message: &str) -> Fault {
        Fault::at(self.offset + at as u64, message)
    }
}

/// Spreadsheets save an empty row as delimiters, and DOS programs end a file with Ctrl-Z.
fn is_blank(row: &[u8], delimiter: u8) -> bool {
    row.iter().all(|&byte| byte == delimiter || matches!(byte, b' ' | b'\t' | 0x1a))
}

/// Whether only padding comes before the end of the field, or of the text that has been read.
fn ends_field(text: &[u8], delimiter: u8) -> bool {
    let next = text.iter().find(|&&byte| byte == delimiter || !matches!(byte, b' ' | b'\t'));
    next.is_none_or(|&byte| byte == delimiter || matches!(byte, b'\n' | b'\r' | 0))
}

/// The positions of all delimiters, quotes and line ends.
struct Marks<'a> {
    text: &'a [u8],
    delimiter: u8,
    /// Where the current [`LANES`] bytes start, and which of them are marks yet to be returned.
    base: usize,
    mask: u64,
}

struct Quoted {
    /// The position after the closing quote.
    end: usize,
    spans_lines: bool,
}

impl<'a> Marks<'a> {
    fn new(text: &'a [u8], delimiter: u8) -> Self {
        let mask = text.first_chunk().map_or(0, |lanes| mask(lanes, delimiter));
        Self { text, delimiter, base: 0, mask }
    }

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.mask == 0 {
            self.base += LANES;
            self.mask = mask(self.text.get(self.base..)?.first_chunk()?, self.delimiter);
        }
        let at = self.base + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        Some(at)
    }

    /// Moves from an opening quote past the closing one.
    #[inline(always)]
    fn skip_quoted(&mut self) -> Option<Quoted> {
        let mut spans_lines = false;
        loop {
            let at = self.next()?;
            match self.text[at..] {
                [b'"', b'"', ..] => _ = self.next(),
                [b'"', ..] => return Some(Quoted { end: at + 1, spans_lines }),
                _ => spans_lines |= self.text[at] != self.delimiter,
            }
        }
    }
}

/// One bit for each byte that is a mark.
#[inline]
fn mask(lanes: &[u8; LANES], delimiter: u8) -> u64 {
    // The comparisons compile to vector instructions. Each product then gathers the low bits of
    // eight bytes in its top byte.
    let mut flags = [0; LANES];
    for (flag, &byte) in flags.iter_mut().zip(lanes) {
        *flag = u8::from((byte == delimiter) | (byte == b'"') | (byte == b'\n') | (byte == b'\r'));
    }
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080);
    flags.as_chunks().0.iter().fold(0, |mask, eight| mask >> 8 | gather(eight) & 0xff << 56)
}
