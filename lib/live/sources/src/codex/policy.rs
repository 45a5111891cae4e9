//! When Codex asks, and what its sandbox lets a command do.

use std::path::Path;

use prism_agent::{Action, Class, Context, Mode, Permissions, Verdict};
use regex::Regex;

use crate::Result;

/// Its policy of asking before each patch and command.
pub const ASKS: &str = "untrusted";
const RULES_BYTES_MAX: u64 = 4 << 20;

/// The approval policy and the sandbox for a turn. `home` is Codex's own.
pub fn of(home: &Path, context: &Context) -> Result<(&'static str, &'static str)> {
    let permissions = context.gate().permissions();
    let above = permissions.root.iter().flat_map(|root| root.ancestors());
    for folder in above.map(|it| it.join(".codex")).chain([home.into()]) {
        let files = std::fs::read_dir(folder.join("rules")).into_iter().flatten().flatten();
        let mut files = files
            .map(|it| it.path())
            .filter(|it| it.is_file() && it.extension().is_some_and(|it| it == "rules"));
        files.try_for_each(|file| agrees(&file, &permissions))?;
    }
    Ok(match permissions.mode {
        _ if context.is_aside() => (ASKS, "readOnly"),
        // It reads only by running commands. One that is approved may leave the sandbox, so none is.
        Mode::Plan if permissions.deny.is_empty() => ("never", "readOnly"),
        Mode::Plan => (ASKS, "readOnly"),
        _ => (ASKS, "workspaceWrite"),
    })
}

/// What its own rules allow runs unasked and outside its sandbox, and they can't be turned off.
fn agrees(file: &Path, permissions: &Permissions) -> Result<()> {
    let rules = prism_ledger::read_text(file, RULES_BYTES_MAX).map_err(|why| why.to_string())?;
    let [comment, restricts, pattern, word] = [
        r"(?m)^\s*#.*$",
        r#"decision\s*=\s*["'](forbidden|prompt)"#,
        r"(?s)pattern\s*=\s*\[(.*?)\]",
        r#"["']([^"']*)["']"#,
    ]
    .map(|it| Regex::new(it).expect("the pattern is valid"));
    let rules = comment.replace_all(&rules, "");
    for rule in rules.split("prefix_rule").skip(1).filter(|it| !restricts.is_match(it)) {
        let words = pattern.find(rule).into_iter().flat_map(|it| word.captures_iter(it.as_str()));
        let command = Vec::from_iter(words.map(|it| it[1].to_owned())).join(" ");
        let action =
            Action { command: Some(command.clone()), ..Action::new("bash", Class::Execute) };
        let decision = permissions.decide(&action);
        if decision.verdict == Verdict::Deny {
            let (file, reason) = (file.display(), decision.reason);
            return Err(format!("{file} lets Codex run {command:?} without asking, but {reason}"));
        }
    }
    Ok(())
}
