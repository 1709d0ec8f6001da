//! Linear, logistic and generalized linear regression, through the public API.

mod bad_input;
mod hard_cases;
mod model_file;
mod nist;
mod optimality;
mod rows;
mod scikit_learn;
mod spark;
#[path = "../support/mod.rs"]
mod support;
mod tables;
mod twin;
