//! What a skill is called, and whose it is.

use std::{fmt, str::FromStr};

use serde::Serialize;

use crate::Error;

/// The Agent Skills format's own limit.
const NAME_CHARS_MAX: usize = 64;

/// One component of a path, and never a hidden one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_plain = text.starts_with(char::is_alphanumeric)
            && text.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
            && text.chars().count() <= NAME_CHARS_MAX;
        is_plain.then(|| Name(text.into())).ok_or_else(|| {
            Error::Refused(format!(
                "{:?} is not a skill's name: start with a letter or digit, and use up to \
                 {NAME_CHARS_MAX} letters, digits, hyphens, underscores and dots",
                crate::clipped(text, 2 * NAME_CHARS_MAX)
            ))
        })
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// From the narrowest, which wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Local,
    User,
    Team,
}

impl Scope {
    pub const ALL: [Scope; 3] = [Scope::Local, Scope::User, Scope::Team];

    pub fn as_str(self) -> &'static str {
        match self {
            Scope::Local => "local",
            Scope::User => "user",
            Scope::Team => "team",
        }
    }
}

impl FromStr for Scope {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let found = Scope::ALL.into_iter().find(|it| it.as_str() == text);
        found.ok_or_else(|| Error::Refused(format!("{text:?} is not local, user or team")))
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}
