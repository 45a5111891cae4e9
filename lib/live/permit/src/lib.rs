//! Whether a tool call may run.
//!
//! The order is fixed: deny rules, the mode, allow rules, the mode's default. A shell command is
//! judged segment by segment, and what can't be followed is approved by no rule. Nothing here reads a
//! file, the clock or the environment, so one question always gets one answer.
//!
//! ```
//! use prism_permit::{Action, Class, Permissions, Verdict};
//!
//! let (allow, deny) = (vec!["git status".parse()?], vec!["rm".parse()?]);
//! let permissions = Permissions { allow, deny, ..Permissions::default() };
//! let verdict = |command: &str| {
//!     let action = Action { command: Some(command.into()), ..Action::new("bash", Class::Execute) };
//!     permissions.decide(&action).verdict
//! };
//! assert_eq!(verdict("git status --short"), Verdict::Allow);
//! assert_eq!(verdict("git status > notes"), Verdict::Ask);
//! assert_eq!(verdict("git status $(env rm notes)"), Verdict::Deny);
//! # Ok::<(), prism_permit::RuleError>(())
//! ```

mod action;
mod command;
mod decision;
mod pattern;
mod permissions;
mod rule;
mod shell;
mod text;

pub use action::{Action, Class, Mode, NameError, Verdict};
pub use decision::{Decision, Segment};
pub use permissions::Permissions;
pub use rule::{RULE_BYTES_MAX, Rule, RuleError};
pub use shell::{COMMAND_BYTES_MAX, DEPTH_MAX};
