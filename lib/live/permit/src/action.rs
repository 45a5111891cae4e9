//! The question, and the names that it is asked and answered in.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text::quote;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    ReadOnly,
    Mutating,
    Execute,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Plan,
    #[default]
    Ask,
    AcceptEdits,
    FullAuto,
}

/// Ordered from the most lenient to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NameError(String);

macro_rules! named {
    ($type:ident, $noun:literal, $($variant:ident = $name:literal),+) => {
        impl $type {
            pub const ALL: [$type; [$($name),+].len()] = [$($type::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $($type::$variant => $name),+ }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl FromStr for $type {
            type Err = NameError;

            fn from_str(text: &str) -> Result<Self, NameError> {
                Self::ALL.into_iter().find(|it| it.name() == text).ok_or_else(|| {
                    NameError(format!("{} is not a {}: use one of {}", quote(text), $noun, [$($name),+].join(", ")))
                })
            }
        }
    };
}

named!(
    Class,
    "permission class",
    ReadOnly = "read-only",
    Mutating = "mutating",
    Execute = "execute"
);
named!(
    Mode,
    "mode",
    Plan = "plan",
    Ask = "ask",
    AcceptEdits = "accept-edits",
    FullAuto = "full-auto"
);
named!(Verdict, "decision", Allow = "allow", Ask = "ask", Deny = "deny");

impl Class {
    pub fn description(self) -> &'static str {
        match self {
            Class::ReadOnly => "observes, and changes nothing",
            Class::Mutating => "writes inside the workspace",
            Class::Execute => "runs a program, which the workspace does not bound",
        }
    }
}

impl Mode {
    pub fn description(self) -> &'static str {
        match self {
            Mode::Plan => "reads, and refuses to write or to run anything",
            Mode::Ask => "reads, and asks before it writes or runs anything",
            Mode::AcceptEdits => "reads and writes, and asks before it runs anything",
            Mode::FullAuto => "does whatever no deny rule forbids",
        }
    }

    pub(crate) fn allows(self, class: Class) -> bool {
        matches!(
            (self, class),
            (_, Class::ReadOnly) | (Mode::FullAuto, _) | (Mode::AcceptEdits, Class::Mutating)
        )
    }
}

/// What a call would do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Action {
    pub tool: String,
    pub class: Class,
    /// From the workspace's root, with `/` and no `.` or `..`. The root is `.`. A link adds its target.
    pub paths: Vec<String>,
    /// A shell command. `paths` is then the folder that it starts in.
    pub command: Option<String>,
    /// The host that the call sends something to.
    pub host: Option<String>,
}

impl Action {
    pub fn new(tool: impl Into<String>, class: Class) -> Self {
        Action { tool: tool.into(), class, paths: Vec::new(), command: None, host: None }
    }
}
