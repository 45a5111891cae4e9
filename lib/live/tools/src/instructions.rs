//! The files in which a project instructs the model.

/// The first of these in a folder is read.
pub const FILES: [&str; 2] = ["PRISM.md", "AGENTS.md"];
/// About 16,000 tokens, which every call would carry.
pub const FILE_BYTES_MAX: usize = 64 << 10;

/// As the model reads it.
pub fn introduced(file: impl std::fmt::Display, text: &str) -> String {
    format!("The project's instructions, from {file}:\n\n{text}")
}
