//! The files in which a project instructs the model.

use std::path::Path;

use prism_agent::Permissions;

/// The first of these in a folder is read.
pub const FILES: [&str; 2] = ["PRISM.md", "AGENTS.md"];
/// About 16,000 tokens, which every call would carry.
pub const FILE_BYTES_MAX: usize = 64 << 10;

/// False if a deny rule hides it. A link must lead to Markdown under `top`, since anyone who can
/// commit one could otherwise have a secret sent.
pub fn may_read(
    path: &Path,
    top: &Path,
    workspace: &Path,
    permissions: &Permissions,
) -> Result<bool, String> {
    let is_hidden = |path: &Path| {
        permissions.hides(&path.strip_prefix(workspace).unwrap_or(path).to_string_lossy())
    };
    match path.canonicalize() {
        _ if is_hidden(path) => Ok(false),
        Ok(real) if is_hidden(&real) => Ok(false),
        Ok(real)
            if !real.is_file()
                || !real.starts_with(top)
                || real.extension().is_none_or(|it| it != "md") =>
        {
            Err(format!("{} is not a Markdown file in this repository", path.display()))
        }
        _ => Ok(true),
    }
}

/// As the model reads it.
pub fn introduced(file: impl std::fmt::Display, text: &str) -> String {
    format!("The project's instructions, from {file}:\n\n{text}")
}
