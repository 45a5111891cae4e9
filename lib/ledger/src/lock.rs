//! The lock file beside a chain.
//!
//! A writer holds it alone from reading the chain's end until its own lines are synced. A reader
//! shares it only to learn the chain's length, so it never sees a line that is half written or
//! that a failed write takes back. It is a file of its own because a lock on Windows bars reading.
//!
//! The file also notes the last receipt acknowledged, which shows if the chain is later cut short.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use prism_receipt::Hash;

/// A writer that has been stopped must not stop an audit, which then reads what there is.
const READER_WAIT_MS_MAX: u32 = 5_000;

pub(crate) struct Lock(File);

pub(crate) fn path(chain: &Path) -> PathBuf {
    let mut name = std::ffi::OsString::from(".");
    name.push(chain.file_name().unwrap_or_default());
    chain.with_file_name(name).with_added_extension("lock")
}

/// The length of a chain at a moment when no write to it is under way.
pub(crate) fn settled_length(chain: &Path, file: &File) -> io::Result<u64> {
    // The length comes first: if there is then no lock, no writer had begun.
    let length = file.metadata()?.len();
    let Ok(lock) = File::open(path(&chain.canonicalize().unwrap_or(chain.to_owned()))) else {
        return Ok(length);
    };
    for _ in 0..READER_WAIT_MS_MAX {
        match lock.try_lock_shared() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            _ => break,
        }
    }
    Ok(file.metadata()?.len())
}

impl Lock {
    /// Waits for the lock, and holds it until dropped.
    pub fn exclusive(chain: &Path) -> io::Result<Self> {
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path(chain))?;
        file.lock()?;
        Ok(Lock(file))
    }

    /// The note is not synced, so it may be behind the chain or absent. It is never ahead.
    pub fn acknowledged(&mut self) -> Option<(u64, Hash)> {
        let mut note = String::new();
        (&mut self.0).take(128).read_to_string(&mut note).ok()?;
        let (seq, hash) = note.trim().split_once(' ')?;
        Some((seq.parse().ok()?, hash.parse().ok()?))
    }

    /// For a chain that is about to be replaced.
    pub fn forget(&mut self) -> io::Result<()> {
        self.0.set_len(0).and_then(|()| self.0.sync_data())
    }

    pub fn acknowledge(&mut self, seq: u64, hash: Hash) {
        // The receipts are durable by now, so a failure here must not be reported as their loss.
        let note = format!("{seq:016} {hash}\n");
        let _ = self.0.rewind().and_then(|()| self.0.write_all(note.as_bytes()));
    }
}
