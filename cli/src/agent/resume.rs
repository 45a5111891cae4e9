//! Finding a stored session, and taking it up where its calls went before.

use std::ops::ControlFlow::Continue;
use std::path::Path;

use prism_agent::{Body, Receipted, Session, Store};
use prism_router::LOCAL_ORG;

use super::host::{sessions, store};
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

/// The name of the route that its last call took.
pub fn stored_route(id: &str) -> Outcome<Option<String>> {
    Ok(store()?.read(id)?.into_iter().rev().find_map(|entry| match entry.body {
        Body::Choice(choice) => Some(choice.provider),
        _ => None,
    }))
}

/// A call that was in flight at a kill has a receipt in the chain, which the session has yet to count.
pub fn adopt_receipts(session: &Session, settings: &Settings) -> Outcome<()> {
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
