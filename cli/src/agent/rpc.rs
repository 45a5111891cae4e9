//! `prism --mode rpc`: a command on each line of stdin, and replies and events on stdout.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};

use futures_util::StreamExt;
use prism_agent::{Block, Choice, EntryId, Input, Message, Mode, Run, Session, Status};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::headless::{Line, print_line};
use super::host::{Host, sessions};
use super::settings::Effort;
use super::{Options, words};
use crate::failure::{Exit, Failure, Outcome};
use crate::signals;

/// What the router takes as a request, so that images fit.
const LINE_BYTES_MAX: u64 = 32 << 20;

#[derive(Deserialize)]
#[serde(
    tag = "command",
    content = "params",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
enum Command {
    Prompt {
        input: Said,
        schema: Option<Value>,
    },
    Steer {
        input: Said,
    },
    FollowUp {
        input: Said,
    },
    Abort {},
    State {},
    Messages {},
    SetModel {
        model: String,
        reasoning: Option<Effort>,
    },
    Compact {},
    SwitchSession {
        session_id: String,
    },
    ForkSession {
        leaf_id: Option<EntryId>,
    },
    CloneSession {},
    Checkout {
        leaf_id: EntryId,
    },
    #[serde(rename = "command")]
    Named {
        name: Named,
        args: Option<Value>,
    },
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`input` is neither text nor a list of blocks")]
enum Said {
    Text(String),
    Blocks(Vec<Block>),
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Named {
    Retry,
    Reset,
    New,
    Mode,
    Tools,
    Receipts,
    Export,
    Sessions,
}

impl From<Said> for Message {
    fn from(said: Said) -> Self {
        match said {
            Said::Text(text) => text.into(),
            Said::Blocks(blocks) => Message::user(blocks),
        }
    }
}

enum Done {
    Now(Value),
    /// Its reply comes when it ends.
    Later(Run),
}

struct Server<'a> {
    host: &'a Host,
    session: Session,
    /// Those that it has left, by handle. A run goes on in them.
    others: BTreeMap<String, Session>,
    runs: JoinSet<()>,
}

pub async fn run(options: &Options) -> Outcome {
    let mut stops = signals::stops_or_hangup()?;
    let host = Host::start(options, None, |it| it).await?;
    host.warnings().iter().for_each(|it| words::warn(it));
    let serve = async {
        let session = host.session()?;
        let (mut server, mut lines) = (
            Server { host: &host, session, others: <_>::default(), runs: <_>::default() },
            lines(),
        );
        let work = async {
            while let Some(line) = lines.recv().await {
                server.answer(line);
                while server.runs.try_join_next().is_some() {}
            }
            while server.runs.join_next().await.is_some() {}
        };
        tokio::select! {
            () = work => return Ok(Exit::Holds),
            _ = stops.next() => {}
        }
        server.others.values().chain([&server.session]).for_each(|it| _ = it.abort());
        server.runs.join_all().await;
        Ok(Exit::Interrupted)
    };
    let exit = serve.await;
    host.close().await;
    exit
}

/// Each line, or `None` for one that is too long.
fn lines() -> mpsc::Receiver<Option<Vec<u8>>> {
    let (sender, lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        let (mut stdin, mut line) = (std::io::stdin().lock(), Vec::new());
        while (&mut stdin)
            .take(LINE_BYTES_MAX)
            .read_until(b'\n', &mut line)
            .is_ok_and(|bytes| bytes > 0)
        {
            let fits = line.ends_with(b"\n") || (line.len() as u64) < LINE_BYTES_MAX;
            let _ = if fits { Ok(0) } else { stdin.skip_until(b'\n') };
            let _ = sender.blocking_send(Some(std::mem::take(&mut line)).filter(|_| fits));
        }
    });
    lines
}

fn reply(id: &Value, result: Outcome<Value>) {
    print_line(&match result {
        Ok(result) => json!({"id": id, "ok": true, "result": result}),
        Err(why) => json!({"id": id, "ok": false, "error": {"message": why.to_string()}}),
    });
}

