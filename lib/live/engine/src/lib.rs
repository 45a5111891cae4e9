//! The child process that runs one local model. It knows tokens, and nothing of chats.
//!
//! A back end only turns tokens into logits. Batching, prefix reuse, sampling, grammars and stop
//! strings are written once, above it.

// Elsewhere there is no `serve`, and only the wire is used.
#![cfg_attr(not(unix), allow(dead_code))]

mod answer;
mod backend;
mod cache;
mod embedding;
#[cfg(feature = "gguf")]
mod gguf;
mod grammar;
mod onnx;
#[cfg(unix)]
mod process;
mod sampler;
mod scheduler;
mod task;
#[cfg(test)]
mod tests;
pub mod wire;

#[cfg(unix)]
pub use process::serve;
