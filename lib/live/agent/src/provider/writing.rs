//! A request as Messages, which the gateway translates for the upstreams that speak Chat.

use bytes::Bytes;
use prism_provider::{Protocol, translate};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{Block, ProviderError, Request, Role};

/// What the models with no known limit all take.
const OUTPUT_TOKENS_USUAL: u64 = 8192;
const LONG_WRITERS: [&str; 6] = ["claude", "gpt-5", "gpt-6", "gemini", "o3", "o4"];

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    settings: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<Turn<'a>>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: Role,
    content: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Part<'a> {
    Plain(&'a Block),
    /// The provider caches all up to here, which the next round starts with.
    Marked {
        #[serde(flatten)]
        block: &'a Block,
        cache_control: Value,
    },
}

pub(super) fn body(request: &Request) -> Result<Bytes, ProviderError> {
    let (mut settings, mark) = (settings(request)?, json!({"type": "ephemeral"}));
    if !request.system.is_empty() {
        settings.insert(
            "system".into(),
            json!([{"type": "text", "text": request.system, "cache_control": mark}]),
        );
    }
    let choice = request.required_tool.iter().map(|name| json!({"type": "tool", "name": name}));
    settings.extend(choice.map(|choice| ("tool_choice".into(), choice)));
    let tools = request.tools.iter();
    let tools = tools.map(|it| Tool {
        name: &it.name,
        description: &it.description,
        input_schema: &it.schema,
    });
    let turns = request.messages.chunk_by(|a, b| a.role == b.role).map(|messages| Turn {
        role: messages[0].role,
        content: messages.iter().flat_map(|it| &it.content).map(Part::Plain).collect(),
    });
    let mut messages = Vec::from_iter(turns);
    if let Some(last) = messages.last_mut().and_then(|turn| turn.content.last_mut())
        && let Part::Plain(block) = *last
    {
        *last = Part::Marked { block, cache_control: mark };
    }
    let body = serde_json::to_vec(&Body { settings, tools: tools.collect(), messages });
    body.map(Bytes::from).map_err(ProviderError::lasting)
}

/// Translation knows how each Claude takes an effort, and how much it can write.
fn settings(
    Request { model, reasoning, .. }: &Request,
) -> Result<Map<String, Value>, ProviderError> {
    let limit = (!LONG_WRITERS.iter().any(|it| model.contains(it))).then_some(OUTPUT_TOKENS_USUAL);
    let chat = json!({
        "stream": true, "reasoning_effort": reasoning, "max_tokens": limit,
        "messages": [{"role": "user", "content": "."}],
    });
    let translated = translate::request(Protocol::Chat, chat.to_string().as_bytes(), model);
    let mut settings: Map<_, _> =
        serde_json::from_slice(&translated.map_err(ProviderError::lasting)?)
            .map_err(ProviderError::lasting)?;
    settings.remove("messages");
    Ok(settings)
}
