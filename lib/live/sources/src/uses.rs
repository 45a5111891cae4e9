//! A program's tool call in the terms of Prism's own tools, so that one set of rules covers both.

mod edit;

pub use edit::{Edit, How};
use prism_agent::{Action, Change, Class, ToolCall};
use prism_tools::Workspace;
use serde_json::{Value, json};

use crate::{Result, text};

pub struct Use {
    pub call: ToolCall,
    class: Class,
    /// The file that it reads, or the folder that it starts in.
    path: Option<String>,
    edits: Vec<Edit>,
}

impl Use {
    /// With no tool of Prism's like it. Nothing is known of what it does.
    pub fn other(id: &str, name: &str, input: &Value) -> Self {
        let input = if input.is_object() { input.clone() } else { json!({}) };
        let call = ToolCall { id: id.into(), name: name.into(), input };
        Use { call, class: Class::Execute, path: None, edits: Vec::new() }
    }

    /// It changes no file and runs nothing by itself.
    pub fn harmless(id: &str, name: &str, input: &Value) -> Self {
        Use { class: Class::ReadOnly, ..Use::other(id, name, input) }
    }

    pub fn reading(id: &str, name: &str, input: &Value, path: &Value) -> Self {
        let mut used = Use::harmless(id, name, input).at(path);
        used.call.input["path"] = json!(used.path);
        used
    }

    pub fn command(id: &str, command: &str, folder: &Value) -> Self {
        Use::other(id, "bash", &json!({"command": command})).at(folder)
    }

    pub fn editing(id: &str, edits: Vec<Edit>) -> Self {
        let paths = Vec::from_iter(edits.iter().map(|it| &*it.path));
        let name = if edits.iter().all(|it| it.tool() == "write") { "write" } else { "edit" };
        let mut used = Use::other(id, name, &json!({"path": paths.join(", ")}));
        let removed = edits.iter().filter(|it| matches!(it.how, How::Removed)).map(|it| &*it.path);
        if let removed @ [_, ..] = &Vec::from_iter(removed)[..] {
            used.call.input["deletes"] = json!(removed);
        }
        // One that names no file could write any.
        if edits.is_empty() { used } else { Use { class: Class::Mutating, edits, ..used } }
    }

    fn at(self, path: &Value) -> Self {
        Use { path: Some(path.as_str().filter(|it| !it.is_empty()).unwrap_or(".").into()), ..self }
    }

    /// The questions for the gate: one, or one for each file that it writes.
    pub fn actions(&self, workspace: &Workspace) -> Result<Vec<(Action, Option<&Edit>)>> {
        let names = |path: &str| {
            // The programs take it for the home folder.
            if path.trim_start().starts_with('~') || path != path.trim() {
                return Err(format!("Not run: write {path:?} as a plain path in the workspace."));
            }
            workspace.names(path).map_err(|why| format!("Not run: {why}."))
        };
        if !self.edits.is_empty() {
            let action = |edit: &Edit| -> Result<_> {
                Ok(Action { paths: names(&edit.path)?, ..Action::new(edit.tool(), self.class) })
            };
            return self.edits.iter().map(|edit| Ok((action(edit)?, Some(edit)))).collect();
        }
        let ToolCall { name, input, .. } = &self.call;
        let mut action = Action::new(name, self.class);
        action.paths = self.path.as_deref().map(names).transpose()?.unwrap_or_default();
        action.command = (name == "bash").then(|| text(&input["command"]).into());
        if name == "web_fetch" {
            let url = reqwest::Url::parse(text(&input["url"])).ok();
            let host = url.as_ref().and_then(|it| it.host_str());
            action.host = Some(host.ok_or("Not run: the URL names no host.")?.into());
        }
        Ok(vec![(action, None)])
    }

    /// The files that it is to write, as they are now.
    pub fn before(&self, workspace: &Workspace) -> Vec<Change> {
        self.edits.iter().filter_map(|edit| edit.before(workspace)).collect()
    }
}
