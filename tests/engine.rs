//! The engine through its public interface: Spark's outputs, plain twins and hard cases.

mod support;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex};

use firesteel::engine::{Data, Event, Portable};
use firesteel::{Context, Error, Rdd};
use proptest::collection::vec;
use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use support::{assert_error, parse, seeded};

fn context(threads: usize) -> Context {
    Context::builder().threads(threads).build().unwrap()
}

fn numbers(count: u64, partitions: usize) -> Rdd<u64> {
    context(2).parallelize_with(0..count, partitions)
}

/// The same collection, and a way to ask how many of its elements have been computed.
fn counted<T: Data>(rdd: &Rdd<T>) -> (Rdd<T>, impl Fn() -> usize + use<T>) {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&calls);
    let count = move |item| {
        counter.fetch_add(1, SeqCst);
        item
    };
    (rdd.map(count), move || calls.load(SeqCst))
}

/// A context, and the events that it has emitted.
fn observed() -> (Context, Arc<Mutex<Vec<Event>>>) {
    let events = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&events);
    let listener = move |event: &Event| log.lock().unwrap().push(event.clone());
    (Context::builder().threads(2).listener(listener).build().unwrap(), events)
}

fn finished_partitions(events: &[Event]) -> Vec<usize> {
    let mut partitions = Vec::from_iter(events.iter().filter_map(|event| match event {
        Event::TaskFinished { partition, .. } => Some(*partition),
        _ => None,
    }));
    partitions.sort_unstable();
    partitions
}

mod like_spark {
    use super::*;

    fn cases(prefix: &str) -> Vec<Value> {
        let reference: Value = serde_json::from_str(include_str!("reference/rdd.json")).unwrap();
        let mut cases: Vec<Value> = parse(&reference["cases"]);
        cases.retain(|case| case["name"].as_str().unwrap().starts_with(prefix));
        assert!(!cases.is_empty(), "no case is named {prefix}");
        cases
    }

    fn source(ctx: &Context, input: &Value) -> Rdd<u64> {
        let slices: Option<usize> = parse(&input["slices"]);
        ctx.parallelize_with(0..parse::<u64>(&input["n"]), slices.unwrap_or(2))
    }

    /// Checks the cases whose names start with `prefix`. `run` is given each one's numbers.
    #[track_caller]
    fn check<R: Serialize>(prefix: &str, run: impl Fn(Rdd<u64>) -> firesteel::Result<R>) {
        for case in cases(prefix) {
            match run(source(&context(2), &case["input"])) {
                Ok(output) => assert_eq!(json!(output), case["output"], "{}", case["name"]),
                Err(error) => assert!(case["error"].is_string(), "{}: {error}", case["name"]),
            }
        }
    }

    #[test]
    fn items_fall_into_the_same_partitions() {
        check("jvm_parallelize", |rdd| rdd.glom().collect());
        check("tutorial_glom", |rdd| rdd.glom().collect());
        check("zip_with_index", |rdd| rdd.zip_with_index().glom().collect());

        let (ctx, union) = (context(2), &cases("union")[0]);
        let [left, right] = ["left", "right"].map(|side| source(&ctx, &union["input"][side]));
        assert_eq!(json!(left.union(&right).glom().collect().unwrap()), union["output"]);
    }

    #[test]
    fn the_tutorials_give_the_same_results() {
        check("tutorial_collect", |rdd| rdd.collect());
        check("tutorial_flat_map_generator", |rdd| rdd.flat_map(|x| [1, x]).collect());
        check("tutorial_filter", |rdd| rdd.filter(|x| *x > 5).collect());
        check("tutorial_take", |rdd| rdd.take(3));
        check("tutorial_map_count", |rdd| rdd.map(|x| x * x).count());
        check("tutorial_overhead", |rdd| rdd.map(|x| x * x).count());
        check("tutorial_count_over_200", |rdd| {
            rdd.map(|i| 10 + i * 7919 % 991).filter(|x| *x > 200).count()
        });

        let songs = &cases("tutorial_songs")[0];
        let titles = context(2).parallelize(parse::<Vec<String>>(&songs["input"]["items"]));
        let mapped = titles.map(|title| title.to_lowercase()).collect().unwrap();
        assert_eq!(json!({"mapped": mapped, "parent": titles.collect().unwrap()}), songs["output"]);
    }

