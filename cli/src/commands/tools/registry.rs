//! Every tool that a session here would have, and what bounds them.

use futures_util::StreamExt;
use prism_agent::{Agent, Scripted};
use prism_mcp::Servers;
use serde_json::json;

use crate::agent::{Rules, kit, listing, words};
use crate::configuration::variable;
use crate::failure::{Exit, Outcome};
use crate::output::Output;

pub async fn run(rules: &Rules, output: &Output) -> Outcome {
    let (settings, root, mut stops) = (rules.settings()?, rules.workspace()?, crate::signals::stops_or_hangup()?);
    let toolbox = kit::toolbox(&settings, &root, <_>::default())?;
    let servers = tokio::select! {
        servers = Servers::connect(&settings.mcp, &variable, &root) => servers,
        _ = stops.next() => return Ok(Exit::Interrupted),
    };
    servers.close().await;
    kit::warnings(&settings, &servers).iter().for_each(|it| words::warn(it));
    // It is never run, and so needs no provider.
    let builder = Agent::builder(Scripted::new(), "").permissions(kit::permissions(&settings, &root)?);
    let agent = kit::with_tools(builder, &settings, &toolbox, &servers).build()?;
    let (permissions, sandbox) = (agent.gate().permissions(), toolbox.sandbox());
    let report = json!({
        "tools": Vec::from_iter(agent.tools()), "sandbox": sandbox,
        "mode": permissions.mode, "allow": permissions.allow, "deny": permissions.deny,
    });
    output.print(&report, || listing::tools(&agent, &sandbox))?;
    Ok(Exit::Holds)
}
