//! Every answer about matrices that was recorded from Spark, in every layout.

mod answers;
mod json;

use serde_json::{Value, json};

use crate::plain::{Dense, centred};
use crate::samples::{Form, layouts};
use answers::Input;
use json::{Json, dense, number};

#[test]
fn answers_are_those_of_spark_except_where_it_is_inconsistent() {
    let file: Value = serde_json::from_str(include_str!("../../reference/matrices.json")).unwrap();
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
