//! From a prompt to the end of its run.

use std::time::Instant;

use prism_agent::{Block, Event, Message, Outcome, Run, Status};
use prism_tools::Letter;

use super::attach::attach;
use super::markdown::Markdown;
use super::theme::BOLD;
use super::{Chat, commands};
use crate::agent::words;
use crate::failure::{self, Failure};

impl Chat {
    /// During a run it steers that run, or the sub-agent in focus.
    pub fn prompt(&mut self, text: &str) -> failure::Outcome<()> {
        let permissions = self.host.agent.gate().permissions();
        let attached =
            attach(text, self.host.toolbox.workspace(), &permissions).map_err(Failure::new)?;
        self.send([Block::text(text)].into_iter().chain(attached.blocks).collect())?;
        attached.notes.iter().for_each(|note| self.screen.note(note));
        Ok(())
    }

    pub fn send(&mut self, blocks: Vec<Block>) -> failure::Outcome<()> {
        if let Some(name) = &self.show.focus {
            let child = self.session.children().into_iter().find(|it| it.name == *name);
            let child = child.ok_or_else(|| {
                Failure::new(format!("{name} has finished")).hint("/main goes back")
            })?;
            return Ok(child.session.steer(Message::user(blocks))?);
        }
        let message = Message::user(blocks.into_iter().chain(self.waiting.iter().cloned()));
        if self.run.is_some() {
            self.session.steer(message)?;
            self.screen.note("The model will see this at its next turn.");
        } else {
            self.start(self.session.start(message)?);
        }
        self.riding.append(&mut self.waiting);
        Ok(())
    }

    pub fn start(&mut self, run: Run) {
        (self.run, self.show.doing) = (Some((run, Instant::now())), String::new());
    }

    pub fn send_due(&mut self) {
        let Some(schedule) = self.schedules.take_due() else { return };
        let text = schedule.prompt.as_deref().unwrap_or("/retry");
        self.screen
            .say(self.screen.theme().accent, &format!("› {text}  (schedule {})", schedule.number));
        self.show.focus = None;
        let sent = match &schedule.prompt {
            Some(text) => self.prompt(text),
            None => self.session.retry().map(|run| self.start(run)).map_err(Failure::from),
        };
        if let Err(why) = sent {
            self.screen.error(&why.to_string());
            self.pause_schedules();
        }
    }

    pub fn pause_schedules(&mut self) {
        if self.schedules.pause_all() {
            self.screen.warn("The schedules are paused; /selfprompt resume all takes them up.");
        }
    }

    pub fn receive(&mut self, letters: Vec<Letter>) {
        for letter in letters {
            self.screen.say(BOLD, &format!("From {}: {}", letter.from, letter.text));
            self.waiting.push(Block::text(letter.to_string()));
            self.screen.note("It goes to the model with your next prompt, or now with /inbox.");
        }
    }

    pub async fn event(&mut self, event: Event) {
        self.show.event(&event);
        match event {
            Event::ToolExecutionFinished { name, is_error: false, .. } if name == "todo" => {
                commands::show_todos(self)
            }
            Event::DelegatedAgentStep { event, .. } => {
                if let Event::AgentFinished(outcome) = *event {
                    self.take_back(outcome.unsent).await
                }
            }
            Event::AgentFinished(outcome) => self.finished(*outcome).await,
            _ => {}
        }
    }

    async fn finished(&mut self, outcome: Outcome) {
        self.run = None;
        if let Some(plan) = self.host.toolbox.plan() {
            self.screen.gap();
            let lines = Markdown::new(self.screen.theme(), <_>::default(), self.screen.width())
                .whole(&plan);
            lines.iter().for_each(|line| self.screen.styled(line));
            self.screen.gap();
            self.screen.say(BOLD, "/approve starts on this plan, or say what to change.");
            self.plan = Some(plan);
        }
        if outcome.totals.calls > 0 {
            self.screen
                .facts(&[format!("session so far: {}", words::spent(&self.session.totals()))]);
        }
        if outcome.status != Status::Completed {
            self.has_failed = true;
            self.pause_schedules();
        }
        self.screen.gap();
        self.take_back(outcome.unsent).await;
        self.riding.clear();
    }

    /// What was typed goes back to the draft, and what rode with it waits again.
    async fn take_back(&mut self, unsent: Vec<Message>) {
        let mut typed = Vec::new();
        for message in unsent {
            let (riders, own): (Vec<_>, Vec<_>) =
                message.content.into_iter().partition(|it| self.riding.contains(it));
            self.waiting.extend(riders);
            typed.extend(own.get(..1).map(prism_agent::text_of));
        }
        if !typed.is_empty() {
            self.edit_draft(|draft| {
                typed.extend(Some(draft).filter(|it| !it.is_empty()));
                typed.join("\n")
            })
            .await;
        }
    }
}
