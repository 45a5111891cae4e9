//! Plans against real files in a scratch home.

#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod files;
mod merging;
mod rig;
mod undoing;
