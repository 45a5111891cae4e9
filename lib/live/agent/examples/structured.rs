//! Gives the model a record under a field policy, and gets a typed answer. The model is a script.

use prism_agent::{Agent, Block, FieldPolicy, Label, Message, Scripted};
use serde_json::json;

#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
struct Triage {
    is_urgent: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), prism_agent::Error> {
    let policy =
        FieldPolicy::default().label("subject", Label::Public).label("email", Label::Personal);
    let model = Scripted::new().calls("final_answer", json!({"answer": {"is_urgent": true}}));
    let agent = Agent::builder(model.clone(), "mock").field_policy(policy).build()?;

    let value = json!({"subject": "Billed twice", "email": "a@example.com", "card": "4111 1111"});
    let triage: Triage = agent
        .session()
        .ask(Message::user([Block::text("Triage this."), Block::Data { value }]))
        .await?;

    let seen = model.requests()[0].messages[0].text();
    println!("The model saw: {seen}\nIt answered: {triage:?}");
    assert!(triage.is_urgent && !seen.contains("4111"));
    Ok(())
}
