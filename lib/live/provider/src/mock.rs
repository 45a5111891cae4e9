//! An upstream that needs no network and no key, and says in each answer what it is.

mod answer;
mod chat;
mod embeddings;
mod messages;
mod responses;

use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

use bytes::Bytes;
use futures_util::future::{self, BoxFuture};
use futures_util::stream;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, StatusCode};
use serde_json::{Value, json};

use self::answer::Answer;
use crate::{Billing, Fault, Protocol, Request, Response, Shelf, Upstream};

/// The same request always gets the same answer and usage, under a new id.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mock;

impl Upstream for Mock {
    fn speaks(&self, _: Protocol, _: &str) -> bool {
        true
    }

    fn billing(&self, _: &str) -> Billing<'_> {
        Billing { is_mock: true, ..Billing::default() }
    }

    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Fault>> {
        let response = respond(&request).unwrap_or_else(|why| {
            let status = StatusCode::BAD_REQUEST;
            let error = request.protocol.error(status, "invalid_request", why);
            response(status, "application/json", vec![error])
        });
        Box::pin(future::ready(Ok(response)))
    }
}

/// The mock, with another upstream's protocols, prices and place. It sends that one nothing.
pub struct StandIn(pub std::sync::Arc<dyn Upstream>);

impl Upstream for StandIn {
    fn speaks(&self, protocol: Protocol, model: &str) -> bool {
        self.0.speaks(protocol, model)
    }

    fn billing(&self, model: &str) -> Billing<'_> {
        Billing { is_mock: true, ..self.0.billing(model) }
    }

    fn shelf(&self) -> Option<&dyn Shelf> {
        self.0.shelf()
    }

    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Fault>> {
        Mock.send(request)
    }
}

fn respond(request: &Request) -> Result<Response, &'static str> {
    let body: Value = serde_json::from_slice(&request.body).map_err(|_| "the body is not JSON")?;
    let answer = || Answer::to(&body, request);
    let whole = |it: Value| response(StatusCode::OK, "application/json", vec![it.to_string()]);
    let events = |events| response(StatusCode::OK, "text/event-stream", events);
    Ok(match (request.protocol, request.stream) {
        (Protocol::Chat, false) => whole(chat::whole(&answer()?)),
        (Protocol::Chat, true) => events(chat::events(&answer()?, &body)),
        (Protocol::Responses, false) => whole(responses::whole(&answer()?)),
        (Protocol::Responses, true) => events(responses::events(&answer()?)),
        (Protocol::Messages, false) => whole(messages::whole(&answer()?)),
        (Protocol::Messages, true) => events(messages::events(&answer()?)),
        (Protocol::CountTokens, _) => whole(json!({"input_tokens": answer()?.input_tokens})),
        (Protocol::Embeddings, _) => whole(embeddings::whole(&body, &request.model)?),
    })
}

fn response(status: StatusCode, kind: &'static str, chunks: Vec<String>) -> Response {
    let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(kind))]);
    let chunks = chunks.into_iter().map(|chunk| Ok(Bytes::from(chunk)));
    Response { status, headers, body: Box::pin(stream::iter(chunks)) }
}

/// An event whose name is its `type`.
fn named(event: Value) -> String {
    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
}

/// Unique across processes too: receipts that share a response's id count as one call.
fn unique() -> String {
    let random = RandomState::new();
    format!("mock{:016x}{:016x}", random.hash_one(0), random.hash_one(1))
}

fn now_s() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs())
}