    #[test]
    fn the_zero_is_used_as_often() {
        check("fold_nonneutral_zero", |rdd| rdd.fold(100, |a, b| a + b));
        check("aggregate_sum_count", |rdd| {
            rdd.tree_aggregate((0, 0), |a, x| (a.0 + x, a.1 + 1), |a, b| (a.0 + b.0, a.1 + b.1))
        });
    }

    #[test]
    fn an_empty_collection_gives_none_where_spark_fails() {
        check("reduce_empty", |rdd| rdd.reduce(|a, b| a + b));
        check("first_empty", |rdd| rdd.first());
    }

    #[test]
    fn take_computes_the_same_partitions() {
        for case in cases("take_") {
            let (ctx, events) = observed();
            let result = source(&ctx, &case["input"]).take(parse(&case["input"]["take"])).unwrap();
            let computed = finished_partitions(&events.lock().unwrap());
            assert_eq!(json!({"result": result, "partitions_computed": computed}), case["output"]);
        }
    }
}

mod laziness {
    use super::*;

    #[test]
    fn only_actions_compute() {
        let (rdd, computed) = counted(&numbers(100, 7));
        let chain = rdd.filter(|_| true).cache().zip_with_index().random_split(&[1.0], 1).remove(0);
        assert_eq!(chain.take(0).unwrap(), []);
        assert_eq!(computed(), 0);
        assert_eq!((chain.count().unwrap(), computed()), (100, 100));
    }

    #[test]
    fn take_stops_early_on_endless_input() {
        let all = context(2).range(0..u64::MAX);
        assert_eq!(all.map(|x| x / 2).filter(|x| x % 2 == 1).take(3).unwrap(), [1, 1, 3]);
        assert_eq!(all.flat_map(|x| x..).zip_with_index().take(0).unwrap(), []);
        assert_eq!(all.flat_map(|x| x + 5..).take(2).unwrap(), [5, 6]);
        assert_eq!(all.map_partitions(|items| items.skip(5000)).first().unwrap(), Some(5000));
    }

    #[test]
    fn few_elements_are_alive_at_once() {
        let token = Arc::new(());
        let tokens = numbers(2, 2).flat_map(move |_| std::iter::repeat_n(token.clone(), 1_000_000));
        let alive = tokens.map_partitions(|items| items).map(|token| Arc::strong_count(&token));
        let most = alive.reduce(usize::max).unwrap().unwrap();
        assert!(most < 10_000, "{most} of 2,000,000 elements were alive");
    }

    #[test]
    fn the_local_iterator_computes_as_it_goes() {
        let (rdd, computed) = counted(&numbers(1000, 1000));
        let mut items = rdd.to_local_iterator().map(Result::unwrap);
        assert_eq!(items.next(), Some(0));
        assert!(computed() < 100);
        assert!(items.eq(1..1000));
    }

    #[test]
    fn lengths_are_counted_once_and_only_if_unknown() {
        let (known, computed) = counted(&numbers(100, 7));
        known.zip_with_index().count().unwrap();
        assert_eq!(computed(), 100);

        let (source, computed) = counted(&numbers(100, 7));
        let indexed = source.filter(|_| true).zip_with_index().zip_with_index();
        indexed.count().unwrap();
        assert_eq!(computed(), 200);
        indexed.count().unwrap();
        assert_eq!(computed(), 300);
    }
}

mod cache {
    use super::*;

    #[derive(Serialize, Deserialize)]
    struct NeverCloned(String);

    impl Clone for NeverCloned {
        fn clone(&self) -> Self {
            panic!("an element was cloned")
        }
    }

    #[test]
    fn a_partition_is_computed_once() {
        let (source, computed) = counted(&numbers(5000, 2));
        let cached = source.cache();
        assert!(cached.to_debug_string().contains("[0 of 2 cached,"));
        for _ in 0..2 {
            assert_eq!(cached.collect().unwrap(), Vec::from_iter(0..5000));
        }
        assert_eq!(computed(), 5000);
        assert!(cached.to_debug_string().contains("[2 of 2 cached,"));
    }

