//! Our answer to each recorded case.

use firesteel::Result;
use firesteel::prelude::*;
use serde_json::{Value, json};

use super::json::*;
use crate::plain::{Dense, Values};
use crate::samples::Layout;
use crate::support::parse;

pub struct Input<'a> {
    pub given: &'a Value,
    pub data: &'a Value,
    pub layout: Layout,
}

impl Input<'_> {
    pub fn answer(&self, name: &str) -> Result<Value> {
        match name.split_once('_').unwrap() {
            ("dense" | "csc" | "jvm", _) => self.local(name),
            ("indexed", action) => self.indexed(action),
            ("coordinate", action) => self.coordinate(action),
            ("block", action) => self.block(action),
            _ => self.rows(name.trim_end_matches(['A', 'Z']).trim_end_matches('_')),
        }
    }

    fn get<T: serde::de::DeserializeOwned>(&self, key: &str) -> T {
        parse(&self.given[key])
    }

    fn named(&self, key: &str) -> Dense {
        dense(&self.data[self.get::<String>(key)])
    }

    fn local(&self, name: &str) -> Result<Value> {
        let (rows, cols, values) =
            (self.get("rows"), self.get("cols"), numbers(&self.given["values"]));
        if name == "dense_matrix" {
            return Ok(Matrix::dense(rows, cols, values)?.json());
        }
        let [starts, indices] = ["col_ptrs", "row_indices"].map(|key| self.get::<Vec<_>>(key));
        let a = Matrix::sparse(rows, cols, &starts, &indices, &values)?;
        Ok(match name {
            "csc_matrix" => a.json(),
            _ => {
                json!({"column_major": a.values().as_slice(), "get_1_1": a[(1, 1)], "get_2_1": a[(2, 1)]})
            }
        })
    }

    fn rows(&self, action: &str) -> Result<Value> {
        let key = ["matrix", "left"].into_iter().find(|key| self.given[key].is_string());
        let rows = key.map_or(&self.given["rows"], |key| &self.data[self.get::<String>(key)]);
        let rows = rows.as_array().unwrap().iter().enumerate();
        let rows = rows.map(|(i, row)| self.layout.vector(i, numbers(row)));
        let a = RowMatrix::new(&self.layout.spread(rows));
        Ok(match action {
            "col_stats" | "col_stats_nan" => {
                let stats = a.column_stats()?;
                json!({
                    "count": stats.count, "numNonzeros": stats.num_nonzeros.to_vec(),
                    "mean": stats.mean.to_vec(), "variance": stats.variance.to_vec(),
                    "min": stats.min.to_vec(), "max": stats.max.to_vec(),
                    "normL1": stats.norm_l1.to_vec(), "normL2": stats.norm_l2.to_vec(),
                })
            }
            "one_row_variance" => json!(a.column_stats()?.variance.to_vec()),
            "gramian" | "row_ragged_gramian" => a.gramian()?.json(),
            "covariance" | "one_row_covariance" => a.covariance()?.json(),
            "pearson" => a.correlation(Correlation::Pearson)?.json(),
            "spearman" => a.correlation(Correlation::Spearman)?.json(),
            "pca" | "ml_pca_transform" => {
                let pca = a.pca(self.get("k"))?;
                json!({
                    "components": pca.components().json(), "projected": pca.transform(&a)?.json(),
                    "explained_variance": pca.explained_variance_ratio().to_vec(),
                })
            }
            "svd" | "svd_truncated" | "svd_rcond" | "svd_k_too_large" => {
                let svd =
                    a.svd_with(self.get("k"), self.given["rcond"].as_f64().unwrap_or(1e-9))?;
                show_svd(&svd, show_rows(&svd.u()?)?)
            }
            "qr" => {
                let qr = a.tall_skinny_qr()?;
                let (q, r) = (qr.q.values(), qr.r.values());
                json!({"Q": show_rows(&qr.q)?, "R": r.json(), "QR": (q * &r).json(), "RᵀR": r.tr_mul(&r).json()})
            }
            "column_similarities" => show_entries(&a.column_similarities()?)?,
            "row_multiply" => show_rows(&a.multiply(&self.named("right").into())?)?,
            _ => show_rows(&a)?,
        })
    }

    fn indexed(&self, action: &str) -> Result<Value> {
        let rows = self.get::<Vec<(u64, Vec<f64>)>>("indexed_rows").into_iter().enumerate();
        let rows = rows.map(|(i, (index, row))| IndexedRow::new(index, self.layout.vector(i, row)));
        let a = IndexedRowMatrix::new(&self.layout.spread(rows));
        match action.rsplit('_').next().unwrap() {
            "row" => show_rows(&a.to_row_matrix()),
            "coordinate" => show_entries(&a.to_coordinate_matrix()),
            "block" => show_blocks(&a.to_block_matrix_with(2, 2)),
            "gramian" => Ok(a.gramian()?.json()),
            "multiply" => show_indexed(&a.multiply(&self.named("right").into())?),
            "svd" => {
                let svd = a.svd(self.get("k"))?;
                Ok(show_svd(&svd, show_indexed(&svd.u()?.to_indexed_row_matrix())?))
            }
            _ => show_indexed(&a),
        }
    }

    fn coordinate(&self, action: &str) -> Result<Value> {
        let entries = self.layout.spread(self.get::<Vec<MatrixEntry>>("entries"));
        let a = match self.get::<Vec<u64>>("declared")[..] {
            [rows, cols] => CoordinateMatrix::with_shape(&entries, rows, cols),
            _ => CoordinateMatrix::new(&entries),
        };
        match action.rsplit('_').next().unwrap() {
            "transpose" => show_entries(&a.transpose()),
            "indexed" => show_indexed(&a.to_indexed_row_matrix()),
            "row" => show_rows(&a.to_row_matrix()),
            _ => show_blocks(&a.to_block_matrix_with(2, 2)),
        }
    }

    fn block(&self, action: &str) -> Result<Value> {
        let cut = |matrix, size| {
            let (rows, cols) = self.get(size);
            self.layout.rows(&self.named(matrix)).to_block_matrix_with(rows, cols)
        };
        let a = if self.given["matrix"].is_string() {
            cut("matrix", "block")
        } else {
            let blocks = self.get::<Vec<(usize, usize, Value)>>("blocks");
            let blocks =
                blocks.iter().map(|(i, j, rows)| self.layout.block((*i, *j), &dense(rows)));
            let (blocks, size) = (self.layout.spread(blocks), self.get("block"));
            match self.get::<Vec<u64>>("declared")[..] {
                [rows, cols] => BlockMatrix::with_shape(&blocks, size, (rows, cols)),
                _ => BlockMatrix::new(&blocks, size.0, size.1),
            }
        };
        match action {
            _ if action.ends_with("validate") => a.validate().map(|()| json!("ok")),
            _ if action.starts_with("multiply") => {
                show_blocks(&a.multiply(&cut("right", "right_block"))?)
            }
            "add_mismatched_blocks" => show_blocks(&a.add(&cut("right", "right_block"))?),
            "add_self" => show_blocks(&a.add(&a)?),
            "subtract_self" => show_blocks(&a.subtract(&a)?),
            "transpose" => show_blocks(&a.transpose()),
            "to_coordinate" => show_entries(&a.to_coordinate_matrix()),
            "missing_to_indexed" => show_indexed(&a.to_indexed_row_matrix()),
            _ => show_blocks(&a),
        }
    }
}
