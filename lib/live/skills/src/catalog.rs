//! The skills of every scope, as they were when read.

use std::fmt;
use std::path::{Path, PathBuf};

use prism_ledger::At;
use serde::Serialize;

use crate::skill::{FILE, source};
use crate::{Error, Name, Scope, Shelves, Skill};

/// They are all read for each prompt.
const SKILLS_IN_SCOPE_MAX: usize = 1000;

#[derive(Debug, Default)]
pub struct Catalog {
    /// By name, then from the narrowest scope.
    pub entries: Vec<Entry>,
    /// What could not be read at all.
    pub unread: Vec<Problem>,
}

#[derive(Debug, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub skill: Skill,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Active,
    /// A narrower scope has one of its name.
    Shadowed,
    Released,
}

#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub name: String,
    pub why: String,
}

impl Problem {
    pub fn new(name: impl ToString, why: impl ToString) -> Self {
        Problem { name: name.to_string(), why: why.to_string() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.why)
    }
}

impl Shelves {
    /// It can't fail: what can't be read is named in the catalog, and the rest is there.
    pub fn read(&self) -> Catalog {
        let mut catalog = Catalog::default();
        for scope in Scope::ALL {
            let Ok(root) = self.root(scope) else { continue };
            // A team's folder was asked for by name, so its absence is news.
            if scope != Scope::Team && !root.exists() {
                continue;
            }
            let whole = |why: String| Problem::new(format!("the {scope} folder"), why);
            let mut folders = folders(&root).unwrap_or_else(|why| {
                catalog.unread.push(whole(why.to_string()));
                Vec::new()
            });
            if folders.len() > SKILLS_IN_SCOPE_MAX {
                folders.truncate(SKILLS_IN_SCOPE_MAX);
                catalog.unread.push(whole(format!("only {SKILLS_IN_SCOPE_MAX} skills are read")));
            }
            folders.into_iter().for_each(|folder| self.add(scope, folder, &mut catalog));
        }
        catalog.entries.sort_by(|a, b| a.skill.name.cmp(&b.skill.name));
        catalog
    }

    fn add(&self, scope: Scope, folder: PathBuf, catalog: &mut Catalog) {
        let label = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let name = label.parse::<Name>();
        let is_released = name.as_ref().is_ok_and(|name| self.marker(scope, name).exists());
        let skill = name.and_then(|name| {
            let (text, path) = (source(&folder)?, folder.join(FILE));
            Skill::parse(name, scope, folder, &text)
                .map_err(|why| Error::Refused(format!("{}: {why}", path.display())))
        });
        match skill {
            Ok(skill) => {
                let standing = match catalog.active().any(|it| it.name == skill.name) {
                    _ if is_released => Standing::Released,
                    true => Standing::Shadowed,
                    false => Standing::Active,
                };
                catalog.entries.push(Entry { skill, standing });
            }
            Err(_) if is_released => {}
            Err(why) => catalog.unread.push(Problem::new(label, why)),
        }
    }
}

/// Those that hold a skill, or would if they could be opened.
fn folders(root: &Path) -> Result<Vec<PathBuf>, prism_ledger::Error> {
    use std::io::ErrorKind::{NotADirectory, NotFound};

    let mut folders = Vec::new();
    for entry in root.read_dir().at(root)? {
        let entry = entry.at(root)?;
        let file = entry.path().join(FILE).symlink_metadata();
        let is_absent = file.is_err_and(|why| matches!(why.kind(), NotFound | NotADirectory));
        if !is_absent && !entry.file_name().as_encoded_bytes().starts_with(b".") {
            folders.push(entry.path());
        }
    }
    folders.sort();
    Ok(folders)
}

impl Catalog {
    pub fn active(&self) -> impl Iterator<Item = &Skill> {
        self.entries.iter().filter(|it| it.standing == Standing::Active).map(|it| &it.skill)
    }

    /// What could not be read, then the faults of the skills in use.
    pub fn problems(&self) -> Vec<Problem> {
        let faults = self
            .active()
            .flat_map(|skill| skill.faults().into_iter().map(|why| Problem::new(&skill.name, why)));
        self.unread.iter().cloned().chain(faults).collect()
    }
}
