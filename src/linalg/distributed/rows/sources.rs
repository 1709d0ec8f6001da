//! Makes strips of arrays, blocks and indexed rows.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Rows, Strip, source_changed};
use crate::engine::{Batches, Items, slice_bounds};
use crate::linalg::distributed::{Fill, IndexedRow};
use crate::linalg::matrix::{Entry, compress};
use crate::linalg::workers::Workers;
use crate::linalg::{BLOCK_BYTES, MAX_SIZE, Matrix, RowBlock, Vector};
use crate::{Context, Error, Rdd, Result};

pub(super) const BLOCK_VALUES: usize = BLOCK_BYTES / size_of::<f64>();

/// The numbers of rows and columns that the program declared, if it did.
pub(in crate::linalg) type Declared = (Option<u64>, Option<usize>);

/// What a scan found in one partition.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Scan {
    rows: u64,
    fill: Fill,
    /// The index and length of the first row, and of the first with another length.
    lengths: Vec<(u64, usize)>,
    /// The first and the greatest index.
    indices: Option<(u64, u64)>,
    is_unordered: bool,
}

impl Scan {
    /// Notes `height` rows from `index` on.
    fn add(&mut self, index: u64, (height, width): (usize, usize), fill: Fill) {
        if self.lengths.len() < 2 && self.lengths.first().is_none_or(|first| first.1 != width) {
            self.lengths.push((index, width));
        }
        self.is_unordered |= self.indices.is_some_and(|(_, greatest)| index <= greatest);
        let (first, greatest) = self.indices.unwrap_or((index, index));
        self.indices = Some((first, greatest.max(index)));
        self.rows += height as u64;
        self.fill = self.fill.plus(fill);
    }

    /// The shape of a matrix whose rows end at `end`, and have these (index, length) among them.
    fn shape(
        end: u64,
        mut lengths: impl Iterator<Item = (u64, usize)> + Clone,
        declared: Declared,
    ) -> Result<(u64, usize)> {
        let (width, source) = match (declared.1, lengths.clone().next()) {
            (Some(width), _) => (width, "the matrix is declared to have".into()),
            (None, Some((index, width))) => (width, format!("row {index} has")),
            (None, None) => {
                return Err(Error::data("a matrix without rows has no width; declare its shape"));
            }
        };
        if let Some((index, length)) = lengths.find(|&(_, length)| length != width) {
            return Err(Error::data(format!(
                "row {index} (counting from 0) has {length} values, but {source} {width}"
            )));
        }
        let height = declared.0.unwrap_or(end);
        if height < end {
            return Err(Error::data(format!(
                "row {} (counting from 0) is outside a matrix declared as {height} × {width}",
                end - 1
            )));
        }
        Ok((height, check_width(width as u64)?))
    }

    fn fill(scans: &[Self]) -> Fill {
        scans.iter().fold(Fill::default(), |fill, scan| fill.plus(scan.fill))
    }
}

impl Rows {
    /// Dense row-major storage is shared, not copied.
    pub fn of_matrix(context: &Context, matrix: &Matrix) -> Result<Self> {
        let (matrix, height) = (matrix.by_rows()?, matrix.num_rows() as u64);
        let (width, fill) = (check_width(matrix.num_cols() as u64)?, Fill::of(&matrix));
        let step = RowBlock::height_for(matrix.num_actives() / matrix.num_rows().max(1));
        let partitions = context.partitions_for(height, step as u64, u64::MAX);
        let partition = |index| {
            let rows = slice_bounds(height, partitions, index);
            let strip = |first: u64| {
                let end = rows.end.min(first + step as u64);
                Strip::starting_at(first, matrix.row_block(first as usize..end as usize))
            };
            rows.clone().step_by(step).map(strip).collect()
        };
        let strips = context.hold("rows", Workers::Of(context).map(0..partitions, partition));
        Ok(Self { strips, height, width, fill, has_gaps: false })
    }

    /// The rows of `blocks`, one after another.
    pub fn of_blocks(blocks: &Rdd<RowBlock>, declared: Declared) -> Result<Self> {
        let scans = blocks.run("scan rows", |_, blocks: Batches<RowBlock>| {
            let mut scan = Scan::default();
            blocks.visit(|block| {
                let matrix = Matrix::from(block.clone());
                scan.add(scan.rows, matrix.shape(), Fill::of(&matrix));
                Ok(())
            })?;
            Ok(scan)
        })?;
        let mut starts = vec![0];
        scans.iter().for_each(|scan| starts.push(starts[starts.len() - 1] + scan.rows));
        let end = starts[scans.len()];
        let lengths = scans.iter().zip(&starts).flat_map(|(scan, start)| {
            scan.lengths.iter().map(move |(index, length)| (start + index, *length))
        });
        let (height, width) = Scan::shape(end, lengths, declared)?;

        let strips = blocks.stream("number rows", move |partition, mut blocks| {
            let mut left = starts[partition]..starts[partition + 1];
            Ok(std::iter::from_fn(move || {
                match blocks.find(|b| !b.as_ref().is_ok_and(|b| b.height() == 0)) {
                    None => (!left.is_empty()).then(|| Err(source_changed())),
                    Some(block) => Some(block.and_then(|block| {
                        let first = left.start;
                        left.start += block.height() as u64;
                        let fits = left.start <= left.end && block.width() == width;
                        fits.then(|| Strip::starting_at(first, block)).ok_or_else(source_changed)
                    })),
                }
            }))
        });
        Ok(Self { strips, height, width, fill: Scan::fill(&scans), has_gaps: end < height })
    }

