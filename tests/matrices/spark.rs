//! Every answer about matrices that was recorded from Spark, in every layout.

use firesteel::Result;
use firesteel::linalg::Svd;
use firesteel::prelude::*;
use serde_json::{Value, json};

use crate::plain::{Dense, Values, centred};
use crate::samples::{Form, Layout, layouts};
use crate::support::parse;

#[test]
fn answers_are_those_of_spark_except_where_it_is_inconsistent() {
    let file: Value = serde_json::from_str(include_str!("../reference/matrices.json")).unwrap();
    for layout in layouts() {
        for case in file["cases"].as_array().unwrap() {
            let name = case["name"].as_str().unwrap();
            let input = Input { given: &case["input"], data: &file["data"], layout };
            match (input.answer(name), expected(name, case, &file)) {
                (Ok(actual), Ok(expected)) => {
                    let matches = agree("", &actual, &expected, layout.form == Form::Dense);
                    assert!(matches, "{name}, {layout:?}:\n{actual}\nis not\n{expected}");
                }
                (Err(error), Err(part)) => assert!(error.to_string().contains(part), "{error}"),
                other => panic!("{name}, {layout:?}: {other:?}"),
            }
        }
    }
}

/// Spark's answer, or ours where it differs on purpose. An error is a part of our message.
fn expected(name: &str, case: &Value, file: &Value) -> Result<Value, &'static str> {
    let recorded = |name: &str| {
        let mut cases = file["cases"].as_array().unwrap().iter();
        cases.find(|case| case["name"] == name).unwrap()["output"].clone()
    };
    let except = |changes: Value| {
        let mut output = case["output"].clone();
        output.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        output
    };
    let (sum, zeros) = (json!([[11, 22], [3, 4]]), [0; 4]);
    Ok(match name {
        // Duplicates add.
        "indexed_duplicate" => except(json!({"rows": [[0, sum[0]], [1, sum[1]]]})),
        "indexed_duplicate_to_row" => json!({"num_rows": 2, "rows": sum}),
        "indexed_duplicate_to_coordinate" => {
            except(json!({"entries": [[0, 0, 11], [0, 1, 22], [1, 0, 3], [1, 1, 4]]}))
        }
        "indexed_duplicate_to_block" => {
            except(json!({"local": sum, "blocks": [[0, 0, "dense", sum]]}))
        }
        "indexed_duplicate_gramian" => json!([[130, 254], [254, 500]]),
        "coordinate_duplicate_to_indexed" => json!({"rows": [[0, [3, 0]], [1, [0, 5]]]}),
        "coordinate_duplicate_to_row" => json!({"rows": [[3, 0], [0, 5]]}),
        "block_duplicate_validate" => json!("ok"),
        "block_duplicate" => json!({"blocks": [[0, 0, "dense", [[2, 4], [6, 0]]]]}),

        // Missing rows are zeros, and declared shapes survive.
        "indexed_gaps_to_row" => {
            json!({"num_rows": 5, "rows": recorded("indexed_gaps_to_block")["local"]})
        }
        "coordinate_gaps_to_row" => {
            json!({"num_rows": 7, "rows": recorded("coordinate_gaps_to_block")["local"]})
        }
        "coordinate_declared_larger_to_row" => {
            json!({"num_rows": 3, "rows": [[0, 1, 0, 0], zeros, zeros]})
        }

        // What does not fit is an error at the first use, not at some later one or never.
        "row_ragged_dimensions" | "row_ragged_gramian" => return Err("has 1 values, but row 0"),
        "block_short_interior" | "block_short_interior_validate" => return Err("is 1 × 1"),
        "block_oversize" | "block_oversize_validate" => return Err("is 3 × 3"),
        _ if name.contains("declared_smaller") => return Err("outside a matrix"),

        // Block grids need not agree.
        "block_multiply_mismatched_blocks" => json!({"local": recorded("block_multiply")["local"]}),
        "block_add_mismatched_blocks" => recorded("block_add_self"),

        // Z has rank 2. Spark's third singular value, and the last rows of its R, are rounding.
        "svd_Z" => recorded("svd_rcond"),
        "qr_Z" => json!({"RᵀR": recorded("gramian_Z"), "QR": file["data"]["Z"]}),
        "pca_Z" => except(
            json!({"components": dense(&case["output"]["components"]).columns(0, 1).into_owned().json()}),
        ),

        "ml_pca_transform" => {
            except(json!({"projected": centred(&dense(&case["output"]["projected"])).json()}))
        }
        // Spark's lookup misses a row index that is out of order.
        "jvm_csc_unsorted_rows" => except(json!({"get_1_1": 8})),

        "svd_k_too_large" => return Err("k must be between 1 and the number of columns"),
        "row_empty" => return Err("has no width"),
        "one_row_covariance" => return Err("needs at least 2 rows"),
        _ => case.get("output").expect("each error is listed above").clone(),
    })
}

