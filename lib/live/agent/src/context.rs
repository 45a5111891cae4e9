//! What a tool may know of the run that called it.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::Gate;

#[derive(Clone)]
pub struct Context {
    gate: Arc<Gate>,
    cancel: CancellationToken,
}

impl Context {
    /// Of no session, to call a tool directly.
    pub fn detached(gate: Gate) -> Self {
        Context { gate: gate.into(), cancel: CancellationToken::new() }
    }

    pub fn session_id(&self) -> &str {
        ""
    }

    pub fn gate(&self) -> &Arc<Gate> {
        &self.gate
    }

    /// For work that dropping a future doesn't stop.
    pub fn cancel(&self) -> &CancellationToken {
        &self.cancel
    }

    /// Tells the host how a tool call is going.
    pub fn progress(&self, _text: impl Into<String>) {}
}
