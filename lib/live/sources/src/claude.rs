//! Claude Code, through its stream of JSON lines and the control requests in it.
//!
//! Its permission prompt skips what its own settings allow. A `PreToolUse` hook hears of every call,
//! so that is where the gate is asked.

mod calls;
mod control;
mod tools;

use calls::Calls;
pub use control::{limits, models, sign_in};
use prism_agent::{Block, Delta, async_trait};
use serde_json::{Value, json};

use crate::driver::{Driver, Prompt, Wanted};
use crate::process::Process;
use crate::turn::Turn;
use crate::{Result, Setup, list, random_hex, text};

/// These wait for its own terminal, leave the workspace, or work on after the turn.
const TOOLS_OFF: &str = "AskUserQuestion,CronCreate,EnterPlanMode,EnterWorktree,ExitPlanMode,\
    ExitWorktree,Monitor,ScheduleWakeup,Workflow";
/// A person may take days to answer. It is near the most that a JavaScript timer holds.
const HOOK_TIMEOUT_S: u32 = 2_000_000;

pub struct Claude {
    process: Process,
    id: String,
    is_covered: bool,
    calls: Calls,
    /// The id of the last message that came in pieces.
    streamed: String,
}

impl Claude {
    pub async fn start(setup: &Setup, wanted: &Wanted) -> Result<Self> {
        let id = wanted.conversation.clone().map_or_else(new_uuid, Ok)?;
        let mut command = control::command(setup)?;
        let flag = if wanted.conversation.is_some() { "resume" } else { "session-id" };
        command.arg(format!("--{flag}={id}")).arg(format!("--disallowedTools={TOOLS_OFF}"));
        command.args(["--include-partial-messages", "--permission-prompt-tool=stdio"]);
        command.arg("--permission-mode=default").env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
        command.args(wanted.model.iter().map(|model| format!("--model={model}")));
        command.args(wanted.reasoning.as_deref().map(|level| match level {
            "none" | "minimal" => "--effort=low".into(),
            level => format!("--effort={level}"),
        }));
        command.args(wanted.is_aside.then_some("--tools="));

        let hook = |id| json!([{"hookCallbackIds": [id], "timeout": HOOK_TIMEOUT_S, "onFailure": "block"}]);
        let mut hello =
            json!({"hooks": {"PreToolUse": hook("gate"), "UserPromptSubmit": hook("prompt")}});
        if let Some(text) = &wanted.instructions {
            hello["appendSystemPrompt"] = json!(text);
        }
        let (process, said) = control::start(command, hello).await?;
        if said["hooks_applied"] == false {
            return Err("Claude Code refused the hook through which Prism's rules hold".into());
        }
        let account = &said["account"];
        let is_covered = account["subscriptionType"].is_string()
            && account["apiKeySource"].as_str().is_none_or(|it| it == "none");
        Ok(Claude { process, id, is_covered, calls: Calls::default(), streamed: String::new() })
    }

    /// Absent for a request that Prism doesn't take.
    async fn answer(&mut self, asked: &Value, turn: &mut Turn) -> Option<Value> {
        let (id, input) = (text(&asked["tool_use_id"]), &asked["input"]);
        Some(match (text(&asked["subtype"]), text(&asked["callback_id"])) {
            ("hook_callback", "prompt") => {
                self.calls.follow(text(&input["transcript_path"]));
                json!({})
            }
            ("hook_callback", _) => {
                let used =
                    tools::used(id, text(&input["tool_name"]), &input["tool_input"], &input["cwd"]);
                let (decision, reason) = match turn.permit(&used).await {
                    Ok(()) => ("allow", String::new()),
                    Err(reason) => ("deny", reason),
                };
                json!({"hookSpecificOutput": {
                    "hookEventName": "PreToolUse",
                    "permissionDecision": decision,
                    "permissionDecisionReason": reason,
                }})
            }
            ("can_use_tool", _) => {
                match turn
                    .permit(&tools::used(id, text(&asked["tool_name"]), input, &Value::Null))
                    .await
                {
                    Ok(()) => json!({"behavior": "allow", "updatedInput": input}),
                    Err(reason) => json!({"behavior": "deny", "message": reason}),
                }
            }
            _ => return None,
        })
    }

