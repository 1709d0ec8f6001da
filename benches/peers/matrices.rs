//! Products, statistics and decompositions of a matrix that is in memory.

use std::path::PathBuf;

use firesteel::Result;
use firesteel::prelude::*;
use ndarray::{Array2, ArrayRef, Dimension};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::timing::best_of;

#[derive(Deserialize)]
pub struct Work {
    operation: Operation,
    /// Raw `f64`: the values by rows or, if it is sparse, (row, column, value) triples.
    path: PathBuf,
    shape: (usize, usize),
    sparse: bool,
    k: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Operation {
    Gramian,
    Covariance,
    Pca,
    Svd,
    RFactor,
    Qr,
    TimesVector,
    LocalTimesVector,
    Square,
    LocalSquare,
    TimesDense,
}

impl Work {
    /// The time, and the length of the result, by which the sides are held to agree.
    pub fn run(&self, ctx: &Context, repeats: usize) -> Result<Value> {
        let (matrix, k) = (self.load()?, self.k);
        // Sparse rows are copied into strips, which is part of loading them. Dense ones are not.
        let loaded = RowMatrix::from_array(ctx, matrix.clone());
        let rows = || match self.sparse {
            true => loaded.clone(),
            false => RowMatrix::from_array(ctx, matrix.clone()),
        };
        let x = Vector::from(Vec::from_iter((0..self.shape.1).map(|i| (i % 7) as f64)));
        let square = || {
            let blocks = BlockMatrix::from_array(ctx, matrix.clone());
            blocks.multiply(&blocks)?.to_matrix()
        };
        let of_array = |(seconds, array): (f64, Array2<f64>)| (seconds, length(&array));
        let of_vector = |(seconds, vector): (f64, Vector)| (seconds, length(&vector.to_array()));
        let of_matrix = |(seconds, matrix): (f64, Matrix)| {
            (seconds, matrix.actives().map(|entry| entry.2.powi(2)).sum::<f64>().sqrt())
        };
        let (seconds, length) = match self.operation {
            Operation::Gramian => of_array(best_of(repeats, || rows().gramian())?),
            Operation::Covariance => of_array(best_of(repeats, || rows().covariance())?),
            Operation::RFactor => of_array(best_of(repeats, || rows().r_factor())?),
            Operation::Qr => of_array(best_of(repeats, || rows().tall_skinny_qr()?.q.to_array())?),
            Operation::Pca => {
                let (seconds, pca) = best_of(repeats, || rows().pca(k))?;
                (seconds, length(&pca.explained_variance()))
            }
            Operation::Svd => {
                let both = || rows().svd(k).and_then(|svd| Ok((svd.u()?.to_array()?, svd)));
                let (seconds, (_, svd)) = best_of(repeats, both)?;
                (seconds, length(svd.singular_values()))
            }
            Operation::TimesVector => of_vector(best_of(repeats, || rows().multiply_vector(&x))?),
            Operation::LocalTimesVector => {
                of_vector(best_of(repeats, || matrix.multiply_vector(&x))?)
            }
            Operation::Square => of_matrix(best_of(repeats, square)?),
            Operation::LocalSquare => of_matrix(best_of(repeats, || matrix.multiply(&matrix))?),
            Operation::TimesDense => {
                let right = Array2::from_shape_fn((self.shape.1, k), |(i, j)| ((i + j) % 7) as f64);
                let right = Matrix::from(right);
                of_matrix(best_of(repeats, || matrix.multiply(&right))?)
            }
        };
        Ok(json!({"seconds": seconds, "length": length}))
    }

    fn load(&self) -> Result<Matrix> {
        let bytes = std::fs::read(&self.path).expect("the suite wrote the file");
        let (values, (rows, cols)) = (bytemuck::pod_collect_to_vec::<u8, f64>(&bytes), self.shape);
        if !self.sparse {
            return Ok(Matrix::dense(cols, rows, values)?.transpose());
        }
        let turned =
            values.as_chunks().0.iter().map(|&[i, j, value]| (j as usize, i as usize, value));
        Ok(Matrix::from_entries(cols, rows, turned)?.transpose())
    }
}

fn length<D: Dimension>(array: &ArrayRef<f64, D>) -> f64 {
    array.powi(2).sum().sqrt()
}
