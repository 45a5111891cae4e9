//! Versions, updates and restarts. Each step of an update is `prism update`, run beside the chat.

use std::path::PathBuf;
use std::process::Stdio;

use serde_json::Value;

use super::{Chat, Done, first_word, misused};
use crate::chat::Ending;
use crate::failure::{Failure, Outcome};

pub struct Updated {
    report: Value,
    /// A download is to be applied.
    goes_on: bool,
}

async fn step(binary: PathBuf, words: Vec<String>) -> Outcome<Value> {
    let mut command = tokio::process::Command::new(&binary);
    command.arg("update").args(words).arg("--json").stdin(Stdio::null()).kill_on_drop(true);
    let output = command
        .output()
        .await
        .map_err(|why| Failure::new(format!("{}: {why}", binary.display())))?;
    let error = || {
        Failure::new(String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: "))
    };
    serde_json::from_slice(&output.stdout)
        .ok()
        .filter(|_| output.status.success())
        .ok_or_else(error)
}

fn begin(chat: &mut Chat, words: &[&str], goes_on: bool) -> Done {
    if chat.update.is_some() {
        return Err(Failure::new("an update is under way").hint("/upgrade cancel stops it"));
    }
    let step = step(chat.binary.clone(), words.iter().map(|it| it.to_string()).collect());
    chat.update = Some(Box::pin(async move { Ok(Updated { report: step.await?, goes_on }) }));
    (words[0] != "auto")
        .then(|| chat.screen.note("Looking for a release; you can go on meanwhile."));
    Ok(())
}

pub fn updated(chat: &mut Chat, updated: Outcome<Updated>) {
    chat.update = None;
    let Updated { report, goes_on } = match updated {
        Ok(updated) => updated,
        Err(why) => return chat.screen.error(&why.to_string()),
    };
    let version = report["release"]["version"].as_str().unwrap_or_default();
    chat.screen.note(&match report["status"].as_str() {
        Some("available") => format!("Prism {version} is available; /upgrade installs it."),
        Some("downloaded") if goes_on => {
            chat.ending = chat.ending.or(Some(Ending::Upgrade));
            format!(
                "Prism {version} is downloaded and verified, and starts when the session is idle."
            )
        }
        Some("downloaded") => {
            format!("Prism {version} is downloaded and verified; /upgrade restart starts it.")
        }
        Some(_) => "This is the newest release.".into(),
        None => format!("Updates: {}.", report["policy"].as_str().unwrap_or("none until you ask")),
    });
}

/// Absent if the binary could not be replaced, and the chat goes on.
pub async fn apply(chat: &mut Chat) -> Option<Ending> {
    let applied = step(chat.binary.clone(), vec!["apply".into()]).await;
    applied.inspect_err(|why| chat.screen.error(&why.to_string())).ok().map(|_| Ending::Restart)
}

fn when_idle(chat: &mut Chat, ending: Ending) -> Done {
    if chat.editor.is_none() {
        return Err(Failure::new("a restart would lose the piped input that is left"));
    }
    chat.run.is_some().then(|| {
        chat.screen.note("That happens when this run ends; /upgrade cancel calls it off.")
    });
    chat.ending = Some(ending);
    Ok(())
}

pub async fn update(chat: &mut Chat, words: &str) -> Done {
    match first_word(words) {
        ("" | "check", "") => begin(chat, &["check"], false),
        ("download", "") => begin(chat, &["download"], false),
        ("restart", "") => when_idle(chat, Ending::Upgrade),
        ("auto", "") => begin(chat, &["auto"], false),
        ("auto", "on") => begin(chat, &["auto", "apply"], false),
        ("auto", policy @ ("off" | "notify" | "download" | "apply")) => {
            begin(chat, &["auto", policy], false)
        }
        _ => Err(misused("update")),
    }
}

pub async fn upgrade(chat: &mut Chat, words: &str) -> Done {
    match words {
        "" => begin(chat, &["download"], chat.editor.is_some()),
        "check" | "download" | "restart" => update(chat, words).await,
        "cancel" => {
            let was_pending = chat.update.take().is_some()
                | chat
                    .ending
                    .take_if(|it| matches!(it, Ending::Upgrade | Ending::Restart))
                    .is_some();
            chat.screen.note(if was_pending {
                "It is called off."
            } else {
                "Nothing was under way."
            });
            Ok(())
        }
        _ => Err(misused("upgrade")),
    }
}

pub async fn restart(chat: &mut Chat, _: &str) -> Done {
    if !chat.binary.is_file() {
        return Err(Failure::new(format!("{} is no longer there", chat.binary.display())));
    }
    when_idle(chat, Ending::Restart)
}

pub async fn version(chat: &mut Chat, _: &str) -> Done {
    chat.screen.note(&format!("prism {} on {}", crate::features::version(), env!("PRISM_TARGET")));
    Ok(())
}
