//! Shows people what jobs are doing.

mod progress;

pub use progress::ProgressBar;
