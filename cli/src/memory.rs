//! The memory as the binary sets it up.

use std::path::Path;

use prism_agent::Secrets;
use prism_memory::{Scope, Store};

use crate::failure::{Failure, Outcome};
use crate::state;

impl From<prism_memory::Error> for Failure {
    fn from(error: prism_memory::Error) -> Self {
        Failure::new(error)
    }
}

pub fn open() -> Outcome<Store> {
    Ok(Store::open(&state::home()?.file("memory"), |text| Secrets::default().redact(text))?)
}

/// The project that is named, or else the one of the working folder.
pub fn scope(project: Option<&str>, role: Option<&str>) -> Outcome<Scope> {
    let project = project.map(String::from).or_else(project_here).ok_or_else(|| {
        Failure::new("no project is named, and the working folder is in no repository")
            .hint("name the project")
    })?;
    Ok(Scope::new(&project, role)?)
}

/// The name of the repository's folder. A linked worktree has that of the main one.
pub fn project_here() -> Option<String> {
    let here = std::env::current_dir().ok()?;
    let root = here.ancestors().find(|it| it.join(".git").exists())?;
    let pointer = prism_ledger::read_text(&root.join(".git"), 4096).unwrap_or_default();
    let main = pointer.rsplit_once("/.git/worktrees/").map(|it| Path::new(it.0));
    let name = main.and_then(Path::file_name).or(root.file_name())?;
    Some(name.to_string_lossy().into_owned())
}
