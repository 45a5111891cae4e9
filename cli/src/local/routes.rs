//! The router's `/v1/status` and `/v1/unload`.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::{Method, Response, StatusCode};
use prism_gateway::Refusal;
use prism_router::{Asked, Bytes, Mount};
use prism_runtime::Local;
use serde_json::{Value, json};

pub struct Routes(pub Arc<Local>);

#[derive(Default, serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Unload {
    model: Option<String>,
}

impl Mount for Routes {
    fn takes(&self, method: &Method, path: &str) -> bool {
        matches!((method, path), (&Method::GET, "/status") | (&Method::POST, "/unload"))
    }

    fn answer(&self, asked: Asked) -> BoxFuture<'_, Result<Response<Bytes>, Refusal>> {
        Box::pin(async move {
            let body = match &*asked.path {
                _ if !asked.is_operator => {
                    let why = "only a client with `metrics = true` may see or unload the models";
                    return Err(Refusal::new(StatusCode::FORBIDDEN, "not_allowed", why));
                }
                "/status" => {
                    let gpus = tokio::task::spawn_blocking(|| prism_models::gpus().ok()).await;
                    json!({"loaded": self.0.status(), "gpus": gpus.ok().flatten()})
                }
                _ => {
                    let body = Some(&asked.body[..]).filter(|it| !it.is_empty()).unwrap_or(b"{}");
                    let Unload { model } = serde_json::from_slice(body).map_err(|why| {
                        Refusal::new(StatusCode::BAD_REQUEST, "invalid_request", why.to_string())
                    })?;
                    json!({"unloaded": self.0.unload(model.as_deref()).await})
                }
            };
            Ok(Response::new(body.to_string().into()))
        })
    }

    fn paths(&self) -> Value {
        let operation = |id, summary, answer| {
            let responses = json!({
                "200": {"description": answer}, "403": {"description": "The client is no operator."},
            });
            json!({"operationId": id, "summary": summary, "responses": responses})
        };
        let unload =
            "Unload the local model that `model` names, or all, once their calls are over.";
        json!({
            "/v1/status": {"get": operation("status", "The local models in memory.", "`loaded` and `gpus`.")},
            "/v1/unload": {"post": operation("unload", unload, "`unloaded`: their names.")},
        })
    }
}
