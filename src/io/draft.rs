//! Makes a folder appear all at once or not at all.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::atomic::{TEMPORARY_PREFIX, follow_links};
use super::paths::nearest_folder;
use crate::{Error, Result};

/// A folder that is being filled out of sight. Dropping it leaves no trace.
pub(super) struct DraftFolder<F> {
    target: PathBuf,
    may_replace: F,
    /// Holds the draft, and in the end what that displaces.
    scratch: TempDir,
}

impl<F: Fn(&Path) -> Result<()>> DraftFolder<F> {
    /// `may_replace` is asked about anything that is at `target`, now and again when publishing.
    pub fn begin(target: &Path, may_replace: F) -> Result<Self> {
        // Without its trailing slash, a path names a link or a file itself.
        let target = follow_links(target.components().as_path());
        if target.file_name().is_none() {
            return Err(Error::file(&target, "the path must end in the name of a folder"));
        }
        let replacing = is_replacing(&target, &may_replace)?;
        let failed = |cause| Error::io(&target, cause);
        // A rename cannot cross file systems, so the draft stays close to its target.
        let scratch =
            tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempdir_in(nearest_folder(&target));
        let draft = Self { target: target.clone(), may_replace, scratch: scratch.map_err(failed)? };
        fs::create_dir(draft.path()).map_err(failed)?;
        if replacing {
            let permissions = fs::metadata(&target).map_err(failed)?.permissions();
            fs::set_permissions(draft.path(), permissions).map_err(failed)?;
        }
        Ok(draft)
    }

    /// Where to put the files. Whoever writes one syncs it.
    pub fn path(&self) -> PathBuf {
        self.scratch.path().join("new")
    }

    /// Moves the draft into place, making any folders above it that are missing.
    pub fn publish(mut self) -> Result<()> {
        let (new, old) = (self.path(), self.scratch.path().join("old"));
        let failed = |cause| Error::io(&self.target, cause);
        let parent = self.target.parent().expect("the target has a name");
        sync_folder(&new).and_then(|()| fs::create_dir_all(parent)).map_err(failed)?;

        let replacing = is_replacing(&self.target, &self.may_replace)?;
        if replacing {
            fs::rename(&self.target, &old).map_err(failed)?;
        }
        // No data is lost to a race with the check: this fails on a file or a folder with contents.
        if let Err(cause) = fs::rename(&new, &self.target) {
            if replacing && fs::rename(&old, &self.target).is_err() {
                self.scratch.disable_cleanup(true);
                let message = format!("{cause}; the earlier contents are in {}", old.display());
                return Err(Error::file(&self.target, message));
            }
            return Err(failed(cause));
        }
        // The folder is in place, so an error from here on would mislead.
        let _ = sync_folder(&Path::new(".").join(parent));
        Ok(())
    }
}

fn is_replacing(target: &Path, may_replace: impl Fn(&Path) -> Result<()>) -> Result<bool> {
    match fs::symlink_metadata(target) {
        Ok(_) => may_replace(target).map(|()| true),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(false),
        Err(cause) => Err(Error::io(target, cause)),
    }
}

/// Makes a folder's list of names durable, on the systems that have a way to.
fn sync_folder(folder: &Path) -> io::Result<()> {
    if !cfg!(unix) {
        return Ok(());
    }
    match fs::File::open(folder)?.sync_all() {
        Err(cause) if matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        outcome => outcome,
    }
}
