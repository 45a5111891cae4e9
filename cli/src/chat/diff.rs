//! A change to a file, for people.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::screen::inert;
use super::theme::{BOLD, DIM, Theme, paint};

/// After this the diff is coarser, and still right.
const DIFF_WITHIN: Duration = Duration::from_millis(500);

pub fn lines(
    name: &str,
    before: Option<&[u8]>,
    after: Option<&[u8]>,
    theme: &Theme,
) -> Vec<String> {
    let [old, new] =
        [before, after].map(|bytes| String::from_utf8_lossy(bytes.unwrap_or_default()));
    let (diff, mut lines) =
        (TextDiff::configure().timeout(DIFF_WITHIN).diff_lines(&*old, &*new), Vec::new());
    let (mut added, mut removed) = (0, 0);
    for hunk in diff.unified_diff().iter_hunks() {
        lines.push(paint(DIM, &hunk.header().to_string()));
        for change in hunk.iter_changes() {
            added += usize::from(change.tag() == ChangeTag::Insert);
            removed += usize::from(change.tag() == ChangeTag::Delete);
            let style = match change.tag() {
                ChangeTag::Insert => theme.good,
                ChangeTag::Delete => theme.bad,
                ChangeTag::Equal => DIM,
            };
            let text = change.value().lines().next().unwrap_or_default();
            lines.push(paint(style, &inert(&format!("{}{text}", change.tag()))));
        }
    }
    let what = match (before, after) {
        (None, _) => " (new)",
        (_, None) => " (removed)",
        _ => "",
    };
    lines.insert(0, paint(BOLD, &inert(&format!("{name}{what} +{added} -{removed}"))));
    lines
}
