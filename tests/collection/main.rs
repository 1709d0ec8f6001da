//! Shuffles, storage and jobs, through the public API. `tests/engine.rs` has the narrow steps.

mod jobs;
mod sampling;
mod shuffles;
mod spark;
mod storage;
#[path = "../support/mod.rs"]
mod support;

use std::sync::{Arc, Mutex};

use firesteel::engine::{ContextBuilder, Event, Portable, TaskMetrics};
use firesteel::prelude::*;

fn context() -> Context {
    Context::builder().threads(2).build().unwrap()
}

fn sorted<T: Portable + Ord>(rdd: &Rdd<T>) -> Vec<T> {
    let mut items = rdd.collect().unwrap();
    items.sort();
    items
}

/// The events of a context.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<Event>>>);

impl Log {
    fn of(builder: ContextBuilder) -> (Context, Self) {
        let log = Self::default();
        let events = Arc::clone(&log.0);
        let listener = move |event: &Event| events.lock().unwrap().push(event.clone());
        (builder.threads(2).listener(listener).build().unwrap(), log)
    }

    fn take(&self) -> Vec<Event> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    /// The names of the stages since the last call.
    fn stages(&self) -> Vec<&'static str> {
        let name =
            |event| if let Event::StageStarted { name, .. } = event { Some(name) } else { None };
        self.take().into_iter().filter_map(name).collect()
    }

    /// The sum of one metric over the tasks since the last call.
    fn total(&self, metric: fn(TaskMetrics) -> u64) -> u64 {
        let of = |event| {
            if let Event::TaskFinished { metrics, .. } = event { metric(metrics) } else { 0 }
        };
        self.take().into_iter().map(of).sum()
    }
}
