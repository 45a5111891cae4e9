//! Turns other tools' logs into receipts.

pub mod formats;
mod seen;

pub use seen::{Found, LineReader, Seen, project};
