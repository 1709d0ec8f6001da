//! Trains a forest that tells penguin species apart, measures it, saves it and uses it.
//!
//! Run from the repository's root: `cargo run --release --example penguins`

use firesteel::prelude::*;

fn main() -> firesteel::Result<()> {
    let ctx = Context::new()?;
    let table = ctx.read_csv("examples/data/penguins.csv")?;
    let parts = table.random_split(&[0.8, 0.2], 7);

    let model = RandomForestClassifier::new().trees(100).seed(7).fit((&parts[0], "species"))?;
    println!("{}\n", model.evaluate((&parts[1], "species"))?.metrics);
    for (feature, share) in model.ranked_importances() {
        println!("{feature:>18} {share:.3}");
    }

    model.save("penguins.model")?;
    let scored = ForestModel::load("penguins.model")?.predict_table(&parts[1])?;
    println!("\nScored {} penguins: {:?}", scored.count()?, scored.column_names());
    Ok(())
}
