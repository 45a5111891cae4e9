//! A server's tools as providers accept them. One that they refused would fail every model call.

use std::collections::HashSet;

use prism_agent::Spec;
use rmcp::model::{JsonObject, Tool};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::plan::Plan;

/// The limit of OpenAI and of Bedrock.
const NAME_BYTES_MAX: usize = 64;
/// These two are paid for in every call of the model.
const DESCRIPTION_BYTES_MAX: usize = 4 << 10;
const SCHEMA_BYTES_MAX: usize = 32 << 10;
/// Providers refuse these at a schema's top, and the last means something else without them.
const NOT_AT_THE_TOP: [&str; 8] =
    ["$ref", "allOf", "anyOf", "const", "enum", "not", "oneOf", "unevaluatedProperties"];

pub(super) fn is_legal(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-".contains(character)
}

/// Each with the name that its server knows it by.
pub(super) fn specs(plan: &Plan, mut tools: Vec<Tool>) -> Vec<(String, Spec)> {
    let prefix = format!("mcp__{}__", plan.name);
    let mut taken = HashSet::new();
    tools.retain(|tool| taken.insert(tool.name.to_string()));
    let spec = |tool: Tool| {
        let name =
            prefix.clone() + &fit_name(&tool.name, NAME_BYTES_MAX - prefix.len(), &mut taken);
        let said = tool.description.as_deref().or(tool.title.as_deref()).unwrap_or_default().trim();
        let mut description = match said {
            "" => format!("A tool of the MCP server `{}`.", plan.name),
            said => plan.secrets.within(said, DESCRIPTION_BYTES_MAX),
        };
        let (schema, is_whole) = fit_schema(&tool.input_schema);
        if !is_whole {
            let whole = Value::from((*tool.input_schema).clone()).to_string();
            description += "\n\nThe arguments must fit this schema: ";
            description += &plan.secrets.within(&whole, DESCRIPTION_BYTES_MAX);
        }
        (tool.name.into_owned(), Spec { name, description, class: plan.class, schema })
    };
    tools.into_iter().map(spec).collect()
}

/// A hash, not a count, so that a permission rule still means the same tool when others are added.
fn fit_name(name: &str, room: usize, taken: &mut HashSet<String>) -> String {
    if (1..=room).contains(&name.len()) && name.chars().all(is_legal) {
        return name.into();
    }
    let mut hash = Sha256::digest(name);
    loop {
        let ending = format!("_{}", const_hex::encode(&hash[..4]));
        let stem = name.chars().map(|it| if is_legal(it) { it } else { '_' });
        let fitted = String::from_iter(stem.take(room - ending.len())) + &ending;
        if taken.insert(fitted.clone()) {
            return fitted;
        }
        hash = Sha256::digest(hash);
    }
}

/// And whether it still says all that it did. The server checks the arguments in any case.
fn fit_schema(given: &JsonObject) -> (Value, bool) {
    let mut schema = given.clone();
    let is_whole = !NOT_AT_THE_TOP.iter().any(|name| schema.contains_key(*name));
    schema.retain(|name, _| name != "$schema" && !NOT_AT_THE_TOP.contains(&name.as_str()));
    schema.insert("type".into(), "object".into());
    schema.entry("properties").or_insert(json!({}));
    let schema = Value::from(schema);
    match schema.to_string().len() <= SCHEMA_BYTES_MAX && jsonschema::validator_for(&schema).is_ok()
    {
        true => (schema, is_whole),
        false => (json!({"type": "object", "properties": {}}), false),
    }
}
