//! firesteel's side of the peer benchmark. `benches/peers/run` calls it with one job, as JSON, and
//! reads one JSON object back.

use std::path::{Path, PathBuf};
use std::time::Instant;

use firesteel::Result;
use firesteel::io::Format;
use firesteel::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Request {
    threads: usize,
    repeats: usize,
    #[serde(flatten)]
    job: Job,
}

#[derive(Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
enum Job {
    Forest(Forest),
    Read { path: PathBuf },
}

#[derive(Deserialize)]
struct Forest {
    train: PathBuf,
    test: PathBuf,
    label: String,
    task: String,
    trees: usize,
    max_depth: Option<usize>,
    max_features: Option<usize>,
    min_leaf: Option<usize>,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A plain `cargo bench` passes no job.
    let Some(request) = std::env::args().nth(1).filter(|arg| arg.starts_with('{')) else {
        return Ok(());
    };
    let Request { threads, repeats, job } = serde_json::from_str(&request)?;
    let ctx = Context::builder().threads(threads).build()?;
    let answer = match job {
        Job::Forest(forest) => forest.run(&ctx, repeats)?,
        Job::Read { path } => read(&ctx, &path, repeats)?,
    };
    println!("{answer}");
    Ok(())
}

/// The shortest of several runs, and the last one's result.
fn best_of<T>(repeats: usize, run: impl Fn() -> Result<T>) -> Result<(f64, T)> {
    let timed = || {
        let started = Instant::now();
        run().map(|result| (started.elapsed().as_secs_f64(), result))
    };
    let earlier =
        (1..repeats).try_fold(f64::INFINITY, |best, _| timed().map(|(s, _)| s.min(best)))?;
    timed().map(|(seconds, result)| (seconds.min(earlier), result))
}

fn read(ctx: &Context, path: &Path, repeats: usize) -> Result<Value> {
    let (seconds, rows) = if Format::of(path)? == Format::Libsvm {
        let (seconds, file) = best_of(repeats, || ctx.read_libsvm(path))?;
        (seconds, file.points().count()?)
    } else {
        let (seconds, table) = best_of(repeats, || ctx.read_table(path))?;
        (seconds, table.count()?)
    };
    Ok(json!({"read_seconds": seconds, "rows": rows}))
}

impl Forest {
    fn run(&self, ctx: &Context, repeats: usize) -> Result<Value> {
        let in_memory = |path| {
            let table = ctx.read_table(path)?.cache();
            table.count().map(|_| table)
        };
        let is_libsvm = Format::of(&self.train)? == Format::Libsvm;
        let train = match is_libsvm {
            true => TrainingSet::from(&ctx.read_libsvm(&self.train)?),
            false => TrainingSet::from_table(&in_memory(&self.train)?, &self.label),
        };
        let (fit_seconds, model) = best_of(repeats, || self.fit(&train))?;

        let predict_seconds = if is_libsvm {
            let options = firesteel::io::LibsvmOptions::new().width(model.num_features());
            let rows =
                ctx.read_libsvm_with(&self.test, &options)?.points().map(|p| p.features).cache();
            rows.count()?;
            best_of(repeats, || model.predict_rdd(&rows).collect())?.0
        } else {
            let table = in_memory(&self.test)?;
            best_of(repeats, || model.predict_table(&table)?.collect())?.0
        };
        let test = model.read_labelled(ctx, &self.test, &Default::default())?;
        let score = model.evaluate(test)?.metrics.score();
        Ok(json!({"fit_seconds": fit_seconds, "predict_seconds": predict_seconds, "score": score}))
    }

    fn fit(&self, data: &TrainingSet) -> Result<ForestModel> {
        macro_rules! fit {
            ($builder:ident) => {{
                let mut forest = $builder::new().trees(self.trees);
                forest = self.max_depth.into_iter().fold(forest, $builder::max_depth);
                forest = self.min_leaf.into_iter().fold(forest, $builder::min_leaf);
                let max_features = self.max_features.map(MaxFeatures::Count);
                max_features.into_iter().fold(forest, $builder::max_features).fit(data)
            }};
        }
        if self.task == "classify" {
            fit!(RandomForestClassifier)
        } else {
            fit!(RandomForestRegressor)
        }
    }
}
