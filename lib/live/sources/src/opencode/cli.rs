//! What opencode says of itself on its command line. Its server would add the providers' keys.

use serde_json::Value;

use crate::process::output;
use crate::status::Model;
use crate::{Kind, Result, Setup, SignIn};

pub async fn sign_in(setup: &Setup) -> Result<SignIn> {
    let said = output(Kind::Opencode, setup, &["auth", "list"]).await?;
    let ways =
        Vec::from_iter(said.lines().filter_map(|it| it.strip_prefix(['●', '•'])).map(str::trim));
    Ok(match ways.is_empty() {
        true => SignIn::Unknown("it lists no credentials, but its settings may hold a key".into()),
        false => SignIn::Yes(ways.join(", ")),
    })
}

/// Each is a line with its name, and then an indented object.
pub async fn models(setup: &Setup) -> Result<Vec<Model>> {
    let said = output(Kind::Opencode, setup, &["models", "--verbose"]).await?;
    let model = |entry: &str| {
        let (name, facts) = entry.trim_start().split_once('\n')?;
        let facts: Value = serde_json::from_str(facts).ok()?;
        let levels = facts["variants"].as_object().into_iter().flatten().map(|it| it.0.clone());
        Some(Model { name: name.into(), is_default: false, levels: levels.collect() })
    };
    Ok(said.split_inclusive("\n}").filter_map(model).collect())
}
