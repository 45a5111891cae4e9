//! Starts the installed binary in this one's place, with all that the chat had in hand.

use std::os::unix::process::CommandExt;
use std::path::Path;

use prism_agent::{Block, Choice, Mode, Rule};
use serde::{Deserialize, Serialize};

use super::schedule::Schedules;
use crate::agent::settings::Way;
use crate::failure::{Failure, Outcome};
use crate::state;

/// It names the file, which is read once and removed.
const VARIABLE: &str = "PRISM_RESTARTED";

/// A newer binary reads it, so each member may be missing.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Carried {
    /// Absent if it has no entry yet.
    pub session: Option<String>,
    pub draft: String,
    pub choice: Option<Choice>,
    pub endpoint: Option<String>,
    /// As the settings had it when the chat began.
    pub way: Way,
    pub mode: Option<Mode>,
    pub working_mode: Mode,
    pub allow: Vec<Rule>,
    pub plan: Option<String>,
    pub waiting: Vec<Block>,
    pub schedules: Schedules,
}

pub fn carried() -> Option<Carried> {
    let own =
        path().ok().filter(|path| std::env::var_os(VARIABLE).is_some_and(|it| it == *path))?;
    let text = std::fs::read(&own).ok()?;
    std::fs::remove_file(own).ok()?;
    serde_json::from_slice(&text).ok()
}

/// The process keeps its id.
fn path() -> Outcome<std::path::PathBuf> {
    Ok(state::home()?.file(&format!("restart-{}.json", std::process::id())))
}

/// It returns only if it fails.
pub fn restart(binary: &Path, carried: &Carried) -> Failure {
    let start = || -> Outcome<std::io::Error> {
        let path = path()?;
        let _ = std::fs::remove_file(&path);
        prism_ledger::create_new(&path, &serde_json::to_vec(carried).map_err(Failure::new)?)?;
        let why = std::process::Command::new(binary)
            .args(std::env::args_os().skip(1))
            .env(VARIABLE, &path)
            .exec();
        let _ = std::fs::remove_file(path);
        Ok(why)
    };
    let failure =
        start().map_or_else(|it| it, |why| Failure::new(format!("{}: {why}", binary.display())));
    if carried.draft.is_empty() {
        failure
    } else {
        failure.hint(format!("you had typed: {}", carried.draft))
    }
}
