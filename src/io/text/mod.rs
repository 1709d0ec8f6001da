//! Plain text, as lines or as whole files.
//!
//! Making a collection only lists the files and divides them into `splits`. A task opens its
//! `file` when it runs, and turns its share into `lines`.

mod file;
mod lines;
mod save;
mod splits;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub use save::SaveText;

use super::paths::files_at;
use crate::{Context, Rdd, Result};
use file::TextFile;

/// Less text than this is not worth a partition.
const LEAST_SPLIT_BYTES: u64 = 64 << 10;

/// What opening a file costs, as the bytes that could be read in that time.
const OPEN_COST_BYTES: u64 = 4 << 10;

#[track_caller]
pub(super) fn read_lines(
    context: &Context,
    path: &Path,
    min_partitions: Option<usize>,
) -> Result<Rdd<String>> {
    let files = inspect(path)?;
    let total = files.iter().map(|file| file.len()).sum();
    let splits = match min_partitions {
        Some(least) => {
            let size = splits::spark_size(total, least)?;
            divide(&files, |len| splits::as_spark(len, size))
        }
        None => {
            let partitions = context.partitions_for(total, LEAST_SPLIT_BYTES, splits::MOST_BYTES);
            divide(&files, |len| splits::evenly(len, total, partitions))
        }
    };
    Ok(context.generate_batches("text_file", splits.len(), move |partition| {
        let (file, split) = &splits[partition];
        file.lines(split.clone())
    }))
}

#[track_caller]
pub(super) fn read_whole(context: &Context, path: &Path) -> Result<Rdd<(String, String)>> {
    let files = inspect(path)?;
    let costs = Vec::from_iter(files.iter().map(|file| file.len() + OPEN_COST_BYTES));
    let partitions = context.partitions_for(costs.iter().sum(), 1, splits::MOST_BYTES);
    let groups = splits::pack(&costs, partitions);
    Ok(context.generate("whole_text_files", groups.len(), move |partition| {
        let read = |file: Arc<TextFile>| Ok((file.path().display().to_string(), file.contents()?));
        Ok(Vec::from(&files[groups[partition].clone()]).into_iter().map(read))
    }))
}

fn inspect(path: &Path) -> Result<Vec<Arc<TextFile>>> {
    files_at(path)?.into_iter().map(|path| TextFile::inspect(path).map(Arc::new)).collect()
}

/// The splits of all files. `cut` is given the length of each file that can be divided.
fn divide(
    files: &[Arc<TextFile>],
    cut: impl Fn(u64) -> Vec<Range<u64>>,
) -> Vec<(Arc<TextFile>, Range<u64>)> {
    let mut splits = Vec::new();
    for file in files.iter().filter(|file| file.len() > 0) {
        if file.is_divisible() {
            splits.extend(cut(file.len()).into_iter().map(|split| (Arc::clone(file), split)));
        } else {
            splits.push((Arc::clone(file), 0..file.len()));
        }
    }
    splits
}
