//! Sessions, their conversations and their mode.

use prism_agent::{Block, Entry, Mode, Session};
use prism_report::figures::{minute, some};

use super::{Chat, Done, inspect};
use crate::agent::{host, words};
use crate::failure::Failure;

const SESSIONS_SHOWN: usize = 30;
const RECAP_LINES: usize = 20;

/// Those on the branch, oldest first.
pub fn prompts(session: &Session) -> Vec<Entry> {
    session
        .branch()
        .into_iter()
        .filter(|it| it.message().is_some_and(|it| it.is_prompt()))
        .collect()
}

/// How a resumed session had ended.
pub fn recap(chat: &Chat) {
    let messages = chat.session.messages();
    let start = messages
        .iter()
        .rposition(|it| it.is_prompt())
        .unwrap_or(0)
        .max(messages.len().saturating_sub(RECAP_LINES));
    let lines = inspect::rendered(chat, &messages[start..]);
    lines[lines.len().saturating_sub(RECAP_LINES)..]
        .iter()
        .for_each(|line| chat.screen.styled(line));
    chat.screen
        .facts(&[format!("resumed {}", chat.session.id()), words::spent(&chat.session.totals())]);
}

pub async fn compact(chat: &mut Chat, _: &str) -> Done {
    chat.require_idle()?;
    if chat.session.window().is_none() {
        return Err(Failure::new(format!(
            "{} keeps its own conversation within bounds",
            chat.session.choice().provider
        )));
    } else if chat.session.messages().len() < 2 {
        return Err(Failure::new("there is nothing to fold yet"));
    }
    chat.start(chat.session.compact()?);
    Ok(())
}

pub async fn reset(chat: &mut Chat, _: &str) -> Done {
    chat.require_idle()?;
    chat.session.reset()?;
    chat.plan = None;
    chat.screen.note(
        "The model starts afresh. The session and its receipts are kept, and /rewind goes back.",
    );
    Ok(())
}

pub async fn mode(chat: &mut Chat, name: &str) -> Done {
    let mode = match (name, chat.mode()) {
        ("", mode) => mode,
        // A key never reaches full-auto.
        ("next", Mode::Ask) => Mode::AcceptEdits,
        ("next", Mode::AcceptEdits) => Mode::Plan,
        ("next", _) => Mode::Ask,
        (name, _) => name.parse().map_err(Failure::new)?,
    };
    chat.host.agent.gate().set_mode(mode);
    // Stepping to plan passes accept-edits, which was not chosen.
    if mode != Mode::Plan && (name != "next" || mode == Mode::Ask) {
        chat.working_mode = mode;
    }
    if name != "next" {
        chat.screen.note(&format!("{mode}: {}", mode.description()));
    }
    Ok(())
}

pub async fn approve(chat: &mut Chat, _: &str) -> Done {
    chat.require_idle()?;
    chat.plan
        .take()
        .ok_or_else(|| Failure::new("no plan is waiting").hint("ask for one in /mode plan"))?;
    if chat.mode() == Mode::Plan {
        chat.host.agent.gate().set_mode(chat.working_mode);
    }
    chat.screen.note(&format!("Approved, in the mode {}.", chat.mode()));
    chat.send(vec![Block::text("The plan is approved. Carry it out.")])
}

pub async fn session(chat: &mut Chat, _: &str) -> Done {
    let (session, path) = (&chat.session, host::store()?.path(chat.session.id())?);
    chat.page(|page| {
        page.field("id", session.id());
        page.field("prompts", &prompts(session).len().to_string());
        page.field("rounds", &session.totals().calls.to_string());
        page.field(
            "file",
            &if session.leaf().is_some() {
                path.display().to_string()
            } else {
                "none until the first prompt".into()
            },
        );
    });
    Ok(())
}

pub async fn sessions(chat: &mut Chat, _: &str) -> Done {
    let (all, here) = (host::sessions()?, chat.host.toolbox.workspace().root().to_str());
    chat.page(|page| {
        for it in all.iter().take(SESSIONS_SHOWN) {
            let own = if it.id == chat.session.id() { "  (this one)" } else { "" };
            let place = it
                .place
                .as_deref()
                .filter(|place| Some(*place) != here)
                .map(|place| format!("  {place}"));
            page.text(
                2,
                &format!("{}  {}{own}{}", it.id, minute(it.updated), place.unwrap_or_default()),
            );
            page.aside(4, &it.title);
        }
        page.aside(
            2,
            &format!("{} in all; /resume ID goes on with one", some(all.len() as u64, "session")),
        );
    });
    Ok(())
}

pub async fn resume(chat: &mut Chat, id: &str) -> Done {
    chat.require_idle()?;
    let here = chat.host.toolbox.workspace().root().to_str();
    let latest = || {
        host::sessions().map(|all| {
            all.into_iter().find(|it| it.place.as_deref() == here && it.id != chat.session.id())
        })
    };
    let id = if id.is_empty() {
        latest()?.ok_or_else(|| Failure::new("this workspace has no other session"))?.id
    } else {
        id.into()
    };
    if id == chat.session.id() {
        return Err(Failure::new("that is this session"));
    }
    let session =
        chat.host.resume(&id, Some("change this one's with /source or /endpoint first"))?;
    if session.choice().provider != chat.session.choice().provider {
        session.choose(chat.session.choice())?;
    }
    (chat.show.rounds, chat.show.focus, chat.plan) = (session.totals().calls, None, None);
    chat.session = session;
    recap(chat);
    chat.pause_schedules();
    Ok(())
}