    #[test]
    fn elements_are_moved_in_and_then_borrowed() {
        let words = numbers(5000, 2).map(|x| NeverCloned(x.to_string()));
        let cached = words.filter(|_| true).flat_map(Some).map_partitions(|items| items).cache();
        let short = cached.filter(|word| word.0.len() < 4).filter(|word| word.0.len() < 3);
        assert_eq!((cached.count().unwrap(), short.count().unwrap()), (5000, 100));
        assert_eq!(short.tree_aggregate(0, |n, word| n + word.0.len(), |a, b| a + b).unwrap(), 190);
    }

    #[test]
    fn a_partial_read_stores_nothing() {
        let cached = numbers(5000, 1).cache();
        assert_eq!(cached.first().unwrap(), Some(0));
        assert_eq!(cached.map_partitions(|items| items.take(1)).count().unwrap(), 1);
        assert_eq!(cached.count().unwrap(), 5000);
    }

    #[test]
    fn a_failure_stores_nothing_and_a_retry_works() {
        for partitions in [1, 2, 7] {
            let failed = AtomicBool::new(false);
            let flaky = numbers(20_000, partitions).map(move |x| {
                assert!(x != 2500 || failed.swap(true, SeqCst), "flaky");
                x
            });
            let cached = flaky.cache().map_partitions(|items| items).cache();
            assert_error(cached.count(), "flaky");
            assert_eq!(cached.collect().unwrap(), Vec::from_iter(0..20_000));
        }
    }

    #[test]
    fn an_action_inside_a_closure_does_not_deadlock() {
        for ctx in [1, 2, 8].map(context) {
            for _ in 0..50 {
                let inner = ctx.range(0..20).filter(|_| true).zip_with_index().cache();
                assert_eq!(
                    ctx.range(0..8).map(move |_| inner.count().unwrap()).sum().unwrap(),
                    160
                );
            }
        }
    }
}

mod long_lineages {
    use super::*;

    /// Builds, computes, prints and drops a chain of `links` on a 2 MiB stack.
    fn chain<T: Portable>(start: Rdd<T>, links: usize, link: fn(Rdd<T>) -> Rdd<T>) -> Vec<T> {
        let run = move || {
            let end = (0..links).fold(start, |rdd, _| link(rdd));
            assert!(end.to_debug_string().lines().count() > links);
            end.collect().unwrap()
        };
        std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap()
    }

    #[test]
    fn of_steps() {
        let add_one: [fn(Rdd<u64>) -> Rdd<u64>; 4] = [
            |rdd| rdd.map(|x| x + 1),
            |rdd| rdd.map(|x| x + 1).cache(),
            |rdd| rdd.flat_map(|x| [x + 1]),
            |rdd| rdd.map_partitions(|items| items.map(|x| x + 1)),
        ];
        for link in add_one {
            assert_eq!(chain(numbers(1, 2), 100_000, link), [100_000]);
        }
    }

    #[test]
    fn of_unions() {
        let rows = chain(numbers(1, 1), 10_000, |rdd| rdd.union(&rdd.context().range(1..2)));
        assert_eq!((rows.len(), rows.iter().sum()), (10_001, 10_000_u64));
    }

    #[test]
    fn of_closures_that_hold_their_parent() {
        let link = |rdd: Rdd<u64>| rdd.clone().map(move |x| x + rdd.num_partitions() as u64);
        assert_eq!(chain(numbers(1, 1), 100_000, link), [100_000]);
    }
}

mod determinism {
    use super::*;

    #[test]
    fn a_float_sum_has_the_same_bits_on_any_threads() {
        let terms = [1e16, 1.0, 1.0, -1e16_f64].repeat(25);
        for partitions in [4, 100] {
            let sum =
                |ctx: &Context| ctx.parallelize_with(terms.clone(), partitions).sum().unwrap();
            let expected = sum(&context(1)).to_bits();
            for ctx in [2, 8].map(context) {
                assert!((0..100).all(|_| sum(&ctx).to_bits() == expected));
            }
        }
    }

