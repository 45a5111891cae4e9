//! The judge's tools. Neither reads a file of the user's.

use std::sync::{Arc, OnceLock};

use prism_agent::{Block, Class, Output, Tool, ToolError, tool};
use prism_judge::{Request, State};
use prism_receipt::ReceiptId;
use prism_router::LOCAL_ORG;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::failure::{Failure, Outcome};
use crate::judging::{Court, Verifiers};
use crate::state;

const VERIFY: &str = "Has models of another family judge code, a tool call or citations against \
an intent. Gives accept, revise, refuse or escalate, with findings and a signed receipt. Say which \
family you are, or give your call's receipt. It sends the artifact to those models, and costs money.";
const REPLAY: &str =
    "Checks a verdict's stored inputs against its receipt, and derives it again with no model.";

/// It opens at the first verdict, so that a server with no upstream still has its other tools.
static COURT: OnceLock<Court> = OnceLock::new();

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Replay {
    /// The id of the verdict's receipt (rcp_…).
    receipt_id: String,
}

pub fn all() -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(tool("verify", Class::Mutating, VERIFY, async |it: Request, _| {
            told(verify(it).await)
        })),
        Arc::new(tool("replay", Class::ReadOnly, REPLAY, async |it: Replay, _| {
            told(replay(it).await)
        })),
    ]
}

/// Verdicts that the client left behind get their receipts.
pub async fn close() {
    if let Some(court) = COURT.get() {
        court.close().await;
    }
}

fn told(outcome: Outcome<(Value, bool)>) -> Result<Output, ToolError> {
    let (value, is_error) = outcome.map_err(|why| ToolError::from(why.to_string()))?;
    Ok(Output { is_error, ..Block::Data { value }.into() })
}

async fn verify(request: Request) -> Outcome<(Value, bool)> {
    let court = match COURT.get() {
        Some(court) => court,
        None => Verifiers::usual().open().map(|court| COURT.get_or_init(|| court))?,
    };
    let judged = court.judge(LOCAL_ORG, request).await?;
    Ok((json!(judged), judged.report.error.is_some()))
}

async fn replay(Replay { receipt_id }: Replay) -> Outcome<(Value, bool)> {
    let id = ReceiptId::from_typed(&receipt_id)
        .map_err(|_| Failure::new("that is not a whole receipt id"))?;
    let home = state::home()?;
    let replay = tokio::task::spawn_blocking(move || prism_judge::replay(&home, LOCAL_ORG, id));
    let replay = replay.await.map_err(Failure::new)??;
    Ok((json!(replay), replay.state != State::Reproduced))
}
