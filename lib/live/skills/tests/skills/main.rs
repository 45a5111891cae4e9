#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod budgets;
mod keeping;
mod reading;
mod routing;

use std::fs;
use std::path::PathBuf;

use prism_ledger::Home;
use prism_skills::{Name, Shelves};

/// Its folders are `home/skills`, `user` and `team`.
struct Rig {
    scratch: tempfile::TempDir,
    shelves: Shelves,
}

fn name(text: &str) -> Name {
    text.parse().unwrap()
}

impl Rig {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let [home, user, team] = ["home", "user", "team"].map(|it| scratch.path().join(it));
        fs::create_dir(&team).unwrap();
        Rig {
            scratch,
            shelves: Shelves { home: Home::at(home), user: Some(user), team: Some(team) },
        }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.scratch.path().join(path)
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    fn skill(&self, name: &str, yaml: &str, body: &str) {
        self.write(&format!("user/{name}/SKILL.md"), format!("---\n{yaml}\n---\n{body}"));
    }

    fn bodies(&self) -> Vec<String> {
        self.shelves.read().active().map(|it| it.body.clone()).collect()
    }

    fn routed(&self, prompt: &str) -> Vec<String> {
        self.shelves.read().route(prompt, &[]).iter().map(|it| it.name.to_string()).collect()
    }
}
