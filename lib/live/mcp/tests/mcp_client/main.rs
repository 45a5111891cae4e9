//! The client against a scripted child and scripted HTTP servers, and the server over a pipe.

#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod children;
mod configs;
mod results;
mod rig;
mod serving;
mod specs;
mod web;
