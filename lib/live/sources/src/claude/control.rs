//! Starting Claude Code, and the questions that need no conversation.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::process::{self, Process, in_time, quoted};
use crate::status::Model;
use crate::{Kind, Result, Setup, SignIn, Window, list, text};

pub fn command(setup: &Setup) -> Result<Command> {
    let mut command = process::command(Kind::Claude, setup)?;
    command.args(["-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json"]);
    // With -p it would run a repository's hooks and MCP servers without asking whether to trust them.
    command.arg("--setting-sources=user");
    Ok(command)
}

/// With its answer to `hello`.
pub async fn start(command: Command, hello: Value) -> Result<(Process, Value)> {
    let mut process = Process::start(Kind::Claude, command)?;
    let said = ask(&mut process, "initialize", hello).await?;
    Ok((process, said))
}

pub fn request(subtype: &str, mut request: Value) -> Value {
    request["subtype"] = subtype.into();
    json!({"type": "control_request", "request_id": subtype, "request": request})
}

async fn ask(process: &mut Process, subtype: &str, members: Value) -> Result<Value> {
    process.send(request(subtype, members)).await?;
    let answer = async {
        loop {
            let mut response = process.next().await?["response"].take();
            if response["request_id"] == subtype {
                return match response["error"].as_str() {
                    Some(why) => Err(format!("Claude Code: {}", quoted(why))),
                    None => Ok(response["response"].take()),
                };
            }
        }
    };
    in_time(Kind::Claude, answer).await
}

pub async fn sign_in(setup: &Setup) -> Result<SignIn> {
    let said = process::output(Kind::Claude, setup, &["auth", "status"]).await?;
    let said = process::parse(Kind::Claude, said.as_bytes())?;
    Ok(
        match (
            said["loggedIn"].as_bool(),
            said["subscriptionType"].as_str(),
            text(&said["authMethod"]),
        ) {
            (Some(true), _, "api_key") => SignIn::Yes("an API key".into()),
            (Some(true), Some(plan), _) => SignIn::Yes(format!("a Claude plan ({plan})")),
            (Some(true), None, method) => SignIn::Yes(method.replace('_', " ")),
            (Some(false), ..) => SignIn::No,
            (None, ..) => SignIn::Unknown("it does not say".into()),
        },
    )
}

pub async fn limits(setup: &Setup) -> Result<Vec<Window>> {
    let (mut process, _) = start(command(setup)?, json!({})).await?;
    let usage = ask(&mut process, "get_usage", json!({})).await?;
    if usage["rate_limits_available"] == false {
        return Err("Claude Code reports limits only on a subscription".into());
    }
    let window = |(name, window): (&String, &Value)| {
        let name = name.replace("five_hour", "5 hours").replace("seven_day", "7 days");
        Some(Window {
            name: name.replace('_', " "),
            used_percent: window["utilization"].as_f64()?,
            resets_at: text(&window["resets_at"]).parse::<DateTime<Utc>>().ok().map(Into::into),
        })
    };
    Ok(usage["rate_limits"].as_object().into_iter().flatten().filter_map(window).collect())
}

pub async fn models(setup: &Setup) -> Result<Vec<Model>> {
    let (_, said) = start(command(setup)?, json!({})).await?;
    let mut models = Vec::<Model>::new();
    // Its short names first, and then the models that they stand for.
    for (member, it) in ["value", "resolvedModel"]
        .iter()
        .flat_map(|member| list(&said["models"]).map(move |it| (member, it)))
    {
        let name = text(&it[member]).to_owned();
        if !name.is_empty() && models.iter().all(|it| it.name != name) {
            let levels = list(&it["supportedEffortLevels"]).map(|it| text(it).into()).collect();
            models.push(Model { is_default: name == "default", name, levels });
        }
    }
    Ok(models)
}
