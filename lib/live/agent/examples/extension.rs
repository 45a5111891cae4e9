//! An extension that adds a tool and a hook, and two branches of one session. The model is a script.

use prism_agent::{Agent, Builder, Class, Context, Hook, Scripted, ToolCall, async_trait, tool};
use serde_json::json;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Account {
    id: u32,
}

struct OwnAccountOnly(u32);

#[async_trait]
impl Hook for OwnAccountOnly {
    async fn before_tool(&self, call: &mut ToolCall, _: &Context) -> Result<(), String> {
        if call.input["id"] == self.0 {
            Ok(())
        } else {
            Err("That is not this customer's account.".into())
        }
    }
}

fn billing(builder: Builder) -> Builder {
    let look_up = |it: Account, _| async move { Ok(format!("Account {} is paid up.", it.id)) };
    builder
        .tool(tool("balance", Class::ReadOnly, "An account's balance", look_up))
        .hook(OwnAccountOnly(7))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), prism_agent::Error> {
    let model =
        Scripted::new().says("Hello.").calls("balance", json!({"id": 7})).says("You are paid up.");
    let model = model.calls("balance", json!({"id": 8})).says("I can't look at that account.");
    let session = Agent::builder(model, "mock").extension(billing).build()?.session();
    session.run("Hello").await?;

    let fork = session.fork()?;
    let (own, other) = (session.run("My balance?").await?, fork.run("Account 8's balance?").await?);
    println!("{}: {}\n{}: {}", session.handle(), own.text, fork.handle(), other.text);
    assert_eq!((own.blocked, other.blocked), (0, 1));
    Ok(())
}
