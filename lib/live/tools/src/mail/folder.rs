//! The folder that sessions share.
//!
//! ```text
//! .lock           held for a moment, by whoever reads or changes the rest
//! NAME/about      locked for as long as the session runs
//! NAME/inbox/N    one message
//! ```

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Peer;
use crate::text::one_line;

/// A millisecond apart. A session that is suspended in its turn must not hang the others.
const LOCK_TRIES_MAX: u32 = 2000;

#[derive(Debug)]
pub struct Folder(pub PathBuf);

/// Unlocked when dropped. Closing alone would leave it held by a child that is being forked.
#[derive(Debug)]
pub struct Held(File);

impl Held {
    pub fn new(file: File) -> io::Result<Option<Self>> {
        match file.try_lock() {
            Ok(()) => Ok(Some(Held(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        if path.metadata()?.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it belongs to another user"));
        }
        fs::set_permissions(path, PermissionsExt::from_mode(0o700))?;
        path.canonicalize().map(Folder)
    }

    pub fn turn(&self) -> io::Result<Held> {
        for _ in 0..LOCK_TRIES_MAX {
            if let Some(held) = Held::new(File::create(self.0.join(".lock"))?)? {
                return Ok(held);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Err(io::Error::new(ErrorKind::TimedOut, "another session keeps it locked"))
    }

    /// Those that run, in order of name. What the others left is removed.
    pub fn sessions(&self, _turn: &Held) -> io::Result<Vec<Peer>> {
        let mut peers = Vec::new();
        for entry in fs::read_dir(&self.0)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let (about, inbox) = (self.about(&name), self.inbox(&name));
            if !about.is_file() || !inbox.is_dir() {
                continue;
            }
            if Held::new(File::options().read(true).write(true).open(&about)?)?.is_some() {
                self.remove(&name)?;
            } else {
                peers.push(Peer { name, about: one_line(&fs::read_to_string(about)?) });
            }
        }
        peers.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(peers)
    }

    pub fn about(&self, name: &str) -> PathBuf {
        self.0.join(name).join("about")
    }

    pub fn inbox(&self, name: &str) -> PathBuf {
        self.0.join(name).join("inbox")
    }

    /// The numbers of a session's messages, oldest first.
    pub fn unread(&self, name: &str) -> io::Result<Vec<u64>> {
        let mut numbers = Vec::new();
        for entry in fs::read_dir(self.inbox(name))? {
            numbers.extend(entry?.file_name().to_str().and_then(|it| it.parse::<u64>().ok()));
        }
        numbers.sort_unstable();
        Ok(numbers)
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_dir_all(self.0.join(name))
    }
}
