//! Local and distributed matrices, held to Spark's recorded answers and to dense nalgebra.

mod accuracy;
mod distributed;
mod hard_cases;
mod large;
mod limits;
mod local;
mod plain;
mod samples;
mod spark;
#[path = "../support/mod.rs"]
mod support;
