//! What every response is made of.

use bytes::Bytes;
use futures_util::stream;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, HeaderValue, StatusCode};
use prism_engine::wire::Device;
use prism_provider::{Body, Protocol, Response};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::trouble::{Result, Trouble};

/// The member `telemetry` of a response, or of a stream's last chunks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Telemetry {
    pub device: Device,
    pub device_name: String,
    pub fell_back: Option<String>,
    /// How long the call waited for the model to load.
    pub load_us: u64,
    /// From then to the first text, with any wait for a slot.
    pub first_token_us: Option<u64>,
    /// As the engine timed them.
    pub prompt_us: Option<u64>,
    pub decode_us: Option<u64>,
}

pub(crate) fn response(kind: &'static str, body: Body) -> Response {
    let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(kind))]);
    Response { status: StatusCode::OK, headers, body }
}

pub(crate) fn whole(json: String) -> Response {
    response("application/json", Box::pin(stream::iter([Ok(Bytes::from(json))])))
}

pub(crate) fn error(Trouble { status, code, message, retry_seconds }: Trouble) -> Response {
    let mut response = whole(Protocol::Chat.error(status, code, &message));
    response.headers.extend(retry_seconds.map(|it| (RETRY_AFTER, it.into())));
    Response { status, ..response }
}

/// A request's members, without those that are `null` or that change nothing in an answer.
pub(crate) fn members<T: DeserializeOwned>(body: &[u8], hints: &[&str]) -> Result<T> {
    let mut members: serde_json::Map<_, _> = serde_json::from_slice(body)
        .map_err(|why| Trouble::invalid(format!("the body is not a JSON object: {why}")))?;
    members.retain(|name, value| !value.is_null() && !hints.contains(&&**name));
    serde_path_to_error::deserialize(Value::Object(members)).map_err(|why| {
        let (path, why) = (why.path().to_string(), why.inner().to_string());
        Trouble::invalid(match why.starts_with("unknown field") {
            true => format!("a local model can't honour `{path}`"),
            false if path == "." => why,
            false => format!("`{path}`: {why}"),
        })
    })
}

pub(crate) fn random_word(length: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(length).collect()
}
