//! Where one model's downloads wait, and the lock on that model.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use ring::digest::{SHA256, digest};

use super::tree::Remote;
use crate::Error;

pub(crate) struct Staging {
    folder: PathBuf,
    _lock: File,
}

impl Staging {
    pub fn lock(own: &Path, name: &str) -> Result<Self, Error> {
        // On a Mac, names that differ in case are one file.
        let folder = own.join(".partial").join(key(&name.to_lowercase()));
        fs::create_dir_all(&folder).map_err(Error::at(&folder))?;
        let path = folder.with_extension("lock");
        let lock = File::create(&path).map_err(Error::at(&path))?;
        match lock.try_lock() {
            Ok(()) => Ok(Staging { folder, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(Error::Busy(name.into())),
            Err(TryLockError::Error(cause)) => Err(Error::Io { path, cause }),
        }
    }

    /// It is named for the contents, so a file that has changed on the Hub starts afresh.
    pub(super) fn path(&self, file: &Remote) -> PathBuf {
        self.folder.join(key(&format!("{} {}", file.hex, file.path)))
    }

    pub fn keep_only(&self, parts: &[PathBuf]) -> Result<(), Error> {
        for entry in fs::read_dir(&self.folder).map_err(Error::at(&self.folder))? {
            let path = entry.map_err(Error::at(&self.folder))?.path();
            if !parts.contains(&path) {
                fs::remove_file(&path).map_err(Error::at(&path))?;
            }
        }
        Ok(())
    }
}

fn key(text: &str) -> String {
    const_hex::encode(&digest(&SHA256, text.as_bytes()).as_ref()[..16])
}
