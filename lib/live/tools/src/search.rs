//! The tools that find files, and text in them.

mod grep;
mod ignored;
mod list;
mod pattern;
mod walk;

pub use grep::Grep;
pub use list::{Glob, Ls};
