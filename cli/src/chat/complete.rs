//! Completes commands, their arguments, and paths.

use std::path::PathBuf;

use reedline::{Completer, CompletionResult, Span, Suggestion};

use super::commands::{COMMANDS, find};

const PATHS_MAX: usize = 500;

pub struct Completion {
    pub workspace: PathBuf,
}

impl Completer for Completion {
    fn complete(&mut self, line: &str, cursor: usize) -> CompletionResult {
        let before = line.get(..cursor).unwrap_or(line);
        let open_quote = before.rfind("@\"").filter(|at| !before[at + 2..].contains('"'));
        let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
        let start = open_quote.unwrap_or(before.len() - word.len());
        let (word, command) = (&before[start..], before.strip_prefix(['/', ':']));
        let suggest = |value: String, description: Option<&str>| Suggestion {
            append_whitespace: !value.ends_with('/'),
            value,
            description: description.map(String::from),
            span: Span::new(start, before.len()),
            ..Suggestion::default()
        };
        let found: Vec<_> = match command.map(|it| it.split_once(' ').ok_or(it)) {
            Some(Err(name)) => {
                let commands =
                    COMMANDS.iter().flat_map(|it| it.names.iter().map(move |name| (name, it.help)));
                let commands = commands.filter(|it| it.0.starts_with(name));
                commands
                    .map(|(name, help)| suggest(format!("{}{name}", &word[..1]), Some(help)))
                    .collect()
            }
            Some(Ok((name, rest))) if rest == word && !word.starts_with('@') => {
                let words = find(name).into_iter().flat_map(|it| it.words());
                words.filter(|it| it.starts_with(word)).map(|it| suggest(it.into(), None)).collect()
            }
            _ => self.paths(word).into_iter().map(|path| suggest(path, None)).collect(),
        };
        CompletionResult::fresh(found)
    }
}

impl Completion {
    fn paths(&self, word: &str) -> Vec<String> {
        let (sign, typed) =
            word.strip_prefix('@').map_or(("", word), |rest| ("@", rest.trim_start_matches('"')));
        let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |at| at + 1));
        let entries =
            std::fs::read_dir(self.workspace.join(crate::state::untilded(folder.as_ref())))
                .into_iter()
                .flatten();
        let path = |entry: std::fs::DirEntry| {
            let name = entry.file_name().into_string().ok().filter(|it| it.starts_with(start))?;
            let is_shown = (!name.starts_with('.') || !start.is_empty())
                && prism_report::escape(&name) == name;
            let path = is_shown
                .then(|| [folder, &name, if entry.path().is_dir() { "/" } else { "" }].concat())?;
            Some(match path.contains(' ') && !sign.is_empty() {
                true => format!("@\"{path}{}", if path.ends_with('/') { "" } else { "\"" }),
                false => format!("{sign}{path}"),
            })
        };
        let mut paths =
            Vec::from_iter(entries.filter_map(|entry| path(entry.ok()?)).take(PATHS_MAX));
        paths.extend(
            (word.len() > 1 && "@clipboard".starts_with(word)).then(|| "@clipboard".into()),
        );
        paths.sort();
        paths
    }
}
