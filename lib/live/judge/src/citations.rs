//! Citations: that the work exists, that its numbers agree, and that it says what is claimed.

mod identifier;
mod library;
mod numbers;

pub(crate) use library::{Library, Source};
use prism_receipt::Hash;
use serde_json::Value;

use crate::answer::Ground;
use crate::lens::{Question, SUPPORT};
use crate::record::{Exchange, Record};
use crate::request::{INTENT_CHARS_MAX, Prepared};
use crate::{CitationResult, LensResult, Outcome, Problem, Reason, Report, Verdict, brief, words};

/// Each may be a call to a model, which the receipt must have room to name.
const CITATIONS_MAX: usize = 50;

const DROP: &str = "DROP";
const FIX_METADATA: &str = "FIX METADATA";
const FIX_CLAIM: &str = "FIX TO MATCH SOURCE";
const RETRIEVE: &str = "RETRIEVE MANUALLY";
const READ_IT: &str = "RETRIEVE FULL TEXT";

#[derive(serde::Deserialize)]
#[serde(expecting = "a citation: an object with claim, title and identifier")]
pub(crate) struct Citation {
    #[serde(default)]
    id: Value,
    claim: String,
    title: Option<String>,
    identifier: Option<String>,
}

type Ruling = (Verdict, &'static str, String);

pub(crate) fn read(artifact: &str) -> Result<Vec<Citation>, Problem> {
    let invalid = |why: String| Reason::InvalidArtifact.because(why);
    let citations: Vec<Citation> = serde_json::from_str(artifact).map_err(|why| {
        invalid(format!("citations are a JSON array: {}", brief(&why.to_string(), 200)))
    })?;
    let is_unfit =
        |it: &Citation| !(1..=INTENT_CHARS_MAX).contains(&it.claim.trim().chars().count());
    if !(1..=CITATIONS_MAX).contains(&citations.len()) {
        let count = citations.len();
        return Err(invalid(format!(
            "there are {count} citations, and it takes 1 to {CITATIONS_MAX}"
        )));
    } else if let Some((number, _)) = (1..).zip(&citations).find(|(_, it)| is_unfit(it)) {
        let rule = format!("a claim has 1 to {INTENT_CHARS_MAX} characters");
        return Err(invalid(format!("citation {number}: {rule}")));
    }
    Ok(citations)
}

fn lens(number: usize) -> String {
    format!("{}_{number}", SUPPORT.name)
}

/// For the citations that are left for a model to read.
pub(crate) fn questions(citations: &[Citation], sources: &[Source]) -> Vec<(String, Question)> {
    let question = |(number, (citation, source)): (usize, (&Citation, &Source))| {
        let artifact = screen(citation, source).ok()?;
        Some((lens(number), Question { lens: &SUPPORT, intent: citation.claim.clone(), artifact }))
    };
    (1..).zip(citations.iter().zip(sources)).filter_map(question).collect()
}

/// The text for a model to read, unless the citation is settled without one.
fn screen(citation: &Citation, source: &Source) -> Result<String, Ruling> {
    let (title, summary) = match source {
        Source::Found { title, summary } => (title, summary),
        Source::Absent { at } => {
            return Err((Verdict::Refuse, DROP, format!("{at} has no such work")));
        }
        Source::Unknown { why } => return Err((Verdict::Escalate, RETRIEVE, why.clone())),
    };
    let (cited, real) = (words(citation.title.as_deref().unwrap_or_default()), words(title));
    let text = format!("{title}\n{summary}");
    if cited.intersection(&real).count() * 2 < cited.len() {
        Err((Verdict::Revise, FIX_METADATA, format!("that identifier is of \"{title}\"")))
    } else if let Some(why) = numbers::mismatch(&citation.claim, &text) {
        Err((Verdict::Revise, FIX_CLAIM, why))
    } else if summary.is_empty() {
        Err((Verdict::Escalate, READ_IT, "the work exists, and its record has no abstract".into()))
    } else {
        Ok(text)
    }
}

fn ruling(citation: &Citation, text: &str, result: &LensResult) -> Ruling {
    let unseen = numbers::unseen(&citation.claim, text);
    match (result.outcome, result.findings.first(), unseen) {
        (Outcome::Fail, Some(finding), _) => (Verdict::Revise, FIX_CLAIM, finding.evidence.clone()),
        (Outcome::Pass, _, Some(figure)) => {
            (Verdict::Escalate, READ_IT, format!("the abstract doesn't have the claim's {figure}"))
        }
        (Outcome::Pass, ..) => (Verdict::Accept, "KEEP", "its abstract supports the claim".into()),
        _ => {
            let why = result.note.as_deref().unwrap_or("the abstract doesn't address the claim");
            (Verdict::Escalate, READ_IT, why.into())
        }
    }
}

/// The gravest of the citations' own.
pub(crate) fn verdict(
    record: &Record,
    prepared: &Prepared,
    counted: impl Fn(&Exchange, &Ground) -> LensResult,
    report: &mut Report,
) -> Result<Verdict, Problem> {
    for (number, (citation, source)) in (1..).zip(prepared.citations.iter().zip(&record.sources)) {
        let exchange = record.exchanges.iter().find(|it| it.lens == lens(number));
        let (verdict, action, detail) = match (screen(citation, source), exchange) {
            (Err(ruling), _) => ruling,
            (Ok(_), None) => (Verdict::Escalate, READ_IT, "no model read it".into()),
            (Ok(text), Some(exchange)) => {
                let result = report.lens_results.push_mut(counted(exchange, &Ground::new(&text)));
                ruling(citation, &text, result)
            }
        };
        let id = match &citation.id {
            Value::String(id) => brief(id, 80),
            Value::Number(id) => id.to_string(),
            _ => format!("citation {number}"),
        };
        let identifier = citation.identifier.as_ref().map(|it| brief(it, 300));
        let source_digest = match source {
            Source::Found { title, summary } => {
                Some(Hash::of(format!("{title}\n{summary}").as_bytes()))
            }
            _ => None,
        };
        let result = CitationResult { id, identifier, verdict, action, detail, source_digest };
        report.citation_results.push(result);
    }
    let lenses = &report.lens_results;
    let is_unread = !lenses.is_empty() && lenses.iter().all(|it| it.outcome == Outcome::Error);
    match report.citation_results.iter().map(|it| it.verdict).max() {
        Some(Verdict::Escalate) if is_unread => Err(crate::decide::unanswered(record, lenses, 1)),
        gravest => Ok(gravest.unwrap_or(Verdict::Escalate)),
    }
}
