//! opencode, through `opencode serve`: alone of its protocols, it tells of sub-agents' calls.

mod cli;
mod heard;
mod server;
mod settings;
mod tools;

pub use cli::{models, sign_in};
use heard::{Heard, Message};
use prism_agent::{Delta, async_trait};
use serde_json::{Value, json};
use server::Server;
use tools::Rules;

use crate::driver::{Driver, Prompt, Wanted};
use crate::process::Process;
use crate::turn::Turn;
use crate::{Result, Setup, text};

pub struct Opencode {
    server: Server,
    id: String,
    /// What goes with every prompt.
    settings: Value,
    rules: Rules,
    heard: Heard,
}

impl Opencode {
    pub async fn start(setup: &Setup, wanted: &Wanted) -> Result<Self> {
        let mut settings = json!({});
        if let Some(model) = &wanted.model {
            let unqualified = || format!("opencode names a model as PROVIDER/MODEL, not {model}");
            let (provider, model) = model.split_once('/').ok_or_else(unqualified)?;
            settings["model"] = json!({"providerID": provider, "modelID": model});
        }
        if let Some(level) = &wanted.reasoning {
            settings["variant"] = json!(level);
        }
        // It reads the project's instructions only along with the project's plugins.
        let read = |name| setup.workspace.read(name).ok().flatten();
        if let Some(bytes) = read("AGENTS.md").or_else(|| read("CLAUDE.md")) {
            settings["system"] = String::from_utf8_lossy(&bytes).into();
        }
        let server = Server::start(setup).await?;
        let rules = Rules(server.api.get("/agent").await?);
        let session = match &wanted.conversation {
            Some(id) => server.api.get(&format!("/session/{id}")).await?,
            // With no title it would pay for one, in a call that it reports nowhere.
            None => {
                let session =
                    json!({"title": "Prism", "permission": tools::session_rules(wanted.is_aside)});
                server.api.post("/session", session).await?
            }
        };
        Ok(Opencode {
            server,
            id: text(&session["id"]).into(),
            settings,
            rules,
            heard: Heard::default(),
        })
    }

    async fn answer(&mut self, asked: Value, turn: &mut Turn) -> Result<()> {
        let verdict = match asked["tool"]["callID"].as_str().map(|id| self.heard.tools.get(id)) {
            Some(Some(part)) => {
                let message = self.heard.messages.get(text(&part["messageID"]));
                let agent = message.map_or("", |it| text(&it.info["agent"]));
                let used = tools::used(part, &asked["metadata"]);
                match self.rules.refusal(agent, &asked) {
                    Some(reason) => turn.refuse(&used.call, reason),
                    None => turn.permit(&used).await,
                }
            }
            Some(None) => {
                self.heard.questions.push(asked);
                return Ok(());
            }
            // Such as whether to repeat a call that has already been made three times.
            None => Err("Not run: Prism takes only questions about a tool call.".into()),
        };
        self.heard.stops_after_step = turn.is_stopping();
        let reply = match verdict {
            Ok(()) => json!({"reply": "once"}),
            Err(reason) => json!({"reply": "reject", "message": reason}),
        };
        let path = format!("/permission/{}/reply", text(&asked["id"]));
        self.server.api.post_unless_gone(&path, reply).await
    }
}

#[async_trait]
impl Driver for Opencode {
    fn conversation(&self) -> &str {
        &self.id
    }

    fn is_covered(&self) -> Option<bool> {
        None
    }

    fn process(&mut self) -> &mut Process {
        &mut self.server.process
    }

    async fn send(&mut self, prompt: &Prompt, _: &mut Turn) -> Result<()> {
        let images = prompt
            .image_urls()
            .map(|(mime, url)| json!({"type": "file", "mime": mime, "url": url}));
        let mut body = self.settings.clone();
        body["parts"] = images.chain([json!({"type": "text", "text": prompt.text})]).collect();
        self.heard = Heard::default();
        self.server.listen().await?;
        self.server.api.post(&format!("/session/{}/prompt_async", self.id), body).await.map(drop)
    }

    async fn next(&mut self) -> Result<Value> {
        self.server.next().await
    }

    async fn handle(&mut self, event: Value, turn: &mut Turn) -> Result<()> {
        let (said, heard) = (&event["properties"], &mut self.heard);
        let is_own = said["sessionID"] == *self.id;
        match text(&event["type"]) {
            "message.updated" if said["info"]["role"] == "assistant" => {
                let message = heard.messages.entry(text(&said["info"]["id"]).into()).or_default();
                message.info = said["info"].clone();
            }
            "message.part.updated" => {
                heard.part(&said["part"], said["part"]["sessionID"] == *self.id, turn)?;
                if said["part"]["type"] == "step-finish"
                    && std::mem::take(&mut self.heard.stops_after_step)
                {
                    self.interrupt().await?;
                }
            }
            "message.part.delta" => {
                if let Some(is_thought) = heard.parts.get(text(&said["partID"])) {
                    let delta = if *is_thought { Delta::Thinking } else { Delta::Text };
                    turn.say(text(&said["partID"]), delta(text(&said["delta"]).into()));
                }
            }
            "permission.asked" => heard.questions.push(said.clone()),
            "session.status" if is_own && said["status"]["type"] == "busy" => {
                // It may recover from an error, as by compacting.
                (heard.is_busy, heard.error) = (true, None)
            }
            "session.error" if is_own => {
                let why = said["error"]["data"]["message"]
                    .as_str()
                    .unwrap_or(text(&said["error"]["name"]));
                heard.error.get_or_insert(why.into());
                turn.end = (!heard.is_busy).then(|| Err(why.into()));
            }
            "session.idle" if is_own && heard.is_busy => {
                let reason = if heard.is_cut_short { "max_tokens" } else { "end_turn" };
                turn.end = Some(heard.error.take().map_or(Ok(reason.into()), Err));
            }
            _ => {}
        }
        for asked in std::mem::take(&mut self.heard.questions) {
            self.answer(asked, turn).await?;
        }
        Ok(())
    }

    async fn interrupt(&mut self) -> Result<()> {
        if self.heard.stops_after_step {
            return Ok(());
        }
        self.server.api.post(&format!("/session/{}/abort", self.id), json!({})).await.map(drop)
    }

    fn collect(&mut self, _: &mut Turn) -> bool {
        true
    }

    fn settle(&mut self, turn: &mut Turn) {
        for Message { info, answering, .. } in self.heard.messages.values() {
            if let Some(t0) = answering {
                turn.report_cut_off(text(&info["providerID"]), text(&info["modelID"]), *t0);
            }
        }
    }
}
