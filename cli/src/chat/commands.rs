//! Every slash command. This table runs them, and makes the help and the completion.

mod accounts;
mod conversation;
mod files;
mod inspect;
mod looks;
mod others;
mod routes;
mod schedules;
mod sources;
mod updates;

pub use conversation::{prompts, recap};
use futures_util::future::LocalBoxFuture;
pub use inspect::show_todos;
use prism_report::terminal::Page;
pub use routes::{model_name, use_endpoint};
pub use sources::use_source;
pub use updates::{Updated, apply, updated};

use super::theme::{DIM, paint};
use super::{Chat, Ending};
use crate::failure::{Failure, Outcome};

type Done = Outcome<()>;

pub struct Command {
    /// The first is its own.
    pub names: &'static [&'static str],
    /// Words in lower case are literal, and are completed.
    usage: &'static str,
    pub help: &'static str,
    run: for<'a> fn(&'a mut Chat, &'a str) -> LocalBoxFuture<'a, Done>,
}

macro_rules! commands {
    ($($($name:literal)|+, $usage:literal, $run:path, $help:literal;)+) => {
        &[$(Command { names: &[$($name),+], usage: $usage, help: $help, run: |chat, words| Box::pin($run(chat, words)) }),+]
    };
}

pub const COMMANDS: &[Command] = commands! {
    "help", "[COMMAND]", help, "this list";
    "quit" | "exit", "", quit, "leave, as Ctrl-C and Ctrl-D do at an empty prompt";

    "retry", "[reset|off]", schedules::retry, "send the last prompt again: now, or when the rate limit resets";
    "compact", "", conversation::compact, "fold the conversation into a summary now";
    "reset", "", conversation::reset, "drop the conversation, and keep the session and its receipts";
    "rewind", "[N] [files|both]", files::rewind, "go back to a prompt, or undo the edits since it, or both";
    "diff", "", files::diff, "what this session changed, read from the disk";
    "transcript", "", inspect::transcript, "browse the conversation (Alt+V, which keeps your draft)";
    "tool", "[N] [args|all|page N]", inspect::tool, "one tool call and its result (Alt+T for the latest)";
    "todos", "", inspect::todos, "the model's list of tasks";
    "selfprompt", "[idle|after TIME|every TIME|loop N] PROMPT | list|pause|resume|cancel|run N", schedules::selfprompt, "schedule prompts, or manage the schedules";

    "mode", "[plan|ask|accept-edits|full-auto]", conversation::mode, "what may run unasked (Shift+Tab steps through the first three)";
    "approve", "", conversation::approve, "accept the plan, and start on it";
    "tools", "", inspect::tools, "what this session can call, with MCP's tools";
    "memory", "", files::memory, "the project's instructions, and where they are";
    "init", "", files::init, "write a PRISM.md from what is on the disk";

    "cost", "", accounts::cost, "what this session has cost, and how that is known";
    "receipts", "", accounts::receipts, "this session's receipts";
    "tokens" | "context", "", accounts::tokens, "the conversation's size against the window";
    "window", "[TOKENS|forget]", accounts::window, "the window to plan for; a size such as 1m is kept for this model";
    "perf", "", accounts::perf, "the last request's timing, with reported and estimated rates apart";

    "model", "[NAME|list]", routes::model, "show or switch the model";
    "reasoning" | "effort", "[auto|none|minimal|low|medium|high|xhigh|max]", routes::reasoning, "how hard the model thinks";
    "endpoint", "[URL]", routes::endpoint, "show or switch the Prism router that calls go through";
    "accounts", "", routes::accounts, "the credentials: which is serving, and which are cooling";
    "source", "[endpoint|codex|claude|opencode]", sources::source, "work through an installed agent, or go back to the endpoint";
    "detect", "[refresh|local|login|verify|models|limits] [SOURCE]", sources::detect, "find installed agents, sign in, and check them";
    "limits" | "usage", "", sources::limits, "a subscription's usage, and when it resets; no model is called";

    "session", "", conversation::session, "this session's id, size and file";
    "sessions", "", conversation::sessions, "the recorded sessions, newest first";
    "resume", "[ID]", conversation::resume, "go on with another session; by default the last one here";
    "agents", "", others::agents, "the kinds of sub-agent, and what each one has cost";
    "agent", "[N]", others::agent, "open a sub-agent: what it did, its tokens and its bill";
    "main", "", others::main, "leave the sub-agent";
    "peers", "", others::peers, "the sessions and sub-agents that can be sent a message";
    "msg", "NAME TEXT", others::msg, "send one of them a message";
    "inbox", "", others::inbox, "give the model the messages that are waiting";

    "status", "", routes::status, "the route, the model, credentials, MCP servers and receipts";
    "settings", "[NAME]", looks::settings, "each setting in force, and the layer that set it";
    "display", "[tools|thinking|performance] [on|off|compact|full]", looks::display, "what is shown; it is saved";
    "theme", "[auto|dark|light|mono|preview|save|terminal]", looks::theme, "choose colours, save them, or give them to the whole terminal";
    "clear", "", looks::clear, "clear the screen; the conversation stays";
    "version", "", updates::version, "this build and its platform";
    "update", "[check|download|restart|auto on|off|notify|download|apply]", updates::update, "look for a release, fetch it, or save what Prism does unasked";
    "upgrade", "[check|download|restart|cancel]", updates::upgrade, "fetch a verified release, and restart into it when idle";
    "restart", "", updates::restart, "start the installed Prism again, with this session and your draft";
};

