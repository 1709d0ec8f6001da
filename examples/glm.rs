//! Fits rates of claims by Poisson regression, with each group's exposure as an offset.
//!
//! Run from the repository's root: `cargo run --release --example glm`

use firesteel::prelude::*;

fn main() -> firesteel::Result<()> {
    // Made-up groups of drivers: their age, their years of cover and their claims.
    let groups = [(20, 310, 61), (30, 820, 118), (40, 940, 104), (50, 760, 59), (60, 450, 30)];
    let points = Context::new()?.parallelize(groups).map(|(age, years, claims)| {
        LabeledPoint::new(f64::from(claims), [f64::from(age), f64::from(years).ln()])
    });

    let poisson = GeneralizedLinearRegression::new().family(Family::Poisson).offset("x1");
    let model = poisson.fit(&points)?;
    println!("{model}\n");
    println!("Claims in 100 years at age 25: {:.1}", model.predict(&[25.0, 100_f64.ln()].into())?);
    Ok(())
}
