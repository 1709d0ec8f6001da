//! Spells out or drops the rows of zeros that strips leave out, for the few operations that care.

use std::ops::Range;

use rayon::iter::Either;

use super::{Rows, Strip};
use crate::Result;
use crate::engine::Batches;
use crate::linalg::{RowBlock, VectorView};

/// A strip with filled gaps has at most this many rows more than it had.
const ZERO_ROWS: u64 = 1024;

impl Rows {
    /// The matrix of only the rows that are in strips.
    pub fn stored_rows(&self) -> Result<Self> {
        if !self.has_gaps {
            return Ok(self.clone());
        }
        Self::of_blocks(&self.strips.map(|strip| strip.block), (None, Some(self.width)))
    }

    /// The same matrix with every row in a strip. The zeros are made as they are needed.
    pub fn without_gaps(&self) -> Result<Self> {
        if !self.has_gaps {
            return Ok(self.clone());
        }
        let source = match self.strips.num_partitions() {
            0 => self.context().hold("no rows", vec![Vec::new()]),
            _ => self.strips.clone(),
        };
        let ends = source.run("find gaps", |_, strips: Batches<Strip>| {
            strips.items().try_fold(0, |_, strip| Ok(strip?.span().end))
        })?;
        // A partition takes the gap before it, and the last also the gap at the end.
        let mut bounds = vec![0];
        ends.iter().for_each(|&end| bounds.push(bounds[bounds.len() - 1].max(end)));
        let (height, width, last) = (self.height, self.width, ends.len());

        let strips = source.stream("fill gaps", move |partition, strips| {
            let mut next = bounds[partition];
            let filled = strips.flat_map(move |strip| match strip {
                Ok(strip) => {
                    let end = strip.span().end;
                    Either::Left(fill(std::mem::replace(&mut next, end)..end, width, Some(strip)))
                }
                Err(error) => Either::Right(std::iter::once(Err(error))),
            });
            let tail = if partition + 1 == last { bounds[last]..height } else { 0..0 };
            Ok(filled.chain(fill(tail, width, None)))
        });
        Ok(Self { strips, has_gaps: false, ..*self })
    }
}

/// Strips of all `rows`, which are zeros unless `strip` has them.
fn fill(
    rows: Range<u64>,
    width: usize,
    strip: Option<Strip>,
) -> impl Iterator<Item = Result<Strip>> {
    let (step, mut taken) = (ZERO_ROWS + strip.as_ref().map_or(0, |s| s.block.height() as u64), 0);
    rows.clone().step_by(step as usize).map(move |first| {
        let window = first..rows.end.min(first.saturating_add(step));
        let mut views =
            vec![VectorView::Sparse { indices: &[], values: &[] }; (window.end - first) as usize];
        if let Some(strip) = &strip {
            if strip.block.height() as u64 == rows.end - rows.start {
                return Ok(strip.clone());
            }
            while taken < strip.block.height() && window.contains(&strip.index(taken)) {
                views[(strip.index(taken) - first) as usize] = strip.block.row(taken);
                taken += 1;
            }
        }
        Ok(Strip::starting_at(first, RowBlock::pack(width, views.into_iter())))
    })
}
