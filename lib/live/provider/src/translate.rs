//! Chat Completions and Messages, each put into the other's shape.
//!
//! `client` is the protocol that the client speaks; the upstream speaks its counterpart. A request
//! is read member by member, and whatever is left over is refused. Text is copied as it was
//! escaped, so a long prompt is never decoded, and schemas and arguments keep their spelling.
//!
//! ```
//! use prism_provider::{Protocol, translate};
//!
//! let chat = br#"{"max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}"#;
//! let messages = translate::request(Protocol::Chat, chat, "claude-opus-5")?;
//! assert!(messages.starts_with(br#"{"model":"claude-opus-5","max_tokens":9,"#));
//!
//! let two = br#"{"n": 2, "messages": [{"role": "user", "content": "Hi"}]}"#;
//! let refusal = translate::request(Protocol::Chat, two, "claude-opus-5").unwrap_err();
//! assert_eq!(refusal.to_string(), "`n` translates only at its default");
//! # Ok::<(), translate::Untranslatable>(())
//! ```

mod chat_client;
mod ids;
mod messages_client;
mod model;
mod read;
mod usage;
mod write;

use http::StatusCode;
pub use model::needs_responses;
use serde_json::Value;

use crate::Protocol;

/// The most that a stream may hold back: thinking to be signed, and tool calls waiting their turn.
const HELD_BYTES_MAX: usize = 16 << 20;
/// How Messages words a prompt that overflows the context, and Chat's code for the same.
const TOO_LONG: (&str, &str) = ("prompt is too long", "context_length_exceeded");

/// Names a member by its path, and says why. It never holds a member's value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Untranslatable(pub String);

/// `model` replaces the body's. A streaming Chat request always asks for usage.
pub fn request(client: Protocol, body: &[u8], model: &str) -> Result<Vec<u8>, Untranslatable> {
    let translate = match client {
        Protocol::Chat => chat_client::request,
        Protocol::Messages => messages_client::request,
        _ => return Err(no_counterpart()),
    };
    read::document(body, |request| Ok(translate(request, model)?.to_bytes(body.len())))
}

/// Translates the body of an upstream's 200.
pub fn response(client: Protocol, body: &[u8]) -> Result<Vec<u8>, Untranslatable> {
    let translate = match client {
        Protocol::Chat => chat_client::response,
        Protocol::Messages => messages_client::response,
        _ => return Err(no_counterpart()),
    };
    read::document(body, |reply| Ok(translate(reply)?.to_bytes(body.len())))
}

/// An upstream's error body, in the client's shape.
pub fn error(client: Protocol, status: StatusCode, body: &[u8]) -> String {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    // Gemini wraps its error in a list, and Bedrock and Mistral have no `error` member.
    let body = body.get(0).unwrap_or(&body);
    let error = body.get("error").unwrap_or(body);
    let unexplained = format!("the upstream answered {} and gave no reason", status.as_u16());
    let message = error["message"].as_str().or(error.as_str()).unwrap_or(&unexplained);
    let code = error["code"].as_str().or(error["type"].as_str()).unwrap_or("upstream_error");
    // Agents look for these to know when to shorten a conversation.
    let (words, word) = TOO_LONG;
    if message.starts_with(words) {
        client.error(status, word, message)
    } else if code == word {
        client.error(status, code, &format!("{words}: {message}"))
    } else {
        client.error(status, code, message)
    }
}

/// Translates one stream, an event at a time.
pub struct Events(Stream);

enum Stream {
    Chat(chat_client::Stream),
    Messages(messages_client::Stream),
    Ended,
    NoCounterpart,
}

impl Events {
    /// `wants_usage` is a Chat client's `stream_options.include_usage`.
    pub fn new(client: Protocol, wants_usage: bool) -> Self {
        Self(match client {
            Protocol::Chat => Stream::Chat(chat_client::Stream::new(wants_usage)),
            Protocol::Messages => Stream::Messages(messages_client::Stream::default()),
            _ => Stream::NoCounterpart,
        })
    }

    /// `data` is the data of one upstream event (`[DONE]` included). Appends whole SSE events to
    /// `out`, and nothing if it fails. For the upstream's terminal event, the last event appended
    /// is the client's terminal one; whatever follows that is passed over.
    pub fn push(&mut self, data: &[u8], out: &mut Vec<u8>) -> Result<(), Untranslatable> {
        let before = out.len();
        let ended = match (&mut self.0, data.trim_ascii()) {
            (Stream::NoCounterpart, _) => Err(no_counterpart()),
            (Stream::Ended, _) | (_, b"") => Ok(false),
            (Stream::Chat(stream), _) => read::document(data, |event| stream.push(event, out)),
            (Stream::Messages(stream), b"[DONE]") => stream.end(out).map(|()| true),
            (Stream::Messages(stream), _) => {
                read::document(data, |chunk| stream.push(chunk, out)).map(|()| false)
            }
        };
        if ended.inspect_err(|_| out.truncate(before))? {
            self.0 = Stream::Ended;
        }
        Ok(())
    }
}

fn no_counterpart() -> Untranslatable {
    Untranslatable("only Chat Completions and Messages are translated".into())
}
