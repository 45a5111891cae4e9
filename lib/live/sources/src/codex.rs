//! Codex, through `codex app-server`.
//!
//! The protocol names a response's id only in a thread that it has just made, and not in one that
//! it resumes. The thread's rollout always does, so receipts are made from that.

mod items;
mod policy;
mod server;

use std::collections::BTreeMap;
use std::path::PathBuf;

use prism_agent::{Delta, async_trait};
use prism_import::formats::codex::Reader;
use prism_receipt::Time;
use serde_json::{Value, json};
use server::Server;
pub use server::{limits, models, sign_in};

use crate::driver::{Driver, Prompt, Wanted};
use crate::logs::Logs;
use crate::process::Process;
use crate::turn::Turn;
use crate::{Result, Setup, text};

pub struct Codex {
    server: Server,
    id: String,
    reasoning: Option<String>,
    is_covered: bool,
    /// Its own and its sub-agents'.
    threads: BTreeMap<String, Thread>,
    logs: Logs<Reader>,
    /// The turn that the prompt began, and how it ended.
    own: (String, Option<Result<String>>),
    /// Tool calls in flight, since a question about one gives little more than its id.
    items: BTreeMap<String, Value>,
}

struct Thread {
    rollout: PathBuf,
    provider: String,
    model: String,
    /// The turn in flight.
    turn: Option<String>,
    /// Since when the model has been heard, with no counts yet.
    answering: Option<Time>,
    /// The output tokens of the last call: as the protocol has them, and as the rollout does.
    last: (Option<u64>, Option<u64>),
}

impl Thread {
    fn of(thread: &Value) -> Self {
        Thread {
            rollout: text(&thread["path"]).into(),
            provider: thread["modelProvider"].as_str().unwrap_or("openai").into(),
            model: thread["model"].as_str().unwrap_or("unknown").into(),
            turn: None,
            answering: None,
            last: (None, None),
        }
    }
}

impl Codex {
    pub async fn start(setup: &Setup, wanted: &Wanted) -> Result<Self> {
        let mut server = Server::start(setup).await?;
        let account = server.ask("account/read", json!({})).await?;
        if account["account"].is_null() && account["requiresOpenaiAuth"] == true {
            return Err("Codex is not signed in; `codex login` does that".into());
        }
        // A thread that starts with leave to write makes Codex trust the folder from then on.
        let mut settings = json!({
            "cwd": setup.workspace.root().to_string_lossy(), "model": wanted.model,
            "approvalPolicy": policy::ASKS, "approvalsReviewer": "user", "sandbox": "read-only",
        });
        if let Some(text) = &wanted.instructions {
            settings["developerInstructions"] = json!(text);
        }
        let method = wanted.conversation.as_ref().map_or("thread/start", |id| {
            (settings["threadId"], settings["excludeTurns"]) = (json!(id), json!(true));
            "thread/resume"
        });
        let opened = server.ask(method, settings).await?;
        let (id, thread) =
            (text(&opened["thread"]["id"]).to_owned(), Thread::of(&opened["thread"]));
        let is_covered =
            account["account"]["type"] == "chatgpt" && account["requiresOpenaiAuth"] == true;
        let (threads, reasoning) = ([(id.clone(), thread)].into(), wanted.reasoning.clone());
        let (logs, own, items) = Default::default();
        Ok(Codex { server, id, reasoning, is_covered, threads, logs, own, items })
    }

    async fn meet(&mut self, id: &str) -> Result<()> {
        if !self.threads.contains_key(id) {
            let read = self.server.ask("thread/read", json!({"threadId": id})).await?;
            self.threads.insert(id.into(), Thread::of(&read["thread"]));
        }
        Ok(())
    }

