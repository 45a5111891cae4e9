//! Sub-agents, and the user's other sessions.

use prism_agent::{Body, Store, Totals};
use prism_chain::Fold;

use super::{Chat, Done, first_word, inspect, misused};
use crate::agent::{host, words};
use crate::chat::theme::BOLD;
use crate::failure::Failure;

struct Child {
    name: String,
    session: String,
    task: String,
    totals: Totals,
    is_running: bool,
}

fn children(chat: &Chat) -> Vec<Child> {
    let (receipts, running) = (chat.session.receipts(), chat.session.children());
    let child = |body| {
        let Body::Child { name, session, task } = body else { return None };
        let mut totals = Totals::default();
        receipts
            .iter()
            .filter(|it| it.1.as_ref() == Some(&name))
            .for_each(|it| totals.merge(it.0.totals.clone()));
        Some(Child {
            is_running: running.iter().any(|it| it.name == name),
            name,
            session,
            task,
            totals,
        })
    };
    chat.session.entries().into_iter().filter_map(|it| child(it.body)).collect()
}

impl Child {
    fn bill(&self) -> String {
        format!(
            "{} · {}",
            if self.is_running { "running" } else { "ended" },
            words::spent(&self.totals)
        )
    }
}

pub async fn agents(chat: &mut Chat, _: &str) -> Done {
    let (kinds, children) = (chat.host.agent.subagents(), children(chat));
    chat.page(|page| {
        kinds.is_empty().then(|| page.aside(2, "Sub-agents are turned off."));
        kinds.iter().for_each(|it| {
            page.field(
                &it.name,
                &[
                    it.description.clone(),
                    it.model.as_ref().map(|it| format!(" ({it})")).unwrap_or_default(),
                ]
                .concat(),
            )
        });
        page.gap();
        children.is_empty().then(|| page.aside(2, "None has run in this session."));
        for (number, child) in (1..).zip(&children) {
            page.numbered(
                &number.to_string(),
                &format!("{}: {}", child.name, words::first_line(&child.task)),
            );
            page.aside(5, &child.bill());
        }
    });
    Ok(())
}

pub async fn agent(chat: &mut Chat, which: &str) -> Done {
    let children = children(chat);
    let mut numbered = (1_usize..).zip(&children).filter(|(number, it)| {
        which.is_empty() || which == it.name || which.parse() == Ok(*number)
    });
    let (_, child) = numbered
        .by_ref()
        .last()
        .ok_or_else(|| Failure::new("there is no such sub-agent").hint("/agents lists them"))?;
    chat.show.end_stream();
    chat.screen.say(BOLD, &child.name);
    let entries = host::store()?
        .read(&child.session)
        .or_else(|why| if child.is_running { Ok(Vec::new()) } else { Err(why) })?;
    inspect::rendered(chat, &inspect::messages(&entries))
        .iter()
        .for_each(|line| chat.screen.styled(line));
    chat.screen.facts(&[child.bill()]);
    chat.screen.note(if child.is_running {
        "What you type now goes to it; /main goes back."
    } else {
        "/main goes back."
    });
    chat.show.focus = Some(child.name.clone());
    Ok(())
}

pub async fn main(chat: &mut Chat, _: &str) -> Done {
    chat.show.end_stream();
    chat.screen.note(if chat.show.focus.take().is_some() {
        "Back in the main session."
    } else {
        "This is the main session."
    });
    Ok(())
}

pub async fn peers(chat: &mut Chat, _: &str) -> Done {
    let peers = chat.host.mailbox.peers().map_err(Failure::new)?;
    chat.page(|page| {
        peers.iter().for_each(|it| page.field(&it.name, &it.about));
        chat.session
            .children()
            .iter()
            .for_each(|it| page.field(&it.name, "a sub-agent of this session"));
        page.aside(
            2,
            &format!(
                "{}This session is {}.",
                if peers.is_empty() { "No other session is running. " } else { "" },
                chat.host.mailbox.name()
            ),
        );
    });
    Ok(())
}

pub async fn msg(chat: &mut Chat, words: &str) -> Done {
    let (name, text) =
        Some(first_word(words)).filter(|it| !it.1.is_empty()).ok_or_else(|| misused("msg"))?;
    match chat.session.children().into_iter().find(|it| it.name == name) {
        Some(child) => child.session.steer(text)?,
        None => chat.host.mailbox.send(name, text).map_err(Failure::new)?,
    }
    chat.screen.note(&format!("Sent to {name}."));
    Ok(())
}

pub async fn inbox(chat: &mut Chat, _: &str) -> Done {
    let letters = chat.host.mailbox.take().map_err(Failure::new)?;
    chat.receive(letters);
    if chat.waiting.is_empty() {
        chat.screen.note("Nothing is waiting.");
        return Ok(());
    }
    chat.show.focus = None;
    chat.send(Vec::new())
}
