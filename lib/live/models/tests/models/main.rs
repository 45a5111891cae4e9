#![allow(clippy::unwrap_used)]

mod digest;
mod facts;
mod files;
mod hub;
mod library;
mod pull;
mod transfer;