    fn stream(&mut self, event: &Value, turn: &mut Turn) {
        if event["type"] == "message_start" {
            self.streamed = text(&event["message"]["id"]).into();
        }
        let (id, delta) = (format!("{}/{}", self.streamed, event["index"]), &event["delta"]);
        match text(&delta["type"]) {
            "text_delta" => turn.say(&id, Delta::Text(text(&delta["text"]).into())),
            "thinking_delta" => turn.say(&id, Delta::Thinking(text(&delta["thinking"]).into())),
            _ => self.calls.stream(event, turn),
        }
    }
}

/// Of version 4.
fn new_uuid() -> Result<String> {
    let it = random_hex()?;
    Ok(format!("{}-{}-4{}-8{}-{}", &it[..8], &it[8..12], &it[13..16], &it[17..20], &it[20..]))
}

fn end(result: &Value) -> Result<String> {
    if result["is_error"] == true || result["subtype"] != "success" {
        let errors = Vec::from_iter(list(&result["errors"]).map(text)).join("; ");
        let said = [text(&result["result"]), &errors].into_iter().find(|it| !it.is_empty());
        return Err(said.unwrap_or(text(&result["subtype"])).into());
    }
    Ok(result["stop_reason"].as_str().unwrap_or("end_turn").into())
}

#[async_trait]
impl Driver for Claude {
    fn conversation(&self) -> &str {
        &self.id
    }

    fn is_covered(&self) -> Option<bool> {
        Some(self.is_covered)
    }

    fn process(&mut self) -> &mut Process {
        &mut self.process
    }

    async fn send(&mut self, prompt: &Prompt, _: &mut Turn) -> Result<()> {
        let images = prompt.images.iter().map(|it| Block::Image { source: it.clone() });
        let words = (!prompt.text.is_empty()).then(|| Block::text(&prompt.text));
        let message = json!({"role": "user", "content": Vec::from_iter(images.chain(words))});
        // It would run a leading `/command`, and read each `@path` past the gate. Text that is taken
        // as written goes without its list of skills, so the rest is not.
        let is_literal = prompt.text.trim_start().starts_with('/') || prompt.text.contains('@');
        self.process
            .send(json!({"type": "user", "message": message, "client_composed": is_literal}))
            .await
    }

    async fn handle(&mut self, line: Value, turn: &mut Turn) -> Result<()> {
        let (message, is_own) = (&line["message"], line["parent_tool_use_id"].is_null());
        match text(&line["type"]) {
            "control_request" => {
                let id = &line["request_id"];
                let response = match self.answer(&line["request"], turn).await {
                    Some(it) => json!({"subtype": "success", "request_id": id, "response": it}),
                    None => json!({"subtype": "error", "request_id": id, "error": "not supported"}),
                };
                if !turn.is_stopping() {
                    self.process
                        .send(json!({"type": "control_response", "response": response}))
                        .await?;
                }
            }
            "stream_event" if is_own => self.stream(&line["event"], turn),
            // When a stream fails it asks again without one. Its own notices have an `error`.
            "assistant" if is_own && message["id"] != *self.streamed && line["error"].is_null() => {
                turn.say_whole(text(&line["uuid"]), &tools::words(&message["content"]))
            }
            "user" => {
                for block in list(&message["content"]).filter(|it| it["type"] == "tool_result") {
                    let output = tools::words(&block["content"]);
                    turn.finish(text(&block["tool_use_id"]), &output, block["is_error"] == true);
                }
            }
            "result" => {
                self.calls.expect(&line["model_usage_since_last_result"]);
                turn.end = Some(end(&line));
            }
            _ => {}
        }
        Ok(())
    }

    async fn interrupt(&mut self) -> Result<()> {
        self.process.send(control::request("interrupt", json!({}))).await
    }

    fn collect(&mut self, turn: &mut Turn) -> bool {
        self.calls.collect(turn)
    }

    fn settle(&mut self, turn: &mut Turn) {
        self.calls.settle(turn);
    }
}
