//! Samples and estimates. Each tolerance is about four standard errors.

use std::collections::BTreeSet;

use firesteel::Context;

use crate::context;
use crate::support::assert_error;

#[test]
fn c4_samples_follow_the_positions_not_the_partitions() {
    let sample =
        |partitions, replace| context().range_with(0..4000, partitions).sample(replace, 0.5, 3);
    for replace in [false, true] {
        let parts = sample(4, replace).map(|i| i % 1000).glom().collect().unwrap();
        assert_eq!(BTreeSet::from_iter(&parts).len(), 4);
        assert_eq!(sample(4, replace).collect().unwrap(), sample(7, replace).collect().unwrap());
        assert!((1820..2180).contains(&sample(1, replace).count().unwrap()));
    }
}

#[test]
fn repeats_are_poisson() {
    for mean in [3.0, 600.0] {
        let counts = context().range(0..2000).sample(true, mean, 1).count_by_value().unwrap();
        let stats = context()
            .parallelize((0..2000).map(|i| counts.get(&i).copied().unwrap_or(0)))
            .stats()
            .unwrap();
        assert!((stats.mean() - mean).abs() < 4.0 * (mean / 2000.0).sqrt());
        assert!((stats.variance() / mean - 1.0).abs() < 0.14);
    }
    assert_error(context().range(0..1).sample(false, 1.5, 1).count(), "between 0 and 1");
}

#[test]
fn each_key_is_sampled_at_its_own_rate() {
    let pairs = context().range(0..30_000).key_by(|i| i % 3);
    let counts = pairs.sample_by_key(false, [(0, 1.0), (1, 0.1)], 5).count_by_key().unwrap();
    assert!(counts[&0] == 10_000 && (880..1120).contains(&counts[&1]) && counts.len() == 2);
}

#[test]
fn take_sample_is_exact_uniform_and_shuffled() {
    let numbers = context().range_with(0..5, 3);
    let mut all = numbers.take_sample(false, 9, 1).unwrap();
    all.sort_unstable();
    assert_eq!(all, [0, 1, 2, 3, 4]);
    assert_eq!(numbers.take_sample(true, 9, 1).unwrap().len(), 9);
    assert_eq!(numbers.filter(|_| false).take_sample(true, 9, 1).unwrap(), [0_u64; 0]);

    let pairs =
        context().parallelize((0..2000).map(|seed| numbers.take_sample(false, 2, seed).unwrap()));
    let counts = pairs.count_by_value().unwrap();
    assert!(counts.len() == 20 && counts.values().all(|count| (60..140).contains(count)));
}

#[test]
fn distinct_counts_are_estimated_within_their_deviation() {
    for distinct in [1, 30, 3000, 300_000] {
        let texts = context().range(0..600_000).map(move |i| format!("id {}", i % distinct));
        let estimate = texts.count_approx_distinct(0.01).unwrap();
        assert!(
            (estimate as f64 / distinct as f64 - 1.0).abs() < 0.04,
            "{estimate} for {distinct}"
        );
    }
    assert_eq!(context().range(0..0).count_approx_distinct(0.05).unwrap(), 0);
}

#[test]
fn a_large_offset_or_a_constant_does_not_disturb_the_variance() {
    for partitions in [1, 2, 7] {
        let of = |values: &[f64]| {
            context().parallelize_with(values.to_vec(), partitions).sample_variance().unwrap()
        };
        assert!((of(&[4.0, 7.0, 13.0, 16.0].map(|x| 1e9 + x)) - 30.0).abs() < 1e-6);
        assert_eq!(of(&[0.1; 3]), 0.0);
        assert!(of(&[]).is_nan() && of(&[1.0, f64::NAN]).is_nan());
    }
}

#[test]
fn quantiles_keep_their_rank_error_under_any_threads() {
    let probabilities = [0.0, 0.1, 0.5, 0.999, 1.0];
    let [one, two] = [1, 2].map(|threads| {
        let ctx = Context::builder().threads(threads).build().unwrap();
        let shuffled = ctx.range_with(0..500_000, 20).map(|i| i * 7919 % 500_000 + 1);
        shuffled.approx_quantiles(&probabilities, 0.001).unwrap()
    });
    assert_eq!((&one, one[0], one[4]), (&two, 1.0, 500_000.0));
    assert!(one.iter().zip(probabilities).all(|(x, p)| (x - p * 500_000.0).abs() <= 500.0));

    let none = context().parallelize([f64::NAN]);
    assert!(none.approx_quantiles(&[0.5], 0.0).unwrap()[0].is_nan());
    assert_error(none.approx_quantiles(&[50.0], 0.0), "probabilities must be between 0 and 1");
    assert_error(none.approx_quantiles(&[0.5], -0.1), "relative_error must be between 0 and 1");
}
