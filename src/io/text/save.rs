//! Saves a collection as a folder of text files, in Spark's layout.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::engine::{Batches, Data};
use crate::io::draft::DraftFolder;
use crate::io::paths::entries_of;
use crate::io::{BUFFER_BYTES, sealed};
use crate::{Error, Rdd, Result};

const SUCCESS: &str = "_SUCCESS";
const PART: &str = "part-";
const LEAST_DIGITS: usize = 5;

/// Saves an [`Rdd`] as text, one element to a line.
///
/// ```
/// use firesteel::prelude::*;
///
/// # let scratch = tempfile::tempdir()?;
/// # let folder = scratch.path().join("squares");
/// let ctx = Context::new()?;
/// ctx.range(1..4).map(|x| x * x).save_as_text_file(&folder)?;
///
/// let lines = ctx.text_file(&folder)?;
/// lines.map(|line| line + "!").save_as_text_file_replacing(&folder)?;
/// assert_eq!(ctx.text_file(&folder)?.collect()?, ["1!", "4!", "9!"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait SaveText: sealed::Sealed {
    /// Makes a folder with a file for each partition, from `part-00000` on, and an empty
    /// `_SUCCESS`. It appears whole or not at all. It is an error if anything has that name already.
    #[track_caller]
    fn save_as_text_file(&self, folder: impl AsRef<Path>) -> Result<()>;

    /// Like [`save_as_text_file`](Self::save_as_text_file), but replaces an earlier save, even one
    /// that this collection reads. It is an error if the folder holds anything else.
    #[track_caller]
    fn save_as_text_file_replacing(&self, folder: impl AsRef<Path>) -> Result<()>;
}

impl<T: Data + Display> SaveText for Rdd<T> {
    fn save_as_text_file(&self, folder: impl AsRef<Path>) -> Result<()> {
        let message = "this already exists; `save_as_text_file_replacing` replaces an earlier save";
        save(self, folder.as_ref(), |existing| Err(Error::file(existing, message)))
    }

    fn save_as_text_file_replacing(&self, folder: impl AsRef<Path>) -> Result<()> {
        save(self, folder.as_ref(), check_is_save)
    }
}

#[track_caller]
fn save<T: Data + Display>(
    rdd: &Rdd<T>,
    folder: &Path,
    may_replace: impl Fn(&Path) -> Result<()>,
) -> Result<()> {
    let draft = DraftFolder::begin(folder, may_replace)?;
    let (unfinished, partitions) = (draft.path(), rdd.num_partitions());
    rdd.run("save_as_text_file", |partition, batches| {
        write_part(&unfinished.join(part_name(partition, partitions)), batches, folder)
    })?;
    File::create(unfinished.join(SUCCESS)).map_err(|cause| Error::io(folder, cause))?;
    draft.publish()
}

/// Errors name `folder`, since the part itself is gone by the time that they are read.
fn write_part<T: Data + Display>(part: &Path, batches: Batches<T>, folder: &Path) -> Result<()> {
    let failed = |cause| Error::io(folder, cause);
    // This truncates what an earlier attempt at the task wrote.
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, File::create(part).map_err(failed)?);
    batches.visit(|item| writeln!(out, "{item}").map_err(failed))?;
    out.flush().and_then(|()| out.get_ref().sync_all()).map_err(failed)
}

/// All parts of a save have equally many digits, so that any program lists them in order.
fn part_name(partition: usize, partitions: usize) -> String {
    let digits = (partitions - 1).to_string().len().max(LEAST_DIGITS);
    format!("{PART}{partition:0digits$}")
}

/// Keeps a mistyped path from deleting anything but an earlier save or an empty folder.
fn check_is_save(folder: &Path) -> Result<()> {
    let refuse = |why: &str| {
        Err(Error::file(folder, format!("only an earlier save is replaced, but this {why}")))
    };
    if !folder.is_dir() {
        return refuse("is not a folder");
    }
    let entries = entries_of(folder)?;
    if let Some(other) = entries.iter().filter(|entry| !belongs_to_save(entry)).min() {
        return refuse(&format!("holds {}", other.display()));
    }
    if !entries.is_empty() && !folder.join(SUCCESS).exists() {
        return refuse(&format!("has no {SUCCESS} file"));
    }
    Ok(())
}

fn belongs_to_save(entry: &Path) -> bool {
    let name = entry.file_name().unwrap_or_default().to_string_lossy();
    // Spark leaves a checksum beside each file.
    let name = name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc")).unwrap_or(&name);
    let is_number = |n: &str| n.len() >= LEAST_DIGITS && n.bytes().all(|b| b.is_ascii_digit());
    (name == SUCCESS || name.strip_prefix(PART).is_some_and(is_number)) && entry.is_file()
}

#[cfg(test)]
mod tests {
    use super::part_name;

    #[test]
    fn part_names_sort_in_partition_order() {
        assert_eq!(part_name(99_999, 100_000), "part-99999");
        assert_eq!(part_name(0, 100_001), "part-000000");
        assert!((0..100_001).map(|partition| part_name(partition, 100_001)).is_sorted());
    }
}
