//! firesteel's side of the peer benchmark. `benches/peers/run` calls it with one job, as JSON, and
//! reads one JSON object back.

mod beyond_memory;
mod boosting;
mod collections;
mod forests;
mod matrices;
mod reading;
mod regression;
mod timing;

use std::path::PathBuf;

use firesteel::Context;
use serde::Deserialize;

#[derive(Deserialize)]
struct Request {
    threads: usize,
    repeats: usize,
    memory_limit: Option<u64>,
    scratch: Option<PathBuf>,
    #[serde(flatten)]
    job: Job,
}

#[derive(Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
enum Job {
    Forest(forests::Forest),
    Boosting(boosting::Boosting),
    SingleRows(boosting::SingleRows),
    Regression(regression::Regression),
    Read { path: PathBuf },
    Collection { work: collections::Work },
    Matrix { work: matrices::Work },
    BeyondMemory { work: beyond_memory::Work },
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A plain `cargo bench` passes no job.
    let Some(request) = std::env::args().nth(1).filter(|arg| arg.starts_with('{')) else {
        return Ok(());
    };
    let Request { threads, repeats, memory_limit, scratch, job } = serde_json::from_str(&request)?;
    let mut builder = Context::builder().threads(threads);
    if let Some(bytes) = memory_limit {
        builder = builder.memory_limit(bytes);
    }
    if let Some(folder) = scratch {
        builder = builder.scratch(folder);
    }
    let ctx = builder.build()?;
    let answer = match job {
        Job::Forest(forest) => forest.run(&ctx, repeats)?,
        Job::Boosting(boosting) => boosting.run(&ctx, repeats)?,
        Job::SingleRows(rows) => rows.run(&ctx, repeats)?,
        Job::Regression(regression) => regression.run(&ctx, repeats)?,
        Job::Read { path } => reading::read(&ctx, &path, repeats)?,
        Job::Collection { work } => work.run(&ctx, repeats)?,
        Job::Matrix { work } => work.run(&ctx, repeats)?,
        Job::BeyondMemory { work } => work.run(&ctx)?,
    };
    println!("{answer}");
    Ok(())
}
