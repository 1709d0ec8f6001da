//! What the engine costs over a bare rayon loop that does the same work.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use firesteel::Context;
use rayon::prelude::*;

const LEN: u64 = 10_000_000;

/// Spreads numbers over 0..1024 in an order that a branch predictor cannot learn.
fn scramble(x: u64) -> u64 {
    let mixed = x.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 54
}

fn narrow_steps(criterion: &mut Criterion) {
    let ctx = Context::new().unwrap();
    let plain = Vec::from_iter((0..LEN).map(scramble));
    let cached = ctx.range(0..LEN).map(scramble).cache();
    let mut compare = |name: &str, ours: &dyn Fn() -> u64, rayon: &dyn Fn() -> u64| {
        assert_eq!(ours(), rayon());
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Elements(LEN));
        group.bench_function("firesteel", |bencher| bencher.iter(ours));
        group.bench_function("rayon", |bencher| bencher.iter(rayon));
    };

    let is_large = |x: &u64| *x > 511;
    compare("filter_count", &|| cached.filter(is_large).count().unwrap(), &|| {
        plain.par_iter().copied().filter(is_large).count() as u64
    });
    compare(
        "map_map_filter_sum",
        &|| cached.map(|x| x + 4).map(scramble).filter(is_large).sum().unwrap(),
        &|| plain.par_iter().map(|x| x + 4).map(scramble).filter(is_large).sum(),
    );
    let expand = |x: u64| [x, x * x];
    compare("flat_map_sum", &|| cached.flat_map(expand).sum().unwrap(), &|| {
        plain.par_iter().copied().flat_map_iter(expand).sum()
    });
}

fn overheads(criterion: &mut Criterion) {
    let ctx = Context::new().unwrap();
    let tiny = ctx.parallelize_with(0..1000_u64, 1000).map(|x| x * x);
    criterion.bench_function("1000_tiny_partitions", |b| b.iter(|| tiny.count().unwrap()));
    let deep = (0..10_000).fold(ctx.range(0..1), |rdd, _| rdd.map(|x| x + 1));
    criterion.bench_function("10000_chained_maps", |b| b.iter(|| deep.sum().unwrap()));
}

criterion_group!(benches, narrow_steps, overheads);
criterion_main!(benches);
