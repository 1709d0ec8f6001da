//! Writes matrices as Matrix Market text.

use std::path::Path;

use crate::Result;
use crate::io::spool::{self, Piece, push_index, push_number, write_packed};
use crate::io::{BUFFER_BYTES, sealed, write_atomically};
use crate::linalg::{
    BlockMatrix, CoordinateMatrix, IndexedRowMatrix, Matrix, MatrixEntry, RowMatrix,
};

/// Saves a local or distributed matrix. See [`MatrixMarketFile`](super::MatrixMarketFile).
pub trait SaveMatrix: sealed::Sealed {
    /// Writes one file, whole or not at all, with every digit of each value. It is compressed if its
    /// name ends in `.gz` or `.zst`.
    ///
    /// A dense local matrix is an array. Any other is a list of its stored entries, and takes
    /// bounded memory however many they are.
    #[track_caller]
    fn save_as_matrix_market(&self, path: impl AsRef<Path>) -> Result<()>;
}

impl sealed::Sealed for Matrix {}

impl SaveMatrix for Matrix {
    fn save_as_matrix_market(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, shape) = (path.as_ref(), (self.num_rows() as u64, self.num_cols() as u64));
        write_atomically(path, |out| {
            let mut text = header(shape, self.is_sparse().then_some(self.num_actives() as u64));
            let mut flush = |text: &mut Vec<u8>, least| match text.len() >= least {
                true => write_packed(out, path, text).map(|()| text.clear()),
                false => Ok(()),
            };
            match self.as_array() {
                Some(array) => array.t().iter().try_for_each(|&value| {
                    push_number(&mut text, value, b'\n');
                    flush(&mut text, BUFFER_BYTES)
                }),
                None => self.actives().try_for_each(|(row, col, value)| {
                    push_entry(&mut text, &MatrixEntry::new(row as u64, col as u64, value));
                    flush(&mut text, BUFFER_BYTES)
                }),
            }?;
            flush(&mut text, 1)
        })
    }
}

impl sealed::Sealed for CoordinateMatrix {}

impl SaveMatrix for CoordinateMatrix {
    fn save_as_matrix_market(&self, path: impl AsRef<Path>) -> Result<()> {
        let pieces = self.entries()?.map_batches("format entries", |entries| {
            let mut text = Vec::with_capacity(32 * entries.len());
            entries.iter().for_each(|entry| push_entry(&mut text, entry));
            Ok(vec![Piece { lanes: vec![text], lines: entries.len() as u64 }])
        });
        let shape = self.shape()?;
        spool::save(&pieces, path.as_ref(), |count| header(shape, Some(count)))
    }
}

macro_rules! by_entries {
    ($($matrix:ty),+) => {$(
        impl sealed::Sealed for $matrix {}

        impl SaveMatrix for $matrix {
            fn save_as_matrix_market(&self, path: impl AsRef<Path>) -> Result<()> {
                self.to_coordinate_matrix().save_as_matrix_market(path)
            }
        }
    )+};
}

by_entries!(RowMatrix, IndexedRowMatrix, BlockMatrix);

/// Saves a narrow matrix as an array of all its values.
#[track_caller]
pub(crate) fn save_as_array(matrix: &RowMatrix, path: &Path) -> Result<()> {
    let (height, width) = matrix.shape()?;
    let pieces = matrix.blocks()?.try_map_ref("format columns", move |(_, block)| {
        let column = |col| {
            let mut text = Vec::with_capacity(24 * block.height());
            block.rows().for_each(|row| push_number(&mut text, row.get(col), b'\n'));
            text
        };
        Ok(Piece {
            lanes: (0..width).map(column).collect(),
            lines: (width * block.height()) as u64,
        })
    });
    spool::save(&pieces, path, |_| header((height, width as u64), None))
}

/// An array has no count of entries.
fn header((rows, cols): (u64, u64), entries: Option<u64>) -> Vec<u8> {
    match entries {
        Some(count) => {
            format!("%%MatrixMarket matrix coordinate real general\n{rows} {cols} {count}\n")
        }
        None => format!("%%MatrixMarket matrix array real general\n{rows} {cols}\n"),
    }
    .into()
}

fn push_entry(text: &mut Vec<u8>, entry: &MatrixEntry) {
    push_index(text, entry.row, b' ');
    push_index(text, entry.col, b' ');
    push_number(text, entry.value, b'\n');
}
