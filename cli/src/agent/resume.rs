//! Finding a stored session, and taking it up where its calls went before.

use std::ops::ControlFlow::Continue;
use std::path::Path;

use prism_agent::{Agent, Body, Entry, Receipted, Session, Store};
use prism_router::LOCAL_ORG;

use super::Options;
use super::host::{sessions, store};
use super::route::{NONE, Route};
use super::settings::Settings;
use crate::failure::{Failure, Outcome};
use crate::state;

/// How far the clock may have stepped back between an entry and a later receipt.
const CLOCK_SLACK_MS: i64 = 60_000;

/// The id that starts so, or with none, that of the workspace's latest session.
pub fn find(id: &str, workspace: &Path) -> Outcome<String> {
    let id = id.trim();
    if store()?.path(id).is_ok_and(|path| path.exists()) {
        return Ok(id.into());
    }
    let mut found = sessions()?.into_iter().filter(|it| {
        if id.is_empty() {
            it.place.as_deref() == workspace.to_str()
        } else {
            it.id.starts_with(id)
        }
    });
    match (found.next(), found.next()) {
        (Some(one), Some(other)) if !id.is_empty() => {
            Err(Failure::new(format!("{id} could be {} or {}", one.id, other.id)))
        }
        (Some(one), _) => Ok(one.id),
        (None, _) if id.is_empty() => Err(Failure::new("this workspace has no session to resume")),
        (None, _) => Err(Failure::new(format!("there is no session {id}"))
            .hint("`prism sessions` lists those with receipts")),
    }
}

/// A session goes back to its route, if that has a name and the flags name no other.
pub fn restore_route(options: &Options, settings: &mut Settings) -> Outcome<()> {
    let stored = options.resume.as_ref().filter(|_| options.route_hint().is_some());
    let stored = stored.map(|id| Ok::<_, Failure>(last_route(store()?.read(id)?))).transpose()?;
    // A route whose name is one word is the one that --provider takes.
    let named = stored.flatten().filter(|it| !it.contains(' ') && it != "gateway");
    if let Some(way) = options.restarted.clone().or(named.map(|name| (Some(name), None, None))) {
        (settings.provider, settings.endpoint, settings.upstream) = way;
    }
    Ok(())
}

fn last_route(entries: Vec<Entry>) -> Option<String> {
    entries.into_iter().rev().find_map(|entry| match entry.body {
        Body::Choice(choice) if choice.provider != NONE => Some(choice.provider),
        _ => None,
    })
}

/// With a `hint`, it must have had this route, and the hint says what to do if it hadn't.
pub fn open(
    agent: &Agent,
    id: &str,
    route: &Route,
    settings: &Settings,
    hint: Option<&str>,
) -> Outcome<Session> {
    let (session, now) = (agent.resume(id)?, route.provider.name());
    let before = last_route(session.entries());
    // A conversation that was held with a local model must not reach a cloud unasked.
    if let Some((before, hint)) = before.filter(|it| it != now && now != NONE).zip(hint) {
        let why = format!("that session's route was {before:?}, and this is {now:?}");
        return Err(Failure::new(why).hint(hint));
    }
    adopt_receipts(&session, settings).map(|()| session)
}

/// A call that was in flight at a kill has a receipt in the chain, which the session has yet to count.
fn adopt_receipts(session: &Session, settings: &Settings) -> Outcome<()> {
    let Some(since) = session.interrupted_at() else { return Ok(()) };
    let chains = state::home()?.chains(settings.org.as_deref().unwrap_or(LOCAL_ORG))?;
    let (member, mut found) = (format!(r#""session":"{}""#, session.id()), Vec::new());
    prism_ledger::scan(&chains, Some(since.plus_ms(-CLOCK_SLACK_MS)), |line| {
        found.extend(
            str::from_utf8(line)
                .is_ok_and(|it| it.contains(&member))
                .then(|| Receipted::read(line))
                .flatten(),
        );
        Continue(())
    })?;
    Ok(session.adopt(found)?)
}
