use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {why}", path.display())]
    Open { path: PathBuf, why: String },
    #[error("the memory database: {0}")]
    Database(#[from] rusqlite::Error),
    /// Nothing was changed.
    #[error("{0}")]
    Refused(String),
    #[error("there is no entry {0:?}")]
    NoEntry(String),
    #[error(
        "it is forgotten, but its bytes may still be in the files, since {0}; \
         they are erased when the memory is next opened"
    )]
    Unerased(String),
}

pub(crate) fn refuse<T>(why: impl Into<String>) -> Result<T, Error> {
    Err(Error::Refused(why.into()))
}
