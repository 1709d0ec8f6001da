//! The LIBSVM reader and writer.

mod support;

use std::collections::BTreeMap;

use firesteel::io::LibsvmFile;
use firesteel::prelude::*;
use proptest::prelude::*;
use support::files::{TempFile, contexts, gzip, partitioned, shared_data};
use support::{assert_error, parse, seeded, spark_vector_cases};

#[derive(Debug, PartialEq)]
struct Contents {
    base: u32,
    rows: Vec<(f64, Vec<f64>)>,
    ignored: u64,
}

fn contents_of(file: &LibsvmFile) -> firesteel::Result<Contents> {
    let points = file.points().collect()?;
    assert!(points.iter().all(|point| point.features.size() == file.width()));
    let rows = points.iter().map(|p| (p.label, p.features.to_array().to_vec())).collect();
    Ok(Contents { base: file.index_base(), rows, ignored: file.ignored_entries() })
}

/// The contents, or the error, which must be the same for any partition count.
#[track_caller]
fn read(text: impl AsRef<[u8]>, options: LibsvmOptions) -> Result<Contents, String> {
    let file = TempFile::new("data.svm", &text);
    let read = |ctx: Context| {
        let read = |options| contents_of(&ctx.read_libsvm_with(&file, &options)?);
        [options, options.streaming(true)].map(|options| read(options).map_err(|e| e.to_string()))
    };
    let outcomes = contexts(text.as_ref().len()).flat_map(read);
    let mut outcomes = Vec::from_iter(outcomes);
    outcomes.dedup();
    assert_eq!(outcomes.len(), 1, "{outcomes:#?}");
    outcomes.remove(0)
}

fn scoring(base: u32, width: usize) -> [LibsvmOptions; 2] {
    [false, true].map(|lazy| LibsvmOptions::new().index_base(base).width(width).streaming(lazy))
}

#[test]
fn a_file_that_holds_index_zero_anywhere_counts_from_zero() {
    let train = read("1 1:3\n1 0:1 2:5", LibsvmOptions::new()).unwrap();
    assert_eq!(train.base, 0);
    assert_eq!(train.rows, [(1.0, vec![0.0, 3.0, 0.0]), (1.0, vec![1.0, 0.0, 5.0])]);
    for options in scoring(0, 3) {
        assert_eq!(read("1 1:7", options).unwrap().rows, [(1.0, vec![0.0, 7.0, 0.0])]);
    }
}

#[test]
fn index_zero_against_base_one_names_the_cause() {
    for options in scoring(1, 3) {
        let message = read("1 1:7\n1 2:1 0:7", options).unwrap_err();
        assert!(message.contains("line 2: index 0 shows that this file counts features from 0"));
    }
}

#[test]
fn a_given_width_pads_rows_and_counts_what_lies_beyond() {
    let guessing_the_base = LibsvmOptions::new().width(5);
    for options in scoring(1, 5).into_iter().chain([guessing_the_base]) {
        let Contents { rows, ignored, .. } = read("0 2:1\n0 9:1", options).unwrap();
        assert_eq!(rows, [(0.0, vec![0.0, 1.0, 0.0, 0.0, 0.0]), (0.0, vec![0.0; 5])]);
        assert_eq!(ignored, 1);
    }
}

#[test]
fn a_second_streaming_pass_counts_nothing_twice() {
    let file = TempFile::new("data.svm", "0 1:1 9:1\n".repeat(100_000));
    let data = partitioned(2).read_libsvm_with(&file, &scoring(1, 5)[1]).unwrap();
    assert_eq!(data.ignored_entries(), 0);
    for _ in 0..2 {
        assert_eq!((data.points().count().unwrap(), data.ignored_entries()), (100_000, 100_000));
    }
}

#[test]
fn a_file_that_is_large_for_the_memory_limit_is_streamed_in_the_same_blocks() {
    let text = ["1 1:0 2:5 3:1\n", "0 0:1 3:2\n", "1 2:1\n"].map(|line| line.repeat(40_000));
    let file = TempFile::new("data.svm", text.concat());
    let [held, streamed] = [1 << 30, 1 << 16].map(|limit| {
        Context::builder().memory_limit(limit).build().unwrap().read_libsvm(&file).unwrap().points()
    });
    let forms = |points: &Rdd<LabeledPoint>| {
        points.map(|point| (point.features.is_sparse(), point)).glom().collect().unwrap()
    };
    assert!(forms(&held) == forms(&streamed));
    std::fs::write(&file, "").unwrap();
    assert!(held.count().is_ok() && streamed.count().is_err());
}

#[test]
fn comments_query_ids_and_spacing_are_skipped() {
    let text = "\u{feff}# top\n+1 qid:7  1:2\t3:4 # note\r\n\n-1 qid:7";
    for bytes in [text.into(), gzip(text)] {
        let rows = read(bytes, LibsvmOptions::new()).unwrap().rows;
        assert_eq!(rows, [(1.0, vec![2.0, 0.0, 4.0]), (-1.0, vec![0.0; 3])]);
    }
}

#[test]
fn unsorted_indices_are_sorted() {
    assert_eq!(read("1 3:4 1:2", LibsvmOptions::new()).unwrap().rows, [(1.0, vec![2.0, 0.0, 4.0])]);
}

