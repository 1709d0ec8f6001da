//! Shows when a closure runs: never before an action, again for each one, and once if cached.
//!
//! Run from the repository's root: `cargo run --example lazy`

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use firesteel::prelude::*;

/// An accumulator would count each partition once. This counts every call.
static CALLS: AtomicU64 = AtomicU64::new(0);

fn report(step: &str) {
    println!("{:>6} calls: {step}", CALLS.swap(0, Relaxed));
}

fn main() -> firesteel::Result<()> {
    let ctx = Context::new()?;
    let squares = ctx.range_with(0..1000, 4).map(|x| {
        CALLS.fetch_add(1, Relaxed);
        x * x
    });
    report("map only records what to do");
    squares.first()?;
    report("first stops within one partition");
    squares.sum()?;
    report("sum computes everything");
    squares.sum()?;
    report("and so does another sum");

    let cached = squares.cache();
    report("cache is lazy too");
    cached.sum()?;
    report("the next action fills the cache");
    let last_digits = cached.map(|x| (x % 10, 1_u64)).reduce_by_key(|a, b| a + b);
    last_digits.collect()?;
    report("later ones read it");
    let lineage = last_digits.to_debug_string();

    cached.unpersist();
    last_digits.collect()?;
    report("after unpersist, a shuffle still has its output");
    cached.sum()?;
    report("but the squares come from their lineage again");

    println!("\nThe lineage of the last digits, while the squares were cached:\n{lineage}");
    Ok(())
}
