//! The engine as a process. The tests of real models need the `gguf` feature, and the folder that
//! tests/models/make_gguf.sh filled in `PRISM_MODELS`:
//!
//!     cargo test -p prism-engine --features gguf -- --include-ignored

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod child;
#[cfg(feature = "gguf")]
mod gguf;
mod jobs;
mod onnx;

use child::Engine;
use prism_engine::wire::Load;

#[test]
fn a_load_that_cannot_work_is_refused_in_words() {
    let refusal = Engine::start(&Load { slots: 0, ..child::load("none".into()) }).err();
    assert!(refusal.unwrap().contains("at least 1"));
}
