//! Carries handoffs between one person's devices, through a folder that is not trusted.
//!
//! Each device writes two files there, and no one else's: an announcement of its keys, and one
//! letter. The letter has all its handoffs and all the revocations that it knows of. It is signed,
//! then sealed with age to the devices that the user has approved.
//!
//! ```
//! use prism_handoff::{Link, Standing};
//! use prism_ledger::Home;
//!
//! let scratch = tempfile::tempdir()?;
//! let home = |name| Home::at(scratch.path().join(name));
//! let synced = tempfile::tempdir()?;
//! let desk = Link::enable(&home("desk"), synced.path(), Some("desk"))?;
//! let mut laptop = Link::enable(&home("laptop"), synced.path(), Some("laptop"))?;
//!
//! assert_eq!(laptop.survey()?.devices[1].standing, Standing::Unknown);
//! laptop.approve(desk.fingerprint())?;
//! assert_eq!(laptop.survey()?.devices[1].standing, Standing::Approved);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod device;
mod exchange;
mod folder;
mod letter;
mod link;
mod merge;
mod survey;

pub use device::Fingerprint;
pub use exchange::{Merged, Pulled, Pushed, Store};
pub use link::Link;
pub use merge::Handoff;
pub use survey::{Known, Problem, Standing, Survey};

/// Of the announcement, the letter and the state on disk.
const VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] prism_ledger::Error),
    #[error("{0}")]
    Refused(String),
}

/// Reads JSON whose `v` is this version's.
fn versioned<T: serde::de::DeserializeOwned>(json: &[u8]) -> Result<T, String> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        v: u32,
    }
    let damaged = |why| format!("it is damaged or only partly synced ({why})");
    match serde_json::from_slice::<Versioned>(json).map_err(damaged)?.v {
        VERSION => serde_json::from_slice(json).map_err(damaged),
        v => Err(format!("it is in version {v} of the format; update Prism here")),
    }
}

fn to_json(value: &impl serde::Serialize) -> Result<Vec<u8>, Error> {
    serde_json::to_vec(value).map_err(|why| Error::Refused(why.to_string()))
}
