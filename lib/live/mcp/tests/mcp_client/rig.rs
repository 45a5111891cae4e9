use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use prism_agent::{Context, Gate, Output, Permissions, text_of};
use prism_mcp::{ServerConfig, Servers, State};
use serde_json::{Value, json};

pub const TOKEN: &str = "s3cret-of-the-service";
/// The table of `server.sh`, to which more lines can be added.
pub const SCRIPTED: &str = "[s]\ncommand = 'sh'\nargs = ['server.sh']\n";
pub const WITH_TOKEN: &str = "env.SERVICE_TOKEN = { from = 'MY_TOKEN' }\n";

pub struct Rig(tempfile::TempDir);

pub fn tools(names: &[&str]) -> Vec<Value> {
    names.iter().map(|name| json!({"name": name, "inputSchema": {"type": "object"}})).collect()
}

impl Rig {
    pub fn new() -> Self {
        let rig = Rig(tempfile::tempdir().unwrap());
        rig.write("server.sh", include_str!("server.sh"));
        let names = ["ok", "hang", "die", "spawn", "env", "refuse", "given"];
        rig.write("page1.json", json!({"tools": tools(&names)}));
        rig
    }

    pub fn write(&self, name: &str, text: impl ToString) {
        fs::write(self.0.path().join(name), text.to_string()).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap_or_default()
    }

    pub async fn connect(&self, settings: &str) -> Servers {
        let configs: BTreeMap<String, ServerConfig> = toml::from_str(settings).unwrap();
        let variable = |name: &str| match name {
            "PATH" => Some("/usr/bin:/bin".into()),
            "MY_TOKEN" => Some(TOKEN.into()),
            "OPENAI_API_KEY" => Some("the-provider's".into()),
            _ => None,
        };
        Servers::connect(&configs, &variable, self.0.path()).await
    }

    /// Why the one server in `settings` fails.
    pub async fn cause(&self, settings: &str) -> String {
        let servers = self.connect(settings).await;
        assert_eq!(servers.statuses()[0].state, State::Failed, "{settings}");
        servers.statuses()[0].cause.clone().unwrap()
    }

    /// Whether any process that the script recorded still runs.
    pub fn has_processes(&self) -> bool {
        assert_ne!(self.read("pids"), "");
        let pids = Vec::from_iter(self.read("pids").lines().map(String::from)).join(",");
        let listed = std::process::Command::new("ps").args(["-o", "stat=", "-p", &pids]).output();
        let states = String::from_utf8(listed.unwrap().stdout).unwrap();
        states.split_whitespace().any(|state| !state.starts_with('Z'))
    }
}

pub async fn output(servers: &Servers, name: &str, arguments: Value) -> Result<Output, String> {
    let tool = servers.tools().into_iter().find(|it| it.spec().name == format!("mcp__{name}"));
    let tool = tool.unwrap_or_else(|| panic!("no {name}: {:?}", servers.statuses()));
    let context = Context::detached(Gate::new(Permissions::default(), None));
    tool.call(arguments, &context).await.map_err(|why| why.to_string())
}

pub async fn call(servers: &Servers, name: &str) -> Result<String, String> {
    output(servers, name, json!({})).await.map(|it| text_of(&it.content))
}

pub async fn eventually(holds: impl Fn() -> bool) {
    for _ in 0..1000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("it never came to hold");
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in {text:?}");
}
