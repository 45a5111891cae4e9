//! What a caller is told, and the part of it that is signed.

use std::collections::BTreeMap;

use prism_receipt::{Cited, Hash, Judgment, Look, Producer, Text};
use serde::{Deserialize, Serialize};

use crate::producer::Lineage;
use crate::{ARTIFACT_BYTES_MAX, ArtifactType, Removal};

/// From the mildest to the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Accept,
    Escalate,
    Revise,
    Refuse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Reason {
    VerifierUnavailable,
    StripVerificationFailed,
    LensCollapse,
    BudgetExceeded,
    InvalidArtifact,
    InvalidRequest,
}

/// Why there is no verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub reason: Reason,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Pass,
    Fail,
    Uncertain,
    Error,
    /// These two are of a control.
    Caught,
    Missed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Critical,
    Major,
    Minor,
}

/// A receipt has the whole number. A report has the share, from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Percent(pub u8);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// Where the quote really is, whichever line the lens named.
    pub line: usize,
    pub quote: String,
    pub category: String,
    pub evidence: String,
    pub severity: Severity,
}

#[derive(Clone, Debug, Serialize)]
pub struct LensResult {
    pub lens: String,
    pub model_id: String,
    pub model_family: Option<String>,
    pub outcome: Outcome,
    /// Why it doesn't count as it would have liked.
    pub note: Option<String>,
    pub checked: Option<String>,
    pub checked_line: Option<usize>,
    pub findings: Vec<Finding>,
    pub confidence: Option<Percent>,
    pub latency_ms: u64,
    pub receipts: Vec<Cited>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CitationResult {
    pub id: String,
    pub identifier: Option<String>,
    pub verdict: Verdict,
    pub action: &'static str,
    pub detail: String,
    /// Of the title, a line feed and the abstract, as they were read.
    pub source_digest: Option<Hash>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// Exactly one of this and `error` is there.
    pub verdict: Option<Verdict>,
    pub error: Option<Problem>,
    pub mock: bool,
    pub confidence: Option<Percent>,
    pub retryable: bool,
    pub revision_hint: Option<String>,
    /// What limits the verdict.
    pub notes: Vec<String>,
    pub artifact_type: ArtifactType,
    pub caller: Option<Lineage>,
    pub stripped: Vec<Removal>,
    pub lens_results: Vec<LensResult>,
    pub controls: Vec<LensResult>,
    pub pairwise_rho: BTreeMap<String, Percent>,
    pub citation_results: Vec<CitationResult>,
}

impl Reason {
    pub fn because(self, detail: impl Into<String>) -> Problem {
        Problem { reason: self, detail: detail.into() }
    }

    pub fn is_retryable(self) -> bool {
        matches!(self, Reason::VerifierUnavailable | Reason::BudgetExceeded)
    }
}

impl Problem {
    pub(crate) fn too_large() -> Self {
        let limit = ARTIFACT_BYTES_MAX >> 10;
        Reason::InvalidArtifact.because(format!("the artifact is over the limit of {limit} KiB"))
    }
}

impl Serialize for Percent {
    #[expect(clippy::float_arithmetic, reason = "it is only shown")]
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_f64(f64::from(self.0) / 100.0)
    }
}

macro_rules! display_as_in_json {
    ($($type:ty),+) => {$(
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.serialize(f)
            }
        }
    )+};
}
display_as_in_json!(Verdict, Reason, Outcome, Severity, ArtifactType);

impl Report {
    pub(crate) fn judgment(&self) -> Judgment<'static> {
        let text = |it: &dyn ToString| Text::from(it.to_string());
        let look = |it: &LensResult| Look {
            lens: text(&it.lens),
            model: text(&it.model_id),
            family: it.model_family.clone().map(Text::from),
            outcome: text(&it.outcome),
            calls: it.receipts.clone(),
        };
        let producer = |it: &Lineage| Producer {
            family: text(&it.family),
            basis: it.basis().into(),
            receipt: it.receipt,
        };
        Judgment {
            verdict: self.verdict.map_or("none".into(), |it| text(&it)),
            reason: self.error.as_ref().map(|it| text(&it.reason)),
            artifact_type: text(&self.artifact_type),
            caller: self.caller.as_ref().map(producer),
            confidence: self.confidence.map(|it| it.0.into()),
            overlap: self.pairwise_rho.values().max().map(|it| it.0.into()),
            stripped: self.stripped.len() as u64,
            lenses: self.lens_results.iter().chain(&self.controls).map(look).collect(),
        }
    }
}