    fn hear(&mut self, method: &str, said: &Value, turn: &mut Turn) {
        let Some(thread) = self.threads.get_mut(text(&said["threadId"])) else { return };
        let (is_own, item) = (said["threadId"] == *self.id, &said["item"]);
        let (id, piece) = (text(&said["itemId"]), || text(&said["delta"]).to_owned());
        match method {
            "turn/started" => thread.turn = Some(text(&said["turn"]["id"]).into()),
            "turn/completed" => {
                let ended = &said["turn"];
                thread.turn = None;
                if ended["id"] == *self.own.0 {
                    let why =
                        ended["error"]["message"].as_str().unwrap_or("the turn was interrupted");
                    let is_whole = ended["status"] == "completed";
                    self.own.1 =
                        Some(if is_whole { Ok("end_turn".into()) } else { Err(why.into()) });
                }
            }
            "thread/tokenUsage/updated" if thread.turn.as_deref() == said["turnId"].as_str() => {
                let output = said["tokenUsage"]["last"]["outputTokens"].as_u64();
                thread.last.0 = output.filter(|it| *it > 0);
            }
            "item/agentMessage/delta" if is_own => turn.say(id, Delta::Text(piece())),
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" if is_own => {
                turn.say(&format!("{id}/{}", said["summaryIndex"]), Delta::Thinking(piece()))
            }
            "item/started" | "item/completed" if items::is_speech(item) => {
                thread.answering = (method == "item/started").then(prism_ledger::now);
                if is_own && method == "item/completed" {
                    turn.say_whole(text(&item["id"]), text(&item["text"]));
                }
            }
            "item/started" => _ = self.items.insert(text(&item["id"]).into(), item.clone()),
            "item/completed" => {
                self.items.remove(text(&item["id"]));
                items::finish(item, turn);
            }
            "item/commandExecution/outputDelta" => {
                self.items.get(id).and_then(items::used).iter().for_each(|it| turn.begin(&it.call))
            }
            _ => {}
        }
    }
}

#[async_trait]
impl Driver for Codex {
    fn conversation(&self) -> &str {
        &self.id
    }

    fn is_covered(&self) -> Option<bool> {
        Some(self.is_covered)
    }

    fn process(&mut self) -> &mut Process {
        &mut self.server.process
    }

    async fn send(&mut self, prompt: &Prompt, turn: &mut Turn) -> Result<()> {
        let images = prompt.image_urls().map(|(_, url)| json!({"type": "image", "url": url}));
        let input = Vec::from_iter(images.chain([json!({"type": "text", "text": prompt.text})]));
        let (approvals, sandbox) = policy::of(&self.server.home, &turn.context)?;
        let start = json!({
            "threadId": self.id, "input": input, "effort": self.reasoning,
            "approvalPolicy": approvals, "sandboxPolicy": {"type": sandbox},
        });
        let started = self.server.ask("turn/start", start).await?;
        self.own = (text(&started["turn"]["id"]).into(), None);
        Ok(())
    }

    async fn next(&mut self) -> Result<Value> {
        self.server.next().await
    }

    async fn handle(&mut self, message: Value, turn: &mut Turn) -> Result<()> {
        let (method, said) = (text(&message["method"]), &message["params"]);
        if let Some(id) = message.get("id").filter(|_| !method.is_empty()) {
            self.collect(turn);
            let answer = match items::answer(method, said, &self.items, turn).await {
                Some(result) => json!({"id": id, "result": result}),
                None => json!({"id": id, "error": {"code": -32601, "message": "not supported"}}),
            };
            return if turn.is_stopping() {
                Ok(())
            } else {
                self.server.process.send(answer).await
            };
        }
        if method == "turn/started" {
            self.meet(text(&said["threadId"])).await?;
        }
        self.hear(method, said, turn);
        // A sub-agent that is still at work needs the gate, and makes calls.
        if self.threads.values().all(|it| it.turn.is_none()) {
            turn.end = self.own.1.take();
        }
        Ok(())
    }

    async fn interrupt(&mut self) -> Result<()> {
        for (id, thread) in &self.threads {
            let Some(turn) = &thread.turn else { continue };
            self.server.tell("turn/interrupt", json!({"threadId": id, "turnId": turn})).await?;
        }
        Ok(())
    }

    fn collect(&mut self, turn: &mut Turn) -> bool {
        for thread in self.threads.values_mut() {
            for seen in self.logs.read(&thread.rollout) {
                thread.last.1 = seen.metered.usage.get("output").copied();
                if seen.t1 >= turn.began {
                    turn.report(seen);
                }
            }
        }
        self.threads.values().all(|it| it.last.0.is_none() || it.last.0 == it.last.1)
    }

    fn settle(&mut self, turn: &mut Turn) {
        for thread in self.threads.values_mut() {
            if let Some(t0) = thread.answering.take() {
                turn.report_cut_off(&thread.provider, &thread.model, t0);
            }
            if thread.last.0.take().is_some() && thread.last.1.is_none() {
                turn.context.receipt(Err("a call that Codex did not log".into()));
            }
        }
    }
}
