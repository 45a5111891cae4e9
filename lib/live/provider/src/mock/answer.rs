//! What the mock says to a request, whatever the protocol.

use serde_json::{Map, Value, json};

use crate::{Protocol, Request};

/// About right for English.
const TOKEN_BYTES: usize = 4;
const ECHO_CHARS_MAX: usize = 60;
/// A schema may refer to itself, so only so many values are made up for one.
const SAMPLE_VALUES_MAX: usize = 200;

pub(super) struct Answer<'a> {
    pub id: String,
    pub created_s: u64,
    pub model: &'a str,
    /// The tool that it calls. `text` is then the arguments.
    pub tool: Option<&'a str>,
    pub text: String,
    /// The request's limit on output ended it.
    pub cut: bool,
    pub input_tokens: usize,
    pub output_tokens: usize,
}

impl<'a> Answer<'a> {
    pub fn to(body: &'a Value, request: &'a Request) -> Result<Self, &'static str> {
        let said = match request.protocol {
            Protocol::Responses => last_said(&body["input"]).ok_or("`input` is missing")?,
            _ => last_said(&body["messages"]).ok_or("`messages` is missing")?,
        };
        let reported = last_result(body);
        let spelt = spelt_call(body, said).filter(|_| reported.is_none());
        let tool = forced_tool(body).or(spelt.map(|it| it.0));
        let formats = ["/response_format/json_schema", "/text/format", "/output_config/format"];
        let schema = match tool {
            Some(tool) => Some(tool.get("input_schema").unwrap_or(&tool["parameters"])),
            None => formats.iter().find_map(|at| body.pointer(at)?.get("schema")),
        };
        let echo = |text: &str| {
            let echo: String = text.chars().take(ECHO_CHARS_MAX).collect();
            let more = if echo.len() < text.len() { "…" } else { "" };
            format!("{echo}{more}")
        };
        let mut text = match schema {
            _ if let Some((_, arguments)) = spelt.filter(|it| Some(it.0) == tool) => {
                arguments.into()
            }
            Some(Value::Null) => "{}".into(),
            Some(schema) => sample(schema, schema, &mut { SAMPLE_VALUES_MAX }).to_string(),
            None => {
                let (who, what) = reported.map_or(("You", said), |it| ("The tool", it));
                format!("Mock reply from Prism: no model was called. {who} said: {}", echo(what))
            }
        };
        let limits = ["max_completion_tokens", "max_output_tokens", "max_tokens"];
        let limit = limits.iter().find_map(|name| usize::try_from(body[name].as_u64()?).ok());
        let limit = limit.filter(|limit| *limit < tokens(text.len()));
        if let Some(limit) = limit {
            text.truncate(text.floor_char_boundary(limit * TOKEN_BYTES));
        }
        let prompt = ["system", "instructions", "messages", "input", "tools"];
        Ok(Answer {
            id: super::unique(),
            created_s: super::now_s(),
            model: &request.model,
            tool: tool.and_then(|tool| tool["name"].as_str()),
            cut: limit.is_some(),
            input_tokens: tokens(prompt.iter().map(|name| text_bytes(&body[name])).sum()),
            output_tokens: tokens(text.len()),
            text,
        })
    }

    /// The text as a stream has it.
    pub fn pieces(&self) -> impl Iterator<Item = &str> {
        self.text.split_inclusive([' ', ':'])
    }
}

pub(super) fn tokens(bytes: usize) -> usize {
    bytes.div_ceil(TOKEN_BYTES)
}

fn text_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(text_bytes).sum(),
        Value::Object(members) => members.values().map(text_bytes).sum(),
        _ => 0,
    }
}

fn text(content: &Value) -> Option<&str> {
    let in_parts = || content.as_array()?.iter().rev().find_map(|part| part["text"].as_str());
    content.as_str().or_else(in_parts)
}

fn function(it: &Value) -> &Value {
    it.get("function").unwrap_or(it)
}

/// What a tool gave, if the conversation ends with that.
fn last_result(body: &Value) -> Option<&str> {
    let last = body["messages"].as_array().or(body["input"].as_array())?.last()?;
    let last = last["content"]
        .as_array()
        .and_then(|parts| parts.last())
        .filter(|it| it["type"] == "tool_result")
        .unwrap_or(last);
    let is_result = last["role"] == "tool"
        || last["type"] == "tool_result"
        || last["type"] == "function_call_output";
    is_result.then(|| text(&last["content"]).or(last["output"].as_str()).unwrap_or_default())
}

/// A prompt such as `ls {"path": "src"}` calls that tool, if it is offered.
fn spelt_call<'a>(body: &'a Value, said: &'a str) -> Option<(&'a Value, &'a str)> {
    let (name, arguments) = said.trim().split_once(' ').filter(|it| it.1.starts_with('{'))?;
    let mut tools = body["tools"].as_array()?.iter().map(function);
    Some((tools.find(|tool| tool["name"] == name)?, arguments))
}

/// The user's last text, which may be empty. Absent if this is no conversation.
fn last_said(turns: &Value) -> Option<&str> {
    let Some(turns) = turns.as_array() else { return turns.as_str() };
    let mut users = turns.iter().rev().filter(|turn| turn["role"] == "user");
    Some(users.find_map(|turn| text(&turn["content"])).unwrap_or_default())
}

/// The definition of the tool that `tool_choice` names, or of the first if it demands any.
fn forced_tool(body: &Value) -> Option<&Value> {
    let choice = &body["tool_choice"];
    let mut tools = body["tools"].as_array()?.iter().map(function);
    match function(choice).get("name") {
        Some(name) => tools.find(|tool| tool["name"] == *name),
        None if choice == "required" || choice["type"] == "any" => {
            tools.find(|tool| tool["name"].is_string())
        }
        None => None,
    }
}

/// The least value that has the schema's types and required members.
fn sample(schema: &Value, root: &Value, left: &mut usize) -> Value {
    let Some(fewer) = left.checked_sub(1) else { return Value::Null };
    *left = fewer;
    let referred = schema["$ref"].as_str().and_then(|at| root.pointer(at.strip_prefix('#')?));
    let choices = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
    // Last, because that is where `null` stands, which ends a recursive type.
    if let Some(other) = referred.or_else(|| choices?.last()) {
        return sample(other, root, left);
    }
    if let Some(value) = schema.get("const").or(schema["enum"].get(0)) {
        return value.clone();
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("string") => json!("mock"),
        Some("integer" | "number") => schema.get("minimum").cloned().unwrap_or(json!(0)),
        Some("boolean") => json!(false),
        Some("array") => json!([]),
        Some("null") => Value::Null,
        _ => {
            let required = schema["required"].as_array().into_iter().flatten();
            let members = required.filter_map(Value::as_str).take(*left);
            let member =
                |name: &str| (name.into(), sample(&schema["properties"][name], root, left));
            Value::Object(members.map(member).collect::<Map<_, _>>())
        }
    }
}
