//! What opencode is started with so that it asks, added to what the user's variables say.

use std::io::Write;

use serde_json::{Value, json};

use crate::{Result, Setup};

/// As `*` does, but under a name that the user's rules don't have, so that it is added after them.
pub const EVERY_TOOL: &str = "**";
/// It asks about the commands in a line, and `> file` has none. A plugin puts this one first.
pub const MARK: &str = "true prism\n";
/// After a refusal that says this, the plugin lets no call start. An abort could come too late.
pub const LAST: &str = " [Prism ends this turn.]";
const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
const RULES: &str = "OPENCODE_PERMISSION";

pub fn variables(setup: &Setup) -> Result<[(&'static str, String); 3]> {
    let own = |name: &str| {
        let value = setup.environment.iter().find(|it| it.0 == name && !it.1.is_empty());
        let text = value.map_or(&b"{}"[..], |it| it.1.as_encoded_bytes());
        let object = serde_json::from_slice(text).ok().filter(Value::is_object);
        object.ok_or_else(|| format!("{name} is not a plain JSON object"))
    };
    let mut config = own(CONFIG)?;
    if !config["experimental"].is_object() {
        config["experimental"] = json!({});
    }
    // A refusal also refuses the calls beside it, and that would end the turn in silence.
    config["experimental"]["continue_loop_on_deny"] = true.into();
    config["plugin"] =
        crate::list(&config["plugin"]).cloned().chain([plugin(setup)?.into()]).collect();

    // The last rule that matches wins, and only text is sure to keep their order.
    let mut rules = own(RULES)?.to_string();
    rules.pop();
    let comma = if rules == "{" { "" } else { "," };
    let rules =
        format!(r#"{rules}{comma}"{EVERY_TOOL}":"ask","question*":"deny","plan_*":"deny"}}"#);
    // It would run a repository's plugins and MCP servers without asking whether to trust them.
    let project = ("OPENCODE_DISABLE_PROJECT_CONFIG", "1".into());
    Ok([(CONFIG, config.to_string()), (RULES, rules), project])
}

/// Its URL.
fn plugin(setup: &Setup) -> Result<String> {
    let path = std::path::absolute(setup.home.file("cache/opencode-plugin.js"));
    let path = path.map_err(|why| why.to_string())?;
    let code = format!(
        "export const Prism = async () => ({{\"tool.execute.before\": async ({{tool}}, {{args}}) => {{
  if (tool === \"bash\" && args.command.includes(\">\")) args.command = {} + args.command
}}, \"experimental.chat.messages.transform\": async (_, {{messages}}) => {{
  if (messages.at(-1)?.parts.some(it => it.state?.error?.includes({}))) throw new Error(\"stopped\")
}}}})\n",
        json!(MARK), json!(LAST)
    );
    prism_ledger::replace(&path, |file| file.write_all(code.as_bytes()))
        .map_err(|it| it.to_string())?;
    let url = reqwest::Url::from_file_path(&path);
    url.map(String::from).map_err(|()| format!("{} has no URL", path.display()))
}
