//! `source codex` tells of an installed agent. `source codex PROMPT` shows what it would change.

use std::sync::Arc;

use prism_agent::{Agent, Answer, Approval, Operator, Provider, async_trait};
use prism_sources::{Setup, Source};

struct Onlooker;

#[async_trait]
impl Operator for Onlooker {
    async fn approve(&self, request: &Approval<'_>) -> Option<Answer> {
        let Some(change) = request.change else { return Some(Answer::No(String::new())) };
        println!(
            "{} would hold {:?}",
            change.path.display(),
            String::from_utf8_lossy(&change.after)
        );
        Some(Answer::No("Only show it.".into()))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let kind = arguments.next().ok_or("name codex, claude or opencode")?.parse()?;
    let setup = Setup {
        workspace: prism_tools::Workspace::open(".")?,
        environment: std::env::vars_os().collect(),
        home: prism_ledger::Home::at(std::env::var_os("PRISM_HOME").ok_or("set PRISM_HOME")?),
        org: "local".into(),
        card: Arc::new(prism_card::Card::built_in()),
    };
    let source = Arc::new(Source::new(kind, setup));
    if let Some(prompt) = arguments.next() {
        let agent = Agent::builder(source.clone(), "").operator(Arc::new(Onlooker)).build()?;
        let outcome = agent.session().run(prompt).await?;
        println!("{}", outcome.error.unwrap_or(outcome.text));
    } else {
        let status = source.status().await;
        println!("version: {}", status.version.as_deref().unwrap_or("unknown"));
        println!("sign-in: {:?}\nlimits: {:?}", status.sign_in, source.limits().await);
        for model in source.models().await? {
            println!("model {model}: {:?}", source.reasoning_levels(&model).await?);
        }
    }
    source.close().await;
    Ok(())
}
