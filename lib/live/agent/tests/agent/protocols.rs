//! The three protocols, against the mock and against exchanges recorded from the providers.

use std::sync::{Arc, Mutex};

use futures_util::{StreamExt, future::BoxFuture, stream};
use prism_agent::*;
use prism_gateway::{Config, Gateway, Setup};
use prism_provider::{Billing, Fault, Mock, Protocol, Response, Upstream};
use serde_json::{Value, json};

use crate::{echo, lines};

/// It speaks only these, and answers with the streams that it was given, and then as the mock.
#[derive(Default)]
struct Speaker {
    protocols: Vec<Protocol>,
    streams: Mutex<Vec<String>>,
    seen: Mutex<Vec<(Protocol, Value)>>,
}

impl Upstream for Speaker {
    fn speaks(&self, protocol: Protocol, _: &str) -> bool {
        self.protocols.contains(&protocol)
    }

    fn billing(&self, model: &str) -> Billing<'_> {
        Mock.billing(model)
    }

    fn send(&self, request: prism_provider::Request) -> BoxFuture<'_, Result<Response, Fault>> {
        self.seen
            .lock()
            .unwrap()
            .push((request.protocol, serde_json::from_slice(&request.body).unwrap()));
        let Some(text) = self.streams.lock().unwrap().pop() else { return Mock.send(request) };
        let body = stream::iter([Ok(text.into())]).boxed();
        Box::pin(async {
            Ok(Response { status: http::StatusCode::OK, headers: <_>::default(), body })
        })
    }
}

async fn run(
    speaker: Speaker,
    model: &str,
    prompt: &str,
) -> (Outcome, Session, Vec<(Protocol, Value)>) {
    let (home, speaker) = (tempfile::tempdir().unwrap(), Arc::new(speaker));
    let setup = Setup::new(Config::default()).with_upstream("up", speaker.clone());
    let gateway = Gateway::open(setup, &prism_ledger::Home::at(home.path())).unwrap();
    let agent = Agent::builder(InProcess::new(gateway, "acme").unwrap(), model)
        .tool(echo("echo", Class::ReadOnly));
    let session = agent.build().unwrap().session();
    let outcome = session.run(prompt).await.unwrap();
    (outcome, session, speaker.seen.lock().unwrap().clone())
}

#[tokio::test]
async fn a_tool_loop_runs_in_each_models_own_protocol_or_in_the_one_that_is_served() {
    use Protocol::{Chat, Messages, Responses};
    for (model, served, used) in [
        ("claude-sonnet-4-5", &Protocol::ALL[..], Messages),
        ("gpt-5.6", &Protocol::ALL, Responses),
        ("qwen3", &Protocol::ALL, Chat),
        ("gpt-5.6", &[Chat], Chat),
        ("claude-sonnet-4-5", &[Chat], Chat),
        ("qwen3", &[Messages], Messages),
    ] {
        let speaker = Speaker { protocols: served.into(), ..Speaker::default() };
        let (outcome, session, seen) = run(speaker, model, r#"echo {"text": "pong"}"#).await;
        assert!(outcome.text.ends_with("The tool said: pong"), "{model}: {outcome:?}");
        assert_eq!(
            (Vec::from_iter(seen.iter().map(|it| it.0)), outcome.totals.delivered),
            (vec![used; 2], 2)
        );
        assert!(session.tokens().1, "{model}");
    }
}

#[tokio::test]
async fn encrypted_reasoning_goes_back_with_its_call_and_nothing_is_stored_at_the_provider() {
    let reasoning = json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm"}], "encrypted_content": "gAAA"});
    let call = json!({"type": "function_call", "call_id": "c1", "name": "echo", "arguments": r#"{"text":"x"}"#});
    let done =
        [&reasoning, &call].map(|item| json!({"type": "response.output_item.done", "item": item}));
    let events = done.into_iter().chain([json!({"type": "response.completed", "response": {}})]);
    let streams = Mutex::new(vec![events.map(|it| format!("data: {it}\n\n")).collect()]);
    let (_, session, seen) = run(
        Speaker { protocols: Protocol::ALL.into(), streams, ..<_>::default() },
        "gpt-5.6",
        "go",
    )
    .await;
    let result = json!({"type": "function_call_output", "call_id": "c1", "output": "x"});
    assert_eq!(seen[1].1["input"].as_array().unwrap()[1..], [reasoning, call, result]);
    assert_eq!(
        (&seen[1].1["store"], &*lines(&session.messages())[1]),
        (&json!(false), "thinking Hm")
    );
}

/// The text that a recording streams, by the plainest reading of each protocol.
fn streamed(recording: &str) -> String {
    let events = recording
        .lines()
        .filter_map(|it| serde_json::from_str::<Value>(it.strip_prefix("data:")?).ok());
    let text = |event: Value| match event["type"].as_str() {
        Some("response.output_text.delta") => event["delta"].as_str().map(String::from),
        Some(_) => event["delta"]["text"].as_str().map(String::from),
        None => event["choices"][0]["delta"]["content"].as_str().map(String::from),
    };
    events.filter_map(text).collect()
}

#[tokio::test]
#[ignore = "needs PRISM_CORPUS"]
async fn each_recorded_stream_gives_its_text_and_its_calls() {
    let (root, mut read) = (std::path::PathBuf::from(std::env::var_os("PRISM_CORPUS").unwrap()), 0);
    for folder in std::fs::read_dir(root.join("exchanges")).unwrap().map(|it| it.unwrap()) {
        let name = folder.file_name().into_string().unwrap();
        let Ok(recording) = std::fs::read_to_string(folder.path().join("response.sse")) else {
            continue;
        };
        let model = [("-messages-", "claude-sonnet-4-5"), ("-responses-", "gpt-5.6")]
            .into_iter()
            .find(|it| name.contains(it.0));
        let speaker = Speaker {
            protocols: Protocol::ALL.into(),
            streams: Mutex::new(vec![recording.clone()]),
            ..<_>::default()
        };
        let (outcome, session, _) = run(speaker, model.map_or("other", |it| it.1), "go").await;
        if name.ends_with("error") {
            assert!(outcome.totals.calls > outcome.totals.delivered, "{name}: {outcome:?}");
            continue;
        }
        let (answer, words) = (session.messages()[1].clone(), |text: String| {
            text.split_whitespace().collect::<String>()
        });
        assert_eq!(
            (words(answer.text()), outcome.totals.partial),
            (words(streamed(&recording)), 0),
            "{name}"
        );
        let has_call = [r#""type":"function_call""#, r#""tool_calls":[{"#]
            .iter()
            .any(|it| recording.contains(it));
        assert_eq!(answer.tool_calls().any(|it| it.input.is_object()), has_call, "{name}");
        read += 1;
    }
    assert!(read >= 20);
}
