//! `mcp_call FILE [TOOL ARGUMENTS]…` starts the servers of a TOML file, which has a table for each,
//! and calls their tools in turn. It prints a line of JSON for each server and for each call.

use std::collections::BTreeMap;

use prism_agent::{Context, Gate, Output, Permissions, ToolError};
use prism_mcp::{ServerConfig, Servers};
use serde_json::json;

#[tokio::main]
async fn main() -> Result<(), ToolError> {
    let words = Vec::from_iter(std::env::args().skip(1));
    let (file, calls) = words.split_first().ok_or("usage: mcp_call FILE [TOOL ARGUMENTS]…")?;
    let configs: BTreeMap<String, ServerConfig> = toml::from_str(&std::fs::read_to_string(file)?)?;
    let connecting = Servers::connect(&configs, &|name| std::env::var(name).ok(), ".".as_ref());
    let servers = connecting.await;
    servers.statuses().iter().for_each(|status| println!("{}", json!(status)));

    let (tools, context) =
        (servers.tools(), Context::detached(Gate::new(Permissions::default(), None)));
    for [name, arguments] in calls.as_chunks().0 {
        let tool = tools.iter().find(|tool| tool.spec().name == *name).ok_or("no such tool")?;
        let outcome = tool.call(serde_json::from_str(arguments)?, &context).await;
        let output = outcome.unwrap_or_else(|why| Output::error(why.to_string()));
        println!("{}", json!({"content": output.content, "is_error": output.is_error}));
    }
    servers.close().await;
    Ok(())
}
