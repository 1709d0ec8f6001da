//! Divides a file of one record per line into partitions, and those into stretches of whole lines.

use std::ops::Range;

use super::input::{Fault, Input};
use super::streaming::Streaming;
use crate::Context;
use crate::engine::slice_bounds;
use crate::linalg::BLOCK_BYTES;

/// A number takes about as many bytes in the text as in a block.
const STRETCH_BYTES: u64 = BLOCK_BYTES as u64;

/// A stretch is the lines that start in its share of the bytes.
#[derive(Clone)]
pub(super) struct Stretches {
    pub input: Input,
    pub partitions: usize,
    /// Where the first line starts.
    start: u64,
}

impl Stretches {
    pub fn new(context: &Context, input: Input, start: u64, streaming: Streaming) -> Self {
        let sizes = [STRETCH_BYTES, 4 * STRETCH_BYTES, 64 * STRETCH_BYTES];
        Self { partitions: streaming.partitions(context, input.end() - start, sizes), input, start }
    }

    /// The shares of the stretches of one partition.
    pub fn shares(&self, partition: usize) -> impl Iterator<Item = Range<u64>> + use<> {
        let all = slice_bounds(self.input.end() - self.start, self.partitions, partition);
        let (first, len) = (self.start + all.start, all.end - all.start);
        let count = (len / STRETCH_BYTES).max(1) as usize;
        let shares = (0..count).map(move |index| slice_bounds(len, count, index));
        shares.map(move |share| first + share.start..first + share.end)
    }

    /// Replaces `text` with the lines that start in `share`, and returns their offset.
    pub fn read(&self, share: Range<u64>, text: &mut Vec<u8>) -> Result<u64, Fault> {
        let start = self.input.line_start(share.start)?;
        let end = if start < share.end { self.input.line_start(share.end)? } else { start };
        self.input.read(start..end, text)?;
        Ok(start)
    }
}
