//! Replaces a file all at once or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Hides unfinished output from listings, and from the readers of folders.
pub(super) const TEMPORARY_PREFIX: &str = ".firesteel-";

/// Writes a file through `write`, so that it holds either all of the new contents or, after any
/// failure, just what it held before.
///
/// The contents go to a temporary file beside the target, which is synced and then renamed. A
/// replaced file keeps its permissions, and a symbolic link is followed. What is not a regular
/// file, such as a pipe or `/dev/stdout`, is written to directly. An [`Error::Output`] is returned
/// as an [`Error::Io`] that names the file.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("notes.txt");
/// firesteel::io::write_atomically(&path, |file| {
///     writeln!(file, "whole").map_err(firesteel::Error::Output)
/// })?;
/// assert_eq!(std::fs::read_to_string(&path)?, "whole\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write_atomically<T>(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    let path = path.as_ref();
    let failed = |cause| Error::io(path, cause);
    let fill = |file: &File| {
        let mut buffered = BufWriter::with_capacity(64 << 10, file);
        match write(&mut buffered) {
            Ok(value) => buffered.flush().map(|()| value).map_err(failed),
            Err(Error::Output(cause)) => Err(failed(cause)),
            Err(other) => Err(other),
        }
    };

    let old = match fs::metadata(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => None,
        old => Some(old.map_err(failed)?),
    };
    let target = follow_links(path);
    if old.as_ref().is_some_and(|old| !old.is_file() || is_descriptor(&target)) {
        return fill(&OpenOptions::new().append(true).open(path).map_err(failed)?);
    }

    // Left to open the file itself, `tempfile` would make it private to its owner.
    let create = |path: &Path| File::create_new(path);
    let folder = target.parent().unwrap_or(Path::new(""));
    let new = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder, create);
    let new = new.map_err(failed)?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions()).map_err(failed)?;
    }
    let value = fill(new.as_file())?;
    new.as_file().sync_all().map_err(failed)?;
    new.persist(&target).map(|_| value).map_err(|error| failed(io::Error::from(error)))
}

/// Where a chain of links ends. Unlike with `fs::canonicalize`, nothing need exist there.
pub(super) fn follow_links(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let next = |link: &PathBuf| {
        let target = fs::read_link(link).ok().filter(|_| !is_descriptor(link))?;
        Some(link.parent()?.join(target))
    };
    let chain = std::iter::successors(Some(path.to_owned()), next);
    chain.take(MOST_LINKS).last().expect("the chain starts with the path")
}

/// Whether `path` names an open descriptor. A shell may have redirected it to a regular file, and
/// would lose sight of that file if it were replaced.
fn is_descriptor(path: &Path) -> bool {
    path.starts_with("/dev/fd") || path.starts_with("/proc/self/fd")
}
