//! Rows packed into contiguous blocks, so that there is never one allocation per row.

use std::sync::Arc;

use ndarray::{ArcArray2, Array2, aview1};
use serde::{Deserialize, Serialize};
use sprs::CsMatI;

use super::{LabeledPoint, Vector, VectorView};

/// The size that blocks aim for: small enough to stay in the L2 cache.
pub(crate) const BLOCK_BYTES: usize = 256 << 10;

/// A sparse matrix in compressed rows.
pub(crate) type Csr = CsMatI<f64, u32, usize>;

/// Consecutive rows of a matrix. Cloning shares the storage.
#[derive(Clone, Debug)]
pub(crate) enum RowBlock {
    /// Row-major and contiguous. It may be a view of a larger array.
    Dense(ArcArray2<f64>),
    Sparse(Arc<Csr>),
}

/// A block of rows with one label each.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LabeledBlock {
    pub(crate) rows: RowBlock,
    pub(crate) labels: Vec<f64>,
}

impl RowBlock {
    /// How many rows make a block, if each stores `per_row` values.
    pub(crate) fn height_for(per_row: usize) -> usize {
        // Wide blocks are allowed to be larger, so that work done per column is still worth it.
        let rows_in = |bytes: usize| bytes / (size_of::<f64>() * per_row.max(1));
        rows_in(BLOCK_BYTES).max(rows_in(4 * BLOCK_BYTES).clamp(1, 256))
    }

    /// Whether `cells`, of which some are `stored`, take no more room dense than sparse.
    pub(crate) fn suits_dense(cells: u64, stored: u64) -> bool {
        cells <= stored.saturating_add(stored / 2)
    }

    /// Packs rows of the given width, dense or sparse, whichever is smaller.
    pub(crate) fn pack<'a>(
        width: usize,
        rows: impl Iterator<Item = VectorView<'a>> + Clone,
    ) -> Self {
        let (height, stored) =
            rows.clone().fold((0, 0), |(n, k), row| (n + 1, k + row.actives().len()));
        if height > 0 && Self::suits_dense((height * width) as u64, stored as u64) {
            let mut values = Vec::with_capacity(height * width);
            for row in rows {
                if let VectorView::Dense(row) = row {
                    values.extend_from_slice(row);
                } else {
                    let start = values.len();
                    values.resize(start + width, 0.0);
                    row.actives().for_each(|(index, value)| values[start + index] = value);
                }
            }
            return Self::dense(height, width, values);
        }
        Self::Sparse(Arc::new(Self::compress(width, stored, rows)))
    }

    /// The values of `rows` that are not zero, of which there are about `stored`.
    pub(crate) fn compress<'a>(
        width: usize,
        stored: usize,
        rows: impl Iterator<Item = VectorView<'a>>,
    ) -> Csr {
        let mut starts = vec![0];
        let (mut indices, mut values) = (Vec::with_capacity(stored), Vec::with_capacity(stored));
        for row in rows {
            for (index, value) in row.nonzeros() {
                indices.push(index as u32);
                values.push(value);
            }
            starts.push(indices.len());
        }
        Csr::new((starts.len() - 1, width), starts, indices, values)
    }

    /// Packs vectors into blocks of about [`BLOCK_BYTES`]. A change of size starts a new block.
    pub(crate) fn pack_vectors(mut vectors: &[&Vector]) -> Vec<Self> {
        let mut blocks = Vec::new();
        while let Some(first) = vectors.first() {
            let mut bytes = 0;
            let fits = |vector: &&&Vector| {
                let room = bytes < BLOCK_BYTES;
                bytes += vector.view().actives().len() * size_of::<f64>();
                room && vector.size() == first.size()
            };
            let (block, rest) = vectors.split_at(vectors.iter().take_while(fits).count());
            blocks.push(Self::pack(first.size(), block.iter().map(|vector| vector.view())));
            vectors = rest;
        }
        blocks
    }

    /// A dense block of row-major `values`.
    pub(crate) fn dense(height: usize, width: usize, values: Vec<f64>) -> Self {
        let array = Array2::from_shape_vec((height, width), values);
        Self::Dense(array.expect("every row has the block's width").into_shared())
    }

    pub(crate) fn zeros(height: usize, width: usize) -> Self {
        Self::Sparse(Arc::new(Csr::zero((height, width))))
    }

    /// The rows less `shift`. In sparse rows, only the columns with a shift are filled in.
    pub(crate) fn shifted(&self, shift: &[f64]) -> Self {
        let moved = Vec::from_iter(VectorView::Dense(shift).nonzeros());
        match self {
            _ if moved.is_empty() => self.clone(),
            Self::Dense(array) => Self::Dense((array - &aview1(shift)).into_shared()),
            Self::Sparse(matrix) => {
                let (height, width) = matrix.shape();
                let starts = (0..=height).map(|row| row * moved.len()).collect();
                let entries = moved.iter().cycle().take(height * moved.len());
                let (indices, values) = entries.map(|&(at, value)| (at as u32, value)).unzip();
                let shifts = Csr::new((height, width), starts, indices, values);
                Self::Sparse(Arc::new(&**matrix - &shifts))
            }
        }
    }

    /// The stored values, row after row.
    pub(crate) fn values(&self) -> &[f64] {
        match self {
            Self::Dense(array) => array.as_slice().expect("dense blocks are row-major"),
            Self::Sparse(matrix) => matrix.data(),
        }
    }

    /// The number of values that are stored.
    pub(crate) fn stored(&self) -> usize {
        self.values().len()
    }

    pub(crate) fn height(&self) -> usize {
        match self {
            Self::Dense(array) => array.nrows(),
            Self::Sparse(matrix) => matrix.rows(),
        }
    }

    pub(crate) fn width(&self) -> usize {
        match self {
            Self::Dense(array) => array.ncols(),
            Self::Sparse(matrix) => matrix.cols(),
        }
    }

    #[inline]
    pub(crate) fn row(&self, index: usize) -> VectorView<'_> {
        match self {
            Self::Dense(array) => {
                VectorView::Dense(array.row(index).to_slice().expect("dense blocks are row-major"))
            }
            Self::Sparse(matrix) => VectorView::of_row(matrix, index),
        }
    }

    pub(crate) fn rows(&self) -> impl ExactSizeIterator<Item = VectorView<'_>> + Clone {
        (0..self.height()).map(|index| self.row(index))
    }
}

impl LabeledBlock {
    /// The rows whose flag is set.
    pub(crate) fn filter(&self, keep: &[bool]) -> Self {
        let kept = (0..keep.len()).filter(|&row| keep[row]);
        let rows = RowBlock::pack(self.rows.width(), kept.clone().map(|row| self.rows.row(row)));
        Self { rows, labels: kept.map(|row| self.labels[row]).collect() }
    }

    /// See [`RowBlock::pack_vectors`].
    pub(crate) fn pack_points(points: &[&LabeledPoint]) -> Vec<Self> {
        let vectors: Vec<_> = points.iter().map(|point| &point.features).collect();
        let mut labels = points.iter().map(|point| point.label);
        let with_labels =
            |rows: RowBlock| Self { labels: labels.by_ref().take(rows.height()).collect(), rows };
        RowBlock::pack_vectors(&vectors).into_iter().map(with_labels).collect()
    }
}
