//! Finds the principal components of four measurements of penguins.
//!
//! Run it from the root of the repository: `cargo run --example pca`.

use firesteel::prelude::*;

const MEASUREMENTS: [&str; 4] =
    ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"];

fn main() -> firesteel::Result<()> {
    let ctx = Context::new()?;
    let penguins = ctx.read_csv("examples/data/penguins.csv")?;

    // Unscaled, grams would outweigh millimetres, and the first component would be just the mass.
    let data = DataMatrix::from_table(&penguins.select(MEASUREMENTS)?)?.scaled()?;
    data.notices().iter().for_each(|notice| println!("note: {notice}"));

    let pca = data.pca(2)?;
    println!("Share of the variance: {:.3}", pca.explained_variance_ratio());
    for (name, weights) in MEASUREMENTS.iter().zip(pca.components().rows()) {
        println!("{name:18} {weights:6.3}");
    }

    // The scores are lazy, and have a row for each penguin, in the order of the file.
    let scores = pca.transform(data.matrix())?.rows()?;
    for (index, score) in scores.take(3)?.iter().enumerate() {
        println!("Penguin {index} lies at {score:.2}");
    }
    Ok(())
}
