//! Explains penguins' mass by least squares, then lets the lasso choose among the features.
//!
//! Run from the repository's root: `cargo run --release --example linear`

use firesteel::prelude::*;

fn main() -> firesteel::Result<()> {
    let ctx = Context::new()?;
    let table = ctx.read_csv("examples/data/penguins.csv")?;
    let (train, test) = TrainingSet::from_table(&table, "body_mass_g").holdout(0.2, 7)?;
    println!("{}\n", LinearRegression::new().fit(&train)?);

    println!("  lambda  terms  test RMSE");
    for model in LinearRegression::new().elastic_net(1.0).fit_path(&train, 10)? {
        let terms = model.terms().filter(|term| term.estimate != 0.0).count();
        let rmse = model.evaluate(&test)?.metrics.score();
        println!("{:8.2}  {terms:5}  {rmse:9.1}", model.summary().reg_param);
    }
    Ok(())
}
