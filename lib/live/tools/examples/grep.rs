//! Prints what the `grep` tool gives a model: `grep PATTERN FOLDER`.

use prism_agent::{Context, Gate, Permissions, ToolError, text_of};
use prism_tools::{Settings, Toolbox, Workspace};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), ToolError> {
    let [_, pattern, folder] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: grep PATTERN FOLDER".into());
    };
    let tools = Toolbox::new(Workspace::open(folder)?, Settings::default()).tools();
    let grep = tools.iter().find(|tool| tool.spec().name == "grep").ok_or("there is no grep")?;
    let context = Context::detached(Gate::new(Permissions::default(), None));
    let output = grep.call(serde_json::json!({"pattern": pattern}), &context).await?;
    println!("{}", text_of(&output.content));
    Ok(())
}
