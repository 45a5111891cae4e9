#![allow(clippy::unwrap_used)]

mod branches;
mod guard;
mod protocols;
mod receipts;
mod runs;
mod stores;
mod tools;

use std::sync::Arc;

use futures_util::StreamExt;
use prism_agent::{Block, Class, Event, Message, Run, Tool, text_of, tool};
use serde::Deserialize;
use tokio::sync::Notify;

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Words {
    text: String,
}

fn echo(name: &str, class: Class) -> impl Tool + use<> {
    tool(name, class, "Say it back", |it: Words, _| async move { Ok(it.text) })
}

/// The tool `wait`, which tells `started` and ends when `go` is told.
fn waiting() -> (impl Tool, Arc<Notify>, Arc<Notify>) {
    let (started, go) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
    let both = (started.clone(), go.clone());
    let run = move |it: Words, _| {
        let (started, go) = both.clone();
        async move {
            started.notify_one();
            go.notified().await;
            Ok(it.text)
        }
    };
    (tool("wait", Class::ReadOnly, "Wait", run), started, go)
}

/// A line for each block.
fn lines(messages: &[Arc<Message>]) -> Vec<String> {
    let line = |block: &Block| match block {
        Block::ToolUse(call) => format!("call {} {}", call.name, call.input),
        Block::ToolResult { content, is_error, .. } => {
            format!("{} {}", if *is_error { "error" } else { "result" }, text_of(content))
        }
        Block::Thinking { thinking, .. } => format!("thinking {thinking}"),
        other => text_of(std::slice::from_ref(other)),
    };
    messages.iter().flat_map(|it| &it.content).map(line).collect()
}

async fn events(run: Run) -> Vec<Event> {
    run.map(|it| it.event).collect().await
}

fn kinds(events: &[Event]) -> Vec<String> {
    events
        .iter()
        .map(|it| serde_json::to_value(it).unwrap()["type"].as_str().unwrap().into())
        .collect()
}
