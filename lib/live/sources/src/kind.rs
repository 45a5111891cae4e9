//! The programs, and their names.

use std::{fmt, str::FromStr};

use prism_import::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Codex,
    Claude,
    Opencode,
}

impl Kind {
    pub const ALL: [Kind; 3] = [Kind::Codex, Kind::Claude, Kind::Opencode];

    /// Of the provider, and of the program on `PATH`.
    pub fn name(self) -> &'static str {
        ["codex", "claude", "opencode"][self as usize]
    }

    /// For people.
    pub fn title(self) -> &'static str {
        ["Codex", "Claude Code", "opencode"][self as usize]
    }

    /// On npm.
    pub fn package(self) -> &'static str {
        ["@openai/codex", "@anthropic-ai/claude-code", "opencode-ai"][self as usize]
    }

    pub(crate) fn format(self) -> Format {
        [Format::Codex, Format::ClaudeCode, Format::Opencode][self as usize]
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Kind::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text));
        found.ok_or_else(|| format!("{text:?} is not codex, claude or opencode"))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}
