//! What every command works with: a context, a clock, and somewhere to print.

use std::io::Write;
use std::path::Path;
use std::time::Instant;

use firesteel::ui::ProgressBar;
use firesteel::{Context, Error};
use serde_json::{Map, Value};

use crate::args::{Common, With};
use crate::failure::Failure;
use crate::report::Report;

pub struct Session {
    pub context: Context,
    pub json: bool,
    quiet: bool,
    lap_started: Instant,
    seconds: Map<String, Value>,
}

impl Session {
    pub fn start(options: &Common) -> Result<Self, Failure> {
        let lap_started = Instant::now();
        let context = Context::builder()
            .with(options.threads, |builder, threads| builder.threads(threads))
            .with(options.partitions, |builder, partitions| builder.partitions(partitions))
            .with(options.memory_limit, |builder, size| builder.memory_limit(size.0))
            .with((!options.quiet).then(ProgressBar::new), |builder, bar| builder.listener(bar))
            .build()?;
        Ok(Self {
            context,
            json: options.json,
            quiet: options.quiet,
            lap_started,
            seconds: Map::new(),
        })
    }

    /// Books the time since the last lap to `phase`, and returns it. So the phases cover the run.
    pub fn lap(&mut self, phase: &str) -> f64 {
        let started = std::mem::replace(&mut self.lap_started, Instant::now());
        let seconds = (self.lap_started - started).as_secs_f64();
        let earlier = self.seconds.get(phase).and_then(Value::as_f64).unwrap_or(0.0);
        self.seconds.insert(phase.into(), (earlier + seconds).into());
        seconds
    }

    pub fn notify(&self, notices: &[String]) {
        for notice in notices.iter().filter(|_| !self.quiet) {
            // A notice is not worth failing for.
            let _ = writeln!(std::io::stderr(), "note: {notice}");
        }
    }

    pub fn print(mut self, report: Report) -> Result<(), Failure> {
        let text = if self.json {
            self.lap("report");
            let mut fields = report.fields;
            fields.insert("seconds".into(), self.seconds.into());
            format!("{:#}\n", Value::from(fields))
        } else {
            report.sections.join("\n")
        };
        Ok(std::io::stdout().write_all(text.as_bytes()).map_err(Error::Output)?)
    }
}

/// Refuses, before any work is done, an output that cannot be written or that would replace an input.
pub fn check_output<'a>(
    output: &Path,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> Result<(), Failure> {
    let refuse =
        |why: &str| Err(Failure::Usage(format!("cannot write {}: {why}", output.display())));
    let existing = output.canonicalize().ok().filter(|path| path.is_file());
    if existing.is_some() && inputs.into_iter().any(|input| input.canonicalize().ok() == existing) {
        return refuse("it is also an input, which would be lost");
    }
    if output.is_dir() {
        return refuse("it is a folder");
    }
    match output.parent() {
        Some(folder) if folder != Path::new("") && !folder.is_dir() => {
            refuse("its folder does not exist")
        }
        _ => Ok(()),
    }
}
