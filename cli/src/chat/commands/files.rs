//! The workspace: what changed in it, going back, and its instructions.

use std::path::Path;
use std::time::{Duration, SystemTime};

use prism_agent::{Block, text_of};
use prism_report::figures::some;

use super::{Chat, Done, misused, prompts};
use crate::agent::edits::{self, Span};
use crate::agent::instructions::{FILES, project_files};
use crate::agent::words;
use crate::chat::diff;
use crate::failure::{Failure, Outcome};

const NAMES_SHOWN: usize = 40;
/// Of the files that /diff looks through for changes that no tool made.
const WALKED_MAX: usize = 200_000;
const PROMPTS_SHOWN: usize = 30;

/// A file that says how a project is built, and its usual commands.
const BUILDS: [(&str, &str); 9] = [
    ("Cargo.toml", "`cargo build`, `cargo test`, `cargo clippy`"),
    ("package.json", "`npm run` lists the scripts"),
    ("pyproject.toml", "a Python project; see it for the tools"),
    ("go.mod", "`go build ./...`, `go test ./...`"),
    ("build.zig", "`zig build`"),
    ("pom.xml", "`mvn verify`"),
    ("CMakeLists.txt", "`cmake -B build`, `cmake --build build`"),
    ("Makefile", "`make`"),
    ("justfile", "`just --list` lists the recipes"),
];

pub async fn diff(chat: &mut Chat, _: &str) -> Done {
    let (workspace, spans, mut shown) =
        (chat.host.toolbox.workspace(), edits::since(&chat.session, 0), 0);
    for (path, span) in &spans {
        let mut show = || -> Done {
            let (name, now) = (
                workspace.relative(path).map_err(Failure::new)?,
                workspace.read(path).map_err(Failure::new)?,
            );
            let before = edits::read(&chat.session, span.before)?;
            if before != now {
                shown += 1;
                diff::lines(&name, before.as_deref(), now.as_deref(), &chat.screen.theme())
                    .iter()
                    .for_each(|line| chat.screen.styled(line));
                if span.has_gap || span.after != edits::version(now.as_deref()) {
                    chat.screen.warn("Some of that was not done by this session's file tools.");
                }
            }
            Ok(())
        };
        show().unwrap_or_else(|why| chat.screen.error(&format!("{}: {why}", path.display())));
    }
    (shown == 0).then(|| chat.screen.note("No file differs through this session's file tools."));
    let Some(start) = chat.session.entries().first().map(|it| it.at.unix_ms().unsigned_abs())
    else {
        return Ok(());
    };
    let (start, root) = (SystemTime::UNIX_EPOCH + Duration::from_millis(start), workspace.root());
    let files =
        ignore::WalkBuilder::new(root).require_git(false).build().take(WALKED_MAX).flatten();
    let is_new = |it: &ignore::DirEntry| {
        it.metadata().is_ok_and(|it| it.is_file() && it.modified().is_ok_and(|at| at > start))
    };
    let others = files
        .filter(|it| is_new(it) && !spans.contains_key(it.path()))
        .filter_map(|it| workspace.relative(it.path()).ok());
    let mut others =
        Vec::from_iter(others.filter(|it| !chat.host.agent.gate().permissions().hides(it)));
    if !others.is_empty() {
        others.sort();
        let (count, names) = (
            some(others.len() as u64, "other file"),
            others[..others.len().min(NAMES_SHOWN)].join(", "),
        );
        chat.screen.warn(&format!("Written since the session began, by a command or by you, with no earlier version kept: {count} ({names})"));
    }
    Ok(())
}

