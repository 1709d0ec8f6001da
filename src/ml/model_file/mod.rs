//! The container of every model file. docs/model-format.md is its specification.
//!
//! Files are written field by field, never by deriving from structs, so that the structs can change
//! and old files still open.

mod bytes;
mod frames;
mod schema;

pub(super) use bytes::{Reader, Writer, malformed};
pub(super) use frames::{FrameReader, write_frames};
