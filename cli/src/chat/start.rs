//! How a chat starts and ends.

use std::io::{BufRead, IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use prism_agent::{Mode, Operator};
use prism_report::figures::some;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::editor::{Editor, Key};
use super::perf::Perf;
use super::question::Asker;
use super::restart::{self, Carried};
use super::screen::Screen;
use super::show::Show;
use super::theme::{BOLD, Theme, UNPAINT};
use super::{Chat, Ending, Inputs, commands};
use crate::agent::host::Host;
use crate::agent::instructions::project_files;
use crate::agent::{Options, words};
use crate::failure::{Exit, Failure, Outcome};

const SIGNALLED_WITHIN: Duration = Duration::from_millis(300);

pub async fn run(options: &Options) -> Outcome {
    let has_cursor = std::env::var_os("TERM").is_none_or(|it| it != "dumb");
    // The editor draws there.
    let draws = std::io::stderr().is_terminal();
    let screen = Arc::new(Screen::new(
        std::io::stdin().is_terminal() && std::io::stdout().is_terminal() && has_cursor && draws,
    ));
    let (mut carried, workspace) = (restart::carried(), options.rules.workspace()?);
    let ((typed, keys), (asked, questions)) =
        (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    let mut inputs = Inputs { keys, questions, stops: crate::signals::stops_or_hangup()?.boxed() };
    // The prompt comes first: an MCP server may take seconds to start.
    let draft = carried.as_mut().map(|it| std::mem::take(&mut it.draft)).unwrap_or_default();
    let mut editor =
        screen.is_terminal.then(|| Editor::start(screen.clone(), workspace, draft, typed.clone()));
    match editor {
        Some(_) => {
            let screen = screen.clone();
            words::ASIDE.get_or_init(|| Box::new(move |text| screen.note(text)));
            drop(typed)
        }
        None => drop(std::thread::spawn(move || read_lines(&typed))),
    }
    let interrupts = editor.as_ref().map(|it| it.interrupts.clone()).unwrap_or_default();
    let asker = screen
        .is_terminal
        .then(|| Arc::new(Asker { screen: screen.clone(), questions: asked }) as Arc<dyn Operator>);
    let opened = tokio::select! {
        opened = Chat::open(options, &screen, asker, carried) => opened.map(Some),
        () = interrupts.notified() => Ok(None),
        _ = inputs.stops.next() => Ok(None),
    };
    let Ok(Some(mut chat)) = opened else {
        release(&mut editor).await;
        return opened.map(|_| Exit::Interrupted);
    };
    chat.editor = editor;
    let ending = chat.converse(&mut inputs).await;
    // A terminal that has gone away never lets go, and the session is locked meanwhile.
    let patience = if ending == Ending::Signal { SIGNALLED_WITHIN } else { Duration::MAX };
    let draft = timeout(patience, release(&mut chat.editor)).await.unwrap_or_default();
    // A line that was sent in the last moment is still unsent.
    let late = std::iter::from_fn(|| inputs.keys.try_recv().ok());
    let late =
        late.filter_map(|key| if let Key::Line(line) = key { Some(line + "\n") } else { None });
    chat.close(ending, late.chain([draft]).collect()).await
}

fn read_lines(keys: &mpsc::UnboundedSender<Key>) {
    let Ok(text) = prism_ledger::decoded(std::io::stdin()) else { return };
    for line in std::io::BufReader::new(text).split(b'\n').map_while(Result::ok) {
        let _ = keys.send(Key::Line(String::from_utf8_lossy(&line).trim_end().into()));
    }
}

/// Gives the terminal back, and what was typed and not sent.
async fn release(editor: &mut Option<Editor>) -> String {
    let Some(editor) = editor else { return String::new() };
    let draft = editor.hold().await;
    editor.flush();
    draft
}

impl Chat {
    async fn open(
        options: &Options,
        screen: &Arc<Screen>,
        asker: Option<Arc<dyn Operator>>,
        carried: Option<Carried>,
    ) -> Outcome<Chat> {
        let (perf, mut options) = (Perf::default(), options.clone());
        options.resume = carried.as_ref().map_or(options.resume.clone(), |it| it.session.clone());
        // A route that a command chose is taken up below.
        options.restarted = carried.as_ref().map(|it| it.way.clone());
        options.may_lack_route = screen.is_terminal;
        let host = Host::start(&options, asker, |builder| builder.hook(perf.clone())).await?;
        let theme =
            host.settings.theme.as_deref().map(Theme::named).transpose().map_err(Failure::new)?;
        screen.change(|state| state.theme = theme);
        let (editor, run, question, next_question, waiting, riding, plan) = Default::default();
        let (schedules, parked, endpoint, update, ending) = Default::default();
        let (has_painted, has_lent_terminal, has_failed) = Default::default();
        let mut chat = Chat {
            session: host.session()?,
            screen: screen.clone(),
            show: Show::new(screen.clone(), host.settings.display),
            working_mode: Some(host.settings.mode)
                .filter(|it| *it != Mode::Plan)
                .unwrap_or_default(),
            binary: std::env::current_exe().map_err(Failure::new)?,
            host,
            perf,
            editor,
            run,
            question,
            waiting,
            plan,
            schedules,
            parked,
            endpoint,
            update,
            has_painted,
            ending,
            next_question,
            riding,
            has_lent_terminal,
            has_failed,
        };
        let is_restart = carried.is_some();
        carried.into_iter().try_for_each(|it| chat.take_over(it))?;
        chat.greet(is_restart);
        Ok(chat)
    }

    fn take_over(&mut self, carried: Carried) -> Outcome<()> {
        let gate = self.host.agent.gate().clone();
        carried.mode.into_iter().for_each(|mode| gate.set_mode(mode));
        gate.allow(carried.allow);
        self.working_mode = carried.working_mode;
        carried.endpoint.iter().try_for_each(|url| commands::use_endpoint(self, url))?;
        if let Some(choice) = carried.choice {
            commands::use_source(self, &choice.provider)?;
            self.session.choose(prism_agent::Choice {
                provider: self.host.route.provider.name().into(),
                ..choice
            })?;
        }
        (self.plan, self.waiting, self.schedules) =
            (carried.plan, carried.waiting, carried.schedules);
        Ok(())
    }

    fn greet(&mut self, is_restart: bool) {
        let (screen, host) = (&self.screen, &self.host);
        screen.say(
            BOLD,
            &format!(
                "Prism {} · {}",
                env!("CARGO_PKG_VERSION"),
                commands::model_name(&self.session.choice())
            ),
        );
        match host.route.provider.name() {
            "mock" => screen.warn("MOCK: no model is called, and nothing is billed."),
            crate::agent::route::NONE => screen.warn(&format!(
                "{}\n/detect finds an installed agent, and /endpoint URL a router.",
                host.route.name
            )),
            _ => screen.note(&format!("through {}", host.route.name)),
        }
        let files =
            project_files(host.toolbox.workspace().root(), &host.agent.gate().permissions());
        let names = files
            .iter()
            .flatten()
            .filter_map(|it| Some(format!("following {}", it.0.file_name()?.display())));
        let hints = [
            "/help for commands".into(),
            format!("other sessions can /msg {}", host.mailbox.name()),
        ];
        screen.facts(&Vec::from_iter(hints.into_iter().chain(names)));
        host.warnings().iter().for_each(|it| screen.warn(it));
        if is_restart {
            screen.note(&format!("Restarted, in the session {}.", self.session.id()));
        } else if self.session.leaf().is_some() {
            commands::recap(self);
        }
        self.show.rounds = self.session.totals().calls;
        self.screen.gap();
    }

    async fn close(self, ending: Ending, draft: String) -> Outcome {
        let Chat { host, session, plan, waiting, schedules, endpoint, .. } = self;
        let permissions = host.agent.gate().permissions();
        let carried = Carried {
            session: session.leaf().map(|_| session.id().into()),
            choice: Some(session.choice()),
            way: host.settings.way(),
            mode: Some(permissions.mode),
            working_mode: self.working_mode,
            allow: permissions.allow[host.settings.allow.len()..].into(),
            draft,
            endpoint,
            plan,
            waiting,
            schedules,
        };
        if let Some((route, _)) = &self.parked {
            route.close().await;
        }
        host.close().await;
        let mut out = std::io::stdout();
        let _ = write!(out, "{}", if self.has_painted { UNPAINT } else { "" })
            .and_then(|()| out.flush());
        if ending == Ending::Restart {
            drop(session);
            return Err(restart::restart(&self.binary, &carried));
        }
        for (count, what) in
            [(carried.waiting.len(), "message"), (carried.schedules.all.len(), "schedule")]
        {
            let dropped = format!("Dropped, and never sent: {}", some(count as u64, what));
            (count > 0).then(|| writeln!(out, "{dropped}"));
        }
        if let Some(id) = &carried.session {
            let (totals, prompts) = (session.totals(), commands::prompts(&session).len() as u64);
            let _ = writeln!(
                out,
                "{} · {}\nResume it with: prism --resume {id}",
                some(prompts, "prompt"),
                words::spent(&totals)
            );
        }
        let has_failed = self.has_failed && !self.screen.is_terminal;
        Ok(if ending == Ending::Signal { Exit::Interrupted } else { Exit::unless(has_failed) })
    }
}
