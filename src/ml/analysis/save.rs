//! Writes what a decomposition says of each row or column of the data, as CSV or Matrix Market.

use std::path::Path;

use ndarray::Array2;

use super::DataMatrix;
use crate::engine::Items;
use crate::io::spool::{self, Piece, push_number, write_packed};
use crate::io::{Format, SaveMatrix, csv_field, save_as_array, write_atomically};
use crate::linalg::{BLOCK_BYTES, Matrix, RowBlock, RowMatrix};
use crate::table::TableBatch;
use crate::table::column::texts;
use crate::{Error, Result};

/// Each file is Matrix Market if its name ends in `.mtx` or `.mm`, and otherwise CSV, with columns
/// named `prefix` and a number from 1. A further `.gz` or `.zst` compresses it. It is written whole
/// or not at all, with every digit.
impl DataMatrix {
    /// Saves `values`, such as scores, after any kept columns. They must have been computed from
    /// [`matrix`](Self::matrix), row for row. This takes bounded memory.
    #[track_caller]
    pub fn save_rows(
        &self,
        values: &RowMatrix,
        prefix: &str,
        path: impl AsRef<Path>,
    ) -> Result<()> {
        let (path, (height, width)) = (path.as_ref(), values.shape()?);
        check_count("rows", self.matrix().num_rows()?, height)?;
        let kept = self.kept.as_ref().map_or(&[][..], |kept| &kept.names);
        if Self::output_format(path, kept)? == Format::MatrixMarket {
            return save_as_array(values, path);
        }
        let header = header(kept, prefix, width)?;
        let pieces = match &self.kept {
            None => values.blocks()?.try_map_ref("format rows", |(_, block)| lines(block, None)),
            Some(kept) => values.blocks()?.stream_with(
                "format rows",
                kept.table.batches(),
                |blocks, batches| {
                    let mut starts = LineStarts { batches, ready: Vec::new().into_iter() };
                    blocks.map(move |block| lines(&block?.1, Some(&mut starts)))
                },
            ),
        };
        spool::save(&pieces, path, |_| header)
    }

    /// Saves `values`, such as components, which have a row for each column of the matrix. In CSV,
    /// each row starts with that column's name.
    pub fn save_columns(
        &self,
        values: &Array2<f64>,
        prefix: &str,
        path: impl AsRef<Path>,
    ) -> Result<()> {
        let path = path.as_ref();
        check_count("columns", self.matrix().num_cols()? as u64, values.nrows() as u64)?;
        if Self::output_format(path, &[])? == Format::MatrixMarket {
            return Matrix::from(values.view()).save_as_matrix_market(path);
        }
        let mut text = header(&["column".into()], prefix, values.ncols())?;
        write_atomically(path, |out| {
            for (col, row) in values.outer_iter().enumerate() {
                if text.len() > BLOCK_BYTES {
                    write_packed(out, path, &std::mem::take(&mut text))?;
                }
                text.extend(csv_field(&self.column_name(col)));
                text.push(b',');
                end_line(&mut text, row.iter().copied());
            }
            write_packed(out, path, &text)
        })
    }

    /// The format in which `path` would be saved, or why it could not be with the columns to `keep`.
    pub fn output_format(path: impl AsRef<Path>, keep: &[String]) -> Result<Format> {
        let path = path.as_ref();
        match (Format::from_extension(path).unwrap_or(Format::Csv), keep) {
            (format @ Format::Csv, _) | (format @ Format::MatrixMarket, []) => Ok(format),
            (Format::MatrixMarket, [name, ..]) => Err(Error::file(
                path,
                format!("Matrix Market has no place for the kept column {name:?}"),
            )),
            _ => Err(Error::file(
                path,
                "only CSV and Matrix Market can be written here, and this name suggests neither",
            )),
        }
    }
}

fn check_count(what: &str, count: u64, rows: u64) -> Result<()> {
    if count != rows {
        return Err(Error::data(format!(
            "the data has {count} {what}, but the values to save have {rows} rows"
        )));
    }
    Ok(())
}

fn header(first: &[String], prefix: &str, width: usize) -> Result<Vec<u8>> {
    let numbered = (1..=width).map(|number| format!("{prefix}{number}"));
    let names = Vec::from_iter(first.iter().cloned().chain(numbered));
    if let Some(at) = (0..first.len()).find(|&at| names[at + 1..].contains(&names[at])) {
        return Err(Error::data(format!(
            "the output would have two columns named {:?}",
            names[at]
        )));
    }
    let mut line = Vec::from_iter(names.iter().map(|name| csv_field(name))).join(&b',');
    line.push(b'\n');
    Ok(line)
}

fn lines(block: &RowBlock, mut starts: Option<&mut LineStarts>) -> Result<Piece> {
    let mut text = Vec::with_capacity(24 * block.height() * block.width());
    for row in block.rows() {
        if let Some(starts) = &mut starts {
            text.extend(starts.next()?);
        }
        end_line(&mut text, (0..block.width()).map(|col| row.get(col)));
    }
    Ok(Piece { lanes: vec![text], lines: block.height() as u64 })
}

fn end_line(text: &mut Vec<u8>, values: impl Iterator<Item = f64>) {
    values.for_each(|value| push_number(text, value, b','));
    text.pop_if(|last| *last == b',');
    text.push(b'\n');
}

/// The kept fields of each row of a partition, each followed by a comma.
struct LineStarts {
    batches: Items<TableBatch>,
    ready: std::vec::IntoIter<Vec<u8>>,
}

impl LineStarts {
    fn next(&mut self) -> Result<Vec<u8>> {
        loop {
            if let Some(start) = self.ready.next() {
                return Ok(start);
            }
            let unaligned = || Error::data("the values to save are not partitioned as the data is");
            let batch = self.batches.next().ok_or_else(unaligned)??;
            let mut starts = vec![Vec::new(); batch.height()];
            for array in batch.0.columns() {
                let column = texts(array)?;
                let fields = Vec::from_iter(column.values().map(csv_field));
                for (start, key) in starts.iter_mut().zip(column.keys()) {
                    start.extend(key.map_or(&[][..], |key| &fields[key]));
                    start.push(b',');
                }
            }
            self.ready = starts.into_iter();
        }
    }
}
