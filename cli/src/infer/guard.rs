//! Lets through only a well-formed call to a tool that the caller advertised.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const NO_TOOL: &str = "NO_TOOL";
/// No honest call is longer.
const DRAFT_BYTES_MAX: usize = 32_000;
const OPENERS: [&str; 2] = ["<|tool_call|>", "<tool_call>"];
const CLOSERS: [&str; 4] =
    ["<|tool_call_end|>", "<|/tool_call|>", "</|tool_call|>", "</tool_call>"];

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Advertised {
    Named(String),
    Described {
        name: String,
        #[serde(default)]
        description: String,
        #[serde(alias = "inputSchema")]
        parameters: Option<Map<String, Value>>,
    },
}

#[derive(Deserialize, Serialize)]
pub struct Call {
    name: String,
    #[serde(default, alias = "parameters")]
    arguments: Map<String, Value>,
}

#[derive(Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Guarded {
    PlainText,
    Preserved { call: Call },
    Suppressed { reason: &'static str },
}

impl Guarded {
    /// What takes the draft's place.
    pub fn text(&self) -> Option<String> {
        match self {
            Guarded::PlainText => None,
            // No argument can close the tag.
            Guarded::Preserved { call } => Some(format!(
                "<tool_call>{}</tool_call>",
                json!(call).to_string().replace('<', "\\u003c")
            )),
            Guarded::Suppressed { .. } => Some(NO_TOOL.into()),
        }
    }
}

pub fn instructions(tools: &[Advertised]) -> String {
    format!(
        "The tools: {}\nTo use one, answer only <tool_call>{{\"name\": \"…\", \"arguments\": {{…}}}}</tool_call>. \
         If none fits, answer {NO_TOOL}.",
        json!(tools)
    )
}

pub fn check(draft: &str, tools: &[Advertised]) -> Guarded {
    let suppressed = |reason| Guarded::Suppressed { reason };
    let opened = OPENERS.iter().filter_map(|it| Some(draft.find(it)? + it.len())).min();
    let bare = draft.trim().trim_start_matches("```json").trim_matches('`').trim();
    let written = match opened {
        Some(at) => &draft[at..],
        None if bare.starts_with(['{', '[']) => bare,
        None if draft.contains("tool_call") => return suppressed("malformed_tool_call"),
        None => return Guarded::PlainText,
    };
    let mut values = serde_json::Deserializer::from_str(written).into_iter::<Map<String, Value>>();
    let call = values.next().and_then(|it| Call::deserialize(Value::Object(it.ok()?)).ok());
    let rest = written[values.byte_offset()..].trim();
    let is_whole = draft.len() <= DRAFT_BYTES_MAX && (rest.is_empty() || CLOSERS.contains(&rest));
    let Some(call) = call.filter(|_| is_whole) else { return suppressed("malformed_tool_call") };
    let schema = tools.iter().find_map(|tool| match tool {
        Advertised::Named(name) => (*name == call.name).then_some(None),
        Advertised::Described { name, parameters, .. } => {
            (*name == call.name).then_some(parameters.as_ref())
        }
    });
    let fits = |schema| {
        jsonschema::validator_for(&json!(schema))
            .is_ok_and(|it| it.is_valid(&json!(call.arguments)))
    };
    match schema {
        None => suppressed("unadvertised_tool"),
        Some(Some(schema)) if !fits(schema) => suppressed("invalid_arguments"),
        Some(_) => Guarded::Preserved { call },
    }
}
