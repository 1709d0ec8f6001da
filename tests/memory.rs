//! What models allocate. This has a process to itself, since it counts every allocation.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use firesteel::prelude::*;
use ndarray::Array2;

struct Counting;

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

// SAFETY: both calls go straight to the system allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's guarantees are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's guarantees are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The result of `work`, the bytes that it still holds, and the most that it held.
fn measure<T>(work: impl FnOnce() -> T) -> (T, usize, usize) {
    let before = LIVE.load(Relaxed);
    PEAK.store(before, Relaxed);
    let result = work();
    (result, LIVE.load(Relaxed).saturating_sub(before), PEAK.load(Relaxed) - before)
}

#[test]
fn memory_follows_the_job() {
    let ctx = Context::builder().threads(1).build().unwrap();
    f17_nodes_hold_no_class_table_and_prediction_does_not_grow_with_the_trees(&ctx);
    scoring_a_file_takes_flat_memory(&ctx);
    scoring_single_rows_allocates_nothing(&ctx);
    a_regression_on_a_file_stays_near_the_memory_limit();
}

fn f17_nodes_hold_no_class_table_and_prediction_does_not_grow_with_the_trees(ctx: &Context) {
    let x = Array2::from_shape_fn((20_000, 4), |(row, column)| {
        (row * [7919, 613, 101, 37][column] % 997) as f64
    });
    let y: Vec<_> = x.outer_iter().map(|row| (row[0] + row[1]).div_euclid(20.0) % 26.0).collect();
    let data = TrainingSet::from_matrix(ctx, &x, &y).unwrap();
    let [few, many] = [5, 100].map(|trees| {
        let (model, kept, _) =
            measure(|| RandomForestClassifier::new().trees(trees).fit(&data).unwrap());
        // A table of 26 classes would take over 100 bytes a node.
        assert!(
            kept < 20 * model.num_nodes() + (256 << 10),
            "{kept} bytes for {} nodes",
            model.num_nodes()
        );
        measure(|| model.predict_matrix(ctx, &x).unwrap()).2
    });
    assert!(many <= few + few / 20, "{many} bytes against {few}");
}

fn scoring_a_file_takes_flat_memory(ctx: &Context) {
    let folder = tempfile::tempdir().unwrap();
    let file = |rows: usize| {
        let path = folder.path().join(format!("{rows}.csv"));
        std::fs::write(
            &path,
            "a,b,y\n".to_owned()
                + &"1.25000000,2.5000000,p\n3.75000000,4.5000000,q\n".repeat(rows / 2),
        )
        .unwrap();
        path
    };
    let model = DecisionTreeClassifier::new().fit((&ctx.read_csv(file(10)).unwrap(), "y")).unwrap();
    let [small, large] = [1_000_000, 4_000_000].map(|rows| {
        let path = file(rows);
        let (written, _, peak) = measure(|| {
            model.write_predictions(ctx, path, &ReadOptions::new(), &[], &mut std::io::sink())
        });
        assert_eq!(written.unwrap().rows, rows as u64);
        peak
    });
    assert!(large < 2 * small && large < 32 << 20, "{large} bytes against {small}");
}

fn scoring_single_rows_allocates_nothing(ctx: &Context) {
    let table = ctx.read_csv("examples/data/penguins.csv").unwrap();
    let data =
        |label| TrainingSet::from_table(&table, label).features(["island", "bill_length_mm"]);
    for model in [
        Model::Forest(RandomForestClassifier::new().max_depth(10).fit(data("species")).unwrap()),
        Model::Forest(RandomForestRegressor::new().fit(data("body_mass_g")).unwrap()),
        Model::Boosted(GradientBoostingClassifier::new().fit(data("species")).unwrap()),
        Model::Boosted(GradientBoostingClassifier::new().fit(data("sex")).unwrap()),
    ] {
        let mut scorer = model.row_scorer();
        for (island, length) in [("Dream", 51.3), ("Biscoe", f64::NAN), ("Atlantis", 37.8)] {
            let predict = || scorer.predict(&[model.category_value(0, island), length]).unwrap();
            assert_eq!(measure(predict).2, 0, "{model:?}");
        }
    }
}

fn a_regression_on_a_file_stays_near_the_memory_limit() {
    let ctx = Context::builder().threads(1).memory_limit(4 << 20).build().unwrap();
    let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    let line = |row: u32| format!("{}.5,0.{},0.{},{}\n", row % 7, row % 11, row % 13, row % 17 / 9);
    let lines = String::from_iter((0..7 * 11 * 13 * 17).map(line));
    // Two million rows, which take 64 MB as numbers.
    std::fs::write(&file, "a,b,c,y\n".to_owned() + &lines.repeat(120)).unwrap();
    let (model, _, peak) =
        measure(|| LogisticRegression::new().fit((&ctx.read_csv(&file).unwrap(), "y")).unwrap());
    assert!(model.summary().converged && peak < 24 << 20, "{peak} bytes");
}
