//! What a file would hold after a program's edit, to show whoever is asked.

use prism_agent::Change;
use prism_tools::Workspace;

pub struct Edit {
    pub path: String,
    pub how: How,
}

pub enum How {
    Whole(String),
    Replace {
        old: String,
        new: String,
        is_everywhere: bool,
    },
    /// A unified diff.
    Patch(String),
    Removed,
    Unknown,
}

impl Edit {
    pub fn tool(&self) -> &'static str {
        if matches!(self.how, How::Whole(_) | How::Removed) { "write" } else { "edit" }
    }

    pub fn before(&self, workspace: &Workspace) -> Option<Change> {
        let (path, before) =
            (workspace.relative(&self.path).ok()?, workspace.read(&self.path).ok()?);
        Some(Change { path: path.into(), before, after: Vec::new() })
    }

    /// Absent unless the edit fits the file exactly.
    pub fn preview(&self, workspace: &Workspace) -> Option<Change> {
        let change = self.before(workspace)?;
        let before = || str::from_utf8(change.before.as_deref().unwrap_or_default()).ok();
        let after = match &self.how {
            How::Whole(text) => text.clone(),
            How::Replace { old, new, is_everywhere } => {
                let before =
                    before().filter(|it| it.contains(old) && it.is_empty() == old.is_empty());
                before?.replacen(old, new, if *is_everywhere { usize::MAX } else { 1 })
            }
            How::Patch(diff) => patched(before()?, diff)?,
            How::Removed | How::Unknown => return None,
        };
        Some(Change { after: after.into(), ..change })
    }
}

fn patched(before: &str, diff: &str) -> Option<String> {
    let (mut old, mut at, mut after) = (before.split_inclusive('\n'), 0, String::new());
    let mut hunks =
        diff.split_inclusive('\n').skip_while(|line| !line.starts_with("@@")).peekable();
    hunks.peek()?;
    while let Some(line) = hunks.next() {
        let is_last = hunks.next_if(|next| next.starts_with('\\')).is_some();
        match line.split_at_checked(1)? {
            ("@", _) => {
                let range = line.strip_prefix("@@ -")?.split(' ').next()?;
                let (start, count) = range.split_once(',').unwrap_or((range, "1"));
                let start = start.parse::<usize>().ok()?.checked_sub((count != "0").into())?;
                after.extend(old.by_ref().take(start.checked_sub(at)?));
                at = start;
            }
            ("+", text) => after.push_str(if is_last { text.trim_end_matches('\n') } else { text }),
            (sign @ (" " | "-"), text) => {
                let own = old.next().filter(|it| it.trim_end() == text.trim_end())?;
                after.extend((sign == " ").then_some(own));
                at += 1;
            }
            _ => break,
        }
    }
    after.extend(old);
    Some(after)
}

#[cfg(test)]
mod tests {
    use super::patched;

    #[test]
    fn a_diff_is_applied_only_where_it_fits() {
        let diff = "--- a\n+++ a\n@@ -2,2 +2,2 @@\n b\n-c\n+C\n@@ -4,0 +5 @@\n+e\n\\ No newline\n";
        assert_eq!(patched("a\nb\nc\nd\n", diff).as_deref(), Some("a\nb\nC\nd\ne"));
        assert_eq!(patched("a\nb\nx\nd\n", diff), None);
        assert_eq!(patched("a\n", "no hunk"), None);
    }
}
