use std::sync::Arc;

use futures_util::stream;
use http::Method;
use prism_judge::Routes;
use prism_router::{Router, hash_of_key};
use serde_json::{Value, json};

use crate::rig::*;

struct Served {
    url: String,
    upstream: Arc<Scripted>,
    _folder: tempfile::TempDir,
}

async fn serve(script: impl Fn(&Asked) -> Value + Send + Sync + 'static) -> Served {
    let client =
        |org| format!("[clients.{org}]\norg = '{org}'\nkey_hash = '{}'\n", hash_of_key(org));
    let (setup, judge, upstream) =
        parts(&(client("acme") + &client("other") + TWO), "openai", script);
    let folder = tempfile::tempdir().unwrap();
    let (home, address) = (prism_ledger::Home::at(folder.path()), "127.0.0.1:0".parse().unwrap());
    let router =
        Router::bind_with(setup, &home, address, vec![Arc::new(Routes::new(judge))]).await.unwrap();
    let url = format!("http://{}", router.address());
    tokio::spawn(router.serve(stream::pending()));
    Served { url, upstream, _folder: folder }
}

impl Served {
    /// An org's name is its key too.
    async fn ask(&self, org: &str, route: &str, key: &str, body: impl ToString) -> (u16, Value) {
        let (method, path) = route.split_once(' ').unwrap();
        let client = prism_tools::client_builder().build().unwrap();
        let request =
            client.request(method.parse::<Method>().unwrap(), format!("{}{path}", self.url));
        let request =
            request.bearer_auth(org).header("idempotency-key", key).body(body.to_string());
        let response = request.send().await.unwrap();
        let is_problem = response.headers()["content-type"] == "application/problem+json";
        assert_eq!(is_problem, !response.status().is_success());
        (response.status().as_u16(), response.json().await.unwrap())
    }
}

#[tokio::test]
async fn a_verdict_is_replayed_checked_and_forgotten_only_by_its_org() {
    let served = serve(able(pass)).await;
    let nested = json!({
        "artifact": {"type": "code", "content": CODE}, "intent": "Average.", "lenses": "auto",
        "caller": {"model_family": "anthropic", "model_id": "x"}, "budget": {"max_latency_ms": 30000},
    });
    let (status, judged) = served.ask("acme", "POST /verify", "", nested).await;
    assert_eq!(
        (status, &judged["verdict"], &judged["confidence"]),
        (200, &json!("accept"), &json!(0.9))
    );
    assert_eq!(judged["receipt"]["body"]["tags"]["client"], "acme");
    let route = |method| format!("{method} /v1/replay/{}", judged["receipt_id"].as_str().unwrap());
    for method in ["GET", "DELETE"] {
        assert_eq!(served.ask("other", &route(method), "", "").await.0, 404);
        assert_eq!(served.ask("nobody", &route(method), "", "").await.0, 401);
    }
    assert_eq!(served.ask("acme", &route("GET"), "", "").await.1["state"], "reproduced");
    assert_eq!(served.ask("acme", &route("DELETE"), "", "").await.1["forgotten"], true);
    assert_eq!(served.ask("acme", &route("GET"), "", "").await.1["state"], "gone");
    let line = judged["receipt"].to_string();
    let repeated =
        line.replace(r#""verdict":"accept""#, r#""verdict":"refuse","verdict":"accept""#);
    for (line, is_valid) in
        [(line.clone(), true), (line.replace("google", "meta"), false), (repeated, false)]
    {
        for body in
            [format!(r#"{{"receipt": {line}}}"#), json!({"receipt": line}).to_string(), line]
        {
            let (_, checked) = served.ask("acme", "POST /verify-receipt", "", body).await;
            assert_eq!(checked["signature_valid"], is_valid);
        }
    }
    let described = served.ask("acme", "GET /openapi.json", "", "").await.1;
    assert!(described["paths"]["/v1/verify"]["post"].is_object());
}

#[tokio::test]
async fn an_idempotency_key_judges_once_for_each_org() {
    let (served, body) = (serve(able(pass)).await, json!(request(CODE)));
    let first = served.ask("acme", "POST /verify", "k", &body).await;
    assert_eq!(served.ask("acme", "POST /verify", "k", &body).await, first);
    assert_eq!(served.ask("acme", "POST /verify", "k", json!(request("x = 1"))).await.0, 422);
    assert_eq!(served.upstream.asked.lock().unwrap().len(), 6);
    assert_eq!(
        served.ask("other", "POST /verify", "k", &body).await.1["receipt"]["body"]["org"],
        "other"
    );
}

#[tokio::test]
async fn a_key_in_flight_conflicts_and_one_that_failed_is_free() {
    let served = serve(|_| json!({"_hang": true})).await;
    let body = with(json!(request(CODE)), json!({"max_latency_ms": 1000}));
    let ask = || served.ask("acme", "POST /verify", "k", &body);
    let (one, two) = tokio::join!(ask(), ask());
    assert_eq!([one.0.min(two.0), one.0.max(two.0)], [409, 503]);
    assert_eq!(ask().await.1["reason"], "BUDGET_EXCEEDED");
    assert_eq!(served.upstream.asked.lock().unwrap().len(), 12);
}

#[tokio::test]
async fn what_cannot_be_judged_is_a_problem() {
    let served = serve(able(pass)).await;
    for (body, status, reason, has_receipt) in [
        (json!(request(&"x".repeat(300_000))), 413, "INVALID_ARTIFACT", true),
        (json!(request("<think>")), 422, "STRIP_VERIFICATION_FAILED", true),
        (with(json!(request(CODE)), json!({"webhook": "x"})), 422, "INVALID_REQUEST", false),
        (json!([]), 400, "INVALID_REQUEST", false),
    ] {
        let (got, problem) = served.ask("acme", "POST /verify", "", body).await;
        assert_eq!(
            (got, &problem["status"], &problem["reason"]),
            (status, &json!(status), &json!(reason))
        );
        assert_eq!(problem["receipt"].is_object(), has_receipt);
    }
}
