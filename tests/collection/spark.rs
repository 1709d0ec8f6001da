//! Spark's recorded answers.

use firesteel::Result;
use firesteel::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use crate::support::{assert_error, parse};
use crate::{Log, context, sorted};

/// The input and output of each case whose name starts with `prefix`.
fn cases(prefix: &str) -> Vec<(Value, Value)> {
    let reference: Value = serde_json::from_str(include_str!("../reference/rdd.json")).unwrap();
    let named = |case: &&Value| case["name"].as_str().unwrap().starts_with(prefix);
    let cases = reference["cases"].as_array().unwrap().iter().filter(named);
    let cases: Vec<_> = cases.map(|case| (case["input"].clone(), case["output"].clone())).collect();
    assert!(!cases.is_empty(), "no case is named {prefix}");
    cases
}

/// Where Spark fails, its case has no output.
#[track_caller]
fn check<R: Serialize>(prefix: &str, run: impl Fn(&Value) -> Result<R>) {
    for (input, output) in cases(prefix) {
        assert_eq!(json!(run(&input).ok()), output, "{prefix} of {input}");
    }
}

fn numbers(input: &Value) -> Rdd<u64> {
    context().range_with(0..parse(&input["n"]), input["slices"].as_u64().unwrap_or(2) as usize)
}

fn listed<T: firesteel::engine::Portable>(items: &Value) -> Rdd<T> {
    context().parallelize_with(parse::<Vec<T>>(items), 2)
}

#[test]
fn partitions_are_joined_dealt_and_paired_alike() {
    for name in ["jvm_coalesce", "tutorial_coalesce"] {
        check(name, |input| numbers(input).coalesce(parse(&input["to"])).glom().collect());
    }
    check("tutorial_repartition", |input| {
        let dealt = numbers(input).repartition(parse(&input["to"]));
        Ok(json!({"partitions": dealt.num_partitions(), "sorted": sorted(&dealt)}))
    });
    check("zip_with_unique_id", |input| numbers(input).zip_with_unique_id().glom().collect());
    check("cartesian", |input| {
        numbers(&input["left"]).cartesian(&numbers(&input["right"])).glom().collect()
    });

    let zip = |name| {
        cases(name)
            .iter()
            .map(|(input, _)| numbers(&input["left"]).zip(&numbers(&input["right"])).count())
            .next()
    };
    assert_error(zip("jvm_zip_unequal_partitions").unwrap(), "got 3 and 2");
    assert_error(zip("jvm_zip_unequal_lengths").unwrap(), "partition 1: the right side has more");
}

/// Spark promises only the count and the elements, but deals round-robin from a random start.
#[test]
fn repartition_makes_the_same_hands() {
    let (input, output) = &cases("jvm_repartition")[0];
    let hands = |partitions: Vec<Vec<u64>>| {
        let halves = partitions.iter().flat_map(|items| items.chunk_by(|a, b| a / 10 == b / 10));
        std::collections::BTreeSet::from_iter(halves.map(<[u64]>::to_vec))
    };
    assert_eq!(
        hands(numbers(input).repartition(4).glom().collect().unwrap()),
        hands(parse(output))
    );
}

#[test]
fn the_tutorials_give_the_same_results() {
    check("tutorial_reduce", |input| listed::<u64>(&input["items"]).reduce(|a, b| a + b));
    check("tutorial_strings", |input| listed::<String>(&input["items"]).collect());
    check("tutorial_ints", |input| listed::<u64>(&input["items"]).collect());
    check("tutorial_range", |input| {
        let sizes = context()
            .range_with(0..parse(&input["end"]), parse(&input["slices"]))
            .glom()
            .map(|items| items.len());
        Ok(json!({"partition_sizes": sizes.collect()?}))
    });
    let first = |name| cases(name).swap_remove(0);
    let (input, output) = first("tutorial_map");
    assert_eq!(json!(numbers(&input).map(|x| x * x).collect().unwrap()), output);
    let (input, output) = first("tutorial_flat_map");
    assert_eq!(json!(numbers(&input).flat_map(|x| [x * x, x * x * x]).collect().unwrap()), output);
    let (input, output) = first("tutorial_count");
    assert_eq!(numbers(&input).count().unwrap(), output);
    let (input, output) = first("tutorial_add_4_then_20");
    let chain = context()
        .range_with(1..parse::<u64>(&input["to_inclusive"]) + 1, 3)
        .map(|x| x + 4)
        .map(|x| x + 20);
    assert_eq!(json!(chain.take(5).unwrap()), output["take5"]);

    check("tutorial_cache", |input| {
        let calls = std::sync::Arc::new(std::sync::atomic::AtomicU64::new(0));
        let (counter, order) = (calls.clone(), std::sync::atomic::Ordering::SeqCst);
        let squares = numbers(input).map_partitions(move |items| {
            counter.fetch_add(1, order);
            items.map(|x| x * x)
        });
        let (cached, before) = (squares.cache(), calls.load(order));
        let counts = [cached.count()?, cached.count()?];
        Ok(
            json!({"computations_before_action": before, "counts": counts, "computations": calls.load(order)}),
        )
    });
}

