//! Path patterns, as in `.gitignore`. A deny reads one widely and an allow narrowly.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

pub const WILD: [char; 6] = ['*', '?', '[', ']', '{', '}'];

/// The folders whose files can make a program run: hooks, settings and rules.
pub fn guarded(path: &str) -> impl Iterator<Item = &str> {
    path.split('/')
        .filter(|name| name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case(".prism"))
}

#[derive(Clone, Debug)]
pub struct Pattern {
    /// From the root, so a pattern for any depth starts with `**`.
    names: Vec<String>,
    /// It starts with `/`, so it may have been meant from the top of the disk.
    pub absolute: bool,
    narrow: GlobSet,
    wide: GlobSet,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self, String> {
        let mut names: Vec<_> = text.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        if text.starts_with('!') {
            return Err("a pattern can't be negated".into());
        }
        if names.contains(&"..") {
            return Err("a pattern starts at the workspace's root, and can't hold `..`".into());
        }
        if names.is_empty() || !text.trim_end_matches('/').contains('/') {
            names.insert(0, "**");
        }
        let glob = names.join("/");
        let folder = glob.strip_suffix("/**").unwrap_or(&glob);
        let under = format!("{folder}/**");
        let narrow = match names.last() {
            _ if text.ends_with('/') => vec![&*under],
            Some(name) if name.contains(WILD) => vec![&*glob],
            _ => vec![&*glob, &*under],
        };
        // Case is ignored for a deny because the disk may ignore it.
        let (narrow, wide) = (compile(&narrow, false)?, compile(&[folder, &under], true)?);
        let names = names.iter().map(|name| name.to_lowercase()).collect();
        Ok(Pattern { names, absolute: text.starts_with('/'), narrow, wide })
    }

    pub fn allows(&self, path: &str) -> bool {
        self.narrow.is_match(path)
            && guarded(path).all(|folder| self.names.contains(&folder.to_lowercase()))
    }

    pub fn denies(&self, path: &str) -> bool {
        path != "." && self.wide.is_match(path)
    }

    /// False only if nothing that the shell's glob names is denied.
    pub fn may_deny(&self, glob: &str) -> bool {
        let glob = glob.to_lowercase();
        let theirs: Vec<_> = glob.split('/').collect();
        let ours = self.names.strip_suffix(&["**".to_owned()]).unwrap_or(&self.names);
        match ours.iter().position(|name| name == "**") {
            _ if ours.iter().any(|name| name.contains('{') != name.contains('}')) => true,
            Some(at) => {
                ours.iter().zip(&theirs).take(at).all(|(a, b)| overlap(a, b))
                    && ours.last().is_some_and(|last| theirs.iter().any(|name| overlap(last, name)))
            }
            None => ours.iter().zip(&theirs).all(|(a, b)| overlap(a, b)),
        }
    }
}

/// Whether one name could match both, going by the fixed text at each end.
fn overlap(rule: &str, shell: &str) -> bool {
    fn ends(name: &str) -> (&str, &str) {
        let wild = |c| WILD.contains(&c) || c == '\\';
        (name.split(wild).next().unwrap_or(name), name.rsplit(wild).next().unwrap_or(name))
    }
    let ((head, tail), (start, end)) = (ends(rule), ends(shell));
    let hidden = rule.starts_with('.') && shell.starts_with(['*', '?']);
    !hidden
        && (head.starts_with(start) || start.starts_with(head))
        && (tail.ends_with(end) || end.ends_with(tail))
}

fn compile(globs: &[&str], any_case: bool) -> Result<GlobSet, String> {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        let glob =
            GlobBuilder::new(glob).literal_separator(true).case_insensitive(any_case).build();
        set.add(glob.map_err(|error| error.kind().to_string())?);
    }
    set.build().map_err(|error| error.kind().to_string())
}