    #[test]
    fn reductions_keep_the_order() {
        let expected = String::from_iter((0..200).map(|x| format!("{x},")));
        for partitions in [1, 7, 9, 65, 300] {
            let words = numbers(200, partitions).map(|x| format!("{x},"));
            let join = |a: String, b: String| a + &b;
            assert_eq!(words.reduce(join).unwrap().unwrap(), expected);
            assert_eq!(words.fold(String::new(), join).unwrap(), expected);
            assert_eq!(words.tree_aggregate(String::new(), |a, b| a + b, join).unwrap(), expected);
        }
    }

    fn split(partitions: usize, weights: &[f64], seed: u64) -> Vec<Vec<u64>> {
        let evens = numbers(8000, partitions).filter(|x| x % 2 == 0).map(|x| x / 2);
        evens.random_split(weights, seed).iter().map(|part| part.collect().unwrap()).collect()
    }

    #[test]
    fn a_split_is_disjoint_complete_and_the_same_for_any_partitions() {
        let parts = split(1, &[4.0, 0.0, 1.0], 7);
        let mut all = parts.concat();
        all.sort_unstable();
        assert_eq!(all, Vec::from_iter(0..4000));
        // Four standard deviations of a binomial count.
        assert!(parts[0].len().abs_diff(3200) < 102 && parts[1].is_empty());
        for partitions in [2, 7, 9000] {
            assert_eq!(split(partitions, &[4.0, 0.0, 1.0], 7), parts);
        }
        assert_ne!(split(1, &[4.0, 0.0, 1.0], 8), parts);
    }

    #[test]
    fn partitions_do_not_share_a_random_stream() {
        let half = split(4, &[1.0, 1.0], 7).remove(0);
        let offsets = half.chunk_by(|a, b| a / 1000 == b / 1000);
        let offsets = offsets.map(|rows| Vec::from_iter(rows.iter().map(|row| row % 1000)));
        assert_eq!(std::collections::HashSet::<_>::from_iter(offsets).len(), 4);
    }
}

mod failures {
    use super::*;

    fn reject_five(x: u64) -> u64 {
        assert!(x != 5, "five is bad");
        x
    }

    #[test]
    fn a_panic_names_its_operator_call_site_and_partition() {
        let rdd = numbers(8, 4).map(|x| x);
        let failing = [
            ("map", line!(), rdd.map(reject_five)),
            ("filter", line!(), rdd.filter(|&x| reject_five(x) > 0)),
            ("flat_map", line!(), rdd.flat_map(|x| [x].into_iter().map(reject_five))),
            ("map_partitions", line!(), rdd.map_partitions(|items| items.map(reject_five))),
        ];
        for (name, line, rdd) in failing {
            let error = rdd.map_partitions(|items| items).map(|x| x).count().unwrap_err();
            assert!(error.to_string().ends_with("failed in partition 2: five is bad"), "{error}");
            let Error::Task { operator, call_site, .. } = error else { panic!("{error:?}") };
            assert_eq!((operator, call_site.file(), call_site.line()), (name, file!(), line));
        }
    }

    #[test]
    fn a_panic_in_an_action_is_blamed_on_it() {
        let rdd = numbers(8, 4).map(|x| x);
        assert_error(rdd.for_each(|&x| _ = reject_five(x)), "for_each at tests");
        assert_error(rdd.tree_aggregate(0, |_, _| 5, |a, _| reject_five(a)), "tree_aggregate at");
        assert_error(numbers(0, 1).fold(5, |a, _| reject_five(a)), "fold at tests");
    }

    #[test]
    fn a_panic_stops_its_siblings() {
        let both_started = Barrier::new(2);
        let rdd = numbers(2, 2).flat_map(move |x| {
            both_started.wait();
            reject_five(x + 4)..u64::MAX
        });
        // The sibling's iterator is cut short, so its closure panics too, but is not the cause.
        let last = rdd.map_partitions(|mut items| [items.find(|&x| x == 0).unwrap()]);
        assert_error(last.count(), "partition 1: five is bad");
    }

