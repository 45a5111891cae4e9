//! Reads a lens's answer, and holds it to the artifact.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::Deserialize;
use serde_json::Value;

use crate::{Finding, Outcome, Percent, Severity, brief, pattern};

/// A shorter quote, such as `return`, is in nearly any artifact.
const QUOTE_BYTES_MIN: usize = 8;
/// Below this, a lens doubts its own pass.
const PASS_CONFIDENCE_MIN: Percent = Percent(50);
/// The gravest are kept. These two keep a report readable.
const FINDINGS_MAX: usize = 20;
const TEXT_CHARS_MAX: usize = 500;

#[derive(Deserialize)]
struct Said {
    outcome: String,
    checked: Option<String>,
    quote: Option<String>,
    findings: Option<Vec<SaidFinding>>,
    #[serde(default)]
    confidence: Value,
}

#[derive(Deserialize)]
struct SaidFinding {
    #[serde(default)]
    line: Value,
    quote: Option<String>,
    category: Option<String>,
    evidence: Option<String>,
    severity: Option<String>,
}

pub(crate) struct Answer {
    pub outcome: Outcome,
    /// Why `outcome` is not what the lens said.
    pub note: Option<&'static str>,
    /// What it says that it examined, and the line that it quoted.
    pub checked: Option<(usize, String)>,
    pub findings: Vec<Finding>,
    pub confidence: Option<Percent>,
}

/// An artifact without its white space, which models don't copy faithfully.
pub(crate) struct Ground {
    text: String,
    line_ends: Vec<usize>,
}

impl Ground {
    pub fn new(artifact: &str) -> Self {
        let (mut text, mut line_ends) = (String::with_capacity(artifact.len()), Vec::new());
        for line in artifact.lines() {
            text.extend(line.split_whitespace());
            line_ends.push(text.len());
        }
        Ground { text, line_ends }
    }

    /// The lines of the occurrence that is nearest to `near`.
    fn locate(&self, quote: &str, near: usize, bytes_min: usize) -> Option<RangeInclusive<usize>> {
        static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^ *[0-9]+\| "));
        let quote = String::from_iter(NUMBER.replace_all(quote, "").split_whitespace());
        let line = |at: usize| self.line_ends.partition_point(|end| *end <= at) + 1;
        let starts = [&0].into_iter().chain(&self.line_ends);
        let longest = self.line_ends.iter().zip(starts).map(|(end, start)| end - start).max()?;
        let quote = Some(quote).filter(|it| it.len() >= bytes_min.min(longest).max(1))?;
        let mut found = self.text.match_indices(&quote).map(|it| it.0).peekable();
        let before = std::iter::from_fn(|| found.next_if(|at| line(*at) < near)).last();
        let at =
            before.into_iter().chain(found.next()).min_by_key(|at| line(*at).abs_diff(near))?;
        Some(line(at)..=line(at + quote.len() - 1))
    }
}

/// The error says why it is no answer at all.
pub(crate) fn read(text: &str, ground: &Ground) -> Result<Answer, &'static str> {
    let said = only_object(text)?;
    let claimed = said.findings.unwrap_or_default();
    let is_grave = claimed.iter().any(|it| severity(it) != Severity::Minor);
    let mut findings = Vec::from_iter(claimed.iter().filter_map(|it| grounded(it, ground)));
    findings.sort_by_key(|it| it.severity);
    findings.truncate(FINDINGS_MAX);
    let place = said.quote.and_then(|quote| ground.locate(&quote, 1, QUOTE_BYTES_MIN));
    let checked = said.checked.map(|it| brief(&it, TEXT_CHARS_MAX)).filter(|it| !it.is_empty());
    let place = place.map(|lines| *lines.start());
    let is_grounded = place.is_some() && checked.is_some();
    let checked = place.or(findings.first().map(|it| it.line)).zip(checked);
    let confidence = percent(&said.confidence);
    let doubt = |note| (Outcome::Uncertain, Some(note));
    let (outcome, note) = match &*said.outcome.trim().to_lowercase() {
        "pass" if is_grave => doubt("it passed the artifact, and yet reported a defect"),
        "pass" if !is_grounded => return Err("its pass quotes nothing from the artifact"),
        "pass" if confidence.is_none_or(|it| it < PASS_CONFIDENCE_MIN) => {
            doubt("its pass has a confidence under 50%, or none")
        }
        "pass" => (Outcome::Pass, None),
        "fail" if findings.is_empty() => {
            doubt("it failed the artifact, and quoted no defect in it")
        }
        "fail" => (Outcome::Fail, None),
        "uncertain" => (Outcome::Uncertain, None),
        _ => return Err("its outcome is not pass, fail or uncertain"),
    };
    Ok(Answer { outcome, note, checked, findings, confidence })
}

/// Prose and fences may stand around it. Of two answers, one may be quoted from the artifact.
fn only_object(text: &str) -> Result<Said, &'static str> {
    let (mut rest, mut found) = (text.rsplit("</think>").next().unwrap_or(text), Vec::new());
    // An answer that doesn't parse may hold one that does, quoted from the artifact.
    if rest.matches("\"outcome\"").count() > 1 {
        return Err("it gave more than one answer");
    }
    while let Some(start) = rest.find('{') {
        rest = &rest[start..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let Some(Ok(value)) = values.next() else {
            rest = &rest[1..];
            continue;
        };
        let (object, after) = rest.split_at(values.byte_offset());
        found.extend(value.get("outcome").map(|_| object));
        rest = after;
    }
    match found[..] {
        [object] => serde_json::from_str(object).map_err(|_| "its answer is not in the form asked"),
        [] => Err("its answer holds no JSON object with an outcome"),
        _ => Err("it gave more than one answer"),
    }
}

fn grounded(said: &SaidFinding, ground: &Ground) -> Option<Finding> {
    let near = number(&said.line).and_then(|it| it.to_usize()).unwrap_or(1);
    let quote = said.quote.as_deref()?;
    let lines = ground.locate(quote, near, 1)?;
    Some(Finding {
        line: if lines.contains(&near) { near } else { *lines.start() },
        quote: brief(quote, TEXT_CHARS_MAX),
        category: brief(said.category.as_deref().unwrap_or("defect"), 40),
        evidence: Some(brief(said.evidence.as_ref()?, TEXT_CHARS_MAX))
            .filter(|it| !it.is_empty())?,
        severity: severity(said),
    })
}

fn severity(said: &SaidFinding) -> Severity {
    match said.severity.as_deref().map(|it| it.trim().to_lowercase()).as_deref() {
        Some("critical") => Severity::Critical,
        Some("minor") => Severity::Minor,
        _ => Severity::Major,
    }
}

fn number(value: &Value) -> Option<Decimal> {
    value.as_str().map_or(value.to_string(), |it| it.trim_end_matches('%').into()).parse().ok()
}

/// Models write 0.9 as readily as 90.
fn percent(value: &Value) -> Option<Percent> {
    let number = number(value).filter(|it| (Decimal::ZERO..=Decimal::ONE_HUNDRED).contains(it))?;
    let is_share = number.scale() > 0 && number <= Decimal::ONE;
    (if is_share { number * Decimal::ONE_HUNDRED } else { number }).to_u8().map(Percent)
}
