//! Parses LIBSVM lines and packs them into a block.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::io::input::{Fault, excerpt};
use crate::linalg::{Csr, LabeledBlock, MAX_SIZE, RowBlock, VectorView};

/// Which of a file's indices are features: `width` of them, from `base` on.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Shape {
    pub base: u32,
    pub width: usize,
}

impl Shape {
    /// The width that reaches as far when counted from a base that is no greater.
    pub fn width_from(self, base: u32) -> usize {
        self.width + (self.base - base) as usize
    }
}

/// A block, the shape that it was packed to, and the number of entries that did not fit.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Packed {
    pub block: LabeledBlock,
    pub shape: Shape,
    pub ignored: u64,
}

impl Packed {
    /// The block as it would have been packed to `shape`, whose base is no greater, if that can be
    /// had without the text. It can for sparse rows that lose nothing, as is usual in wide data.
    pub fn widen(self, shape: Shape) -> Option<Self> {
        match self.block {
            _ if shape == self.shape => Some(self),
            LabeledBlock { rows: RowBlock::Sparse(old), labels }
                if shape.width >= self.shape.width_from(shape.base) =>
            {
                let (starts, mut indices, values) = Arc::unwrap_or_clone(old).into_raw_storage();
                indices.iter_mut().for_each(|index| *index += self.shape.base - shape.base);
                let wider = Csr::new((labels.len(), shape.width), starts, indices, values);
                let block = LabeledBlock { rows: RowBlock::Sparse(Arc::new(wider)), labels };
                Some(Self { block, shape, ignored: 0 })
            }
            _ => None,
        }
    }
}

/// Rows with the file's own indices, each row's in increasing order. The buffers are reused.
#[derive(Default)]
pub(super) struct Rows {
    labels: Vec<f64>,
    /// Where each row starts and ends in `indices` and `values`.
    spans: Vec<(usize, usize)>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl Rows {
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    /// Replaces the rows with those of `text`, whole lines that start at `offset` in the file.
    pub fn parse(&mut self, text: &[u8], offset: u64, least_index: u32) -> Result<(), Fault> {
        self.labels.clear();
        self.spans.clear();
        self.indices.clear();
        self.values.clear();
        for (start, line) in lines(text) {
            let fault = |message| Fault::at(offset + start as u64, message);
            self.parse_line(line, least_index).map_err(fault)?;
        }
        Ok(())
    }

    fn parse_line(&mut self, line: &[u8], least_index: u32) -> Result<(), String> {
        let Some((label, mut rest)) = number(line).filter(|(label, _)| label.is_finite()) else {
            return Err(format!("the label {} is not a finite number", excerpt(token(line))));
        };
        if rest.starts_with(b"qid:") {
            rest = rest[token(rest).len()..].trim_ascii_start();
        }
        let start = self.indices.len();
        while !rest.is_empty() {
            let Some((index, value, after)) = entry(rest) else { return Err(bad_entry(rest)) };
            self.indices.push(index);
            self.values.push(value);
            rest = after;
        }
        if !self.indices[start..].is_sorted_by(|a, b| a < b) {
            sort_entries(&mut self.indices[start..], &mut self.values[start..])?;
        }
        if self.indices.get(start).is_some_and(|&first| first < least_index) {
            return Err("index 0 shows that this file counts features from 0, \
                        but they are expected to count from 1"
                .into());
        }
        self.labels.push(label);
        self.spans.push((start, self.indices.len()));
        Ok(())
    }

    /// The shape that these rows would have if they were the whole file.
    pub fn shape(&self, base: Option<u32>) -> Shape {
        let filled = || self.spans.iter().filter(|(start, end)| start < end);
        let has_zero = || filled().any(|&(start, _)| self.indices[start] == 0);
        let base = base.unwrap_or_else(|| if has_zero() { 0 } else { 1 });
        let greatest = filled().map(|&(_, end)| self.indices[end - 1]).max();
        Shape { base, width: greatest.map_or(0, |greatest| (greatest + 1 - base) as usize) }
    }

    /// Uses up the rows.
    pub fn pack(&mut self, shape: Shape) -> Packed {
        self.indices.iter_mut().for_each(|index| *index -= shape.base);
        let mut ignored = 0;
        for (start, end) in &mut self.spans {
            while start < end && self.indices[*end - 1] as usize >= shape.width {
                *end -= 1;
                ignored += u64::from(self.values[*end] != 0.0);
            }
        }
        let rows = self.spans.iter().map(|&(start, end)| VectorView::Sparse {
            indices: &self.indices[start..end],
            values: &self.values[start..end],
        });
        let rows = RowBlock::pack(shape.width, rows);
        Packed { block: LabeledBlock { rows, labels: self.labels.clone() }, shape, ignored }
    }
}

/// Whether the first line of `text` that holds more than one token is a LIBSVM row.
pub(in crate::io) fn resembles(text: &[u8]) -> bool {
    let mut after_labels = lines(text).map(|(_, line)| Some(number(line)?.1));
    let first = after_labels.find(|rest| rest.is_none_or(|rest| !rest.is_empty())).flatten();
    first.is_some_and(|rest| rest.starts_with(b"qid:") || entry(rest).is_some())
}

/// The lines that are not blank, without comments or padding, each with its offset.
fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let ends = memchr::memchr2_iter(b'\n', b'\r', text).chain([text.len()]);
    let lines = ends.scan(0, |next, end| {
        let start = std::mem::replace(next, end + 1);
        let end = memchr::memchr(b'#', &text[start..end]).map_or(end, |comment| start + comment);
        Some((start, text[start..end].trim_ascii()))
    });
    lines.filter(|(_, line)| !line.is_empty())
}

