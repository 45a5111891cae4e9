//! The judge's members of the router's OpenAPI description.

use serde_json::{Value, json};

use crate::Request;

pub(super) fn paths() -> Value {
    let body = |kind: &str, schema: Value| json!({kind: {"schema": schema}});
    let answer = |description: &str| json!({"description": description, "content": body("application/json", json!({"type": "object"}))});
    let problem = |description: &str| {
        let schema =
            json!({"type": "object", "required": ["status", "reason", "detail", "retryable"]});
        json!({"description": description, "content": body("application/problem+json", schema)})
    };
    let mut request = schemars::schema_for!(Request);
    request.remove("$schema");
    let id = json!([{"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}]);
    let unknown = problem("No verdict of the caller's org has that id.");
    json!({
        "/v1/verify": {"post": {
            "operationId": "verify",
            "summary": "Have models of another family judge an artifact.",
            "parameters": [{"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}}],
            "requestBody": {"required": true, "content": body("application/json", request.into())},
            "responses": {
                "200": answer("The `verdict`, its findings and its `receipt`."),
                "400": problem("The body is not a JSON object."),
                "409": problem("The request with that key is still being judged."),
                "413": problem("The artifact is over the limit."),
                "422": problem("It can't be judged as it is, the lenses collapsed, or the key was used for another body."),
                "503": problem("Too few independent lenses answered, or the time or the budget ran out."),
            },
        }},
        "/v1/replay/{id}": {
            "get": {
                "operationId": "replay",
                "summary": "Derive a verdict again from its stored inputs, with no model.",
                "parameters": id,
                "responses": {"200": answer("`state`: reproduced, gone, unsupported or tampered."), "404": unknown},
            },
            "delete": {
                "operationId": "forget",
                "summary": "Delete a verdict's stored inputs. Its receipt stays.",
                "parameters": id,
                "responses": {"200": answer("`forgotten`: whether there were any."), "404": unknown},
            },
        },
        "/v1/verify-receipt": {"post": {
            "operationId": "verifyReceipt",
            "summary": "Check one receipt against the router's present keys.",
            "requestBody": {"required": true, "content": body("application/json", json!({"type": "object"}))},
            "responses": {"200": answer("`signature_valid`, and a `detail` if it isn't.")},
        }},
    })
}
