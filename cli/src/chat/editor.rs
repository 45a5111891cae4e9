//! The line editor. It has a thread of its own, so typing never waits for anything.

use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, mpsc as blocking};
use std::time::Duration;

use reedline::{
    ColumnarMenu, EditCommand, Emacs, ExternalOutput, FileBackedHistory, History, HistoryItem,
    KeyCode, KeyModifiers, MenuBuilder, Reedline, ReedlineEvent, ReedlineMenu, Signal,
    default_emacs_keybindings,
};
use tokio::sync::{Notify, mpsc};

use super::complete::Completion;
use super::drawing::Drawing;
use super::history;
use super::screen::Screen;

/// How soon streamed text appears.
const POLL: Duration = Duration::from_millis(15);
/// A terminal that has gone away never lets go.
const HOLD_WITHIN: Duration = Duration::from_secs(3);
const MENU: &str = "completion";

pub enum Key {
    Line(String),
    /// A line that was typed while a question was open.
    Answer(String),
    /// A key that stands for this command.
    Command(String),
    Interrupt {
        has_draft: bool,
    },
    Escape,
    End,
}

struct Resumption {
    draft: String,
    is_question: bool,
}

/// The editor stops only after two more of its polls, so that the screen is up to date by then.
#[derive(Default)]
struct Hold {
    polls_left: AtomicU8,
    now: Arc<AtomicBool>,
}

pub struct Editor {
    /// Told of Ctrl-C too, for a command that is waiting on something.
    pub interrupts: Arc<Notify>,
    hold: Arc<Hold>,
    held: mpsc::UnboundedReceiver<String>,
    resume: blocking::Sender<Resumption>,
    screen: Arc<Screen>,
}

impl Editor {
    pub fn start(
        screen: Arc<Screen>,
        workspace: PathBuf,
        draft: String,
        keys: mpsc::UnboundedSender<Key>,
    ) -> Self {
        let ((holding, held), (resume, resumptions)) =
            (mpsc::unbounded_channel(), blocking::channel());
        let editor = Editor {
            interrupts: <_>::default(),
            hold: <_>::default(),
            held,
            resume,
            screen: screen.clone(),
        };
        let (hold, interrupts) = (editor.hold.clone(), editor.interrupts.clone());
        std::thread::spawn(move || {
            let mut line = reedline(&screen, workspace).with_break_signal(hold.now.clone());
            line = line.with_external_printer(Printer(screen.clone(), hold));
            screen.repaint.get_or_init(|| line.repaint_signal());
            let (prompt, mut next, mut is_question) = (
                Drawing { screen, is_live: true },
                Some(Resumption { draft, is_question: false }),
                false,
            );
            loop {
                if let Some(resumption) = next.take() {
                    is_question = resumption.is_question;
                    // Every line starts with "", so no answer is kept.
                    line = line.with_history_exclusion_prefix(is_question.then(String::new));
                    line.run_edit_commands(&[
                        EditCommand::Clear,
                        EditCommand::InsertString(resumption.draft),
                    ]);
                }
                let key = match line.read_line(&prompt) {
                    Ok(Signal::Success(text)) if is_question => Key::Answer(text),
                    Ok(Signal::Success(text)) => Key::Line(text.replace("\\\n", "\n")),
                    Ok(Signal::HostCommand(name)) if name == "escape" => Key::Escape,
                    Ok(Signal::HostCommand(command)) if command.starts_with('/') => {
                        Key::Command(command)
                    }
                    Ok(Signal::HostCommand(_) | Signal::CtrlC(_)) => {
                        interrupts.notify_waiters();
                        Key::Interrupt { has_draft: !line.current_buffer_contents().is_empty() }
                    }
                    Ok(Signal::ExternalBreak(draft)) => {
                        next = holding.send(draft).ok().and_then(|()| resumptions.recv().ok());
                        if next.is_none() {
                            return;
                        }
                        continue;
                    }
                    Ok(_) => Key::End,
                    Err(_) => return drop(keys.send(Key::End)),
                };
                let _ = keys.send(key);
            }
        });
        editor
    }

    /// Takes the terminal from the editor, and gives what was typed and not sent.
    pub async fn hold(&mut self) -> String {
        self.hold.polls_left.store(2, Relaxed);
        tokio::time::timeout(HOLD_WITHIN, self.held.recv()).await.ok().flatten().unwrap_or_default()
    }

    pub fn resume(&self, draft: String, is_question: bool) {
        let _ = self.resume.send(Resumption { draft, is_question });
    }

    /// While it is held: rubs out the prompt, and prints what it had yet to.
    pub fn flush(&self) {
        let queued = std::mem::take(&mut self.screen.state().queued).concat();
        let _ =
            write!(std::io::stdout(), "\r\x1b[J{queued}").and_then(|()| std::io::stdout().flush());
    }
}

fn reedline(screen: &Arc<Screen>, workspace: PathBuf) -> Reedline {
    let (mut keys, host) =
        (default_emacs_keybindings(), |name: &str| ReedlineEvent::ExecuteHostCommand(name.into()));
    let complete =
        ReedlineEvent::UntilFound(vec![ReedlineEvent::Menu(MENU.into()), ReedlineEvent::MenuNext]);
    for (modifiers, code, event) in [
        (KeyModifiers::NONE, KeyCode::Tab, complete),
        (
            KeyModifiers::SHIFT,
            KeyCode::BackTab,
            ReedlineEvent::UntilFound(vec![ReedlineEvent::MenuPrevious, host("/mode next")]),
        ),
        (
            KeyModifiers::NONE,
            KeyCode::Esc,
            ReedlineEvent::UntilFound(vec![ReedlineEvent::Esc, host("escape")]),
        ),
        (KeyModifiers::CONTROL, KeyCode::Char('c'), host("interrupt")),
        (KeyModifiers::ALT, KeyCode::Char('v'), host("/transcript")),
        (KeyModifiers::ALT, KeyCode::Char('t'), host("/tool")),
    ] {
        keys.add_binding(modifiers, code, event);
    }
    let mut recalled = FileBackedHistory::default();
    history::load()
        .into_iter()
        .for_each(|line| drop(recalled.save(HistoryItem::from_command_line(line))));
    let menu = ColumnarMenu::default().with_name(MENU).with_marker("› ");
    let drawing = || Drawing { screen: screen.clone(), is_live: false };
    Reedline::create()
        .with_edit_mode(Box::new(Emacs::new(keys)))
        .with_history(Box::new(recalled))
        .with_completer(Box::new(Completion { workspace }))
        .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)))
        .with_quick_completions(true)
        .with_partial_completions(true)
        .with_validator(Box::new(drawing()))
        .with_highlighter(Box::new(drawing()))
        .with_transient_prompt(Box::new(drawing()))
        .with_poll_interval(POLL)
        .with_ansi_colors(screen.has_colour)
        .use_bracketed_paste(true)
}

struct Printer(Arc<Screen>, Arc<Hold>);

impl ExternalOutput for Printer {
    fn drain(&mut self) -> std::io::Result<Vec<String>> {
        let Printer(screen, hold) = self;
        if hold.polls_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)) == Ok(1) {
            hold.now.store(true, Relaxed);
        }
        Ok(std::mem::take(&mut screen.state().queued))
    }
}
