//! What the integration tests share.

#![allow(dead_code, reason = "each test file is a crate that uses only some of this")]

pub mod files;
pub mod frames;

use std::fmt::Debug;

use proptest::test_runner::{Config, RngSeed};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Asserts that `result` is an error whose message contains `expected`.
#[track_caller]
pub fn assert_error<T: Debug>(result: firesteel::Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message:?} does not contain {expected:?}");
}

/// A part of a reference file, as a Rust value.
#[track_caller]
pub fn parse<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

/// Spark's recorded answers about vectors and LIBSVM whose names start with `prefix`.
pub fn spark_vector_cases(prefix: &str) -> Vec<Value> {
    let file: Value = serde_json::from_str(include_str!("../reference/vectors.json")).unwrap();
    let mut cases: Vec<Value> = parse(&file["cases"]);
    cases.retain(|case| case["name"].as_str().unwrap().starts_with(prefix));
    assert!(!cases.is_empty());
    cases
}

/// Property tests try the same cases on every run.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
