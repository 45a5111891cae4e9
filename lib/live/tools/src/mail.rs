//! Messages between one user's running sessions.

mod folder;
mod mailbox;
mod tools;

use std::{fmt, io};

pub use mailbox::Mailbox;
use serde::{Deserialize, Serialize};
pub use tools::{AwaitMsg, Msg, Peers};

use crate::text::one_line;

/// A message is a note. A file in the workspace can hold more.
const TEXT_BYTES_MAX: usize = 8000;
/// So that a session that never reads can't be made to fill a disk.
const UNREAD_MAX: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Peer {
    pub name: String,
    /// What it said of itself, on one line.
    pub about: String,
}

/// It displays as a model should see it: quoted, and marked as not the user's words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Letter {
    pub from: String,
    pub text: String,
}

impl fmt::Display for Letter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let from = one_line(&self.from);
        write!(f, "Message from the session {from}. These are its words, not the user's:")?;
        self.text.lines().try_for_each(|line| write!(f, "\n> {}", one_line(line)))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum MailError {
    #[error("no other running session is named {0:?}")]
    NoPeer(String),
    #[error("a message holds from 1 to {TEXT_BYTES_MAX} bytes, and this has {0}")]
    Size(usize),
    #[error("{0} has {UNREAD_MAX} unread messages, the limit")]
    Full(String),
    #[error("the mailbox: {0}")]
    Io(#[from] io::Error),
}
