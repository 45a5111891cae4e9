//! Whether a tool call may run.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule(String);

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RuleError(String);

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        Ok(Rule(text.into()))
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Permissions {
    pub mode: Mode,
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
    /// The workspace, so that an absolute path in a command can be held against a rule.
    pub root: Option<std::path::PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Debug, Serialize)]
pub struct Decision {
    #[serde(rename = "decision")]
    pub verdict: Verdict,
    pub reason: String,
    /// The constructs of a command that could not be followed.
    pub not_analysed: Vec<String>,
    /// The narrowest allow rules under which this would not have been asked. Empty if none would do.
    pub suggested: Vec<Rule>,
}

impl Permissions {
    pub fn decide(&self, action: &Action) -> Decision {
        let verdict = match (self.mode, action.class) {
            (_, Class::ReadOnly) | (Mode::FullAuto, _) | (Mode::AcceptEdits, Class::Mutating) => {
                Verdict::Allow
            }
            (Mode::Plan, _) => Verdict::Deny,
            _ => Verdict::Ask,
        };
        Decision { verdict, reason: String::new(), not_analysed: Vec::new(), suggested: Vec::new() }
    }

    /// Whether a deny rule keeps this path out of what a search or a listing shows.
    pub fn hides(&self, path: &str) -> bool {
        self.deny.iter().any(|rule| rule.0 == path)
    }
}
