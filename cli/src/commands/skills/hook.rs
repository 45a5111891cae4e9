//! The hooks of Claude Code and Codex: an event on standard input, context on standard output.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use prism_ledger::{At, read_text};
use prism_receipt::Hash;
use prism_report::escape;
use prism_skills::{Catalog, DIGEST_CHARS_MAX, Delivery, HOOK_CHARS_MAX};
use serde::Deserialize;
use serde_json::json;

use crate::failure::{Exit, Failure, Outcome};
use crate::{output, state};

/// More than a model's whole window.
pub const INPUT_BYTES_MAX: u64 = 8 << 20;
/// Shorter ones are answers, such as "yes".
const PROMPT_CHARS_MIN: usize = 6;
/// A session that is resumed later than this is given its skills again.
const SESSION_AGE_MAX: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Deserialize)]
struct Event {
    hook_event_name: Option<String>,
    session_id: Option<String>,
    prompt: Option<String>,
    source: Option<String>,
}

pub fn route() -> Outcome {
    answer("UserPromptSubmit", |event| {
        let prompt = event.prompt.as_deref().unwrap_or_default().trim();
        // A path has a second slash.
        let first = prompt.split_whitespace().next().and_then(|it| it.strip_prefix('/'));
        if first.is_some_and(|it| !it.contains('/')) || prompt.chars().count() < PROMPT_CHARS_MIN {
            return Ok(String::new());
        }
        let record = record(&event)?;
        let given = record.iter().flat_map(std::fs::read_to_string).collect::<String>();
        let given = Vec::from_iter(given.lines().map(String::from));
        let delivery = Delivery::of(&catalog().route(prompt, &given), HOOK_CHARS_MAX);
        let names = delivery.skills.iter().chain(&delivery.oversized);
        let lines = String::from_iter(names.map(|name| format!("{name}\n")));
        if let Some(record) = record.filter(|_| !lines.is_empty()) {
            note(&record, &lines).at(&record).unwrap_or_else(warn);
        }
        Ok(delivery.text)
    })
}

pub fn floor_digest() -> Outcome {
    answer("SessionStart", |event| {
        if event.source.as_deref() != Some("compact") {
            return Ok(String::new());
        }
        // The skills that it was given went with the rest of its context.
        if let Some(record) = record(&event)?.filter(|it| it.exists()) {
            std::fs::remove_file(&record).at(&record).unwrap_or_else(warn);
        }
        Ok(catalog().digest(DIGEST_CHARS_MAX))
    })
}

/// Whatever goes wrong, the turn goes on: a host takes exit status 2 for a veto.
fn answer(name: &str, context: impl FnOnce(Event) -> Outcome<String>) -> Outcome {
    let attempt = || {
        let event = serde_json::from_str::<Event>(&read_text(Path::new("-"), INPUT_BYTES_MAX)?);
        let event = event.map_err(|why| Failure::new(format!("this is no hook's event: {why}")))?;
        let is_ours = event.hook_event_name.as_deref().is_none_or(|it| it == name);
        if is_ours { context(event) } else { Ok(String::new()) }
    };
    let mut reply = json!({"continue": true, "suppressOutput": true});
    match attempt() {
        Ok(text) if text.is_empty() => {}
        Ok(text) => {
            reply["hookSpecificOutput"] = json!({"hookEventName": name, "additionalContext": text});
        }
        Err(why) => warn(why),
    }
    output::stream(|out| writeln!(out, "{reply}")).unwrap_or_else(warn);
    Ok(Exit::Holds)
}

/// With a warning for each skill that could not be read.
pub fn catalog() -> Catalog {
    let catalog = crate::skills::catalog();
    catalog.unread.iter().for_each(warn);
    catalog
}

fn warn(why: impl ToString) {
    let _ = writeln!(std::io::stderr(), "warning: {}", escape(&why.to_string()));
}

/// The file that names the skills which this session has been given.
fn record(event: &Event) -> Outcome<Option<PathBuf>> {
    let folder = state::home()?.file("skills-given");
    let id = event.session_id.as_deref().filter(|it| !it.is_empty());
    Ok(id.map(|id| folder.join(const_hex::encode(Hash::of(id.as_bytes()).0))))
}

fn note(record: &Path, lines: &str) -> std::io::Result<()> {
    state::private_file(record)?.write_all(lines.as_bytes())?;
    for entry in record.with_file_name("").read_dir()?.flatten() {
        if entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > SESSION_AGE_MAX) {
            std::fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
