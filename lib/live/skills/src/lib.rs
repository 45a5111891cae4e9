//! Skills: folders with a `SKILL.md`, kept for this machine, for a user or for a team.
//!
//! [`Shelves`] says where they are and changes them, archiving whatever it replaces. A [`Catalog`]
//! is what they held when read. It routes a prompt, and puts rules into a budget of characters.
//!
//! ```
//! use prism_ledger::Home;
//! use prism_skills::{Scope, Shelves};
//!
//! let folder = tempfile::tempdir()?;
//! let shelves = Shelves { home: Home::at(folder.path()), user: None, team: None };
//! let text = "---\nprompt_triggers: ['flaky']\n---\nRun it twenty times first.";
//! shelves.save(Scope::Local, &"retry".parse()?, text)?;
//!
//! let catalog = shelves.read();
//! assert_eq!(catalog.route("this test is flaky", &[])[0].name.as_str(), "retry");
//! assert!(catalog.route("explain\n```\nflaky\n```", &[]).is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod catalog;
mod delivery;
mod digest;
mod frontmatter;
mod name;
mod own_words;
mod route;
mod shelves;
mod skill;

pub use archive::Archived;
pub use catalog::{Catalog, Entry, Problem, Standing};
pub use delivery::{Delivery, Depth, HOOK_CHARS_MAX};
pub use digest::DIGEST_CHARS_MAX;
pub use name::{Name, Scope};
pub use shelves::Shelves;
pub use skill::{SOURCE_BYTES_MAX, Skill};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] prism_ledger::Error),
    #[error("{0}")]
    Refused(String),
}

/// In UTF-16 units, which is how hosts written in JavaScript count.
fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// At most `chars_max` long, and marked if it was cut.
fn clipped(text: &str, chars_max: usize) -> String {
    if length(text) <= chars_max {
        return text.into();
    }
    let mut used = 0;
    let kept = String::from_iter(text.chars().take_while(|c| {
        used += c.len_utf16();
        used < chars_max
    }));
    let words = kept.rsplit_once(' ').map(|it| it.0).filter(|it| it.len() > kept.len() / 2);
    format!("{}…", words.unwrap_or(&kept))
}

fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    Vec::from_iter(words.filter(|it| !it.is_empty())).join(" ")
}

fn lossy<S: serde::Serializer>(path: &std::path::Path, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&path.display())
}
