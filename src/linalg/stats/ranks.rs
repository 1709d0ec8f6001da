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
        let height = self.height;
        if height > MAX_SIZE as u64 {
            return Err(Error::data(format!("cannot rank {height} rows; the limit is {MAX_SIZE}")));
        }
        // A tile has a pointer for each row, so a sparse one should have a value for each too.
        let per_column = self.fill.stored().div_ceil(self.width.max(1) as u64).max(1);
        let columns = (TASK_VALUES.max(height) / per_column).clamp(1, self.width.max(1) as u64);
        let tiles = Tiles::of_rows(self, (height as usize, columns as usize));
        tiles.map(|tile| Tile { matrix: rank_columns(&tile.matrix), ..tile }).to_rows()
    }
}

fn rank_columns(matrix: &Matrix) -> Matrix {
    let (height, columns) = (matrix.num_rows(), matrix.transpose());
    let ranked = match Matrix::from(columns.row_block(0..columns.num_rows())).0 {
        Storage::Dense(mut array) => {
            let values = array.as_slice_mut().expect("blocks are row-major");
            values.chunks_exact_mut(height).for_each(|column| rank(column, 0));
            array.into()
        }
        Storage::Sparse { lines, .. } => {
            let mut lines = Csr::clone(&lines);
            for column in 0..lines.rows() {
                let stored = lines.indptr().outer_inds_sz(column);
                rank(&mut lines.data_mut()[stored.clone()], height - stored.len());
            }
            Matrix::of_rows(lines)
        }
    };
    Matrix::transpose(&ranked)
}

/// Ranks `values` in place, among themselves and `unstored` zeros. NaN stays NaN.
fn rank(values: &mut [f64], unstored: usize) {
    let numbers = values.iter().zip(0_u32..).filter(|(value, _)| !value.is_nan());
    let mut sorted = Vec::from_iter(numbers.map(|(&value, at)| (ordered_bits(value), at)));
    sorted.sort_unstable_by_key(|&(key, _)| key);
    let zero = ordered_bits(0.0);
    let negatives = sorted.partition_point(|&(key, _)| key < zero);
    let zeros = sorted.partition_point(|&(key, _)| key <= zero) - negatives + unstored;
    let middle = |before: usize, tied: usize| before as f64 + tied as f64 / 2.0;

    let mut before = 0;
    for ties in sorted.chunk_by(|a, b| a.0 == b.0) {
        let skipped = if ties[0].0 > zero { unstored } else { 0 };
        let rank = middle(before + skipped, ties.len()) - middle(negatives, zeros);
        let rank = if ties[0].0 == zero { 0.0 } else { rank };
        ties.iter().for_each(|&(_, at)| values[at as usize] = rank);
        before += ties.len();
    }
}
