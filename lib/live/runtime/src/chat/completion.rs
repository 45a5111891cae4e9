//! An answer as OpenAI's SDKs read it: whole, or as a stream of chunks.

use std::time::Duration;

use futures_util::stream;
use prism_provider::{Protocol, Response};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::calls::Call;
use super::generation::{End, Step, Steps};
use super::parser::Delta;
use crate::reply::{self, random_word};
use crate::trouble::Result;

/// A long prompt, or a call that is held until it is whole, must not look like a stalled stream.
const SILENCE_MAX: Duration = Duration::from_secs(10);
/// Mistral's templates take no other length, and no other characters.
const CALL_ID_LENGTH: usize = 9;

pub(super) struct Completion {
    pub id: String,
    model: String,
    created: i64,
}

fn call(Call { name, arguments }: &Call) -> Value {
    let function = json!({"name": name, "arguments": arguments});
    json!({"id": random_word(CALL_ID_LENGTH), "type": "function", "function": function})
}

fn event(data: impl std::fmt::Display) -> String {
    format!("data: {data}\n\n")
}

/// `stop_reason` is vLLM's, and becomes the `stop_sequence` of Messages.
fn choice(member: &str, said: Value, end: Option<&End>) -> Value {
    let mut choice =
        json!({"index": 0, member: said, "finish_reason": end.map(|it| it.finish_reason)});
    if let Some(stop) = end.and_then(|it| it.stop.as_deref()) {
        choice["stop_reason"] = stop.into();
    }
    json!([choice])
}

impl Completion {
    pub fn new(model: &str) -> Self {
        let (id, created) =
            (format!("chatcmpl-{}", random_word(24)), prism_ledger::now().utc().timestamp());
        Completion { id, model: model.into(), created }
    }

    fn envelope(&self, object: &str, choices: Value, end: Option<&End>) -> Value {
        let Completion { id, model, created } = self;
        let mut body = json!({"id": id, "object": object, "created": created, "model": model, "choices": choices});
        end.into_iter().for_each(|end| body["telemetry"] = json!(end.telemetry));
        body
    }

    pub async fn whole(self, mut steps: Steps) -> Result<Response> {
        let mut all = Delta::default();
        let end = loop {
            match steps.next().await? {
                Step::Started => {}
                Step::Delta(Delta { reasoning, content }) => {
                    all.reasoning += &reasoning;
                    all.content += &content;
                }
                Step::End(end) => break end,
            }
        };
        let content = Some(all.content).filter(|it| !it.is_empty() || end.calls.is_empty());
        let mut message = json!({"role": "assistant", "content": content});
        if !all.reasoning.is_empty() {
            message["reasoning_content"] = all.reasoning.into();
        }
        if !end.calls.is_empty() {
            message["tool_calls"] = end.calls.iter().map(call).collect();
        }
        let mut body =
            self.envelope("chat.completion", choice("message", message, Some(&end)), Some(&end));
        body["usage"] = end.counts.usage();
        Ok(reply::whole(body.to_string()))
    }

    pub fn streamed(self, steps: Steps, wants_usage: bool) -> Response {
        let first = self.chunk(json!({"role": "assistant", "content": ""}), None);
        let rest = stream::unfold(Some((self, steps)), move |state| async move {
            let (this, mut steps) = state?;
            let (events, is_last) = match timeout(SILENCE_MAX, steps.next()).await {
                Err(_) | Ok(Ok(Step::Started)) => (": working\n\n".into(), false),
                Ok(Ok(Step::Delta(delta))) => (this.prose(delta), false),
                Ok(Ok(Step::End(end))) => (this.last(&end, wants_usage), true),
                Ok(Err(why)) => (Protocol::Chat.error_event(why.code, &why.message), true),
            };
            Some((Ok(events.into()), (!is_last).then_some((this, steps))))
        });
        let events = futures_util::StreamExt::chain(stream::iter([Ok(first.into())]), rest);
        reply::response("text/event-stream", Box::pin(events))
    }

    fn chunk(&self, delta: Value, end: Option<&End>) -> String {
        event(self.envelope("chat.completion.chunk", choice("delta", delta, end), end))
    }

    fn prose(&self, Delta { reasoning, content }: Delta) -> String {
        let parts = [("reasoning_content", reasoning), ("content", content)].into_iter();
        parts
            .filter(|it| !it.1.is_empty())
            .map(|(name, text)| self.chunk(json!({name: text}), None))
            .collect()
    }

    fn last(&self, end: &End, wants_usage: bool) -> String {
        let mut events = String::new();
        for (index, mut call) in end.calls.iter().map(call).enumerate() {
            call["index"] = index.into();
            events += &self.chunk(json!({"tool_calls": [call]}), None);
        }
        events += &self.chunk(json!({}), Some(end));
        if wants_usage {
            let mut chunk = self.envelope("chat.completion.chunk", json!([]), Some(end));
            chunk["usage"] = end.counts.usage();
            events += &event(chunk);
        }
        events + &event("[DONE]")
    }
}
