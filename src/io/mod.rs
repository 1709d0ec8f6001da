//! Reading and writing files.

mod atomic;

pub use atomic::write_atomically;