    /// Rows in any order. Those with one index add. Rows that are in order already stay in place.
    pub fn of_indexed(rows: &Rdd<IndexedRow>, declared: Declared) -> Result<Self> {
        let scans = rows.run("scan rows", |_, rows: Batches<IndexedRow>| {
            let mut scan = Scan::default();
            rows.visit(|IndexedRow { index, vector }| {
                let stored = vector.num_actives() as u64;
                let fill =
                    if vector.is_sparse() { Fill::sparse(stored) } else { Fill::dense(stored) };
                scan.add(*index, (1, vector.size()), fill);
                Ok(())
            })?;
            Ok(scan)
        })?;
        let spans = || scans.iter().filter_map(|scan| scan.indices);
        let end = spans()
            .map(|(_, greatest)| end_of(greatest))
            .try_fold(0, |a, b| b.map(|b| b.max(a)))?;
        let lengths = scans.iter().flat_map(|scan| scan.lengths.iter().copied());
        let (height, width) = Scan::shape(end, lengths, declared)?;
        let is_ordered = !scans.iter().any(|scan| scan.is_unordered)
            && spans().is_sorted_by(|earlier, later| earlier.1 < later.0);
        let has_gaps = !is_ordered || scans.iter().map(|scan| scan.rows).sum::<u64>() < height;

        let pairs = rows.map(|row| (row.index, row.vector));
        let pairs = if is_ordered { pairs } else { pairs.sort_by_key() };
        let strips = pairs.stream("pack rows", move |_, pairs| {
            let pack = move |run: Vec<(u64, Vector)>| {
                let fits =
                    |(index, vector): &(u64, Vector)| *index < height && vector.size() == width;
                if !run.iter().all(fits) || !run.is_sorted_by_key(|row| row.0) {
                    return Err(source_changed());
                }
                Ok(pack_vectors(width, &run))
            };
            Ok(runs(pairs, Vector::num_actives).map(move |run| pack(run?)))
        });
        Ok(Self { strips: strips.cache(), height, width, fill: Scan::fill(&scans), has_gaps })
    }
}

/// The size of a side whose greatest index is `index`.
pub(in crate::linalg) fn end_of(index: u64) -> Result<u64> {
    index.checked_add(1).ok_or_else(|| Error::data(format!("index {index} is too large by one")))
}

pub(in crate::linalg) fn check_width(width: u64) -> Result<usize> {
    if width > MAX_SIZE as u64 {
        return Err(Error::data(format!(
            "a matrix of rows cannot have {width} columns; the limit is {MAX_SIZE}"
        )));
    }
    Ok(width as usize)
}

/// Cuts pairs that are sorted by row into runs of whole rows, each about a block's worth.
pub(super) fn runs<T>(
    pairs: Items<(u64, T)>,
    size: fn(&T) -> usize,
) -> impl Iterator<Item = Result<Vec<(u64, T)>>> {
    let mut pairs = pairs.peekable();
    std::iter::from_fn(move || {
        let (mut run, mut values) = (Vec::<(u64, T)>::new(), 0);
        while let Some(pair) = pairs.next_if(|next| {
            values < BLOCK_VALUES || next.as_ref().is_ok_and(|next| next.0 == run[run.len() - 1].0)
        }) {
            match pair {
                Ok(pair) => {
                    values += size(&pair.1).max(1);
                    run.push(pair);
                }
                Err(error) => return Some(Err(error)),
            }
        }
        (!run.is_empty()).then_some(Ok(run))
    })
}

fn pack_vectors(width: usize, run: &[(u64, Vector)]) -> Strip {
    if run.is_sorted_by(|a, b| a.0 < b.0) {
        let block = RowBlock::pack(width, run.iter().map(|(_, vector)| vector.view()));
        return Strip::listed(run.iter().map(|row| row.0).collect(), block);
    }
    let rows = run.chunk_by(|a, b| a.0 == b.0);
    let entries = || {
        rows.clone().zip(0..).flat_map(|(repeats, row)| {
            let actives = repeats.iter().flat_map(|(_, vector)| vector.actives());
            actives.map(move |(col, value)| (row, col as u32, value))
        })
    };
    strip_of(width, rows.clone().map(|repeats| repeats[0].0).collect(), entries)
}

/// The strip of rows `indices`, whose `entries` number them from 0.
pub(super) fn strip_of<I: Iterator<Item = Entry>>(
    width: usize,
    indices: Vec<u64>,
    entries: impl Fn() -> I,
) -> Strip {
    let block = RowBlock::Sparse(Arc::new(compress((indices.len(), width), entries)));
    let is_dense =
        RowBlock::suits_dense(indices.len() as u64 * width as u64, block.stored() as u64);
    Strip::listed(indices, if is_dense { RowBlock::pack(width, block.rows()) } else { block })
}
