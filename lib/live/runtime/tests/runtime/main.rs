#![allow(clippy::unwrap_used)]

mod answers;
mod engines;
mod ollama;
mod prompts;
mod rig;
mod routing;
mod tools;
