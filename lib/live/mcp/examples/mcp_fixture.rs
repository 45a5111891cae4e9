//! Serves the tools that the MCP conformance suite calls by name, on a free port of loopback.

use std::sync::Arc;

use prism_agent::{Block, Class, Output, Tool, ToolError, tool};
use prism_mcp::{Access, Server};
use serde_json::json;

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Nothing {}

fn fixed(name: &str, answer: fn() -> Result<Block, ToolError>) -> Arc<dyn Tool> {
    Arc::new(tool(name, Class::ReadOnly, "A fixture.", move |_: Nothing, _| async move {
        Ok(Output { content: vec![answer()?], ..Output::default() })
    }))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), prism_mcp::ServeError> {
    let tools = vec![
        fixed("test_simple_text", || Ok(Block::text("Some text."))),
        fixed("test_error_handling", || Err("It failed, as it should.".into())),
        fixed("test_image_content", || {
            let source = json!({"type": "base64", "media_type": "image/png", "data": PIXEL});
            Ok(Block::Image { source: serde_json::from_value(source)? })
        }),
    ];
    let access = Access { token: None, hosts: Vec::new() };
    let listening =
        Server::new("fixture", tools).listen(([127, 0, 0, 1], 0).into(), access).await?;
    println!("{:#}", json!({"url": listening.url()}));
    listening.serve(std::future::pending::<()>()).await;
    Ok(())
}
