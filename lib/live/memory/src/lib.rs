//! What agents remember between sessions.
//!
//! A [`Store`] is one SQLite file that many processes share. For each project it holds a ledger of
//! [`Entry`]s, typed [`Link`]s between them, and the versions of a [`Handoff`]. The host passes in
//! the time, and any vectors: nothing here reads a clock or calls a model.
//!
//! ```
//! use prism_memory::{Note, Scope, Store};
//!
//! let (folder, now) = (tempfile::tempdir()?, "2027-01-02T09:00:00.000Z".parse()?);
//! let mut store = Store::open(folder.path(), |_| ())?;
//! let atlas = Scope::new("atlas", None)?;
//! store.save(&atlas, Note::new("Deploys go out on Fridays"), None, now)?;
//! assert_eq!(store.projects()?[0].project, "atlas");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![allow(clippy::float_arithmetic, reason = "scores are not money")]

mod archive;
mod context;
mod entry;
mod error;
mod forget;
mod handoff;
pub mod limits;
mod link;
mod markdown;
mod merge;
mod scope;
mod search;
pub mod show;
mod store;
mod upkeep;
mod vectors;
mod words;

pub use archive::{Archive, Imported};
pub use context::{Context, Level};
pub use entry::{Entry, Note, Saved};
pub use error::Error;
pub use forget::{Forgotten, Target};
pub use handoff::{Change, Handoff, Merged};
pub use link::{Kind, Link};
pub use merge::{Conflict, State};
pub use scope::Scope;
pub use search::{Found, Hit, Query, Signals};
pub use store::Store;
pub use upkeep::{Compacted, Project, Synthesis};
pub use vectors::{Embedding, Unembedded};