    #[test]
    fn map_partitions_gives_no_result_for_half_a_partition() {
        let sums = numbers(8, 2).map(reject_five).map_partitions(|items| [items.sum::<u64>()]);
        assert_error(sums.collect(), "partition 1: five is bad");
    }

    #[test]
    fn the_local_iterator_ends_at_its_first_error() {
        let results = Vec::from_iter(numbers(100, 100).map(reject_five).to_local_iterator());
        let first_error = results.iter().position(Result::is_err);
        assert_eq!(first_error, Some(results.len() - 1));
    }

    #[test]
    fn bad_settings_state_the_rule() {
        assert_error(Context::builder().threads(0).build(), "threads must be between 1 and");
        assert_error(Context::builder().partitions(0).build(), "partitions must be between 1 and");
        for weights in [[1.0, -0.5], [0.0, 0.0], [1.0, f64::NAN], [1.0, f64::INFINITY]] {
            assert_error(numbers(8, 2).random_split(&weights, 1)[1].count(), "weights must be");
        }
    }

    #[test]
    fn listeners_see_a_stage_start_and_end_even_if_it_fails() {
        for len in [4, 8] {
            let (ctx, events) = observed();
            let succeeded = ctx.parallelize_with(0..len, 4).map(reject_five).count().is_ok();
            let events = events.lock().unwrap();
            let Event::StageStarted { stage: started, name: "count", tasks: 4, .. } = events[1]
            else {
                panic!("{events:?}")
            };
            let [.., last, Event::JobFinished { succeeded: reported, .. }] = &events[..] else {
                panic!("{events:?}")
            };
            assert_eq!(*reported, succeeded);
            assert!(matches!(last, Event::StageFinished { stage, .. } if *stage == started));
            assert_eq!(finished_partitions(&events).contains(&2), succeeded);
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Map,
    Filter(u64),
    FlatMap,
    MapPartitions,
    AddIndex,
    Cache,
    UnionWithSelf,
}

impl Step {
    fn any() -> impl Strategy<Value = Self> {
        use Step::*;
        let plain = vec![Map, FlatMap, MapPartitions, AddIndex, Cache, UnionWithSelf];
        prop_oneof![3 => prop::sample::select(plain), 1 => (1..4_u64).prop_map(Filter)]
    }

    /// Applies the step to a collection and to its plain twin.
    fn apply(self, (rdd, twin): (Rdd<u64>, Vec<u64>)) -> (Rdd<u64>, Vec<u64>) {
        let scramble = |x: u64| (x * 7919 + 1) % 10_007;
        let expand = |x: u64| x..x + x % 4;
        let items = twin.iter().copied();
        match self {
            Self::Map => (rdd.map(scramble), items.map(scramble).collect()),
            Self::Filter(modulus) => {
                let keep = move |x: &u64| !x.is_multiple_of(modulus);
                (rdd.filter(keep), items.filter(keep).collect())
            }
            Self::FlatMap => (rdd.flat_map(expand), items.flat_map(expand).collect()),
            Self::MapPartitions => (rdd.map_partitions(|items| items), twin),
            Self::AddIndex => {
                let add = |(x, index): (u64, u64)| x + index;
                (rdd.zip_with_index().map(add), items.zip(0..).map(add).collect())
            }
            Self::Cache => (rdd.cache(), twin),
            Self::UnionWithSelf => (rdd.union(&rdd), twin.repeat(2)),
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_chain_matches_plain_iterators(
        len in prop_oneof![0..10_u64, 1000..5000_u64],
        partitions in 1..12_usize,
        steps in vec(Step::any(), 0..8),
        taken in 0..3000_usize,
    ) {
        let start = (numbers(len, partitions), Vec::from_iter(0..len));
        let (rdd, twin) = steps.iter().fold(start, |pair, step| step.apply(pair));
        assert_eq!(rdd.take(taken).unwrap(), twin[..taken.min(twin.len())]);
        assert_eq!(rdd.count().unwrap(), twin.len() as u64);
        assert_eq!(rdd.sum().unwrap(), twin.iter().sum::<u64>());
        assert_eq!(rdd.collect().unwrap(), twin);
    }
}
