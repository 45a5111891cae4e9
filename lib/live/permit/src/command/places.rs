//! The folders that a command may be in, and so the files that its words may name.

use super::Match;
use crate::pattern::Pattern;
use crate::shell::{Expands, Part, Script, Word};
use crate::text::listed;
use crate::{Action, Permissions};

/// Any `cd` may fail or be undone, so each one doubles the folders. Past this many, the place is unknown.
const FOLDERS_MAX: usize = 16;
/// The longest path that Linux takes.
const PATH_BYTES_MAX: usize = 4096;

pub struct Places<'a> {
    permissions: &'a Permissions,
    root: String,
    folders: Vec<String>,
    lost: bool,
}

fn changes_folder(part: &Part) -> bool {
    part.innermost().first().is_some_and(|word| listed("cd pushd popd", &word.text))
}

impl<'a> Places<'a> {
    pub fn new(permissions: &'a Permissions, action: &Action, script: &Script) -> Self {
        let root =
            permissions.root.as_ref().map_or(".".into(), |root| join(".", &root.to_string_lossy()));
        let mut folders: Vec<_> = action.paths.iter().map(|path| join(&root, path)).collect();
        if folders.is_empty() {
            folders.push(root.clone());
        }
        let lost = script.loops && script.parts.iter().any(changes_folder)
            || script
                .parts
                .iter()
                .flat_map(|part| &part.words)
                .any(|word| word.is("-execdir") || word.is("-okdir"));
        Places { permissions, root, folders, lost }
    }

    pub fn moved(&self) -> bool {
        self.lost || self.folders.iter().any(|folder| *folder != self.root)
    }

    pub fn follow(&mut self, part: &Part) {
        if !changes_folder(part) {
            return;
        }
        let target =
            part.innermost()[1..].iter().find(|word| !word.is_flag()).and_then(Word::known);
        let Some(target) =
            target.filter(|it| !it.starts_with(['-', '+']) && it.len() <= PATH_BYTES_MAX)
        else {
            self.lost = true;
            return;
        };
        for folder in self.folders.clone().iter().rev() {
            let folder = join(folder, target);
            if !self.folders.contains(&folder) {
                self.folders.push(folder);
            }
        }
        self.lost |= self.folders.len() > FOLDERS_MAX;
        self.folders.truncate(FOLDERS_MAX);
    }

    /// Each path that the text may name: from the root if it is inside, and whole if it is not.
    pub fn resolve(&self, text: &str) -> impl Iterator<Item = String> {
        self.folders.iter().map(move |folder| {
            let path = join(folder, text);
            match path.strip_prefix(&self.root) {
                Some("") => ".".into(),
                Some(rest) if rest.starts_with('/') => rest[1..].into(),
                _ => path,
            }
        })
    }

    pub fn denied(&self, pattern: &Pattern, word: &Word) -> Match {
        let text = word.text.replace("${HOME}", "~").replace("$HOME", "~");
        // A path may be attached, as in `--file=x`, `-fx`, `@x` and `HEAD:x`.
        let attached =
            ['=', '@', ':'].into_iter().filter_map(|mark| Some(text.split_once(mark)?.1));
        let attached =
            attached.chain(text.get(2..).filter(|_| word.is_flag() && !text.starts_with("--")));
        let paths: Vec<_> = attached
            .chain([&*text])
            .filter(|it| !it.is_empty())
            .flat_map(|it| self.resolve(it))
            .collect();
        let any = |test| paths.iter().any(|path| self.permissions.holds(pattern, path, test));
        match word.expands {
            _ if any(Pattern::denies) => Match::Yes,
            Expands::No | Expands::Glob
                if self.lost && !word.is_flag() && !text.starts_with('/') =>
            {
                Match::Maybe
            }
            Expands::No => Match::No,
            Expands::Glob if !pattern.absolute && text.starts_with('/') => Match::Maybe,
            Expands::Glob if !text.contains("..") && !any(Pattern::may_deny) => Match::No,
            _ => Match::Maybe,
        }
    }
}

/// Joins by the text alone: links are not known here.
fn join(folder: &str, path: &str) -> String {
    let whole = if path.starts_with(['/', '~']) { path.into() } else { format!("{folder}/{path}") };
    let (absolute, mut names) = (whole.starts_with('/'), Vec::new());
    for name in whole.split('/').filter(|name| !matches!(*name, "" | ".")) {
        if name == ".." && (absolute || names.last().is_some_and(|last| *last != "..")) {
            names.pop();
        } else {
            names.push(name);
        }
    }
    match names.join("/") {
        path if absolute => format!("/{path}"),
        path if path.is_empty() => ".".into(),
        path => path,
    }
}
