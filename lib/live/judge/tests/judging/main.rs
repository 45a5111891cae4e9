//! The judge's rules, with scripted models.

#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod citations;
mod independence;
mod lenses;
mod records;
mod rig;
mod routes;
mod stripping;
