//! The line editor. It has a thread of its own, so typing never waits for anything.

use std::borrow::Cow;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc as blocking};
use std::time::Duration;

use reedline::{
    ColumnarMenu, EditCommand, Emacs, ExternalOutput, FileBackedHistory, Highlighter, History,
    HistoryItem, KeyCode, KeyModifiers, MenuBuilder, Prompt, PromptEditMode, PromptHistorySearch,
    Reedline, ReedlineEvent, ReedlineMenu, Signal, StyledText, ValidationResult, Validator,
    default_emacs_keybindings,
};
use tokio::sync::{Notify, mpsc};

use super::complete::Completion;
use super::history;
use super::screen::Screen;

/// How soon streamed text appears.
const POLL: Duration = Duration::from_millis(20);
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

pub struct Editor {
    /// Told of Ctrl-C too, for a command that is waiting on something.
    pub interrupts: Arc<Notify>,
    hold: Arc<AtomicBool>,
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
            let mut line = reedline(&screen, workspace).with_break_signal(hold);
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
        self.hold.store(true, Relaxed);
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
    let drawing = |is_live| Drawing { screen: screen.clone(), is_live };
    Reedline::create()
        .with_edit_mode(Box::new(Emacs::new(keys)))
        .with_history(Box::new(recalled))
        .with_completer(Box::new(Completion { workspace }))
        .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)))
        .with_quick_completions(true)
        .with_partial_completions(true)
        .with_validator(Box::new(drawing(false)))
        .with_highlighter(Box::new(drawing(false)))
        .with_transient_prompt(Box::new(drawing(false)))
        .with_external_printer(drawing(true))
        .with_poll_interval(POLL)
        .with_ansi_colors(screen.has_colour)
        .use_bracketed_paste(true)
}

struct Drawing {
    screen: Arc<Screen>,
    /// False for the prompt that stays on the screen once its line is sent.
    is_live: bool,
}

impl ExternalOutput for Drawing {
    fn drain(&mut self) -> std::io::Result<Vec<String>> {
        Ok(std::mem::take(&mut self.screen.state().queued))
    }
}

impl Validator for Drawing {
    fn validate(&self, line: &str) -> ValidationResult {
        if line.ends_with('\\') { ValidationResult::Incomplete } else { ValidationResult::Complete }
    }
}

impl Highlighter for Drawing {
    fn highlight(&self, line: &str, _: usize) -> StyledText {
        StyledText { buffer: vec![(<_>::default(), line.into())] }
    }
}

impl Prompt for Drawing {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        let state = self.screen.state();
        let lines = state.unfinished.iter().chain(Some(&state.status).filter(|it| !it.is_empty()));
        self.screen
            .coloured(&String::from_iter(lines.filter(|_| self.is_live).flat_map(|it| [it, "\n"])))
            .into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        let label = self.screen.state().label.clone();
        self.screen
            .coloured(&super::theme::paint(self.screen.theme().accent, &format!("{label}› ")))
            .into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!("(search: {}) ", prism_report::escape(&search.term)).into()
    }

    fn get_prompt_color(&self) -> reedline::Color {
        reedline::Color::Reset
    }

    fn get_indicator_color(&self) -> reedline::Color {
        reedline::Color::Reset
    }
}
