//! A service that loads a saved model once, and scores single rows on each of its threads.
//!
//! The requests come through a channel here; a web server's handlers would do the same.
//! Run from the repository's root: `cargo run --release --example service`

use std::sync::mpsc::{Receiver, Sender, channel};

use firesteel::Result;
use firesteel::prelude::*;

const FEATURES: [&str; 3] = ["island", "bill_length_mm", "flipper_length_mm"];

struct Request {
    island: &'static str,
    bill_length_mm: Option<f64>,
    flipper_length_mm: Option<f64>,
    /// Takes the class, and its probability.
    reply: Sender<(usize, f64)>,
}

fn main() -> Result<()> {
    train_and_save("penguins.model")?;

    // From here on there is no `Context`, and no thread but the service's own.
    let model = Model::load("penguins.model")?;
    assert!(model.feature_names().eq(FEATURES), "the model takes other features");
    std::thread::scope(|scope| {
        let (requests, queue) = channel();
        let worker = scope.spawn(|| serve(&model, queue));
        for (island, bill_length_mm, flipper_length_mm) in [
            ("Dream", Some(51.3), Some(198.0)),
            ("Biscoe", None, Some(221.0)),
            ("Atlantis", Some(37.8), Some(181.0)),
        ] {
            let (reply, answer) = channel();
            _ = requests.send(Request { island, bill_length_mm, flipper_length_mm, reply });
            let Ok((class, probability)) = answer.recv() else { break };
            println!("{island:>8}: {} ({probability:.3})", model.classes()[class]);
        }
        drop(requests);
        worker.join().expect("the worker does not panic")
    })
}

/// Workers share the model, and each has a scorer of its own. Scoring allocates nothing.
fn serve(model: &Model, queue: Receiver<Request>) -> Result<()> {
    let mut scorer = model.row_scorer();
    for request in queue {
        let class = scorer.predict(&[
            model.category_value(0, request.island),
            request.bill_length_mm.unwrap_or(f64::NAN),
            request.flipper_length_mm.unwrap_or(f64::NAN),
        ])? as usize;
        // A client that has gone away needs no answer.
        _ = request.reply.send((class, scorer.probabilities()[class]));
    }
    Ok(())
}

/// This part usually runs elsewhere, perhaps as `firesteel train boosting`.
fn train_and_save(path: &str) -> Result<()> {
    let table = Context::new()?.read_csv("examples/data/penguins.csv")?;
    let data = TrainingSet::from_table(&table, "species").features(FEATURES);
    GradientBoostingClassifier::new().trees(500).early_stopping(10).fit(data)?.save(path)
}
