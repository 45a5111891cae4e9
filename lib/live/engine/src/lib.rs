//! The child process that runs one local model. It knows tokens, and nothing of chats.
//!
//! A back end only turns tokens into logits. Batching, prefix reuse, sampling, grammars and stop
//! strings are written once, above it.

// A build with no back end still refuses a load in words, and its tests run on a made-up model.
#![cfg_attr(not(feature = "gguf"), allow(dead_code))]

mod answer;
mod backend;
mod cache;
mod embedding;
#[cfg(feature = "gguf")]
mod gguf;
mod grammar;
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
