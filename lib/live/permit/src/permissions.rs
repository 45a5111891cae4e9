//! The order of the decision, and the calls that are not shell commands.

use std::path::PathBuf;

use crate::decision::Finding;
use crate::pattern::{Pattern, guarded};
use crate::text::quote;
use crate::{Action, Class, Decision, Mode, Rule, Verdict, command};

/// More new rules than this are not a narrow answer to one question.
const SUGGESTED_MAX: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Permissions {
    pub mode: Mode,
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
    /// The workspace, so that an absolute path in a command can be held against a rule.
    pub root: Option<PathBuf>,
}

impl Permissions {
    pub fn decide(&self, action: &Action) -> Decision {
        let (mut decision, mut wanted) = self.judge(action);
        wanted.sort();
        wanted.dedup();
        if decision.verdict == Verdict::Ask && (1..=SUGGESTED_MAX).contains(&wanted.len()) {
            let rules: Vec<Rule> = wanted.iter().filter_map(|text| text.parse().ok()).collect();
            let mut widened = self.clone();
            widened.allow.extend(rules.iter().cloned());
            if widened.judge(action).0.verdict == Verdict::Allow {
                decision.suggested = rules;
            }
        }
        decision
    }

    /// Whether a deny rule keeps this path out of what a search or a listing shows.
    pub fn hides(&self, path: &str) -> bool {
        self.denying(path).is_some()
    }

    fn denying(&self, path: &str) -> Option<&Rule> {
        self.deny.iter().find(|rule| {
            rule.denies.path.as_ref().is_some_and(|it| self.holds(it, path, Pattern::denies))
        })
    }

    /// Tests a path from the root, and from the top of the disk too if the pattern may mean that.
    pub(crate) fn holds(
        &self,
        pattern: &Pattern,
        path: &str,
        test: fn(&Pattern, &str) -> bool,
    ) -> bool {
        if !pattern.absolute {
            return test(pattern, path);
        }
        let from_top = |path: &str| test(pattern, path.trim_start_matches('/'));
        from_top(path)
            || self.root.as_ref().is_some_and(|root| from_top(&root.join(path).to_string_lossy()))
    }

    pub(crate) fn allowing_path(&self, path: &str) -> Option<&Rule> {
        self.allow
            .iter()
            .find(|rule| rule.allows.path.as_ref().is_some_and(|pattern| pattern.allows(path)))
    }

    /// The decision, and the rules that might have saved asking.
    fn judge(&self, action: &Action) -> (Decision, Vec<String>) {
        let (refusal, mut wanted) = (self.refusal(action), Vec::new());
        let mut decision = match (&action.command, refusal) {
            (Some(text), refusal) => command::judge(self, action, text, refusal, &mut wanted),
            (None, Some(refusal)) => refusal.into(),
            (None, None) => self.call(action, &mut wanted).into(),
        };
        if let Some(host) = action.host.as_ref().filter(|_| self.mode != Mode::FullAuto) {
            let names = |rule: &&Rule| {
                rule.allows.names_tool(&action.tool) || rule.allows.names_host(host, false)
            };
            match self.allow.iter().find(names) {
                Some(rule) if decision.verdict == Verdict::Allow => {
                    decision.reason = Finding::allowed(rule).reason
                }
                None if decision.verdict == Verdict::Allow => {
                    decision.verdict = Verdict::Ask;
                    decision.reason =
                        format!("a request can carry data out, and no rule allows {}", quote(host));
                    wanted.push(format!("host:{host}"));
                }
                _ => {}
            }
        }
        (decision, wanted)
    }

    /// What no allow rule can lift.
    fn refusal(&self, action: &Action) -> Option<Finding<'_>> {
        let names = |rule: &&Rule| {
            rule.denies.covers(action)
                || action.host.as_ref().is_some_and(|host| rule.denies.names_host(host, true))
        };
        let rule = self
            .deny
            .iter()
            .find(names)
            .or_else(|| action.paths.iter().find_map(|path| self.denying(path)));
        let planning = self.mode == Mode::Plan && action.class != Class::ReadOnly;
        rule.map(Finding::denied).or_else(|| {
            planning.then(|| Finding::new(Verdict::Deny, "plan mode allows only read-only tools"))
        })
    }

    fn call(&self, action: &Action, wanted: &mut Vec<String>) -> Finding<'_> {
        if self.mode == Mode::FullAuto || action.class == Class::ReadOnly {
            return Finding::by_mode(self.mode);
        }
        let whole = self.allow.iter().find(|rule| rule.allows.covers(action)).map(Finding::allowed);
        let whole =
            whole.or_else(|| self.mode.allows(action.class).then(|| Finding::by_mode(self.mode)));
        let unmatched = |what| Finding::new(Verdict::Ask, format!("no rule allows {what}"));
        let mut findings = Vec::new();
        for path in &action.paths {
            let rule = self
                .allowing_path(path)
                .filter(|_| action.class == Class::Mutating || whole.is_some());
            let finding = match rule {
                Some(rule) => Finding::allowed(rule),
                None if guarded(path).next().is_some() => Finding::guarded(path),
                None => whole.clone().unwrap_or_else(|| {
                    unmatched(format!("{} on {}", quote(&action.tool), quote(path)))
                }),
            };
            if finding.verdict == Verdict::Ask && path != "." {
                wanted.push(format!("path:/{}", globset::escape(path).replace('\\', "\\\\")));
            }
            findings.push(finding);
        }
        findings.into_iter().rev().max_by_key(|finding| finding.verdict).or(whole).unwrap_or_else(
            || {
                wanted.push(format!(
                    "{}{}",
                    if action.tool.starts_with("mcp__") { "" } else { "tool:" },
                    action.tool
                ));
                unmatched(quote(&action.tool))
            },
        )
    }
}