/// The number that is the first token of `text`, and the tokens after it.
#[inline]
fn number(text: &[u8]) -> Option<(f64, &[u8])> {
    // Most values in sparse data are ones.
    if let [digit @ b'0'..=b'9', b' ', rest @ ..] = text {
        return Some(((digit - b'0').into(), rest.trim_ascii_start()));
    }
    let (value, len) = fast_float2::parse_partial(text).ok()?;
    let rest = &text[len..];
    rest.first().is_none_or(u8::is_ascii_whitespace).then(|| (value, rest.trim_ascii_start()))
}

/// The `index:value` that is the first token of `text`, and the tokens after it.
#[inline]
fn entry(text: &[u8]) -> Option<(u32, f64, &[u8])> {
    let (mut index, mut rest) = (0, text);
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        index = 10 * index + u64::from(digit - b'0');
        if index >= MAX_SIZE as u64 {
            return None;
        }
        rest = after;
    }
    let (value, after) = number(rest.strip_prefix(b":")?)?;
    (rest.len() < text.len() && !value.is_infinite()).then_some((index as u32, value, after))
}

/// Says why [`entry`] refused.
#[cold]
fn bad_entry(text: &[u8]) -> String {
    let (token, shown) = (token(text), excerpt(token(text)));
    let (index, value) = token.split_at(memchr::memchr(b':', token).unwrap_or(0));
    if index.is_empty() || !index.iter().all(u8::is_ascii_digit) {
        return format!("expected index:value, but found {shown}");
    }
    match number(&value[1..]) {
        None => format!("the value in {shown} is not a number"),
        Some((value, _)) if value.is_infinite() => format!("the value in {shown} is infinite"),
        Some(_) => format!("the index in {shown} is beyond the limit of {}", MAX_SIZE - 1),
    }
}

fn token(text: &[u8]) -> &[u8] {
    text.split(u8::is_ascii_whitespace).next().unwrap_or_default()
}

fn sort_entries(indices: &mut [u32], values: &mut [f64]) -> Result<(), String> {
    let mut entries: Vec<_> = indices.iter().copied().zip(values.iter().copied()).collect();
    entries.sort_unstable_by_key(|&(index, _)| index);
    if let Some(pair) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(format!("index {} is repeated", pair[0].0));
    }
    for (position, entry) in entries.into_iter().enumerate() {
        (indices[position], values[position]) = entry;
    }
    Ok(())
}
