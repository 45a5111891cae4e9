//! The child process that runs one local model. It knows tokens, and nothing of chats.

pub mod wire;
