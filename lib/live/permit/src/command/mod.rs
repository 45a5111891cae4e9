//! The decision on a shell command: the strictest of the decisions on its parts.

mod allow;
mod deny;
mod flags;
mod places;
mod suggest;

use crate::decision::Finding;
use crate::pattern::guarded;
use crate::shell::{Part, Script, harmless};
use crate::text::{quote, shown};
use crate::{Action, Decision, Mode, Permissions, Rule, Segment, Verdict};
use places::Places;

/// Whether a rule matches words that an expansion may change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    No,
    Maybe,
    Yes,
}

const UNSURE: &str = "an expansion in words that a rule must match";

struct Judge<'a> {
    permissions: &'a Permissions,
    /// The allow rule that names the whole tool or class.
    whole: Option<&'a Rule>,
    places: Places<'a>,
    not_analysed: Vec<String>,
}

pub fn judge(
    permissions: &Permissions,
    action: &Action,
    text: &str,
    refusal: Option<Finding>,
    wanted: &mut Vec<String>,
) -> Decision {
    let script = Script::new(text);
    let whole = permissions.allow.iter().find(|rule| rule.allows.covers(action));
    let places = Places::new(permissions, action, &script);
    let mut judge = Judge { permissions, whole, places, not_analysed: Vec::new() };
    let mut segments = Vec::new();
    for part in &script.parts {
        let finding = judge.part(part);
        let Finding { verdict, rule, reason } = refusal.clone().unwrap_or(finding);
        if verdict == Verdict::Ask {
            wanted.extend(suggest::rule(part));
        }
        segments.push(Segment { text: shown(&part.text), verdict, rule: rule.cloned(), reason });
        judge.places.follow(part);
    }
    let strictest =
        segments.iter().rev().max_by_key(|segment| (segment.verdict, segment.rule.is_some()));
    let mut finding = match (refusal, strictest) {
        (Some(refusal), _) => refusal,
        (_, Some(it)) if it.verdict > Verdict::Allow => {
            Finding::new(it.verdict, format!("{}: {}", quote(&it.text), it.reason))
        }
        _ if permissions.mode == Mode::FullAuto => Finding::by_mode(Mode::FullAuto),
        (_, Some(it)) if it.rule.is_some() && segments.len() == 1 => {
            Finding::new(Verdict::Allow, &it.reason)
        }
        (_, Some(it)) if it.rule.is_some() => {
            Finding::new(Verdict::Allow, "every segment is allowed")
        }
        _ => whole.map_or(
            Finding::new(Verdict::Ask, "it runs no program that a rule could name"),
            Finding::allowed,
        ),
    };
    let not_analysed = judge.not_analysed;
    if !not_analysed.is_empty() {
        let named = format!("NOT ANALYSED: {}", not_analysed.join("; "));
        finding.reason = if finding.verdict == Verdict::Ask {
            named
        } else {
            format!("{} ({named})", finding.reason)
        };
    }
    Decision { not_analysed, segments, ..finding.into() }
}

impl<'a> Judge<'a> {
    fn part(&mut self, part: &Part) -> Finding<'a> {
        let permissions = self.permissions;
        let matches = permissions
            .deny
            .iter()
            .map(|rule| (deny::matches(&rule.denies, part, &self.places), rule));
        let denial = matches.rev().max_by_key(|(matched, _)| *matched);
        let doubted = part.doubt.as_ref().map(|construct| self.doubt(construct));
        match (denial, doubted) {
            (Some((Match::Yes, rule)), _) => Finding::denied(rule),
            (_, Some(doubted)) => doubted,
            (Some((Match::Maybe, _)), _) => self.doubt(UNSURE),
            _ if permissions.mode == Mode::FullAuto => Finding::by_mode(Mode::FullAuto),
            _ => self.redirects(part).unwrap_or_else(|| self.allowed(part)),
        }
    }

    fn doubt(&mut self, construct: &str) -> Finding<'a> {
        if !self.not_analysed.iter().any(|named| named == construct) {
            self.not_analysed.push(construct.into());
        }
        let evadable = |rule: &Rule| rule.denies.command.is_some() || rule.denies.path.is_some();
        let runs =
            self.permissions.mode == Mode::FullAuto && !self.permissions.deny.iter().any(evadable);
        Finding::new(
            if runs { Verdict::Allow } else { Verdict::Ask },
            format!("NOT ANALYSED: {construct}"),
        )
    }

    /// Why the part's redirections need asking about, if they do.
    fn redirects(&mut self, part: &Part) -> Option<Finding<'a>> {
        for (operator, target) in &part.redirects {
            let duplicates =
                operator.ends_with('&') && (target.is("-") || target.text.parse::<u8>().is_ok());
            // Bash itself opens a connection for these two.
            let connects = ["/dev/tcp/", "/dev/udp/"].iter().any(|it| target.text.starts_with(it));
            let reads =
                *operator == "<" && !connects && (self.whole.is_some() || target.known().is_some());
            if duplicates || reads || target.is("/dev/null") {
                continue;
            }
            if target.known().is_none() {
                return Some(self.doubt("an expansion in a redirection"));
            }
            if self.whole.is_none() {
                let reason = format!(
                    "a command rule doesn't approve a redirection to {}",
                    quote(&target.text)
                );
                return Some(Finding::new(Verdict::Ask, reason));
            }
            let closed = |path: &String| {
                guarded(path).next().is_some() && self.permissions.allowing_path(path).is_none()
            };
            if let Some(path) = self.places.resolve(&target.text).find(closed) {
                return Some(Finding::guarded(&path));
            }
        }
        None
    }

    fn allowed(&mut self, part: &Part) -> Finding<'a> {
        if let Some(rule) = self.whole {
            return Finding::allowed(rule);
        }
        let ask = |reason| Finding::new(Verdict::Ask, reason);
        if let Some((word, _)) =
            part.variables.iter().find(|(word, exported)| !harmless(word, *exported))
        {
            let name = word.text.split('=').next().unwrap_or_default();
            return ask(format!("a command rule doesn't approve setting {}", quote(name)));
        }
        if part.inert {
            return Finding::new(Verdict::Allow, "it runs no program of its own");
        }
        let relative = |at: &usize| part.words[*at].text.find('/').is_some_and(|slash| slash > 0);
        if self.places.moved() && part.starts.iter().any(relative) {
            return ask(
                "a rule names a program's path from the root, and this may run elsewhere".into()
            );
        }
        let mut nearest = allow::Miss::Words;
        for rule in &self.permissions.allow {
            match rule.allows.command.as_ref().map(|words| allow::check(words, part)) {
                Some(Ok(())) => return Finding::allowed(rule),
                Some(Err(miss)) => nearest = nearest.max(miss),
                None => {}
            }
        }
        match nearest {
            allow::Miss::Words => ask("no rule allows it".into()),
            allow::Miss::Expansion => self.doubt(UNSURE),
            allow::Miss::Flag(flag) => ask(format!(
                "{} is not known to be harmless, so a rule must spell it",
                quote(&flag)
            )),
        }
    }
}
