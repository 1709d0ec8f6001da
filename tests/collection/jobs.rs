//! Failures, retries, cancellation, shared values, events and settings.

use std::num::ParseIntError;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};

use firesteel::Error;
use firesteel::engine::{CancelToken, Event};
use firesteel::prelude::*;

use crate::support::assert_error;
use crate::{Log, context};

#[test]
fn try_map_returns_the_closures_own_error_with_its_place() {
    let numbers = context().parallelize_with(["1", "2", "x"], 3).try_map(str::parse::<u64>);
    let Err(Error::Task { operator: "try_map", partition: 2, cause, .. }) =
        numbers.coalesce(1).distinct().count()
    else {
        panic!()
    };
    assert!(cause.is::<ParseIntError>());
}

#[test]
fn a_task_is_retried_as_often_as_set_and_counted_once() {
    for (retries, succeeds) in [(1, false), (2, true)] {
        let (ctx, log) = Log::of(Context::builder().task_retries(retries));
        let (failures, seen) = (AtomicU32::new(0), ctx.accumulator(0));
        let counter = seen.clone();
        let flaky = ctx.range_with(0..10, 2).try_map(move |i| {
            counter.add(1);
            if i == 7 && failures.fetch_add(1, SeqCst) < 2 { Err("flaky") } else { Ok(i) }
        });
        assert_eq!(flaky.repartition(3).sum().ok(), succeeds.then_some(45));
        assert_eq!(
            log.take().iter().filter(|event| matches!(event, Event::TaskFailed { .. })).count(),
            2
        );
        assert!(!succeeds || seen.value() == 10);
    }
}

#[test]
fn an_accumulator_counts_a_recomputed_partition_once_and_each_action_afresh() {
    let ctx = Context::builder().threads(2).memory_limit(0).build().unwrap();
    let (in_map, in_action) = (ctx.accumulator(100_u64), ctx.accumulator(0.0));
    let (counter, offset) = (in_map.clone(), ctx.broadcast(vec![1_u64]));
    let numbers = ctx.range_with(0..5000, 2).map(move |i| {
        counter.add(offset[0]);
        i
    });
    let numbers = numbers.cache();
    assert_eq!(numbers.first().unwrap(), Some(0));
    assert_eq!(
        ctx.range(0..3).cartesian(&numbers.union(&numbers).coalesce(1)).count().unwrap(),
        30_000
    );
    assert_eq!((numbers.first().unwrap(), in_map.value()), (Some(0), 5100));

    numbers.for_each(|_| in_action.add(0.5)).unwrap();
    numbers.for_each_partition(|items| in_action.add(items.count() as f64)).unwrap();
    assert_eq!((in_action.value(), in_map.value()), (7500.0, 5100));
}

#[test]
fn a_token_cancels_only_its_own_jobs_and_those_they_start() {
    let (ctx, token) = (Context::builder().threads(4).build().unwrap(), CancelToken::new());
    let (started, wait) = mpsc::channel();
    let endless = ctx
        .range_with(0..u64::MAX, 1)
        .map(move |i| (i, i == 0 && started.send(()).is_ok()))
        .values()
        .distinct();
    let outer = ctx.range(0..1).map(move |_| endless.count().is_ok());
    std::thread::scope(|scope| {
        let job = scope.spawn(|| token.scope(|| outer.filter(|_| false).count()));
        wait.recv().unwrap();
        token.cancel();
        assert_eq!(ctx.range(0..10).sum().unwrap(), 45);
        assert!(matches!(job.join().unwrap(), Err(Error::Cancelled)));
    });
}

#[test]
fn cancelling_all_jobs_spares_later_ones() {
    let (ctx, stop) = (context(), Arc::new(AtomicBool::new(true)));
    let (remote, once) = (ctx.clone(), Arc::clone(&stop));
    let numbers = ctx.range(0..1_000_000).map(move |i| {
        if once.swap(false, SeqCst) {
            remote.cancel_all_jobs();
        }
        i
    });
    let shuffled = numbers.repartition(2).cache();
    assert!(matches!(shuffled.count(), Err(Error::Cancelled)));
    assert_eq!(shuffled.count().unwrap(), 1_000_000);
}

#[test]
fn jobs_from_several_threads_share_shuffles_and_a_small_cache() {
    let ctx = Context::builder().threads(3).memory_limit(100_000).build().unwrap();
    let shared =
        ctx.range_with(0..20_000, 8).sort_by(|i| i % 100).persist(StorageLevel::MemoryAndDisk);
    std::thread::scope(|scope| {
        for modulus in 1..=8 {
            let residues = shared.map(move |i| i % modulus).cache();
            scope.spawn(move || {
                (0..5).for_each(|_| assert_eq!(residues.distinct().count().unwrap(), modulus))
            });
        }
    });
}

#[test]
fn events_nest_and_carry_rows_and_bytes() {
    let (ctx, log) = Log::of(Context::builder());
    assert_eq!(ctx.range_with(0..1000, 1).repartition(1).filter(|i| *i < 10).count().unwrap(), 10);
    let describe = |event| match event {
        Event::JobStarted { name, call_site, .. } => format!("{name} in {}", call_site.file()),
        Event::StageStarted { name, tasks, .. } => format!("{name} x{tasks}"),
        Event::TaskFinished { metrics: m, .. } => {
            format!("{} rows, {} in, {} out", m.rows, m.shuffle_read_bytes, m.shuffle_written_bytes)
        }
        Event::StageFinished { elapsed, .. } => format!("took time: {}", !elapsed.is_zero()),
        Event::JobFinished { succeeded, .. } => format!("succeeded: {succeeded}"),
        other => panic!("{other:?}"),
    };
    let expected = [
        &format!("count in {}", file!()),
        "repartition x1",
        "1000 rows, 0 in, 8000 out",
        "took time: true",
        "count x1",
        "10 rows, 8000 in, 0 out",
        "took time: true",
        "succeeded: true",
    ];
    assert_eq!(Vec::from_iter(log.take().into_iter().map(describe)), expected);
}

#[test]
fn jobs_stages_and_tasks_are_tracing_spans() {
    #[derive(Clone, Default)]
    struct Text(Arc<Mutex<Vec<u8>>>);
    impl std::io::Write for Text {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.lock().unwrap().write(bytes)
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let (text, ctx) = (Text::default(), Context::builder().name("traced").build().unwrap());
    let sink = text.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(tracing::Level::DEBUG)
        .with_span_events(tracing_subscriber::fmt::format::FmtSpan::CLOSE);
    tracing::subscriber::with_default(
        subscriber.with_writer(move || sink.clone()).finish(),
        || {
            // Another test's thread may have met these spans first, with no subscriber to want them.
            ctx.range_with(0..1, 1).count().unwrap();
            tracing::callsite::rebuild_interest_cache();
            ctx.range_with(0..7, 1).count().unwrap()
        },
    );
    let text = String::from_utf8(text.0.lock().unwrap().clone()).unwrap();
    let parts = ["job{context=\"traced\"", "}:stage{", "}:task{partition=0 rows=7", "time.busy"];
    assert!(text.lines().any(|line| parts.iter().all(|part| line.contains(part))), "{text}");
}

#[test]
fn the_shared_context_is_made_once() {
    assert_error(Context::builder().threads(0).get_or_create(), "threads");
    assert_eq!(Context::builder().name("first").get_or_create().unwrap().name(), "first");
    assert_eq!(Context::get_or_create().unwrap().name(), "first");
}
