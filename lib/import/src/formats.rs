//! One module for each tool whose logs are read.

pub mod claude_code;
pub mod codex;
mod export;
pub mod litellm;
pub mod opencode;
pub mod openrouter;
pub mod otel;