#[test]
fn the_text_tutorials_give_the_same_results_from_the_same_partitions() {
    let (file, (ctx, log)) = (tempfile::NamedTempFile::new().unwrap(), Log::of(Context::builder()));
    let words = |input: &Value| {
        std::fs::write(&file, input["text"].as_str().unwrap()).unwrap();
        let lines = ctx
            .text_file_with(&file, input["min_partitions"].as_u64().unwrap_or(2) as usize)
            .unwrap();
        lines.flat_map(|line| Vec::from_iter(line.to_lowercase().split(' ').map(str::to_owned)))
    };
    let computed = || {
        let partition = |event| match event {
            firesteel::engine::Event::TaskFinished { partition, .. } => Some(partition),
            _ => None,
        };
        std::collections::BTreeSet::from_iter(log.take().into_iter().filter_map(partition))
    };
    let prefixes = |input: &Value| words(input).map(|word| word[..2].to_owned());
    check("tutorial_first_prefix", |input| {
        Ok(json!({"result": prefixes(input).first()?, "partitions_computed": computed()}))
    });
    check("tutorial_distinct_prefixes", |input| {
        Ok(
            json!({"result": prefixes(input).distinct().count()?, "partitions_computed": computed()}),
        )
    });
    check("tutorial_word_count", |input| {
        words(input).map(|word| (word, 1)).reduce_by_key(|a, b| a + b).sort_by_key().collect()
    });
}

#[test]
fn numbers_are_summarized_alike() {
    check("stats", |input| {
        let s = numbers(input).stats()?;
        Ok(json!({
            "count": s.count(), "mean": s.mean(), "sum": s.sum(), "min": s.min(), "max": s.max(), "variance": s.variance(),
            "stdev": s.stdev(), "sampleVariance": s.sample_variance(), "sampleStdev": s.sample_stdev(),
        }))
    });
    let (input, output) = &cases("histogram")[0];
    let histogram = numbers(input).histogram(3).unwrap();
    assert_eq!((histogram.edges, histogram.counts), parse(output));
    check("top_and_take_ordered", |input| {
        Ok(json!({"top": numbers(input).top(3)?, "take_ordered": numbers(input).take_ordered(3)?}))
    });
    check("aggregate_sum_count", |input| {
        numbers(input).aggregate((0, 0), |a, x| (a.0 + x, a.1 + 1), |a, b| (a.0 + b.0, a.1 + b.1))
    });
}

#[test]
fn keys_are_matched_alike() {
    check("set_operations", |input| {
        let (left, right) = (listed::<u64>(&input["left"]), listed(&input["right"]));
        Ok(
            json!({"distinct": sorted(&left.distinct()), "intersection": sorted(&left.intersection(&right)), "subtract": sorted(&left.subtract(&right))}),
        )
    });
    let side = |input: &Value, name: &str| listed::<(String, u64)>(&input[name]);
    check("join", |input| Ok(sorted(&side(input, "left").join(&side(input, "right")))));
    check("leftOuterJoin", |input| {
        Ok(sorted(&side(input, "left").left_outer_join(&side(input, "right"))))
    });
    check("rightOuterJoin", |input| {
        Ok(sorted(&side(input, "left").right_outer_join(&side(input, "right"))))
    });
    check("fullOuterJoin", |input| {
        Ok(sorted(&side(input, "left").full_outer_join(&side(input, "right"))))
    });
    check("subtractByKey", |input| {
        Ok(sorted(&side(input, "left").subtract_by_key(&side(input, "right"))))
    });
    check("cogroup", |input| Ok(sorted(&side(input, "left").cogroup(&side(input, "right")))));
    check("by_key", |input| {
        let pairs = side(input, "items");
        Ok(json!({
            "sum": sorted(&pairs.fold_by_key(0, |a, b| a + b)), "count": pairs.count_by_key()?,
            "as_map": pairs.collect_as_map()?, "lookup_a": pairs.lookup(&"a".into())?,
        }))
    });
}
