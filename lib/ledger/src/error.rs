//! Why a file could not be read or a receipt could not be written.

use std::path::{Path, PathBuf};
use std::{io, sync::Arc};

use prism_receipt::{Fault, KeyError};

/// It is `Clone` because one failed write is the answer to every receipt in its group.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: Arc<io::Error> },
    #[error("{}: {cause}", path.display())]
    Key { path: PathBuf, cause: KeyError },
    #[error("{}: other users can read this private key; run `chmod 600` on it", path.display())]
    ExposedKey { path: PathBuf },
    #[error("{}: this chain is damaged, so nothing more is added to it: {why}", path.display())]
    Damaged { path: PathBuf, why: String },
    #[error("the receipt would not verify, so it was not written: {0}")]
    Draft(Fault),
}

/// Names the file that an I/O error is about.
pub trait At<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::Io { path: path.to_owned(), cause: Arc::new(cause) })
    }
}
