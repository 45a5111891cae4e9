//! Claude Code's tools, as Prism's.

use serde_json::Value;

use crate::uses::{Edit, How, Use};
use crate::{list, text};

/// `folder` is where its shell now is.
pub fn used(id: &str, name: &str, input: &Value, folder: &Value) -> Use {
    let own = |member: &str| text(&input[member]).to_owned();
    let within = |path: String| match folder.as_str() {
        Some(folder) if !path.starts_with(['/', '~']) => format!("{folder}/{path}"),
        _ => path,
    };
    let editing = |member, how| Use::editing(id, vec![Edit { path: within(own(member)), how }]);
    let reading = |name, member| Use::reading(id, name, input, &within(own(member)).into());
    match name {
        "Bash" => Use::command(id, text(&input["command"]), folder),
        "Read" => reading("read", "file_path"),
        "Glob" => reading("glob", "path"),
        "Grep" => reading("grep", "path"),
        "Write" => editing("file_path", How::Whole(own("content"))),
        "Edit" => {
            let (old, new) = (own("old_string"), own("new_string"));
            editing(
                "file_path",
                How::Replace { old, new, is_everywhere: input["replace_all"] == true },
            )
        }
        "NotebookEdit" => editing("notebook_path", How::Unknown),
        "WebFetch" => Use::harmless(id, "web_fetch", input),
        "WebSearch" => Use::harmless(id, "web_search", input),
        // An isolated one gets a git worktree, or another machine.
        "Agent" | "Task" if input["isolation"].is_null() => Use::harmless(id, "task", input),
        "TodoWrite" | "TaskCreate" | "TaskUpdate" | "TaskGet" | "TaskList" => {
            Use::harmless(id, "todo", input)
        }
        "ToolSearch" | "ListAgents" | "ReportFindings" => Use::harmless(id, name, input),
        _ => Use::other(id, name, input),
    }
}

/// Content is a string, or a list of blocks.
pub fn words(content: &Value) -> String {
    let texts = list(content).filter_map(|block| block["text"].as_str()).chain(content.as_str());
    Vec::from_iter(texts).join("\n\n")
}
