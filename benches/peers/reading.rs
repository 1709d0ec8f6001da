//! Reading a file into memory.

use std::path::Path;

use firesteel::Result;
use firesteel::io::Format;
use firesteel::prelude::*;
use serde_json::{Value, json};

use crate::timing::best_of;

pub fn read(ctx: &Context, path: &Path, repeats: usize) -> Result<Value> {
    let (seconds, rows) = if Format::of(path)? == Format::Libsvm {
        let (seconds, file) = best_of(repeats, || ctx.read_libsvm(path))?;
        (seconds, file.points().count()?)
    } else {
        let (seconds, table) = best_of(repeats, || ctx.read_table(path))?;
        (seconds, table.count()?)
    };
    Ok(json!({"read_seconds": seconds, "rows": rows}))
}
