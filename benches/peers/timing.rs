//! Times in seconds.

use std::time::Instant;

use firesteel::Result;

/// The time of one run, and its result.
pub fn timed<T>(run: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let started = Instant::now();
    run().map(|result| (started.elapsed().as_secs_f64(), result))
}

/// The shortest of several runs, and the last one's result.
pub fn best_of<T>(repeats: usize, run: impl Fn() -> Result<T>) -> Result<(f64, T)> {
    let earlier =
        (1..repeats).try_fold(f64::INFINITY, |best, _| timed(&run).map(|(s, _)| s.min(best)))?;
    timed(&run).map(|(seconds, result)| (seconds.min(earlier), result))
}
