//! What clients send.

use http::StatusCode;
use prism_gateway::Refusal;
use serde_json::Value;

use crate::{Request, brief, signed};

/// Where the nested form of a request keeps what the flat one has.
const NESTED: [(&str, &str, &str); 6] = [
    ("caller", "model_family", "caller_family"),
    ("caller", "model_id", "caller_model"),
    ("caller", "receipt", "caller_receipt"),
    ("budget", "max_latency_ms", "max_latency_ms"),
    ("artifact", "type", "artifact_type"),
    ("artifact", "content", "artifact"),
];

pub(super) fn request(body: &[u8]) -> Result<Request, Refusal> {
    let invalid = |status, why: serde_json::Error| {
        Refusal::new(status, "invalid_request", brief(&why.to_string(), 400))
    };
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let mut members: serde_json::Map<_, _> =
        serde_json::from_slice(body).map_err(|why| invalid(StatusCode::BAD_REQUEST, why))?;
    // These ask for what is done anyway.
    members.retain(|name, value| !value.is_null() && name != "reasoning_visibility");
    for nested in members.values_mut().filter_map(Value::as_object_mut) {
        nested.retain(|name, value| match &**name {
            "max_lenses" => value.as_u64().is_none_or(|most| most < 4),
            "spec_hash" | "model_id" => !value.is_null(),
            _ => true,
        });
    }
    members.retain(|name, value| name != "budget" || *value != serde_json::json!({}));
    for (outer, inner, flat) in NESTED {
        let Some(Value::Object(nested)) = members.get_mut(outer) else { continue };
        let value = nested.remove(inner);
        if nested.is_empty() {
            members.remove(outer);
        }
        members.extend(value.map(|value| (flat.into(), value)));
    }
    if let Some(receipt) = members.get_mut("caller_receipt").filter(|it| it.is_object()) {
        *receipt = receipt.to_string().into();
    }
    serde_json::from_value(members.into())
        .map_err(|why| invalid(StatusCode::UNPROCESSABLE_ENTITY, why))
}

/// The receipt itself, or `{"receipt": …}`. Its own text is checked, so a repeated name is seen.
pub(super) fn receipt(body: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(body);
    let wrapper: Value = serde_json::from_str(&text).unwrap_or_default();
    let inner = text.split_once(':').and_then(|(_, rest)| rest.trim_end().strip_suffix('}'));
    let among_others = wrapper["receipt"].to_string();
    signed::typed(match &wrapper["receipt"] {
        Value::Object(_) if wrapper.as_object().is_some_and(|it| it.len() > 1) => &among_others,
        Value::String(inner) => inner,
        Value::Object(_) => inner.unwrap_or_default(),
        _ => &text,
    })
}