impl Server<'_> {
    fn answer(&mut self, line: Option<Vec<u8>>) {
        let Some(line) = line else {
            return reply(&Value::Null, Err(Failure::new("the line is over 32 MiB")));
        };
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        let mut request = match serde_json::from_slice::<serde_json::Map<_, _>>(line) {
            _ if line.is_empty() => return,
            Ok(request) => Value::from(request),
            Err(why) => {
                return reply(&Value::Null, Err(Failure::new(format!("not a JSON object: {why}"))));
            }
        };
        let id = request["id"].take();
        if request["params"].is_null() {
            request["params"] = json!({});
        }
        match Command::deserialize(request).map_err(Failure::new).and_then(|it| self.obey(it)) {
            Ok(Done::Later(run)) => drop(self.runs.spawn(relay(run, id))),
            Ok(Done::Now(result)) => reply(&id, Ok(result)),
            Err(why) => reply(&id, Err(why)),
        }
    }

    fn obey(&mut self, command: Command) -> Outcome<Done> {
        let session = &self.session.clone();
        let now = |value: Value| Ok(Done::Now(value));
        match command {
            Command::Prompt { input, schema } => {
                return Ok(Done::Later(session.start(Input { message: input.into(), schema })?));
            }
            Command::Compact {} => return Ok(Done::Later(session.compact()?)),
            Command::Steer { input } => session.steer(input)?,
            Command::FollowUp { input } => session.follow_up(input)?,
            Command::Abort {} => return now(json!({"aborted": session.abort()})),
            Command::State {} => {}
            Command::Messages {} => {
                return now(json!({"messages": session.messages(), "entries": session.branch()}));
            }
            Command::SetModel { model, reasoning } => {
                let (model, reasoning) =
                    (self.host.route.model(Some(&model))?, reasoning.map(|it| it.to_string()));
                session.choose(Choice { model, reasoning, ..session.choice() })?
            }
            Command::SwitchSession { session_id } if session_id == session.handle() => {}
            Command::SwitchSession { session_id } => {
                let next = self.others.remove(&session_id).map_or_else(
                    || self.host.resume(&session_id, Some("start Prism with that route")),
                    Ok,
                )?;
                self.switch(next)
            }
            Command::ForkSession { leaf_id } => {
                let fork = session.fork()?;
                leaf_id.into_iter().try_for_each(|entry| fork.checkout(entry))?;
                self.switch(fork)
            }
            Command::CloneSession {} => self.switch(session.duplicate()?),
            Command::Checkout { leaf_id } => session.checkout(leaf_id)?,
            Command::Named { name, args } => {
                match name {
                    Named::Retry => return Ok(Done::Later(session.retry()?)),
                    Named::Reset => session.reset()?,
                    Named::New => self.switch(self.host.agent.session()),
                    Named::Mode => self.host.agent.gate().set_mode(
                        Mode::deserialize(args.unwrap_or_default()).map_err(Failure::new)?,
                    ),
                    Named::Tools => {
                        return now(json!({"tools": Vec::from_iter(self.host.agent.tools())}));
                    }
                    Named::Receipts => {
                        return now(
                            json!({"receipts": Vec::from_iter(session.receipts().into_iter().map(|it| it.0))}),
                        );
                    }
                    Named::Export => return now(json!({"entries": session.export()})),
                    Named::Sessions => return now(json!({"sessions": sessions()?})),
                }
            }
        }
        let session = &self.session;
        let Choice { provider, model, reasoning } = session.choice();
        now(json!({
            "sessionId": session.handle(), "leafId": session.leaf(), "running": session.is_busy(),
            "provider": provider, "model": model, "reasoning": reasoning,
            "mode": self.host.agent.gate().permissions().mode, "tokens": session.tokens().0, "totals": session.totals(),
        }))
    }

    fn switch(&mut self, to: Session) {
        let left = std::mem::replace(&mut self.session, to);
        self.others.insert(left.handle().into(), left);
    }
}

async fn relay(mut run: Run, id: Value) {
    while let Some(envelope) = run.next().await {
        if !print_line(&Line { r#type: "event", id: Some(&id), envelope: &envelope }) {
            return;
        }
    }
    let outcome = run.await;
    let mut line = json!({"id": id, "ok": outcome.status != Status::Failed, "result": outcome});
    if outcome.status == Status::Failed {
        line["error"] = json!({"message": outcome.error});
    }
    print_line(&line);
}