#[test]
fn the_first_bad_line_is_named_with_its_cause() {
    for (line, expected) in [
        ("1 2:1 2:5", "index 2 is repeated"),
        ("nan 1:1", "the label \"nan\" is not a finite number"),
        ("1,2 1:1", "the label \"1,2\" is not a finite number"),
        ("1 1:inf", "the value in \"1:inf\" is infinite"),
        ("1 1:2x", "the value in \"1:2x\" is not a number"),
        ("1 1:", "the value in \"1:\" is not a number"),
        ("1 -1:2", "expected index:value, but found \"-1:2\""),
        ("1 :2", "expected index:value"),
        ("1 7", "expected index:value"),
        ("1 99999999999999999999999:1", "beyond the limit of 2147483646"),
    ] {
        let message = read(format!("1 1:1\r\n\r\n{line}\nx"), LibsvmOptions::new()).unwrap_err();
        assert!(message.contains("data.svm, line 3: ") && message.contains(expected), "{message}");
    }
}

#[test]
fn empty_files_and_bad_options_are_refused() {
    let read = |options| partitioned(2).read_libsvm_with(TempFile::new("a", "# none\n"), &options);
    assert_error(read(LibsvmOptions::new()), "the file has no rows");
    assert_error(read(LibsvmOptions::new().index_base(2)), "index_base must be 0 or 1");
    assert_error(read(LibsvmOptions::new().streaming(true)), "the file has no rows");
}

#[test]
fn a_huge_index_takes_no_memory() {
    let file = TempFile::new("data.svm", "1 1:1\n0 2000000000:2\n");
    let points = partitioned(2).read_libsvm(file).unwrap().points().collect().unwrap();
    assert_eq!(points[0].features.size(), 2_000_000_000);
    assert_eq!(Vec::from_iter(points[1].features.actives()), [(1_999_999_999, 2.0)]);
}

#[test]
fn what_spark_reads_is_read_alike() {
    for case in spark_vector_cases("libsvm_") {
        let Some(text) = case["input"]["text"].as_str() else { continue };
        let options = match case["input"]["num_features"].as_u64() {
            Some(width) => LibsvmOptions::new().width(width as usize),
            None => LibsvmOptions::new(),
        };
        let read = partitioned(2).read_libsvm_with(TempFile::new("a", text), &options);
        // Of the files that Spark refuses, only this one has no clear meaning.
        assert_eq!(read.is_err(), case["name"] == "libsvm_duplicate");
        let Some(rows) = case["output"].as_array() else { continue };
        let expected = rows.iter().map(|row| {
            let values =
                row["values"].as_array().unwrap().iter().map(|x| x.as_f64().unwrap_or(f64::NAN));
            let entries = parse::<Vec<usize>>(&row["indices"]).into_iter().zip(values);
            LabeledPoint::new(
                parse(&row["label"]),
                Vector::sparse(parse(&row["size"]), entries).unwrap(),
            )
        });
        assert_eq!(read.unwrap().points().collect().unwrap(), Vec::from_iter(expected));
    }
}

#[test]
fn a_saved_point_means_what_sparks_does() {
    let case = &spark_vector_cases("libsvm_write_dense")[0];
    let point = LabeledPoint::new(
        parse(&case["input"]["label"]),
        parse::<Vec<f64>>(&case["input"]["features"]),
    );
    let file = TempFile::new("a.svm", "");
    partitioned(1).parallelize([point]).save_as_libsvm_file(&file).unwrap();
    let ours = std::fs::read_to_string(file).unwrap();
    assert_eq!(ours, "1 1:1.5 3:1e-7\n");
    assert_eq!(
        read(ours, LibsvmOptions::new()),
        read(case["output"].as_str().unwrap(), LibsvmOptions::new())
    );
}

#[test]
fn saved_points_keep_their_order_and_width() {
    let point = |i: u64| LabeledPoint::new(i as f64, [1.0 / (i + 1) as f64, f64::NAN, 0.0]);
    let (ctx, file) = (partitioned(3), TempFile::new("a.svm.gz", ""));
    let points = ctx.range(0..50_000).map(point);
    points.save_as_libsvm_file(&file).unwrap();

    let bad = points.union(&ctx.parallelize([LabeledPoint::new(f64::NAN, [1.0])]));
    assert_error(bad.save_as_libsvm_file(&file), "has the label NaN");
    assert!(
        ctx.read_libsvm(&file).unwrap().points().collect().unwrap() == points.collect().unwrap()
    );
}

#[test]
#[ignore = "needs the shared data sets"]
fn a9a_has_its_known_shape() {
    for (name, rows, width) in [("a9a.train.libsvm", 32_561, 123), ("a9a.test.libsvm", 16_281, 122)]
    {
        let file = Context::new().unwrap().read_libsvm(shared_data(name)).unwrap();
        assert_eq!((file.points().count().unwrap(), file.width()), (rows, width));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn written_rows_are_read_back_exactly(
        rows in prop::collection::vec(
            (-9.0..9.0_f64, prop::collection::btree_map(0..12_usize, -1e9..1e9_f64, 0..12)),
            1..12,
        ),
        partitions in 1..20_usize,
    ) {
        let line = |(label, entries): &(f64, BTreeMap<usize, f64>)| {
            entries.iter().fold(label.to_string(), |line, (i, value)| format!("{line} {i}:{value}"))
        };
        let file = TempFile::new("data.svm", Vec::from_iter(rows.iter().map(line)).join("\n"));
        let found = contents_of(&partitioned(partitions).read_libsvm(file).unwrap()).unwrap();

        let indices = || rows.iter().flat_map(|(_, entries)| entries.keys().copied());
        let features = indices().min().map_or(1, |i| i.min(1))..=indices().max().unwrap_or(0);
        let expected = rows.iter().map(|(label, entries)| {
            (*label, features.clone().map(|i| entries.get(&i).copied().unwrap_or(0.0)).collect())
        });
        prop_assert_eq!(found.rows, Vec::from_iter(expected));
    }
}
