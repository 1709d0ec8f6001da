//! Fits logistic regression for two classes, with tests, and for three, with a penalty.
//!
//! Run from the repository's root: `cargo run --release --example logistic`

use firesteel::prelude::*;

fn main() -> firesteel::Result<()> {
    let ctx = Context::new()?;
    let table = ctx.read_csv("examples/data/penguins.csv")?;
    println!("{}\n", LogisticRegression::new().fit((&table, "sex"))?);

    // The measurements tell the species apart perfectly, so only a penalty gives an optimum.
    let (train, test) = TrainingSet::from_table(&table, "species").holdout(0.2, 7)?;
    let model = LogisticRegression::new().reg_param(0.01).fit(train)?;
    println!("{}", model.evaluate(test)?.metrics);
    Ok(())
}
