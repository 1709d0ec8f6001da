//! Finds the files that a path stands for.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// The file at `path`, the files of the folder there, or else those that it matches as a glob.
/// They are sorted, and each comes once.
pub(super) fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    let roots = match fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => BTreeSet::from([path.to_owned()]),
        Ok(_) => return Ok(vec![path.to_owned()]),
        Err(_) if path.to_str().is_some_and(|path| path.contains(['*', '?', '['])) => {
            matches_of(path)?
        }
        Err(cause) => return Err(Error::io(path, cause)),
    };
    let mut files = BTreeSet::new();
    for root in &roots {
        if root.is_dir() {
            let visible = |entry: &PathBuf| !entry.file_name().is_some_and(is_hidden);
            // What a glob matched as well, as `**` does subfolders, has a turn of its own.
            let entries = entries_of(root)?.into_iter().filter(|entry| !roots.contains(entry));
            files.extend(entries.filter(visible));
        } else {
            files.insert(root.clone());
        }
    }
    files.into_iter().map(regular_file).collect()
}

/// All that a folder holds, in no particular order.
pub(super) fn entries_of(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect();
    Result::map_err(list(), |cause| Error::io(folder, cause))
}

/// The longest leading part of `path` that is a folder. It is empty for the current one.
pub(super) fn nearest_folder(path: &Path) -> &Path {
    path.ancestors().skip(1).find(|ancestor| ancestor.is_dir()).unwrap_or(Path::new(""))
}

fn matches_of(path: &Path) -> Result<BTreeSet<PathBuf>> {
    // Folders that exist are meant literally, whatever characters their names hold.
    let base = nearest_folder(path);
    let mut pattern = PathBuf::from(glob::Pattern::escape(&base.to_string_lossy()));
    pattern.extend(path.components().skip(base.components().count()));
    if pattern.ends_with("**") {
        // Alone it matches only folders, and would miss the files at the top.
        pattern.push("*");
    }
    let matches = glob::glob(&pattern.to_string_lossy())
        .map_err(|cause| Error::file(path, format!("this is not a valid glob: {}", cause.msg)))?;

    // A hidden name that the pattern spells out is wanted.
    let skipped = |name: &OsStr| is_hidden(name) && !path.iter().any(|given| given == name);
    let mut visible = BTreeSet::new();
    for found in matches {
        let found = found.map_err(|e| Error::Io { path: e.path().into(), cause: e.into() })?;
        if !found.iter().any(skipped) {
            visible.insert(found);
        }
    }
    if visible.is_empty() {
        let message = "nothing matches this glob, which skips names that start with `.` or `_`";
        return Err(Error::file(path, message));
    }
    Ok(visible)
}

/// Hadoop's convention for markers, checksums and unfinished output.
fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes(), [b'.' | b'_', ..])
}

/// Skipping a subfolder would lose data in silence, and opening a stray pipe could wait for ever.
fn regular_file(path: PathBuf) -> Result<PathBuf> {
    let metadata = fs::metadata(&path).map_err(|cause| Error::io(&path, cause))?;
    if metadata.is_dir() {
        let message = "this is a subfolder; read a whole tree with a glob that ends in `/**`, \
                       or choose files with one such as `*.txt`";
        Err(Error::file(&path, message))
    } else if metadata.is_file() {
        Ok(path)
    } else {
        Err(Error::file(&path, "this is not a regular file, so it is read only if named alone"))
    }
}
