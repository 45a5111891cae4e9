//! The calls that Claude Code makes outside a conversation, such as to compact it.
//!
//! Each is a run of lines linked by `parentUuid`, from what was sent to what came. Runs interleave.

use std::path::Path;

use prism_meter::Metered;
use prism_receipt::Time;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{LineReader, Seen};

/// Past this, the oldest call that was never answered is forgotten.
const OPEN_MAX: usize = 64;

pub fn is_log(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().ends_with(".jsonl.record"))
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Reader {
    open: Vec<Open>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Open {
    /// The `uuid` of its latest line.
    last: String,
    model: Option<String>,
    t0: Option<Time>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    uuid: String,
    parent_uuid: Option<String>,
    timestamp: Option<String>,
    session_id: Option<String>,
    cwd: Option<String>,
    #[serde(borrow)]
    attachment: Option<Attachment<'a>>,
}

#[derive(Default, Deserialize)]
struct Attachment<'a> {
    sent: Option<Sent>,
    #[serde(borrow)]
    came: Option<Came<'a>>,
}

#[derive(Deserialize)]
struct Sent {
    model: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Came<'a> {
    request_id: Option<String>,
    is_aborted: Option<bool>,
    #[serde(borrow)]
    usage: Option<&'a RawValue>,
}

impl LineReader for Reader {
    fn line(&mut self, text: &[u8], calls: &mut Vec<Seen>) -> Result<(), String> {
        let text = String::from_utf8_lossy(text);
        let line: Line = serde_json::from_str(&text).map_err(super::unreadable)?;
        let time = line.timestamp.and_then(|text| text.parse::<Time>().ok());
        let run = self.open.iter().position(|open| Some(&open.last) == line.parent_uuid.as_ref());
        let run = run.map(|at| self.open.remove(at));
        let Attachment { sent, came } = line.attachment.unwrap_or_default();
        let run = sent.map(|sent| (sent.model, time)).or(run.map(|run| (run.model, run.t0)));
        let Some(came) = came else {
            self.open.extend(run.map(|(model, t0)| Open { last: line.uuid, model, t0 }));
            self.open.drain(..self.open.len().saturating_sub(OPEN_MAX));
            return Ok(());
        };
        let Some(usage) = came.usage else { return Ok(()) };
        let (model, t0) = run.unwrap_or_default();
        let t1 = time.ok_or("a call with no readable time")?;
        let provider = match &model {
            Some(model) if model.contains("anthropic.claude") => "aws",
            Some(model) if model.contains('@') => "vertex",
            _ => "anthropic",
        };
        let (parts, estimated) = super::meter(provider, usage.get())
            .map_err(|why| format!("its usage can't be read: {why}"))?;
        // The response's own id is not logged.
        let id = came.request_id.unwrap_or(line.uuid);
        let project = line.cwd.and_then(|folder| crate::project(&folder));
        let parts = parts.into_iter().filter(|part| !part.usage.is_empty());
        calls.extend(parts.map(|part| Seen {
            provider: provider.into(),
            metered: Metered {
                model: part.model.clone().or(model.clone()),
                upstream: Some(id.clone()),
                ..part
            },
            t0: t0.unwrap_or(t1),
            t1,
            session: line.session_id.clone(),
            tags: project.iter().map(|name| ("project", name.clone())).collect(),
            estimated,
            partial: came.is_aborted == Some(true),
            unfinished: false,
        }));
        Ok(())
    }
}
