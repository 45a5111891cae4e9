//! The answer.

use serde::Serialize;

use crate::text::quote;
use crate::{Mode, Rule, Verdict};

#[derive(Clone, Debug, Serialize)]
pub struct Decision {
    #[serde(rename = "decision")]
    pub verdict: Verdict,
    pub reason: String,
    /// The constructs of a command that could not be followed.
    pub not_analysed: Vec<String>,
    /// The narrowest allow rules under which this would not have been asked. Empty if none would do.
    pub suggested: Vec<Rule>,
    /// The parts of a command, each with its own verdict. Empty for other calls.
    pub segments: Vec<Segment>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Segment {
    /// As it was written, with control characters escaped.
    pub text: String,
    #[serde(rename = "decision")]
    pub verdict: Verdict,
    /// The rule that settled it, if one did.
    pub rule: Option<Rule>,
    pub reason: String,
}

/// One check's answer.
#[derive(Clone)]
pub(crate) struct Finding<'a> {
    pub verdict: Verdict,
    pub rule: Option<&'a Rule>,
    pub reason: String,
}

impl<'a> Finding<'a> {
    pub fn new(verdict: Verdict, reason: impl Into<String>) -> Self {
        Finding { verdict, rule: None, reason: reason.into() }
    }

    pub fn allowed(rule: &'a Rule) -> Self {
        Finding {
            verdict: Verdict::Allow,
            rule: Some(rule),
            reason: format!("allowed by the rule `{rule}`"),
        }
    }

    pub fn denied(rule: &'a Rule) -> Self {
        Finding {
            verdict: Verdict::Deny,
            rule: Some(rule),
            reason: format!("denied by the rule `{rule}`"),
        }
    }

    pub fn by_mode(mode: Mode) -> Self {
        Finding::new(Verdict::Allow, format!("allowed in {mode} mode"))
    }

    pub fn guarded(path: &str) -> Self {
        let reason =
            format!("{} can make programs run, so a rule must spell its folder", quote(path));
        Finding::new(Verdict::Ask, reason)
    }
}

impl From<Finding<'_>> for Decision {
    fn from(Finding { verdict, reason, .. }: Finding) -> Self {
        Decision {
            verdict,
            reason,
            not_analysed: Vec::new(),
            suggested: Vec::new(),
            segments: Vec::new(),
        }
    }
}
