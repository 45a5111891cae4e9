//! Puts a chain that was made again in the place of the old one, which is kept.

use std::fs;
use std::path::{Path, PathBuf};

use crate::durable::sync_parent;
use crate::lock::{self, Lock};
use crate::{At, Error, Ledger, digest, replace};

impl Ledger {
    /// A ledger that writes a new chain, under a new name, out of sight beside this org's.
    pub fn staging(&self, org: &str) -> Result<Ledger, Error> {
        let path = lock::path(&self.path(org)).with_extension("new");
        for left_over in [&path, &lock::path(&path)].into_iter().filter(|path| path.exists()) {
            fs::remove_file(left_over).at(left_over)?;
        }
        Ok(Ledger::open(&self.home)?.writing_to(path))
    }

    /// Copies the org's chain into `folder`, and then replaces it, unless it is no longer
    /// `old_bytes` long. Returns the copy's path. A crash leaves one whole chain or the other.
    pub fn swap_in(
        &self,
        staged: Ledger,
        org: &str,
        old_bytes: u64,
        folder: &Path,
    ) -> Result<PathBuf, Error> {
        let (path, new) = (&self.path(org), &staged.path(org));
        let tag =
            digest(path)?.map(|digest| digest.to_string()[7..19].to_owned()).unwrap_or_default();
        let mut lock = Lock::exclusive(path).at(path)?;
        if path.metadata().at(path)?.len() != old_bytes {
            return Err(std::io::Error::other("it grew while it was being made again; try again"))
                .at(path);
        }
        let aside = folder
            .join(path.file_name().unwrap_or_default())
            .with_extension(format!("{tag}.jsonl"));
        replace(&aside, |copy| std::io::copy(&mut fs::File::open(path)?, copy))?;
        lock.forget().at(path)?;
        let swapped = if new.exists() { fs::rename(new, path) } else { fs::remove_file(path) };
        swapped.and_then(|()| sync_parent(path)).at(path)?;
        // It only orders writers to a file that is gone.
        let _ = fs::remove_file(lock::path(new));
        Ok(aside)
    }
}
