//! What a program says of itself, with no model called.

use std::path::PathBuf;

use prism_receipt::Time;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    /// Absent if it is not installed.
    pub path: Option<PathBuf>,
    pub version: Option<String>,
    pub sign_in: SignIn,
}

/// The program's own word. No provider was asked whether the sign-in still holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SignIn {
    /// And how, such as "an API key".
    Yes(String),
    No,
    /// And why.
    Unknown(String),
}

/// One of a subscription's limits.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub name: String,
    pub used_percent: f64,
    pub resets_at: Option<Time>,
}

pub(crate) struct Model {
    pub name: String,
    pub is_default: bool,
    pub levels: Vec<String>,
}