impl Command {
    pub fn words(&self) -> impl Iterator<Item = &'static str> {
        let words =
            self.usage.split(['[', ']', '|', ' ']).filter(|it| it.starts_with(char::is_lowercase));
        std::collections::BTreeSet::from_iter(words).into_iter()
    }
}

pub fn find(name: &str) -> Option<&'static Command> {
    COMMANDS.iter().find(|it| it.names.iter().any(|it| it.eq_ignore_ascii_case(name)))
}

/// Its name and the rest. A line such as `/etc/hosts is wrong` or `:)` is a prompt.
pub fn parse(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let (name, rest) =
        first_word(line.strip_prefix(['/', ':']).or(Some(line).filter(|it| *it == "exit"))?);
    name.chars().all(|c| c.is_alphanumeric() || "-_?".contains(c)).then_some((name, rest))
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

pub async fn obey(chat: &mut Chat, line: &str) -> Done {
    let (name, rest) = parse(line).unwrap_or_default();
    let command = known(if ["", "?"].contains(&name) { "help" } else { name })?;
    if command.usage.is_empty() && !rest.is_empty() {
        return Err(misused(command.names[0]));
    }
    (command.run)(chat, rest).await
}

fn known(name: &str) -> Outcome<&'static Command> {
    find(name).ok_or_else(|| {
        let names = Vec::from_iter(COMMANDS.iter().flat_map(|it| it.names).copied());
        let near = similar::get_close_matches(name, &names, 1, 0.6)
            .pop()
            .map(|it| format!("did you mean /{it}?"));
        Failure::new(format!("there is no command /{name}, and nothing was sent"))
            .hint(near.unwrap_or("/help lists them".into()))
    })
}

fn misused(name: &str) -> Failure {
    Failure::new(format!("usage: /{name} {}", find(name).map_or("", |it| it.usage)).trim_end())
}

impl Chat {
    fn page(&self, fill: impl FnOnce(&mut Page)) {
        let mut page = Page::default();
        fill(&mut page);
        self.screen.styled(&String::from(page));
    }

    fn require_idle(&self) -> Done {
        match self.run {
            Some(_) => {
                Err(Failure::new("a run is going on").hint("wait for it, or stop it with Ctrl-C"))
            }
            None => Ok(()),
        }
    }
}

const KEYS: &str = "\
The : spelling works for all of them, and anything else is a prompt. During a run, a prompt steers it.
@path attaches a file, a folder or an image, @\"a path\" one with spaces, and @clipboard the image there.
Tab completes · Up and Ctrl-R recall · Alt+Enter or a last \\ starts a new line · Ctrl-C or Esc stops a run";

async fn help(chat: &mut Chat, name: &str) -> Done {
    let wanted = Some(name.trim_start_matches(['/', ':']))
        .filter(|it| !it.is_empty())
        .map(known)
        .transpose()?;
    let (accent, columns) = (chat.screen.theme().accent, chat.screen.size().0);
    for command in wanted.map_or(COMMANDS, std::slice::from_ref) {
        let aliases =
            String::from_iter(command.names[1..].iter().map(|it| format!("; also /{it}")));
        let (name, text) = (format!("/{}", command.names[0]), format!("{}{aliases}", command.help));
        let wrap = |text| textwrap::wrap(text, columns.saturating_sub(13).max(20));
        let lines = wrap(&text).into_iter().map(String::from).chain(
            wrap(command.usage).into_iter().filter(|it| !it.is_empty()).map(|it| paint(DIM, &it)),
        );
        let mut lead = paint(accent, &format!("{name:13}"));
        lines.for_each(|line| {
            chat.screen.styled(&(std::mem::replace(&mut lead, " ".repeat(13)) + &line))
        });
    }
    if wanted.is_none() {
        chat.screen.gap();
        chat.screen.note(KEYS);
    }
    Ok(())
}

async fn quit(chat: &mut Chat, _: &str) -> Done {
    chat.end(Ending::Quit);
    Ok(())
}
