//! The logs of opencode.

/// The error says why the whole file is not of this format.
pub fn read(_path: &std::path::Path) -> Result<crate::Found, String> {
    Err("not read".into())
}
