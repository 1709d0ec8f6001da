//! The matrix operations, by size and density. A lazy result is computed in full, but not gathered.

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use firesteel::Result;
use firesteel::prelude::*;

/// Rows, columns and density. A density of 1 is stored dense.
type Shape = (usize, usize, f64);

const TALL: [Shape; 5] = [
    (100, 10, 1.0),
    (1_000_000, 4, 1.0),
    (100_000, 100, 1.0),
    (10_000, 1000, 1.0),
    (400_000, 1000, 0.01),
];
const SQUARE: [Shape; 4] =
    [(100, 100, 1.0), (2000, 2000, 1.0), (5000, 5000, 0.01), (200_000, 200_000, 4e-5)];

fn random((rows, cols, density): Shape) -> Matrix {
    let columns = match density {
        1.0 => Matrix::randn(cols, rows, 1),
        _ => Matrix::sprandn(cols, rows, density, 1),
    };
    columns.unwrap().transpose()
}

/// The benchmarks of one group on one shape.
struct Cases<'a> {
    criterion: &'a mut Criterion,
    group: &'static str,
    shape: Shape,
}

impl Cases<'_> {
    fn time<T>(&mut self, name: &str, operation: impl Fn() -> Result<T>) {
        let (rows, cols, density) = self.shape;
        let mut group = self.criterion.benchmark_group(format!("{}/{name}", self.group));
        group.sample_size(10).sampling_mode(SamplingMode::Flat);
        group.bench_function(format!("{rows}x{cols}@{density}"), |bencher| {
            bencher.iter(|| operation().unwrap());
        });
    }
}

/// A product with a vector reads every value, and costs next to nothing itself.
fn compute_rows(matrix: &RowMatrix) -> Result<Vector> {
    matrix.multiply_vector(&Vector::zeros(matrix.num_cols()?))
}

fn compute_blocks(matrix: &BlockMatrix) -> Result<Vector> {
    matrix.multiply_vector(&Vector::zeros(matrix.num_cols()? as usize))
}

fn local(criterion: &mut Criterion) {
    for shape @ (size, ..) in SQUARE {
        let (a, x) = (random(shape), Vector::dense(vec![1.0; size]));
        let (thin, mut cases) =
            (random((size, 16, 1.0)), Cases { criterion, group: "local", shape });
        cases.time("multiply", || a.multiply(&a));
        cases.time("multiply_thin", || a.multiply(&thin));
        cases.time("multiply_vector", || a.multiply_vector(&x));
        cases.time("add", || a.checked_add(&a));
        cases.time("add_transpose", || a.checked_add(&a.transpose()));
        cases.time("to_sparse", || a.to_sparse());
    }
}

fn rows(criterion: &mut Criterion) {
    let ctx = Context::new().unwrap();
    for shape @ (_, cols, density) in TALL {
        let a = RowMatrix::from_array(&ctx, random(shape));
        let (right, mut cases) =
            (random((cols, 4, 1.0)), Cases { criterion, group: "rows", shape });
        cases.time("gramian", || a.gramian());
        cases.time("covariance", || a.covariance());
        cases.time("column_stats", || a.column_stats());
        cases.time("quantiles", || a.approx_quantiles(&[0.25, 0.5, 0.75], 0.01));
        cases.time("spearman", || a.correlation(Correlation::Spearman));
        cases.time("similarities", || a.column_similarities()?.entries()?.count());
        cases.time("multiply", || a.multiply(&right)?.to_array());
        cases.time("to_matrix", || a.to_matrix());
        if density == 1.0 && cols <= 100 {
            let (svd, pca) = (a.svd(4).unwrap(), a.pca(4).unwrap());
            cases.time("r", || a.r_factor());
            cases.time("q_and_r", || compute_rows(&a.tall_skinny_qr()?.q));
            cases.time("u", || svd.u()?.to_array());
            cases.time("pca_transform", || pca.transform(&a)?.to_array());
        }
    }
}

fn blocks(criterion: &mut Criterion) {
    let ctx = Context::new().unwrap();
    for shape in SQUARE {
        let a = BlockMatrix::from_array(&ctx, random(shape));
        let mut cases = Cases { criterion, group: "blocks", shape };
        cases.time("multiply", || compute_blocks(&a.multiply(&a)?));
        cases.time("add", || compute_blocks(&a.add(&a)?));
        cases.time("subtract_transpose", || compute_blocks(&a.subtract(&a.transpose())?));
        cases.time("to_matrix", || a.to_matrix());
    }
}

fn conversions(criterion: &mut Criterion) {
    let ctx = Context::new().unwrap();
    for shape in [SQUARE[1], SQUARE[3], TALL[4]] {
        let (rows, blocks) = (
            RowMatrix::from_array(&ctx, random(shape)),
            BlockMatrix::from_array(&ctx, random(shape)),
        );
        // By columns, so that rows have to be sorted.
        let entries = BlockMatrix::from_array(&ctx, random((shape.1, shape.0, shape.2)));
        let entries = entries.to_coordinate_matrix().transpose().cache();
        let vectors = rows.rows().unwrap().cache();
        let mut cases = Cases { criterion, group: "convert", shape };
        cases.time("vectors_to_rows", || RowMatrix::new(&vectors).shape());
        cases.time("rows_to_blocks", || compute_blocks(&rows.to_block_matrix()));
        cases.time("rows_to_entries", || rows.to_coordinate_matrix().entries()?.count());
        cases.time("blocks_to_rows", || compute_rows(&blocks.to_row_matrix()));
        cases.time("transpose_to_rows", || compute_rows(&blocks.transpose().to_row_matrix()));
        cases.time("entries_to_rows", || compute_rows(&entries.to_row_matrix()));
        cases.time("entries_to_blocks", || compute_blocks(&entries.to_block_matrix()));
        cases.time("entries_to_matrix", || entries.to_matrix());
    }
}

/// Widths on both sides of the choice between the Gramian and Lanczos, which each name tells.
/// Where the choice is good, the time does not jump as the method changes.
fn decompose(criterion: &mut Criterion) {
    let ctx = Context::new().unwrap();
    let dense = [(10_000, 200), (1000, 500), (1000, 1000), (1000, 2000), (100, 50_000)];
    let sparse = [200, 400, 800, 1600, 50_000].map(|cols| (20_000, cols, 10.0 / cols as f64));
    for shape in dense.map(|(rows, cols)| (rows, cols, 1.0)).into_iter().chain(sparse) {
        let a = RowMatrix::from_array(&ctx, random(shape));
        let mut cases = Cases { criterion, group: "decompose", shape };
        cases.time(&format!("svd_by_{}", a.svd(10).unwrap().method()), || a.svd(10));
        cases.time(&format!("pca_by_{}", a.pca(10).unwrap().method()), || a.pca(10));
    }
}

criterion_group!(benches, local, rows, blocks, conversions, decompose);
criterion_main!(benches);
