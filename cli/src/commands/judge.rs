use std::io::Read;
use std::path::{Path, PathBuf};

use prism_judge::{ARTIFACT_BYTES_MAX, ArtifactType, Lenses, Reason, Request, Verdict};
use prism_ledger::At;
use prism_receipt::LINE_BYTES_MAX;
use prism_report::terminal::Page;
use prism_router::LOCAL_ORG;

use crate::failure::{Exit, Failure, Outcome};
use crate::judging::{Verifiers, page};
use crate::output::Output;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("caller").required(true).multiple(true))]
pub struct Args {
    /// The artifact; - is standard input
    file: PathBuf,
    /// What it is meant to do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    intent: String,
    /// What it is
    #[arg(long = "type", value_name = "TYPE", default_value = "code")]
    kind: Type,
    /// The lineage of the model that made it: anthropic, openai, google, meta, …
    #[arg(long, value_name = "NAME", group = "caller")]
    caller_family: Option<String>,
    /// The model that made it
    #[arg(long, value_name = "NAME", group = "caller")]
    caller_model: Option<String>,
    /// The receipt of the call that made it, which proves the family: its id, a file or itself
    #[arg(long, value_name = "RECEIPT", group = "caller")]
    caller_receipt: Option<String>,
    /// At least three of contract_completeness, cross_boundary, invariant and groundedness
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    lenses: Vec<String>,
    /// The time allowed for the whole verdict [default: 120000]
    #[arg(long, value_name = "MS")]
    max_latency_ms: Option<u64>,
    /// Exit 0 for accept, 10 for revise, 20 for refuse and 30 for escalate
    #[arg(long)]
    gate: bool,
    #[command(flatten)]
    verifiers: Verifiers,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Type {
    Code,
    #[value(name = "tool_call", alias = "tool-call")]
    ToolCall,
    Citations,
}

impl Args {
    pub fn run(self) -> Outcome {
        let receipt = self.caller_receipt.map(|it| match Path::new(&it) {
            file if file.is_file() => prism_ledger::read_text(file, LINE_BYTES_MAX as u64),
            _ => Ok(it),
        });
        let request = Request {
            artifact: artifact(&self.file)?,
            intent: self.intent,
            artifact_type: match self.kind {
                Type::Code => ArtifactType::Code,
                Type::ToolCall => ArtifactType::ToolCall,
                Type::Citations => ArtifactType::Citations,
            },
            caller_family: self.caller_family,
            caller_model: self.caller_model,
            caller_receipt: receipt.transpose()?,
            lenses: Some(self.lenses)
                .filter(|it| !it.is_empty() && *it != ["auto"])
                .map(Lenses::Named),
            max_latency_ms: self.max_latency_ms,
        };
        let judged = self.verifiers.judge_once(LOCAL_ORG, request)?;
        let (report, id) = (&judged.report, judged.receipt_id.to_string());
        self.output.print(&judged, || {
            let mut page = Page::default();
            page::verdict(&mut page, report);
            if !judged.stored {
                page.text(2, "Its inputs could not be stored, so it can't be replayed.");
            }
            page.next(&["why", "replay"].map(|command| vec![command.into(), id.clone()]));
            page.into()
        })?;
        Ok(match (report.verdict, report.error.as_ref().map(|it| it.reason)) {
            (_, Some(Reason::InvalidArtifact | Reason::InvalidRequest)) => Exit::CouldNotRun,
            (None, _) => Exit::Failed,
            (Some(Verdict::Revise), _) if self.gate => Exit::Revise,
            (Some(Verdict::Refuse), _) if self.gate => Exit::Refuse,
            (Some(Verdict::Escalate), _) if self.gate => Exit::Escalate,
            (Some(_), _) => Exit::Holds,
        })
    }
}

/// It reads one byte past the limit, which is enough for the judge to refuse it.
fn artifact(file: &Path) -> Outcome<String> {
    let (mut bytes, limit) = (Vec::new(), ARTIFACT_BYTES_MAX as u64 + 1);
    prism_ledger::open(file).and_then(|it| it.take(limit).read_to_end(&mut bytes)).at(file)?;
    if bytes.len() > ARTIFACT_BYTES_MAX {
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    String::from_utf8(bytes).map_err(|_| {
        Failure::new(format!("{}: it is not UTF-8 text", file.display())).hint("save it as UTF-8")
    })
}
