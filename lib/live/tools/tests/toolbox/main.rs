//! The tools, called as the agent calls them, on folders and servers that each test makes.
#![allow(clippy::unwrap_used)]

mod bench;
mod bounds;
mod commands;
mod files;
mod killed;
mod mail;
mod registry;
mod search;
mod web;
