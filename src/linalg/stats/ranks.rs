//! Replaces values with their ranks within their columns.

use crate::linalg::distributed::{Rows, Tile, Tiles};
use crate::linalg::float::ordered_bits;
use crate::linalg::matrix::Storage;
use crate::linalg::{Csr, MAX_SIZE, Matrix};
use crate::{Error, Result};

/// The values that one task ranks, unless a single column has more.
const TASK_VALUES: u64 = 1 << 20;

impl Rows {
    /// Average ranks, counted from that of zero, so that a sparse matrix stays sparse.
    pub fn ranks(&self) -> Result<Self> {
        self.check_height("a correlation", 2)?;
        self.check_room("a correlation", (self.width as u64 + 1).pow(2))?;
        // Where the missing rows lie does not matter to a correlation, so they go to the end.
        let stored = self.stored_rows()?;
        let (height, missing) = (stored.height, self.height - stored.height);
        if height > MAX_SIZE as u64 {
            return Err(Error::data(format!("cannot rank {height} rows; the limit is {MAX_SIZE}")));
        }
        // A tile has a pointer for each row, so a sparse one should have a value for each too.
        let per_column = self.fill.stored().div_ceil(self.width.max(1) as u64).max(1);
        let columns = (TASK_VALUES.max(height) / per_column).clamp(1, self.width.max(1) as u64);
        let tiles = Tiles::of_rows(&stored, (height.max(1) as usize, columns as usize));
        let ranked =
            tiles.map(move |tile| Tile { matrix: rank_columns(&tile.matrix, missing), ..tile });
        Ok(Self { height: self.height, has_gaps: true, ..ranked.to_rows()? })
    }
}

/// Each column has `missing` more zeros than the matrix shows.
fn rank_columns(matrix: &Matrix, missing: u64) -> Matrix {
    let (height, columns) = (matrix.num_rows(), matrix.transpose());
    let ranked = match Matrix::from(columns.row_block(0..columns.num_rows())).0 {
        Storage::Dense(mut array) => {
            let values = array.as_slice_mut().expect("blocks are row-major");
            values.chunks_exact_mut(height).for_each(|column| rank(column, missing));
            array.into()
        }
        Storage::Sparse { lines, .. } => {
            let mut lines = Csr::clone(&lines);
            for column in 0..lines.rows() {
                let stored = lines.indptr().outer_inds_sz(column);
                let unstored = missing + (height - stored.len()) as u64;
                rank(&mut lines.data_mut()[stored], unstored);
            }
            Matrix::of_rows(lines)
        }
    };
    Matrix::transpose(&ranked)
}

/// Ranks `values` in place, among themselves and `unstored` zeros. NaN stays NaN.
fn rank(values: &mut [f64], unstored: u64) {
    let numbers = values.iter().zip(0_u32..).filter(|(value, _)| !value.is_nan());
    let mut sorted = Vec::from_iter(numbers.map(|(&value, at)| (ordered_bits(value), at)));
    sorted.sort_unstable_by_key(|&(key, _)| key);
    let zero = ordered_bits(0.0);
    let negatives = sorted.partition_point(|&(key, _)| key < zero) as u64;
    let zeros = sorted.partition_point(|&(key, _)| key <= zero) as u64 - negatives + unstored;
    let middle = |before: u64, tied: u64| before as f64 + tied as f64 / 2.0;

    let mut before = 0;
    for ties in sorted.chunk_by(|a, b| a.0 == b.0) {
        let (skipped, tied) = (if ties[0].0 > zero { unstored } else { 0 }, ties.len() as u64);
        let rank = middle(before + skipped, tied) - middle(negatives, zeros);
        let rank = if ties[0].0 == zero { 0.0 } else { rank };
        ties.iter().for_each(|&(_, at)| values[at as usize] = rank);
        before += tied;
    }
}
