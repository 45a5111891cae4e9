//! The terminal chat: keys and lines in, the session's events out. The loop is the library's.

mod attach;
mod commands;
mod complete;
mod diff;
mod drawing;
mod editor;
mod history;
mod markdown;
mod pager;
mod perf;
mod question;
mod restart;
mod schedule;
mod screen;
mod show;
mod start;
mod theme;
mod turn;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::future::{LocalBoxFuture, OptionFuture};
use futures_util::stream::BoxStream;
use prism_agent::{Block, Mode, Run, Session};
pub use start::run;
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

use self::editor::{Editor, Key};
use self::question::Question;
use self::screen::Screen;
use crate::agent::host::Host;
use crate::agent::route::Route;
use crate::failure::Outcome;
use crate::signals;

struct Chat {
    host: Host,
    session: Session,
    screen: Arc<Screen>,
    /// Absent when input is piped.
    editor: Option<Editor>,
    show: show::Show,
    run: Option<(Run, Instant)>,
    /// Who waits for an answer, and the draft that was set aside for it.
    question: Option<(oneshot::Sender<String>, String)>,
    /// It waits for a pause in the typing, so that no key meant for the draft answers it.
    next_question: Option<Question>,
    /// What the model is to be told with the next prompt.
    waiting: Vec<Block>,
    /// What was waiting, and went with a prompt of this run.
    riding: Vec<Block>,
    plan: Option<String>,
    /// The mode that /approve goes back to.
    working_mode: Mode,
    schedules: schedule::Schedules,
    perf: perf::Perf,
    /// The route that /source endpoint goes back to, and the model that it had.
    parked: Option<(Route, String)>,
    /// As /endpoint set it.
    endpoint: Option<String>,
    /// Its path from before any update replaced it.
    binary: PathBuf,
    /// A step of an update, in the background.
    update: Option<LocalBoxFuture<'static, Outcome<commands::Updated>>>,
    /// The terminal's own colours have been changed.
    has_painted: bool,
    /// Something else has had the terminal, and any Ctrl-C since was meant for that.
    has_lent_terminal: bool,
    has_failed: bool,
    /// What happens as soon as no run is going on.
    ending: Option<Ending>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Quit,
    Restart,
    /// Apply the download, and restart.
    Upgrade,
    /// The terminal may be gone.
    Signal,
}

struct Inputs {
    keys: mpsc::UnboundedReceiver<Key>,
    questions: mpsc::UnboundedReceiver<Question>,
    stops: BoxStream<'static, ()>,
}

impl Chat {
    async fn converse(&mut self, inputs: &mut Inputs) -> Ending {
        let mailbox = self.host.mailbox.clone();
        loop {
            if std::mem::take(&mut self.has_lent_terminal)
                && let Ok(fresh) = signals::stops_or_hangup()
            {
                inputs.stops = fresh.boxed();
            }
            let is_typing = self.screen.state().is_typing();
            if let Some(question) =
                self.next_question.take_if(|it| !is_typing || it.reply.is_closed())
            {
                self.open_question(question).await;
            }
            let (is_idle, is_typed) = (self.run.is_none(), self.editor.is_some());
            match self.ending.filter(|_| is_idle) {
                Some(Ending::Upgrade) => {
                    self.ending = commands::apply(self).await;
                    continue;
                }
                Some(ending) => {
                    self.draw_prompt();
                    return ending;
                }
                None => self.draw_prompt(),
            }
            let due = self.schedules.wait().filter(|_| is_idle);
            // A piped line waits its turn. A typed one comes before the events, which may never pause.
            let takes_keys = match is_typed {
                true => !matches!(self.ending, Some(Ending::Quit | Ending::Signal)),
                false => is_idle && self.update.is_none() && due != Some(Duration::ZERO),
            };
            let (can_ask, asker) = (
                self.question.is_none() && self.next_question.is_none(),
                self.question.as_mut().map(|it| it.0.closed()),
            );
            tokio::select! {
                biased;
                _ = inputs.stops.next() => self.end(Ending::Signal),
                key = inputs.keys.recv(), if takes_keys => self.key(key.unwrap_or(Key::End)).await,
                Some(Some(envelope)) = OptionFuture::from(self.run.as_mut().map(|it| it.0.next())) => self.event(envelope.event).await,
                Some(()) = OptionFuture::from(asker) => self.close_question(None).await,
                Some(question) = inputs.questions.recv(), if can_ask => self.next_question = Some(question),
                Some(updated) = OptionFuture::from(self.update.as_mut()) => commands::updated(self, updated),
                Some(()) = OptionFuture::from(due.map(sleep)) => self.send_due(),
                Ok(letters) = mailbox.wait(Duration::from_secs(3600)), if is_idle && is_typed => self.receive(letters),
                () = sleep(Duration::from_secs(1)), if !is_idle || is_typed => {
                    // A terminal that is not the controlling one goes away with no signal.
                    (is_typed && !std::io::stdin().is_terminal()).then(|| self.end(Ending::Signal));
                }
            }
        }
    }

