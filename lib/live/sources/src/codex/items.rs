//! Codex's tool calls, and its questions about them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::turn::Turn;
use crate::uses::{Edit, How, Use};
use crate::{list, text};

/// The model may name any program as its shell, and only a real one runs just the script.
const SHELL_FOLDERS: [&str; 4] = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];

pub fn is_speech(item: &Value) -> bool {
    matches!(text(&item["type"]), "agentMessage" | "reasoning")
}

pub fn used(item: &Value) -> Option<Use> {
    let id = text(&item["id"]);
    Some(match text(&item["type"]) {
        "commandExecution" => command(id, item),
        "fileChange" => Use::editing(id, list(&item["changes"]).flat_map(edits).collect()),
        "mcpToolCall" => {
            let name = format!("mcp__{}__{}", text(&item["server"]), text(&item["tool"]));
            Use::other(id, &name, &item["arguments"])
        }
        "collabAgentToolCall" => Use::harmless(
            id,
            "task",
            &json!({"description": item["tool"], "prompt": item["prompt"]}),
        ),
        "webSearch" => Use::harmless(id, "web_search", &json!({"query": item["query"]})),
        "imageView" => Use::reading(id, "view_image", &Value::Null, &item["path"]),
        _ => return None,
    })
}

fn command(id: &str, item: &Value) -> Use {
    let whole = text(&item["command"]);
    let is_shell = |path: &str| {
        path.rsplit_once('/').is_some_and(|(folder, name)| {
            SHELL_FOLDERS.contains(&folder) && ["sh", "bash", "zsh"].contains(&name)
        })
    };
    let words = shlex::split(whole).unwrap_or_default();
    let script = match &words[..] {
        [shell, flag, script] if is_shell(shell) && ["-c", "-lc"].contains(&&**flag) => script,
        _ => whole,
    };
    Use::command(id, script, &item["cwd"])
}

fn edits(change: &Value) -> Vec<Edit> {
    let (diff, kind) = (text(&change["diff"]).to_owned(), &change["kind"]);
    let how = match text(&kind["type"]) {
        "add" => How::Whole(diff),
        "delete" => How::Removed,
        _ => How::Patch(diff),
    };
    let moved =
        kind["move_path"].as_str().map(|path| Edit { path: path.into(), how: How::Unknown });
    [Edit { path: text(&change["path"]).into(), how }].into_iter().chain(moved).collect()
}

pub fn finish(item: &Value, turn: &mut Turn) {
    let Some(Use { call, .. }) = used(item) else { return };
    let results = Vec::from_iter(list(&item["result"]["content"]).map(|it| text(&it["text"])));
    let output = item["aggregatedOutput"].as_str().or(item["error"]["message"].as_str());
    turn.begin(&call);
    let is_error = matches!(text(&item["status"]), "failed" | "declined");
    turn.finish(&call.id, output.unwrap_or(&results.join("\n")), is_error);
}

/// Absent for a question that Prism doesn't take.
pub async fn answer(
    method: &str,
    asked: &Value,
    items: &BTreeMap<String, Value>,
    turn: &mut Turn,
) -> Option<Value> {
    let id = text(&asked["itemId"]);
    let (member, used) = match method {
        "item/commandExecution/requestApproval" => {
            // One item may ask several times, about other things than its command.
            let id = asked["approvalId"].as_str().unwrap_or(id);
            let is_command = asked["command"].is_string()
                && asked["networkApprovalContext"].is_null()
                && asked["kind"].as_str().is_none_or(|it| it == "command");
            (
                "decision",
                Some(if is_command {
                    command(id, asked)
                } else {
                    Use::other(id, "bash_access", asked)
                }),
            )
        }
        "item/fileChange/requestApproval" => ("decision", items.get(id).and_then(used)),
        "mcpServer/elicitation/request" => {
            let is_approval = asked["_meta"]["codex_approval_kind"] == "mcp_tool_call";
            let mut calls = items.values().filter(|it| {
                it["server"] == asked["serverName"]
                    && text(&asked["message"]).contains(&format!("\"{}\"", text(&it["tool"])))
                    && asked["_meta"].get("tool_params").is_none_or(|own| *own == it["arguments"])
            });
            ("action", calls.next().filter(|_| is_approval).and_then(used))
        }
        "item/permissions/requestApproval" => {
            return Some(json!({"permissions": {}, "scope": "turn"}));
        }
        "item/tool/requestUserInput" => return Some(json!({"answers": {}})),
        _ => return None,
    };
    let is_allowed = match used {
        Some(used) => turn.permit(&used).await.is_ok(),
        None => false,
    };
    Some(json!({member: if is_allowed { "accept" } else { "decline" }}))
}
