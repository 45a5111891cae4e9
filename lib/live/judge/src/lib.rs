//! An independent verdict on an artifact, with a receipt that replays.
//!
//! [`Judge::judge`] strips the reasoning from a [`Request`], seats models of other lineages than
//! the caller's, and asks them through the gateway. All that it observed goes into a record, and
//! the verdict is a pure function of that record. The receipt holds the record's digest, so
//! [`replay`] can derive the verdict again with no model.
//!
//! ```
//! use std::sync::Arc;
//!
//! use prism_gateway::{Caller, Config, Gateway, Setup};
//! use prism_judge::{Judge, Request, Settings, Verdict};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! let setup = Setup::new(Config::default()).with_upstream("mock", Arc::new(prism_provider::Mock));
//! let judge = Judge::new(Settings::default(), &setup.card)?;
//! let gateway = Gateway::open(setup, &prism_ledger::Home::at(folder.path()))?;
//! let request = Request {
//!     artifact: "def double(x):\n    return x + x\n".into(),
//!     intent: "Double a number.".into(),
//!     caller_family: Some("anthropic".into()),
//!     ..Request::default()
//! };
//! let judged = judge.judge(&gateway, Caller::new("acme", "judge"), request).await?;
//!
//! // A mock judges nothing.
//! assert_eq!(judged.report.verdict, Some(Verdict::Escalate));
//! # Ok(())
//! # }
//! ```

mod answer;
mod ask;
mod citations;
mod collapse;
mod decide;
mod judge;
mod lens;
mod lineage;
mod panel;
mod producer;
mod record;
mod replay;
mod report;
mod request;
mod routes;
mod settings;
mod signed;
mod strip;

pub use judge::{Judge, Judged};
pub use producer::Lineage;
pub use replay::{Replay, State, forget, replay};
pub use report::{
    CitationResult, Finding, LensResult, Outcome, Percent, Problem, Reason, Report, Severity,
    Verdict,
};
pub use request::{ARTIFACT_BYTES_MAX, ArtifactType, Lenses, Request};
pub use routes::Routes;
pub use settings::Settings;
pub use strip::Removal;

/// Why there is not even a receipt.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("[judge]: {0}")]
    Settings(String),
    #[error("no verdict of this org has the id {0}")]
    NotFound(prism_receipt::ReceiptId),
    #[error("the verdict's receipt can't be written, so there is no verdict")]
    Unrecorded,
    #[error("{0}")]
    Internal(String),
    #[error(transparent)]
    Ledger(#[from] prism_ledger::Error),
}

/// For a pattern that is written in this crate.
fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("the pattern is valid")
}

/// The distinct words of a text, in lower case.
fn words(text: &str) -> std::collections::BTreeSet<String> {
    let words = text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
    words.map(str::to_lowercase).collect()
}

/// A text on one line, cut to so many characters.
fn brief(text: &str, chars_max: usize) -> String {
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    match text.chars().nth(chars_max) {
        Some(_) => text.chars().take(chars_max - 1).chain(['…']).collect(),
        None => text,
    }
}
