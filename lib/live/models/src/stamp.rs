use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Error;

/// What a write to a file changes. A writer can put `modified` back, but not `changed`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub bytes: u64,
    modified: (i64, i64),
    pub changed: (i64, i64),
    inode: u64,
}

impl Stamp {
    pub fn of(path: &Path) -> Result<Self, Error> {
        let file = fs::metadata(path).map_err(Error::at(path))?;
        // Opening a pipe would wait for ever.
        if !file.is_file() {
            return Err(Error::NotModel(path.into()));
        }
        Ok(Stamp {
            bytes: file.len(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
            inode: file.ino(),
        })
    }
}

pub(crate) type Stamps = Vec<(PathBuf, Stamp)>;

pub(crate) fn all(files: Vec<PathBuf>) -> Result<Stamps, Error> {
    files.into_iter().map(|path| Stamp::of(&path).map(|stamp| (path, stamp))).collect()
}
