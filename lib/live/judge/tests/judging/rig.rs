//! A gateway whose one upstream answers from a script.

use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use prism_gateway::{Caller, Config, Gateway, Setup};
use prism_judge::{Judge, Judged, Request};
use prism_ledger::Home;
use prism_provider::{Billing, Fault, Protocol, Response, Upstream};
use prism_receipt::{Keyring, check};
use serde_json::{Value, json};

pub const CODE: &str = "import math\n\ndef average(xs):\n    return sum(xs) / len(xs)\n";
pub const LINE: &str = "return sum(xs) / len(xs)";
pub const TWO: &str = "[judge]\nmodels = ['gpt-5.4', 'gemini-2.5-pro']\n";

#[derive(Clone)]
pub struct Asked {
    pub model: String,
    /// `control` for a control.
    pub lens: String,
    pub user: String,
}

/// It gives the answer. Its members `_model`, `_finish`, `_text` and `_hang` change the response.
type Script = dyn Fn(&Asked) -> Value + Send + Sync;

pub struct Scripted {
    provider: &'static str,
    script: Box<Script>,
    pub asked: Mutex<Vec<Asked>>,
}

impl Upstream for Scripted {
    fn speaks(&self, protocol: Protocol, _: &str) -> bool {
        protocol == Protocol::Chat
    }

    fn billing(&self, _: &str) -> Billing<'_> {
        Billing { provider: Some(self.provider), ..Billing::default() }
    }

    fn send(&self, request: prism_provider::Request) -> BoxFuture<'_, Result<Response, Fault>> {
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        let [system, user] = [0, 1].map(|at| body["messages"][at]["content"].as_str().unwrap());
        let lens = system.split_once("lens: ").unwrap().1.split_once('.').unwrap().0;
        let is_control = user.contains("total - amount") || user.contains("evening walks");
        let lens = if is_control { "control" } else { lens }.into();
        let asked = Asked { model: request.model, lens, user: user.into() };
        let answer = (self.script)(&asked);
        let text = answer["_text"].as_str().map_or(answer.to_string(), String::from);
        let body = json!({
            "model": answer["_model"].as_str().unwrap_or(&asked.model),
            "object": "chat.completion",
            "choices": [{
                "message": {"role": "assistant", "content": text},
                "finish_reason": answer["_finish"].as_str().unwrap_or("stop"),
            }],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        });
        self.asked.lock().unwrap().push(asked);
        Box::pin(async move {
            if answer["_hang"] == true {
                std::future::pending::<()>().await;
            }
            let body = stream::iter([Ok(body.to_string().into())]).boxed();
            Ok(Response { status: http::StatusCode::OK, headers: <_>::default(), body })
        })
    }
}

/// It quotes the longest line, and says what only this lens would say.
pub fn pass(asked: &Asked) -> Value {
    let lines = asked.user.split_once("BEGIN ARTIFACT").unwrap().1.lines();
    let quote = lines.filter_map(|it| Some(it.split_once("| ")?.1)).max_by_key(|it| it.len());
    let checked = format!("checked {}", asked.lens);
    json!({"outcome": "pass", "checked": checked, "quote": quote, "findings": [], "confidence": 90})
}

pub fn fail(asked: &Asked, quote: &str, severity: &str, evidence: &str) -> Value {
    let finding = json!({"line": 1, "quote": quote, "severity": severity, "evidence": evidence});
    with(pass(asked), json!({"outcome": "fail", "findings": [finding], "confidence": 0.8}))
}

pub fn with(mut answer: Value, more: Value) -> Value {
    answer.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    answer
}

/// It catches the controls, and leaves the rest to `script`.
pub fn able(script: impl Fn(&Asked) -> Value) -> impl Fn(&Asked) -> Value {
    move |asked| match &*asked.lens {
        "control" if asked.user.contains("walks") => {
            fail(asked, "slept longer", "major", "Longer.")
        }
        "control" => fail(asked, "total - amount", "critical", "It subtracts."),
        _ => script(asked),
    }
}

pub fn request(artifact: &str) -> Request {
    let (intent, family) = ("The average, or 0 for none.".into(), Some("anthropic".into()));
    Request { artifact: artifact.into(), intent, caller_family: family, ..Request::default() }
}

pub fn parts(
    config: &str,
    provider: &'static str,
    script: impl Fn(&Asked) -> Value + Send + Sync + 'static,
) -> (Setup, Arc<Judge>, Arc<Scripted>) {
    let upstream = Arc::new(Scripted { provider, script: Box::new(script), asked: <_>::default() });
    let setup = Setup::new(Config::parse(config).unwrap()).with_upstream("up", upstream.clone());
    let judge = Judge::new(Config::table(config, "judge").unwrap(), &setup.card).unwrap();
    (setup, judge, upstream)
}

pub struct Rig {
    pub folder: tempfile::TempDir,
    pub gateway: Arc<Gateway>,
    pub judge: Arc<Judge>,
    pub upstream: Arc<Scripted>,
}

impl Rig {
    pub fn new(config: &str, script: impl Fn(&Asked) -> Value + Send + Sync + 'static) -> Self {
        Rig::at("openai", config, script)
    }

    pub fn at(
        provider: &'static str,
        config: &str,
        script: impl Fn(&Asked) -> Value + Send + Sync + 'static,
    ) -> Self {
        let ((setup, judge, upstream), folder) =
            (parts(config, provider, script), tempfile::tempdir().unwrap());
        Rig {
            gateway: Gateway::open(setup, &Home::at(folder.path())).unwrap(),
            folder,
            judge,
            upstream,
        }
    }

    /// Whatever comes of it must have a sound receipt, and must replay.
    pub async fn judge(&self, request: Request) -> Judged {
        let judged =
            self.judge.judge(&self.gateway, Caller::new("acme", "x"), request).await.unwrap();
        let (home, line) = (&self.gateway.home, judged.receipt.to_string());
        let keys = Keyring::new(home.public_keys().unwrap());
        assert_eq!(check([line.as_bytes()], Some(&keys))[0].fault, None);
        let replay = prism_judge::replay(home, "acme", judged.receipt_id).unwrap();
        assert_eq!(json!(replay.derived), json!(judged.report), "{}", replay.detail);
        judged
    }

    pub async fn word(&self, request: Request) -> String {
        word(&self.judge(request).await)
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.upstream.asked.lock().unwrap().clone()
    }

    pub fn chain(&self) -> String {
        let files = self.gateway.chains("acme").unwrap();
        files.iter().map(|it| std::fs::read_to_string(&it.path).unwrap()).collect()
    }
}

/// The verdict or the reason, as the receipt has it.
pub fn word(judged: &Judged) -> String {
    let judgment = &judged.receipt["body"]["judgment"];
    judgment["reason"].as_str().or(judgment["verdict"].as_str()).unwrap().into()
}
