//! End-to-end tests of the binary, and of the ledger through it.

#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod bad_input;
mod conformance;
mod corpus;
mod export;
mod findings;
mod forge;
mod keys;
mod ledger;
mod lone;
mod merging;
mod pins;
mod properties;
mod reconcile;
mod resaved;
mod sandbox;
mod transcripts;
mod usage;