/// Whether `actual` has all that `expected` does. Which zeros are stored depends on the input's
/// form, so only that of Spark's input is compared `in_storage`.
fn agree(key: &str, actual: &Value, expected: &Value, in_storage: bool) -> bool {
    let both = |f: &dyn Fn(&Value) -> Value| agree("", &f(actual), &f(expected), in_storage);
    let items = |list: &Value| list.as_array().unwrap().clone().into_iter();
    match (key, actual, expected) {
        ("V" | "components" | "projected", ..) => {
            let count = dense(expected).ncols();
            both(&|a| with_plain_signs(dense(a).columns(0, count).into_owned()).json())
        }
        ("R", ..) => both(&|r| with_plain_signs(dense(r).transpose()).json()),
        ("U" | "Q", ..) => both(&|matrix| {
            let rows = items(&matrix["rows"]);
            let (indices, rows): (Vec<_>, Vec<_>) = rows
                .map(|row| {
                    if row[1].is_array() {
                        (row[0].clone(), row[1].clone())
                    } else {
                        (json!(0), row)
                    }
                })
                .unzip();
            json!([matrix["num_rows"], indices, with_plain_signs(dense(&json!(rows))).json()])
        }),
        ("entries", ..) if !in_storage => {
            both(&|all| items(all).filter(|entry| number(&entry[2]) != 0.0).collect())
        }
        ("blocks", ..) if !in_storage => both(&|all| {
            let filled = items(all).filter(|block| dense(&block[3]).amax() > 0.0);
            filled.map(|block| json!([block[0], block[1], block[3]])).collect()
        }),
        (_, _, Value::Object(parts)) => {
            parts.iter().all(|(key, part)| agree(key, &actual[key], part, in_storage))
        }
        (_, Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| agree("", a, b, in_storage))
        }
        (_, Value::Number(_), Value::Number(_)) => {
            (number(actual) - number(expected)).abs() < 1e-12
        }
        _ => actual == expected || (actual.is_null() && expected == "NaN"),
    }
}

/// The first value of each column that is clearly not zero is made positive.
fn with_plain_signs(mut a: Dense) -> Dense {
    for mut column in a.column_iter_mut() {
        column *=
            column.iter().find(|value| value.abs() > 1e-6).map_or(1.0, |value| value.signum());
    }
    a
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(f64::NAN)
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(number).collect()
}

fn dense(rows: &Value) -> Dense {
    let rows = Vec::from_iter(rows.as_array().unwrap().iter().map(numbers));
    Dense::from_fn(rows.len(), rows[0].len(), |i, j| rows[i][j])
}

/// As the reference file writes a matrix.
trait Json: Values {
    fn json(&self) -> Value {
        self.values().row_iter().map(|row| Value::from_iter(row.iter().copied())).collect()
    }
}

impl<T: Values> Json for T {}

fn show_rows(matrix: &RowMatrix) -> Result<Value> {
    let ((height, width), rows) = (matrix.shape()?, matrix.rows()?.map(|row| row.to_vec()));
    Ok(json!({"num_rows": height, "num_cols": width, "rows": rows.collect()?}))
}

fn show_indexed(matrix: &IndexedRowMatrix) -> Result<Value> {
    let (height, width) = matrix.shape()?;
    let rows = matrix.rows()?.map(|row| (row.index, row.vector.to_vec()));
    Ok(json!({"num_rows": height, "num_cols": width, "rows": rows.collect()?}))
}

fn show_entries(matrix: &CoordinateMatrix) -> Result<Value> {
    let (height, width) = matrix.shape()?;
    let mut entries = matrix.entries()?.map(|e| (e.row, e.col, e.value)).collect()?;
    entries.sort_by(|a, b| a.partial_cmp(b).unwrap());
    Ok(json!({"num_rows": height, "num_cols": width, "entries": entries}))
}

fn show_blocks(matrix: &BlockMatrix) -> Result<Value> {
    let ((height, width), mut blocks) = (matrix.shape()?, matrix.blocks()?.collect()?);
    blocks.sort_by_key(|block| (block.row, block.col));
    let show = |MatrixBlock { row, col, matrix }| {
        json!([row, col, if matrix.is_sparse() { "sparse" } else { "dense" }, matrix.json()])
    };
    Ok(json!({
        "num_rows": height, "num_cols": width,
        "rows_per_block": matrix.rows_per_block(), "cols_per_block": matrix.cols_per_block(),
        "local": matrix.to_matrix()?.json(), "blocks": Value::from_iter(blocks.into_iter().map(show)),
    }))
}

fn show_svd(svd: &Svd, u: Value) -> Value {
    json!({"s": svd.singular_values().to_vec(), "V": svd.v().json(), "U": u})
}

struct Input<'a> {
    given: &'a Value,
    data: &'a Value,
    layout: Layout,
}

impl Input<'_> {
    fn answer(&self, name: &str) -> Result<Value> {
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
