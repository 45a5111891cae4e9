//! Streams a run through the gateway, and shows each receipt. The upstream is the mock.

use futures_util::StreamExt;
use prism_agent::{Agent, Class, Delta, Event, InProcess, Jsonl, tool};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Word {
    /// The word to count the letters of.
    word: String,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    // For a real model: InProcess::open(home.path(), "acme", &|name| std::env::var(name).ok())
    let provider = InProcess::mock(home.path(), "acme")?;
    let letters = tool("letters", Class::ReadOnly, "Count letters", |it: Word, _| async move {
        Ok(it.word.chars().count().to_string())
    });
    let store = Jsonl::new(home.path().join("sessions"));
    let agent = Agent::builder(provider, "claude-sonnet-4-5")
        .tool(letters)
        .store(std::sync::Arc::new(store))
        .build()?;

    // The mock calls a tool when the prompt spells out the call.
    let mut run = agent.session().start(r#"letters {"word": "receipt"}"#)?;
    while let Some(envelope) = run.next().await {
        match envelope.event {
            Event::MessageDelta(Delta::Text(text)) => print!("{text}"),
            Event::ToolExecutionStarted { call } => println!("→ {} {}", call.name, call.input),
            Event::Receipt(receipt) => {
                println!("\n{} {}", receipt.id, serde_json::to_string(&receipt.totals.usage)?)
            }
            _ => {}
        }
    }
    assert_eq!(run.await.totals.synthetic, 2);
    Ok(())
}
