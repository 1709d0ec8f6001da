//! Stages, partitioners, and shuffles on hard inputs.

use std::cmp::Reverse;

use firesteel::prelude::*;

use crate::support::assert_error;
use crate::{Log, context, sorted};

#[test]
fn c1_a_closure_may_count_a_shuffle_that_is_not_yet_computed() {
    for threads in [1, 2, 8] {
        let ctx = Context::builder().threads(threads).build().unwrap();
        for _ in 0..200 {
            let inner =
                ctx.range_with(0..100, 4).map(|i| (i % 10, i)).reduce_by_key(|a, b| a + b).cache();
            assert_eq!(
                ctx.range_with(0..8, 8).map(move |_| inner.count().unwrap()).sum().unwrap(),
                80
            );
        }
    }
}

#[test]
fn c2_a_long_chain_of_shuffles_needs_no_stack() {
    let chain = || {
        let mut pairs = context().range_with(0..4, 2).map(|i| (i, 0_u64));
        for link in 0..3000 {
            let moved = pairs.map(|(key, value)| (key, value + 1));
            pairs = match link % 3 {
                0 => moved.reduce_by_key(|a, b| a + b),
                1 => moved.sort_by_key(),
                _ => moved.coalesce(1).repartition(2),
            };
        }
        assert_eq!(sorted(&pairs.values()), [3000; 4]);
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(chain).unwrap().join().unwrap();
}

#[test]
fn c3_a_split_of_grouped_data_is_disjoint_complete_and_repeatable() {
    let split = |threads, limit| {
        let ctx = Context::builder().threads(threads).memory_limit(limit).build().unwrap();
        let ids = ctx.range_with(0..10_000, 7).group_by(|id| id % 1000).flat_map(|(_, ids)| ids);
        let parts = ids.random_split(&[0.8, 0.2], 1);
        [0, 1, 0, 1].map(|side| parts[side].collect().unwrap())
    };
    let [train, test, train_again, test_again] = split(2, 1 << 30);
    assert!(train == train_again && test == test_again && split(8, 0)[0] == train);
    let mut all = [train, test].concat();
    all.sort_unstable();
    assert!(all.into_iter().eq(0..10_000));
}

#[test]
fn c5_a_skewed_key_is_combined_before_the_shuffle() {
    let (ctx, log) = Log::of(Context::builder());
    let pairs =
        ctx.range(0..10_000_000).map(|i| (if i % 100 == 0 { 1 + i % 1000 } else { 0 }, 1_u64));
    let sums = pairs.reduce_by_key(|a, b| a + b).collect_as_map().unwrap();
    assert_eq!((sums[&0], sums.len()), (9_900_000, 11));
    assert_eq!(log.total(|task| task.shuffle_written_bytes), 64 * 11 * 16);
}

#[test]
fn jobs_split_at_shuffles_and_reuse_their_output() {
    let (ctx, log) = Log::of(Context::builder());
    let sums = ctx.range_with(0..100, 4).map(|i| (i % 7, i)).reduce_by_key(|a, b| a + b);
    sums.set_name("sums");
    let before = sums.to_debug_string();
    let lines: Vec<_> = before.lines().collect();
    assert!(
        lines[0].starts_with("(4) reduce_by_key at tests/collection/shuffles.rs")
            && lines[0].ends_with("\"sums\"")
    );
    assert!(
        lines[1].ends_with("[stage boundary]") && lines[2].starts_with("  (4) map at"),
        "{before}"
    );

    assert_eq!((sums.count().unwrap(), log.stages()), (7, vec!["reduce_by_key", "count"]));
    assert_eq!((sums.filter(|_| true).count().unwrap(), log.stages()), (7, vec!["count"]));
    assert!(sums.to_debug_string().contains("[stage boundary, computed]"));
}

#[test]
fn data_that_is_already_partitioned_is_not_shuffled_again() {
    let (ctx, log) = Log::of(Context::builder());
    let pairs = ctx.range_with(0..1000, 5).map(|i| (i % 50, i));
    for partitioner in [Partitioner::hash(3), Partitioner::range(&pairs, 3)] {
        let placed = pairs.partition_by(&partitioner);
        assert_eq!(placed.count().unwrap(), 1000);
        log.take();

        let kept = placed
            .filter(|pair| pair.1 < 500)
            .map_values(|i| i + 1)
            .cache()
            .partition_by(&partitioner);
        let joined = kept.reduce_by_key(u64::max).join(&placed.group_by_key());
        assert_eq!((joined.count().unwrap(), log.stages()), (50, vec!["count"]));
        assert_eq!(joined.partitioner(), Some(partitioner));
        assert_eq!(
            (placed.join(&pairs).count().unwrap(), log.stages()),
            (20_000, vec!["join", "count"])
        );
        assert_eq!(placed.lookup(&7).unwrap(), Vec::from_iter((7..1000).step_by(50)));
        assert!(log.total(|task| task.rows) < 600);
        assert_eq!(placed.map(|pair| pair).partitioner(), None);
    }
}

#[test]
fn partitions_are_balanced_whatever_the_keys() {
    let ctx = context();
    let is_even = |pairs: Rdd<(u64, u64)>| {
        pairs.glom().collect().unwrap().iter().all(|part| (8000..12_000).contains(&part.len()))
    };
    for key in [|i| i, |i| i << 40, |i| i * 1000, |i: u64| i.pow(3)] {
        let pairs = ctx.range_with(0..160_000, 16).map(move |i| (key(i), i));
        assert!(
            is_even(pairs.partition_by(&Partitioner::hash(16))) && is_even(pairs.sort_by_key())
        );
    }
}

#[test]
fn floats_sort_with_nan_last() {
    let values = context().parallelize([2.0, f64::NAN, -1.0, f64::INFINITY, 0.5]);
    let text = |values: Vec<f64>| format!("{values:?}");
    assert_eq!(text(values.sort_by(|&x| x).collect().unwrap()), "[-1.0, 0.5, 2.0, inf, NaN]");
    assert_eq!(text(values.top(2).unwrap()), "[NaN, inf]");
    assert_eq!(values.min().unwrap(), Some(-1.0));
    assert_eq!(
        values.filter(|x| !x.is_nan()).sort_by(|&x| Reverse(x)).take(2).unwrap(),
        [f64::INFINITY, 2.0]
    );
}

#[test]
fn one_key_may_outgrow_memory_unless_its_values_are_gathered() {
    let ctx = Context::builder().threads(2).memory_limit(1 << 20).build().unwrap();
    let pairs = ctx.range_with(0..50_000, 4).map(|i| (u64::from(i < 10) * i, "x".repeat(1000)));
    let error = pairs.group_by_key().count().unwrap_err().to_string();
    assert!(error.starts_with("group_by_key at") && error.contains("aggregate_by_key"), "{error}");
    assert_eq!(
        pairs.aggregate_by_key(0, |n, text| n + text.len(), |a, b| a + b).lookup(&0).unwrap(),
        [49_991_000]
    );
    assert_eq!(pairs.join(&ctx.parallelize([(0, ()), (0, ())])).count().unwrap(), 2 * 49_991);
}

#[test]
fn bad_counts_are_errors_of_the_action() {
    let pairs = context().parallelize([(1, 1)]);
    assert_error(pairs.repartition(0).count(), "partitions must be between 1");
    assert_error(pairs.partition_by(&Partitioner::hash(0)).count(), "partitions must be between 1");
    assert_error(
        pairs
            .partition_by(&Partitioner::hash(0))
            .join(&pairs)
            .union(&pairs.map_values(|v| (v, v)))
            .count(),
        "partitions must be",
    );
    assert_error(pairs.sort_by_key_with(usize::MAX).count(), "partitions must be between 1");
    assert_error(pairs.keys().histogram(0), "buckets");
    assert_error(pairs.keys().histogram_with(&[2.0, 1.0]), "ascending");
}
