//! Times one job in more and more partitions. Too few leave threads idle, and too many spend the
//! time on starting tasks.
//!
//! Run from the repository's root: `cargo run --release --example partitions`

use std::time::Instant;

use firesteel::prelude::*;

fn main() -> firesteel::Result<()> {
    let ctx = Context::new()?;
    println!("Counting primes on {} threads\n", ctx.threads());
    println!("{:>10} {:>8} {:>10}", "partitions", "primes", "time");
    for partitions in [1, 2, 4, 16, 64, 1_000, 100_000] {
        let started = Instant::now();
        let primes = ctx.range_with(2..1_000_000, partitions).filter(|&n| is_prime(n)).count()?;
        println!("{partitions:>10} {primes:>8} {:>10.1?}", started.elapsed());
    }
    Ok(())
}

/// Larger numbers take longer, so one partition per thread does not share the work evenly.
fn is_prime(n: u64) -> bool {
    (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor))
}
