//! Where sessions are kept.

mod jsonl;
mod memory;
mod sqlite;

pub use jsonl::Jsonl;
pub use memory::Memory;
use prism_receipt::Time;
use serde::Serialize;
pub use sqlite::Sqlite;

use crate::entry::VERSION;
use crate::{Body, Entry, Error};

pub trait Store: Send + Sync {
    /// The session's entries, and the one way to add to them. A new session has none.
    fn open(&self, session: &str, is_new: bool) -> Result<(Vec<Entry>, Box<dyn Log>), Error>;

    /// It works while the session is open elsewhere.
    fn read(&self, session: &str) -> Result<Vec<Entry>, Error>;

    /// In any order.
    fn list(&self) -> Result<Vec<Listed>, Error>;
}

pub trait Log: Send {
    /// The entry survives a kill, whole or not at all. Of two writers, one gets [`Error::InUse`].
    fn append(&mut self, entry: &Entry) -> Result<(), Error>;

    /// All so far survives a power cut. It is called as each run ends.
    fn sync(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Listed {
    pub id: String,
    /// The start of its first prompt.
    pub title: String,
    pub place: Option<String>,
    /// The session of which it is a sub-agent.
    pub within: Option<String>,
    pub updated: Time,
}

impl Listed {
    pub fn new(id: String, first: &Entry, updated: Time) -> Option<Self> {
        let Body::Start { title, place, within, .. } = first.body.clone() else { return None };
        Some(Listed { id, title, place, within, updated })
    }
}

/// Each entry is in its place, so the tree has no gap and no cycle.
fn parse(text: &[u8], place: usize) -> Result<Entry, String> {
    let newer = |v: u64| format!("it is in version {v} of the format, which needs a newer Prism");
    if place == 0
        && let Ok(first) = serde_json::from_slice::<serde_json::Value>(text)
        && let Some(v) = first["start"]["v"].as_u64().filter(|v| *v > VERSION.into())
    {
        return Err(newer(v));
    }
    let entry: Entry =
        serde_json::from_slice(text).map_err(|why| format!("not an entry: {why}"))?;
    match entry.id == place as u64 && entry.parent.is_none_or(|parent| parent < entry.id) {
        true => Ok(entry),
        false => Err(format!("entry {} stands where entry {place} should", entry.id)),
    }
}
