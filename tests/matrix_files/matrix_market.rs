//! Matrix Market, read and written.

use std::fs;

use firesteel::io::Format;
use firesteel::prelude::*;
use ndarray::{Array2, array};
use proptest::prelude::*;

use crate::support::files::{TempFile, contexts, gzip, partitioned, shared_data};
use crate::support::{assert_error, seeded};

/// The values or the error, which must be the same in each form, for any partitions, streamed or not.
#[track_caller]
fn read_file(contents: impl AsRef<[u8]>) -> Result<Array2<f64>, String> {
    let (file, mut outcomes) = (TempFile::new("a.mtx", &contents), Vec::new());
    for ctx in contexts(contents.as_ref().len()) {
        for streaming in [false, true] {
            match ctx.read_matrix_market_with(&file, &ReadOptions::new().streaming(streaming)) {
                Ok(file) => outcomes.extend([
                    Ok(file.to_matrix().unwrap().to_array().unwrap()),
                    Ok(file.to_row_matrix().to_array().unwrap()),
                    Ok(file.to_coordinate_matrix().to_array().unwrap()),
                ]),
                Err(error) => outcomes.push(Err(error.to_string())),
            }
        }
    }
    outcomes.dedup();
    assert_eq!(outcomes.len(), 1, "{outcomes:#?}");
    outcomes.remove(0)
}

#[track_caller]
fn read(kind: &str, rest: &str) -> Result<Array2<f64>, String> {
    read_file(format!("%%MatrixMarket matrix {kind}\n{rest}"))
}

#[test]
fn i12_symmetry_does_not_double_the_diagonal() {
    let expected = Ok(array![[4.0, 7.0], [7.0, 0.0]]);
    assert_eq!(read("coordinate real symmetric", "2 2 2\n1 1 4\n2 1 7\n"), expected);
    assert_eq!(read("coordinate integer symmetric", "2 2 2\n1 2 7\n1 1 4"), expected);
}

#[test]
fn each_kind_of_file_gives_its_matrix() {
    let cases = [
        ("coordinate real general", "2 2 3\n1 2 1\n2 1 5\n1 2 2", array![[0.0, 3.0], [5.0, 0.0]]),
        ("coordinate real general", "1 2 0", array![[0.0, 0.0]]),
        ("coordinate pattern symmetric", "2 2 2\n2 1\n2 2\n", array![[0.0, 1.0], [1.0, 1.0]]),
        ("coordinate real skew-symmetric", "2 2 1\n2 1 3\n", array![[0.0, -3.0], [3.0, 0.0]]),
        ("array integer general", "2 3\n1\n2\n3\n4\n5\n6\n", array![[1., 3., 5.], [2., 4., 6.]]),
        (
            "array real symmetric",
            "3 3\n1\n2\n3\n4\n5\n6",
            array![[1., 2., 3.], [2., 4., 5.], [3., 5., 6.]],
        ),
        (
            "array real skew-symmetric",
            "3 3\n1\n2\n3\n",
            array![[0., -1., -2.], [1., 0., -3.], [2., 3., 0.]],
        ),
        ("array real skew-symmetric", "1 1\n", array![[0.0]]),
    ];
    for (kind, rest, expected) in cases {
        assert_eq!(read(kind, rest), Ok(expected), "{kind}");
    }
}

#[test]
fn spelling_spacing_and_compression_do_not_matter() {
    let text = "\u{feff}%matrixmarket MATRIX Coordinate REAL General\r\n%\r\n\r\n 1\t4 4 \r\n\
                1 1 1.5D+02\r\n% note\r\n\t1  2\t+.5\r1 000000003 2.5-100 % why\n1 4 -1E0\n\n";
    for bytes in [text.into(), gzip(text)] {
        assert_eq!(read_file(&bytes), Ok(array![[150.0, 0.5, 2.5e-100, -1.0]]));
        assert_eq!(Format::of(TempFile::new("unnamed", bytes)).unwrap(), Format::MatrixMarket);
    }
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let general = "coordinate real general";
    for (kind, rest, expected) in [
        ("coordinate complex hermitian", "1 1 0", "line 1: complex matrices are not supported"),
        ("coordinate real", "1 1 0", "line 1: expected a banner like"),
        ("array pattern general", "1 1", "\"pattern\" where it should have real or integer"),
        ("array real symmetric", "2 3", "line 2: a symmetric matrix must be square"),
        ("array real general", "9999999999 9999999999", "no file can hold"),
        ("array real general", "1 2\n1 2", "line 3: expected one number"),
        ("coordinate real symmetric", "2 2 2\n1 2 1\n2 1 1", "entries in both"),
        ("coordinate real skew-symmetric", "1 1 1\n1 1 2", "only zeros on the diagonal"),
        ("coordinate pattern general", "1 1 1\n1 1 2", "expected a row and a column"),
        (general, "% no more", "ends before the size"),
        (general, "2 2\n", "line 2: expected the numbers of rows, columns and entries"),
        (general, "2 2 99999999999999\n1 1 1\n", "but the file has 1; it may be truncated"),
        (general, "2 2 1\n1 1 1\n2 2 1\n", "promises 1 entries, but the file has 2"),
        (general, "2 2 2\n1 1 1\n0 1 1\nx", "line 4: an index is 0"),
        (general, "2 2 1\n1 3 1", "line 3: entry (1, 3) is outside the 2 × 2 matrix"),
        (general, "2 2 2\n1 1\n2 2 1", "line 3: expected a row, a column and a number"),
        (general, "2 2 1\n1 1 1,5", "but found \"1 1 1,5\""),
        (general, "2 2 1\n1 1 1 0", "line 3: expected"),
        (general, "2 2 1\n1 1.5", "line 3: expected"),
    ] {
        let message = read(kind, rest).unwrap_err();
        assert!(message.contains("a.mtx") && message.contains(expected), "{message}");
    }
}

