//! Seeded matrices, and the many forms in which one can be given.

use std::sync::LazyLock;

use firesteel::prelude::*;
use ndarray::{Array2, s};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::plain::{Dense, diagonal};

pub fn context() -> &'static Context {
    static CONTEXT: LazyLock<Context> =
        LazyLock::new(|| Context::builder().threads(2).build().unwrap());
    &CONTEXT
}

pub fn by_rows<const WIDTH: usize>(rows: &[[f64; WIDTH]]) -> Dense {
    Dense::from_row_slice(rows.len(), WIDTH, rows.as_flattened())
}

/// Small whole numbers, whose sums and products are exact in any order.
pub fn integers(rows: usize, cols: usize, density: f64, seed: u64) -> Dense {
    reals(rows, cols, density, seed).map(|value| (value * 5.0).round() + 0.0)
}

/// Uniform between −1 and 1, where they are not zero.
pub fn reals(rows: usize, cols: usize, density: f64, seed: u64) -> Dense {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let value = |_, _| if rng.random_bool(density) { rng.random_range(-1.0..1.0) } else { 0.0 };
    Dense::from_fn(rows, cols, value)
}

pub fn with_singular_values(rows: usize, cols: usize, values: &[f64]) -> Dense {
    let basis = |size, seed| reals(size, values.len(), 1.0, seed).qr().q();
    basis(rows, 1) * diagonal(values) * basis(cols, 2).transpose()
}

pub fn shuffled<T>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(1));
    items
}

pub fn nonzeros(a: &Dense) -> impl Iterator<Item = (usize, usize, f64)> {
    let cells = a.iter().enumerate().map(|(at, &value)| (at % a.nrows(), at / a.nrows(), value));
    cells.filter(|cell| cell.2 != 0.0)
}

pub fn csc(a: &Dense) -> Matrix {
    Matrix::from_entries(a.nrows(), a.ncols(), nonzeros(a)).unwrap()
}

/// Column-major, row-major, strided, backwards, CSC and CSR.
pub fn local_forms(a: &Dense) -> [Matrix; 6] {
    let (rows, cols) = a.shape();
    let spaced = Array2::from_shape_fn((2 * rows, 3 * cols), |(i, j)| a[(i / 2, j / 3)]);
    let backwards = Array2::from_shape_fn((rows, cols), |(i, j)| a[(rows - 1 - i, cols - 1 - j)]);
    [
        a.clone().into(),
        Matrix::from(a.transpose()).transpose(),
        spaced.slice_move(s![..;2, ..;3]).into(),
        backwards.slice_move(s![..;-1, ..;-1]).into(),
        csc(a),
        csc(&a.transpose()).transpose(),
    ]
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Dense,
    Sparse,
    Mixed,
}

/// How the rows or blocks of a matrix are stored, and in how many partitions.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub form: Form,
    pub partitions: usize,
}

pub fn layouts() -> impl Iterator<Item = Layout> {
    let forms = [Form::Dense, Form::Sparse, Form::Mixed].into_iter();
    forms.flat_map(|form| [1, 2, 7].map(|partitions| Layout { form, partitions }))
}

impl Layout {
    fn is_sparse(self, index: usize) -> bool {
        self.form == Form::Sparse || (self.form == Form::Mixed && index % 2 == 1)
    }

    pub fn spread<T: Clone + Send + Sync + 'static>(
        self,
        items: impl IntoIterator<Item = T>,
    ) -> Rdd<T> {
        context().parallelize_with(items, self.partitions)
    }

    pub fn vector(self, index: usize, values: impl IntoIterator<Item = f64>) -> Vector {
        let dense = Vector::dense(Vec::from_iter(values));
        if self.is_sparse(index) { dense.to_sparse().unwrap() } else { dense }
    }

    pub fn block(self, (i, j): (usize, usize), values: &Dense) -> MatrixBlock {
        let matrix = if self.is_sparse(i + j) { csc(values) } else { values.clone().into() };
        MatrixBlock::new(i as u64, j as u64, matrix)
    }

    fn vectors(self, a: &Dense) -> impl Iterator<Item = Vector> {
        a.row_iter().enumerate().map(move |(i, row)| self.vector(i, row.iter().copied()))
    }

    pub fn rows(self, a: &Dense) -> RowMatrix {
        RowMatrix::with_shape(&self.spread(self.vectors(a)), a.nrows() as u64, a.ncols())
    }

    /// Rows of zeros are missing. With more than one partition, the rest are out of order, and
    /// some come as two halves.
    pub fn indexed(self, a: &Dense) -> IndexedRowMatrix {
        let mut rows = Vec::new();
        for (row, i) in self.vectors(a).zip(0..).filter(|(row, _)| row.num_nonzeros() > 0) {
            let parts = if self.partitions > 1 && i % 3 == 0 { 2 } else { 1 };
            rows.extend(vec![IndexedRow::new(i, &row / parts as f64); parts]);
        }
        let rows = if self.partitions > 1 { shuffled(rows) } else { rows };
        IndexedRowMatrix::with_shape(&self.spread(rows), a.nrows() as u64, a.ncols())
    }

    /// The entries are out of order, and some come as two halves.
    pub fn coordinate(self, a: &Dense) -> CoordinateMatrix {
        let entries = nonzeros(a).flat_map(|(i, j, value)| {
            let parts = if (i + j) % 3 == 0 { 2 } else { 1 };
            vec![MatrixEntry::new(i as u64, j as u64, value / parts as f64); parts]
        });
        let entries = self.spread(shuffled(entries));
        CoordinateMatrix::with_shape(&entries, a.nrows() as u64, a.ncols() as u64)
    }

    /// Blocks of zeros are missing, and the rest are out of order.
    pub fn blocks(self, a: &Dense, size: (usize, usize)) -> BlockMatrix {
        let mut blocks = Vec::new();
        for (i, row) in (0..a.nrows()).step_by(size.0).enumerate() {
            for (j, col) in (0..a.ncols()).step_by(size.1).enumerate() {
                let shape = (size.0.min(a.nrows() - row), size.1.min(a.ncols() - col));
                blocks.push(self.block((i, j), &a.view((row, col), shape).into_owned()));
            }
        }
        blocks.retain(|block| block.matrix.num_nonzeros() > 0);
        let shape = (a.nrows() as u64, a.ncols() as u64);
        BlockMatrix::with_shape(&self.spread(shuffled(blocks)), size, shape)
    }

    /// A row matrix by way of each of the four types.
    pub fn all_rows(self, a: &Dense, size: (usize, usize)) -> [RowMatrix; 4] {
        [
            self.rows(a),
            self.indexed(a).to_row_matrix(),
            self.coordinate(a).to_row_matrix(),
            self.blocks(a, size).to_row_matrix(),
        ]
    }

    /// A block matrix by way of each of the four types.
    pub fn all_blocks(self, a: &Dense, size: (usize, usize)) -> [BlockMatrix; 4] {
        [
            self.rows(a).to_block_matrix_with(size.0, size.1),
            self.indexed(a).to_block_matrix_with(size.0, size.1),
            self.coordinate(a).to_block_matrix_with(size.0, size.1),
            self.blocks(a, size),
        ]
    }
}
