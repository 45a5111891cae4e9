//! The MCP servers that the editor hands to a session.

use std::collections::BTreeMap;
use std::path::Path;

use agent_client_protocol::v1::schema::{EnvVariable, McpServer};
use prism_mcp::{ServerConfig, Servers, Setting};

use crate::Host;

/// What a server's name may have, less room to tell two alike apart.
const NAME_BYTES_MAX: usize = 28;
/// The value of a variable whose name ends so is kept from the model.
const SECRET_ENDINGS: [&str; 7] =
    ["KEY", "TOKEN", "SECRET", "PASSWORD", "_PAT", "AUTHORIZATION", "COOKIE"];

/// And a line for each that is left out.
pub async fn attach(given: Vec<McpServer>, host: &dyn Host, root: &Path) -> (Servers, Vec<String>) {
    let (mut configs, mut hidden, mut left_out) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for (number, server) in (1..).zip(given) {
        let McpServer::Stdio(server) = server else {
            left_out
                .push(format!("the editor's MCP server {number} is left out: it is not on stdio"));
            continue;
        };
        let setting = |EnvVariable { name, value, .. }| {
            let is_secret = SECRET_ENDINGS.iter().any(|it| name.to_uppercase().ends_with(it));
            // A configuration takes such a value only by reference, and has no empty secret.
            if !is_secret && !value.contains("${") {
                return Some((name, Setting::Text(value)));
            } else if value.is_empty() {
                return None;
            }
            let from = format!("{number}={name}");
            hidden.insert(from.clone(), value);
            Some((name, Setting::Secret { from, prefix: String::new() }))
        };
        let config = ServerConfig {
            command: Some(server.command.to_string_lossy().into()),
            args: server.args,
            env: server.env.into_iter().filter_map(setting).collect(),
            ..ServerConfig::default()
        };
        let mut name = legal(&server.name);
        if name.is_empty() || configs.contains_key(&name) {
            name = format!("{name}-{number}");
        }
        configs.insert(name, config);
    }
    let starting = Servers::connect(
        &configs,
        &|name| hidden.get(name).cloned().or_else(|| host.variable(name)),
        root,
    );
    let servers = starting.await;
    left_out.extend(servers.statuses().iter().filter_map(|it| {
        Some(format!("the MCP server {} is left out: {}", it.name, it.cause.as_ref()?))
    }));
    (servers, left_out)
}

/// An editor's name for a server may be any text.
fn legal(name: &str) -> String {
    let words = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    Vec::from_iter(words).join("-").chars().take(NAME_BYTES_MAX).collect()
}