    fn end(&mut self, ending: Ending) {
        self.ending = Some(ending);
        self.session.abort();
    }

    fn draw_prompt(&self) {
        let running = self.run.as_ref().filter(|_| self.question.is_none());
        let status = running
            .map(|it| show::status(&self.show.doing, it.1.elapsed(), self.screen.size().0))
            .unwrap_or_default();
        let mode = Some(self.mode()).filter(|it| *it != Mode::Ask).map(|it| it.name().to_owned());
        let label = String::from_iter(
            self.show.focus.iter().chain(&mode).map(|it| screen::inert(it) + " "),
        );
        let label = if self.question.is_some() { self.screen.state().label.clone() } else { label };
        let is_drawn = |state: &screen::State| state.status == status && state.label == label;
        if !is_drawn(&self.screen.state()) {
            self.screen.change(|state| (state.status, state.label) = (status, label));
        }
    }

    fn mode(&self) -> Mode {
        self.host.agent.gate().permissions().mode
    }

    async fn key(&mut self, key: Key) {
        match key {
            Key::Line(line) => self.line(line).await,
            Key::Answer(answer) if answer.trim().is_empty() => {}
            Key::Answer(line) if self.question.is_none() || commands::parse(&line).is_some() => {
                self.line(line).await
            }
            Key::Answer(answer) => self.close_question(Some(answer.trim().into())).await,
            Key::Command(command) => self.obey(&command).await,
            Key::Interrupt { .. } | Key::Escape if self.session.abort() => {}
            Key::Escape => {}
            Key::Interrupt { has_draft: true } => self.edit_draft(|_| String::new()).await,
            Key::Interrupt { .. } | Key::End => self.end(Ending::Quit),
        }
    }

    async fn line(&mut self, line: String) {
        if line.trim().is_empty() {
            return;
        } else if self.editor.is_some() {
            history::add(&self.host.agent.redacted(&line));
        } else {
            self.screen.gap();
            self.screen.say(self.screen.theme().accent, &format!("› {line}"));
        }
        if commands::parse(&line).is_some() {
            self.obey(&line).await;
        } else if let Err(why) = self.prompt(&line) {
            self.screen.error(&why.to_string());
            self.edit_draft(|typed| line + &typed).await;
        }
    }

    async fn obey(&mut self, line: &str) {
        let interrupts = self.editor.as_ref().map(|it| it.interrupts.clone()).unwrap_or_default();
        let (screen, mut ends) = (self.screen.clone(), signals::ends().ok());
        tokio::select! {
            biased;
            Some(_) = OptionFuture::from(ends.as_mut().map(StreamExt::next)) => {
                self.has_lent_terminal.then(pager::leave);
                self.end(Ending::Signal);
            }
            done = commands::obey(self, line) => done.unwrap_or_else(|why| screen.error(&why.to_string())),
            () = interrupts.notified() => screen.warn("Stopped."),
        }
    }

    async fn edit_draft(&mut self, edit: impl FnOnce(String) -> String) {
        match (&mut self.editor, &mut self.question) {
            (_, Some((_, draft))) => *draft = edit(std::mem::take(draft)),
            (Some(editor), None) => {
                let draft = editor.hold().await;
                editor.resume(edit(draft), false);
            }
            (None, None) => {}
        }
    }

    /// Runs something that needs the terminal to itself. The run goes on meanwhile.
    async fn with_terminal<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let editor = self.editor.as_mut()?;
        let draft = editor.hold().await;
        self.has_lent_terminal = true;
        let done = tokio::task::spawn_blocking(work).await.ok();
        editor.resume(draft, self.question.is_some());
        done
    }

    /// What was being typed is set aside, so that none of it is taken for the answer.
    async fn open_question(&mut self, Question { lines, label, reply }: Question) {
        let Some(editor) = self.editor.as_mut().filter(|_| !reply.is_closed()) else { return };
        self.question = Some((reply, editor.hold().await));
        self.screen.change(|state| (state.label, state.status) = (label.into(), String::new()));
        lines.iter().for_each(|line| self.screen.styled(line));
        editor.resume(String::new(), true);
    }

    async fn close_question(&mut self, answer: Option<String>) {
        let (Some((reply, draft)), Some(editor)) = (self.question.take(), &mut self.editor) else {
            return;
        };
        let typed = editor.hold().await;
        editor.resume(draft + &typed, false);
        answer.into_iter().zip([reply]).for_each(|(answer, reply)| drop(reply.send(answer)));
    }
}
