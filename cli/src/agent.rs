//! The agent as the binary sets it up.

pub mod settings;
pub mod trust;