pub async fn rewind(chat: &mut Chat, words: &str) -> Done {
    chat.require_idle()?;
    let prompts = prompts(&chat.session);
    let text = |at: usize| {
        prompts[at]
            .message()
            .map(|it| text_of(&it.content[..it.content.len().min(1)]))
            .unwrap_or_default()
    };
    let (number, what) = super::first_word(words);
    if number.is_empty() {
        let shown = prompts.len().saturating_sub(PROMPTS_SHOWN)..prompts.len();
        shown.for_each(|at| {
            chat.screen
                .say(<_>::default(), &format!("{:4}  {}", at + 1, words::first_line(&text(at))))
        });
        chat.screen.note("/rewind N goes back to before that prompt. Add `files` to undo the edits instead, or `both`.");
        return Ok(());
    }
    let number: usize = number
        .parse()
        .ok()
        .filter(|_| ["", "files", "both"].contains(&what))
        .ok_or_else(|| misused("rewind"))?;
    let prompt = number.checked_sub(1).and_then(|at| prompts.get(at));
    let prompt = prompt.ok_or_else(|| {
        Failure::new(format!("the conversation has {}", some(prompts.len() as u64, "prompt")))
    })?;
    let (spans, mut restored) = (edits::since(&chat.session, prompt.id), Vec::new());
    for (path, span) in spans.iter().filter(|it| !what.is_empty() && it.1.before != it.1.after) {
        let name =
            chat.host.toolbox.workspace().relative(path).unwrap_or(path.display().to_string());
        match restore(chat, path, span) {
            Ok(()) => chat.screen.note(&format!(
                "{} {}",
                if span.before.is_some() { "restored" } else { "removed" },
                restored.push_mut(name)
            )),
            Err(why) => chat.screen.warn(&format!("{name} is left as it is: {why}")),
        }
    }
    if !what.is_empty() {
        chat.screen.note(&format!(
            "{} put back. What a command changed is not.",
            some(restored.len() as u64, "file")
        ));
    }
    if what == "files" {
        let told = (!restored.is_empty())
            .then(|| format!("The user has undone your edits to: {}", restored.join(", ")));
        chat.waiting.extend(told.map(Block::text));
        return Ok(());
    }
    chat.session.checkout(prompt.parent.unwrap_or(0))?;
    let files =
        if what.is_empty() && !spans.is_empty() { " The files are as they were left." } else { "" };
    chat.screen.note(&format!("Back before prompt {number}.{files}"));
    chat.plan = None;
    chat.edit_draft(|typed| text(number - 1) + &typed).await;
    Ok(())
}

/// Only if every change since is one of ours.
fn restore(chat: &Chat, path: &Path, span: &Span) -> Outcome<()> {
    let (workspace, before) =
        (chat.host.toolbox.workspace(), edits::read(&chat.session, span.before)?);
    let now = workspace.read(path).map_err(Failure::new)?;
    let names = workspace.names(path).map_err(Failure::new)?;
    let is_linked = names.first() != names.last();
    if span.has_gap || is_linked || edits::version(now.as_deref()) != span.after {
        return Err(Failure::new("it has a change that the file tools didn't make"));
    }
    // First, so that the version that goes is kept whatever happens.
    edits::record(&chat.session, path.into(), now.as_deref(), before.as_deref())?;
    before
        .map_or_else(|| workspace.remove(path), |bytes| workspace.write(path, &bytes))
        .map_err(Failure::new)
}

pub async fn memory(chat: &mut Chat, _: &str) -> Done {
    let files =
        project_files(chat.host.toolbox.workspace().root(), &chat.host.agent.gate().permissions())
            .map_err(Failure::new)?;
    files
        .is_empty()
        .then(|| chat.screen.note("There is no PRISM.md or AGENTS.md here; /init writes one."));
    for (path, text) in files {
        chat.screen.say(crate::chat::theme::BOLD, &path.display().to_string());
        chat.screen.note(&text);
    }
    Ok(())
}

pub async fn init(chat: &mut Chat, _: &str) -> Done {
    let workspace = chat.host.toolbox.workspace();
    let (root, permissions) = (workspace.root(), chat.host.agent.gate().permissions());
    if let Some(name) = FILES.iter().find(|name| root.join(name).symlink_metadata().is_ok()) {
        return Err(Failure::new(format!("{name} is there already, and is left as it is")));
    }
    let top = ignore::WalkBuilder::new(root)
        .require_git(false)
        .max_depth(Some(1))
        .sort_by_file_name(Ord::cmp)
        .build()
        .skip(1)
        .flatten();
    let top =
        top.filter(|it| !permissions.hides(&it.file_name().to_string_lossy())).take(NAMES_SHOWN);
    let line = |it: ignore::DirEntry| {
        format!(
            "- `{}{}`\n",
            words::first_line(&it.file_name().to_string_lossy()),
            if it.path().is_dir() { "/" } else { "" }
        )
    };
    let builds = BUILDS
        .iter()
        .filter(|it| root.join(it.0).is_file())
        .map(|(file, how)| format!("- `{file}`: {how}\n"));
    let sections =
        [("Build and test", String::from_iter(builds)), ("Layout", top.map(line).collect())];
    let sections = sections
        .iter()
        .filter(|it| !it.1.is_empty())
        .map(|(heading, body)| format!("\n## {heading}\n\n{body}"));
    let text = format!(
        "# {}\n{}",
        root.file_name().unwrap_or_default().display(),
        String::from_iter(sections)
    );
    workspace.write(FILES[0], text.as_bytes()).map_err(Failure::new)?;
    chat.screen.note(&format!(
        "{text}\nWrote {}. No command in it was run. Add your conventions, or ask the agent to.",
        FILES[0]
    ));
    Ok(())
}
