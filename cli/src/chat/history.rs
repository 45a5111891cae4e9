//! What was typed at earlier prompts: a JSON string on each line of a file that only its owner reads.

use std::io::Write;
use std::path::PathBuf;

use crate::state;

const LINES_MAX: usize = 1000;
/// A longer line is a paste, and no one looks for it with the arrow keys.
const LINE_BYTES_MAX: usize = 8 << 10;

fn path() -> Option<PathBuf> {
    Some(state::home().ok()?.file("history.jsonl"))
}

/// Oldest first. A history that can't be read is no reason not to start.
pub fn load() -> Vec<String> {
    let text = path().and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
    let lines = Vec::from_iter(text.lines());
    let recent = &lines[lines.len().saturating_sub(LINES_MAX)..];
    if lines.len() > 2 * LINES_MAX {
        path()
            .and_then(|path| crate::state::private_file(&path).ok())
            .map(|mut file| file.set_len(0).and_then(|()| writeln!(file, "{}", recent.join("\n"))));
    }
    recent.iter().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// `line` has had its secrets redacted.
pub fn add(line: &str) -> Option<()> {
    let mut file =
        crate::state::private_file(&path().filter(|_| line.len() <= LINE_BYTES_MAX)?).ok()?;
    file.write_all(format!("{}\n", serde_json::Value::from(line)).as_bytes()).ok()
}
