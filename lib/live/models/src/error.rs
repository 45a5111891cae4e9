use std::io;
use std::path::{Path, PathBuf};

/// An error names this many choices, and counts the rest.
const CHOICES_MAX: usize = 30;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no model is named {name:?}; the models here: {}", choices(known))]
    Unknown { name: String, known: Vec<String> },
    #[error("{name:?} could be any of: {}", choices(candidates))]
    Ambiguous { name: String, candidates: Vec<String> },
    #[error("{} is neither a file nor a folder with a genai_config.json", .0.display())]
    NotModel(PathBuf),
    #[error("{} changed while it was read", .0.display())]
    Changed(PathBuf),
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Error::Io { path: path.into(), cause }
    }
}

fn choices(names: &[String]) -> String {
    let shown: Vec<_> = names.iter().take(CHOICES_MAX).map(|name| plain(name)).collect();
    match names.len() - shown.len() {
        _ if names.is_empty() => "none".into(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Text from a file or a server, made safe for a terminal.
pub(crate) fn plain(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
