//! A session's record. Entries are only ever added.

use std::sync::Arc;

use prism_receipt::Time;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Message;

pub(crate) const VERSION: u32 = 1;

/// Its place among its session's entries, from 0.
pub type EntryId = u64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub id: EntryId,
    /// Absent only for the first.
    pub parent: Option<EntryId>,
    pub at: Time,
    #[serde(flatten)]
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    Start {
        v: u32,
        title: String,
        /// The host's word for where the session belongs, such as a folder.
        place: Option<String>,
        /// The session of which it is a sub-agent.
        within: Option<String>,
    },
    Message(Arc<Message>),
    /// What the later calls on this branch are made with.
    Choice(Choice),
    Receipt {
        /// Absent if it never came.
        line: Option<String>,
        /// The sub-agent that made the call.
        agent: Option<String>,
    },
    /// From here, the model sees the summary in the place of the messages before `keep_from`.
    Compaction {
        summary: String,
        keep_from: EntryId,
    },
    /// The message before it was cut off.
    Interrupted {},
    /// The branch goes on from this entry's parent.
    Checkout {},
    Child {
        name: String,
        session: String,
        task: String,
    },
    /// The host's own.
    Note {
        name: String,
        value: Value,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    /// As it was registered.
    pub provider: String,
    pub model: String,
    /// `none`, `minimal`, `low`, `medium`, `high`, `xhigh` or `max`. Absent for the model's own way.
    pub reasoning: Option<String>,
}

impl Entry {
    pub fn message(&self) -> Option<&Arc<Message>> {
        match &self.body {
            Body::Message(message) => Some(message),
            _ => None,
        }
    }
}
