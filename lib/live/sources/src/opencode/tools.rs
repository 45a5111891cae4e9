//! opencode's tools as Prism's, and its own permission rules.

use serde_json::{Value, json};

use super::settings::{EVERY_TOOL, MARK};
use crate::uses::{Edit, How, Use};
use crate::{list, text};

/// They come after an agent's own rules, and no sub-agent inherits them.
pub fn session_rules(is_aside: bool) -> Value {
    let rule = |name, action| json!({"permission": name, "pattern": "*", "action": action});
    let every = rule(EVERY_TOOL, if is_aside { "deny" } else { "ask" });
    json!([every, rule("question", "deny"), rule("plan_*", "deny")])
}

/// Its agents, each with its rules in order.
pub struct Rules(pub Value);

impl Rules {
    fn of(&self, agent: &str) -> Vec<&Value> {
        list(&self.0)
            .filter(|it| it["name"] == agent)
            .flat_map(|it| list(&it["permission"]))
            .collect()
    }

    /// Prism's rule to ask overrides opencode's own denials, so Prism keeps them itself.
    pub fn refusal(&self, agent: &str, asked: &Value) -> Option<String> {
        let (name, rules) = (text(&asked["permission"]), self.of(agent));
        for pattern in list(&asked["patterns"]).map(text).filter(|it| *it != MARK.trim_end()) {
            let own = rules.iter().rfind(|rule| {
                rule["permission"] != EVERY_TOOL
                    && matches(text(&rule["permission"]), name)
                    && matches(text(&rule["pattern"]), pattern)
            });
            if own.is_some_and(|rule| rule["action"] == "deny") {
                return Some("Denied: opencode's own settings forbid it.".into());
            } else if name == "task" && !self.always_asks(pattern) {
                return Some(format!("Not run: the agent {pattern} may use tools without asking."));
            }
        }
        None
    }

    fn always_asks(&self, agent: &str) -> bool {
        let rules = self.of(agent);
        // Leave to enter a folder is not leave to use a tool there.
        let lifts =
            |rule: &&Value| rule["action"] == "allow" && rule["permission"] != "external_directory";
        let last = rules
            .iter()
            .rposition(|rule| rule["permission"] == EVERY_TOOL && rule["action"] == "ask");
        rules.is_empty() || last.is_some_and(|at| !rules[at..].iter().any(lifts))
    }
}

/// `*` and `?` are wild, and a closing ` *` also matches nothing.
fn matches(pattern: &str, subject: &str) -> bool {
    let (start, end) = pattern.strip_suffix(" *").map_or((pattern, ""), |start| (start, "( .*)?"));
    let start = regex::escape(start).replace(r"\*", ".*").replace(r"\?", ".");
    regex::Regex::new(&format!("(?s)^{start}{end}$")).is_ok_and(|it| it.is_match(subject))
}

/// `asked` is the metadata of the question about the call, if there was one.
pub fn used(part: &Value, asked: &Value) -> Use {
    let (id, name, input) = (text(&part["callID"]), text(&part["tool"]), &part["state"]["input"]);
    let own = |member: &str| text(&input[member]).to_owned();
    let editing = |how| Use::editing(id, vec![Edit { path: own("filePath"), how }]);
    match name {
        "bash" => {
            let command = text(&input["command"]);
            Use::command(id, command.strip_prefix(MARK).unwrap_or(command), &input["workdir"])
        }
        "read" => Use::reading(id, name, input, &input["filePath"]),
        "glob" | "grep" => Use::reading(id, name, input, &input["path"]),
        "list" => Use::reading(id, "ls", input, &input["path"]),
        "write" => editing(How::Whole(own("content"))),
        "edit" => {
            let (old, new) = (own("oldString"), own("newString"));
            editing(How::Replace { old, new, is_everywhere: input["replaceAll"] == true })
        }
        "apply_patch" => Use::editing(id, patched(text(&input["patchText"]), asked)),
        "webfetch" => Use::harmless(id, "web_fetch", input),
        "websearch" => Use::harmless(id, "web_search", input),
        "todowrite" | "todoread" => Use::harmless(id, "todo", input),
        "task" | "skill" => Use::harmless(id, name, input),
        _ => Use::other(id, name, input),
    }
}

/// The paths are taken from the patch, since a first question may be about only one of them.
fn patched(patch: &str, asked: &Value) -> Vec<Edit> {
    let heads = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
    let paths =
        patch.lines().filter_map(|line| heads.iter().find_map(|it| line.trim().strip_prefix(it)));
    let edit = |path: &str| {
        let file = list(&asked["files"])
            .find(|it| std::path::Path::new(text(&it["filePath"])).ends_with(path));
        let how = file.map_or(How::Unknown, |it| How::Patch(text(&it["patch"]).into()));
        Edit { path: path.into(), how }
    };
    paths.map(str::trim).map(edit).collect()
}
