//! A Messages stream into a reply, and an error's body into its cause.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use http::{HeaderMap, StatusCode, header::RETRY_AFTER};
use prism_gateway::RECEIPT_COMMENT;
use prism_provider::sse::{Framer, data};
use serde_json::{Value, json};

use crate::{Block, Context, Delta, ProviderError, Reply, Trouble, abridged};

/// Far more than a model writes, and an end to a stream that has none.
const REPLY_BYTES_MAX: usize = 64 << 20;
const CAUSE_BYTES_MAX: usize = 2000;
const TOO_LONG: [&str; 4] =
    ["prompt is too long", "context length", "context window", "context size"];
const COUNTS: [&str; 4] =
    ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];

#[derive(Default)]
pub(super) struct Reading {
    /// Each block, and the JSON of its arguments so far.
    blocks: BTreeMap<u64, (Block, String)>,
    stop_reason: Option<String>,
    counts: [u64; COUNTS.len()],
    pub receipts: Vec<Vec<u8>>,
}

impl Reading {
    pub async fn read<E>(
        &mut self,
        mut body: impl Stream<Item = Result<Bytes, E>> + Unpin,
        context: &Context,
    ) -> Result<Reply, ProviderError> {
        let (mut framer, mut bytes) = (Framer::default(), 0);
        while let Some(Ok(chunk)) = body.next().await {
            bytes += chunk.len();
            if bytes > REPLY_BYTES_MAX || framer.push(&chunk).is_err() {
                return Err(ProviderError::lasting("the answer is over 64 MiB"));
            }
            while let Some(event) = framer.pop() {
                let lines = event.split(|byte| *byte == b'\n');
                let receipts =
                    lines.filter_map(|line| line.strip_prefix(RECEIPT_COMMENT.as_bytes()));
                self.receipts
                    .extend(receipts.filter_map(|it| BASE64_STANDARD.decode(it.trim_ascii()).ok()));
                let Some(data) = data(&event) else { continue };
                let event: Value = serde_json::from_slice(&data).map_err(|_| {
                    ProviderError::passing("the stream had an event that is not JSON")
                })?;
                match event["type"].as_str() {
                    Some("message_stop") => return Ok(self.reply()),
                    Some("error") => {
                        return Err(refusal(StatusCode::BAD_GATEWAY, &HeaderMap::new(), &data));
                    }
                    _ => self.take(event, context),
                }
            }
        }
        Err(ProviderError::passing("the stream was cut off before the answer ended"))
    }

    fn take(&mut self, mut event: Value, context: &Context) {
        let usage = event.get("usage").unwrap_or(&event["message"]["usage"]);
        for (count, name) in self.counts.iter_mut().zip(COUNTS) {
            *count = usage[name].as_u64().unwrap_or(0).max(*count);
        }
        self.stop_reason =
            event["delta"]["stop_reason"].as_str().map(String::from).or(self.stop_reason.take());
        let Some(index) = event["index"].as_u64() else { return };
        if let Some(Value::Object(mut block)) = event.get_mut("content_block").map(Value::take) {
            block.entry("signature").or_insert(json!(""));
            // A kind of block that no request of ours can bring is passed over.
            self.blocks.extend(
                serde_json::from_value(block.into()).map(|block| (index, (block, String::new()))),
            );
        }
        let piece = |name: &str| event["delta"][name].as_str().unwrap_or_default();
        let add = |to: &mut String, name, delta: fn(String) -> Delta| {
            to.push_str(piece(name));
            Some(piece(name))
                .filter(|it| !it.is_empty())
                .into_iter()
                .for_each(|it| context.delta(delta(it.into())));
        };
        match self.blocks.get_mut(&index) {
            Some((Block::Text { text }, _)) => add(text, "text", Delta::Text),
            Some((Block::Thinking { thinking, signature }, _)) => {
                add(thinking, "thinking", Delta::Thinking);
                signature.push_str(piece("signature"));
            }
            Some((_, arguments)) => arguments.push_str(piece("partial_json")),
            None => {}
        }
    }

    fn reply(&mut self) -> Reply {
        let whole = |(mut block, arguments): (Block, String)| {
            if let Block::ToolUse(call) = &mut block
                && !arguments.trim().is_empty()
            {
                call.input = serde_json::from_str(&arguments).unwrap_or(arguments.into());
            }
            block
        };
        Reply {
            content: std::mem::take(&mut self.blocks).into_values().map(whole).collect(),
            stop_reason: self.stop_reason.take().unwrap_or("end_turn".into()),
            tokens: Some(self.counts.into_iter().fold(0, u64::saturating_add))
                .filter(|sum| *sum > self.counts[3]),
        }
    }
}

pub(super) fn refusal(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> ProviderError {
    let error = serde_json::from_slice::<Value>(body).unwrap_or_default();
    let message =
        error["error"]["message"].as_str().map(|it| abridged(it, CAUSE_BYTES_MAX).into_owned());
    let message = message.unwrap_or_else(|| format!("the provider answered {status}"));
    let wait = headers.get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
    let trouble = match status.as_u16() {
        408 | 429 | 500.. => Trouble::Passing(wait.map(Duration::from_secs)),
        413 => Trouble::TooLong,
        _ if TOO_LONG.iter().any(|words| message.contains(words)) => Trouble::TooLong,
        _ => Trouble::Lasting,
    };
    ProviderError { message, trouble }
}
