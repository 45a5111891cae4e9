mod context;
mod gate;
mod message;
mod tool;

pub use async_trait::async_trait;
pub use context::Context;
pub use gate::{Answer, Approval, Gate, Operator};
pub use message::{Block, IMAGE_BYTES_MAX, Image, Message, NotAnImage, Role, ToolCall, text_of};
pub use prism_permit::{Action, Class, Decision, Mode, Permissions, Rule, Verdict};
pub use tool::{Change, Output, Spec, Tool, ToolError, tool};

/// No lock here guards state that a panic could leave half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