#[test]
fn a_vast_shape_takes_no_memory() {
    let text =
        "%%MatrixMarket matrix coordinate real general\n9000000000000 3 1\n9000000000000 2 5\n";
    let file = partitioned(2).read_matrix_market(TempFile::new("a.mtx", text)).unwrap();
    let entries = file.to_coordinate_matrix().entries().unwrap().collect().unwrap();
    assert_eq!(entries, [MatrixEntry::new(8_999_999_999_999, 1, 5.0)]);
    assert_eq!(file.to_row_matrix().gramian().unwrap()[[1, 1]], 25.0);
    assert_error(file.to_matrix(), "a.mtx: ");
}

#[test]
fn a_failed_save_leaves_the_old_file() {
    let file = TempFile::new("a.mtx", "old");
    let entries = partitioned(2).range(0..9).map(|i| MatrixEntry::new(i, 0, 1.0));
    assert_error(
        CoordinateMatrix::with_shape(&entries, 8, 1).save_as_matrix_market(&file),
        "outside",
    );
    assert_eq!(fs::read_to_string(&file).unwrap(), "old");
}

#[test]
fn a_large_array_is_the_same_under_any_memory_limit() {
    let (matrix, file) = (Matrix::randn(30_000, 7, 1).unwrap(), TempFile::new("a.mtx.zst", ""));
    matrix.save_as_matrix_market(&file).unwrap();
    let [held, streamed] = [1 << 30, 1 << 16].map(|limit| {
        let ctx = Context::builder().memory_limit(limit).build().unwrap();
        let rows = ctx.read_matrix_market(&file).unwrap().to_row_matrix();
        assert!(rows.to_matrix().unwrap() == matrix);
        rows.gramian().unwrap()
    });
    assert_eq!(held, streamed);
}

#[test]
#[ignore = "needs the shared data sets"]
fn fidap007_has_its_known_entries() {
    let file = partitioned(3).read_matrix_market(shared_data("fidap007.mtx")).unwrap();
    let matrix = file.to_matrix().unwrap();
    assert_eq!((matrix.shape(), matrix.num_nonzeros()), ((1633, 1633), 54_487 - 7917));
    let norm = Vector::from_iter(matrix.actives().map(|entry| entry.2)).norm(2.0).unwrap();
    approx::assert_relative_eq!(norm, 11317461867.9308, max_relative = 1e-13);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, ..seeded() })]

    #[test]
    fn every_form_is_read_back_exactly(
        (rows, cols) in (1..9_usize, 1..9_usize),
        values in prop::collection::vec(prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL | prop::num::f64::ZERO, 64),
        name in "a\\.mtx(\\.gz|\\.zst)?",
        partitions in 1..5_usize,
    ) {
        let (ctx, file) = (partitioned(partitions), TempFile::new(&name, ""));
        let dense = Matrix::dense(rows, cols, &values[..rows * cols]).unwrap();
        let sparse = dense.to_sparse().unwrap();
        let by_rows = RowMatrix::from_array(&ctx, sparse.clone());
        let check = |saved: firesteel::Result<()>| {
            saved.unwrap();
            assert_eq!(ctx.read_matrix_market(&file).unwrap().to_matrix().unwrap(), dense);
        };
        check(dense.save_as_matrix_market(&file));
        check(sparse.save_as_matrix_market(&file));
        check(by_rows.save_as_matrix_market(&file));
        check(by_rows.to_indexed_row_matrix().save_as_matrix_market(&file));
        check(by_rows.to_block_matrix_with(2, 3).save_as_matrix_market(&file));
    }
}
