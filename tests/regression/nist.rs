//! NIST's certified linear regressions.

use firesteel::prelude::*;
use serde_json::{Map, Value};

use crate::rows::*;
use crate::support::files::shared_data;
use crate::support::parse;

fn digits(actual: &[f64], certified: &[f64]) -> f64 {
    let error = |(a, b): (&f64, &f64)| if *b == 0.0 { a.abs() } else { ((a - b) / b).abs() };
    -actual.iter().zip(certified).map(error).fold(1e-15, f64::max).log10()
}

#[test]
#[ignore = "needs ../shared/data"]
fn l8_every_set_is_within_a_digit_of_its_ceiling() {
    let read = |name: &str| std::fs::read_to_string(shared_data(&format!("nist/{name}"))).unwrap();
    let sets: Map<String, Value> = serde_json::from_str(&read("certified.json")).unwrap();
    assert_eq!(sets.len(), 11);
    for (name, certified) in sets {
        let numbers =
            |line: &str| Vec::from_iter(line.split(',').map(|field| field.parse::<f64>().unwrap()));
        let (y, x) = read(&format!("{name}.csv"))
            .lines()
            .skip(1)
            .map(numbers)
            .map(|row| (row[0], row[1..].to_vec()))
            .unzip();
        let rows = Rows { x, y, weights: None };
        let all = |terms: &str, intercept: &str| {
            Vec::from_iter(
                parse::<Vec<f64>>(&certified[terms])
                    .into_iter()
                    .chain(certified[intercept].as_f64()),
            )
        };
        let ceiling: f64 = parse(&certified["digits_of_exact_solution_of_csv"]);
        let linear = LinearRegression::new().intercept(parse(&certified["has_intercept"]));
        let (mut least, mut least_of_errors) = (15_f64, 15_f64);
        for set in rows.layouts() {
            let model = linear.fit(set).unwrap();
            least = least.min(digits(&solution(&model), &all("coefficients", "intercept")));
            least_of_errors = least_of_errors.min(digits(
                &tested(&model, |test| test.std_error),
                &all("std_errors", "intercept_std_error"),
            ));
        }
        println!(
            "{name}: {least:.1} digits of {ceiling}, and {least_of_errors:.1} in the standard errors"
        );
        assert!(least >= ceiling - 1.0 && least_of_errors >= 6.0, "{name}");
    }
}

/// Wampler's first set, which is exact in floats, with as many rows as take the fast path.
#[test]
fn a_large_polynomial_fit_is_exact() {
    let x = Vec::from_iter(
        (0..100_000)
            .map(|row| Vec::from_iter((1..=5).map(|power| f64::from(row % 21).powi(power)))),
    );
    let rows =
        Rows { y: x.iter().map(|row| 1.0 + row.iter().sum::<f64>()).collect(), x, weights: None };
    assert_eq!(solution(&LinearRegression::new().fit(rows.dense()).unwrap()), [1.0; 6]);
}
