use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::Error;
use crate::error::refuse;
use crate::limits::NAME_BYTES_MAX;

/// What some clients call the lack of a role.
const NO_ROLE: &str = "global";

/// A project, and within it an agent's role. Each role has a handoff of its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scope {
    pub project: String,
    /// Empty for none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub role: String,
}

impl Scope {
    pub fn new(project: &str, role: Option<&str>) -> Result<Self, Error> {
        let project = name("project", project)?;
        if project.is_empty() {
            return refuse("the project's name is empty");
        }
        Ok(Scope { project, role: role_of(role)? })
    }
}

pub(crate) fn role_of(role: Option<&str>) -> Result<String, Error> {
    name("role", role.filter(|it| it.trim() != NO_ROLE).unwrap_or_default())
}

/// None is every project.
pub(crate) fn project_of(project: Option<&str>) -> Result<Option<String>, Error> {
    project.map(|it| name("project", it)).transpose()
}

pub(crate) fn name(what: &str, text: &str) -> Result<String, Error> {
    match text.trim() {
        it if it.len() > NAME_BYTES_MAX => {
            refuse(format!("the {what} is longer than {NAME_BYTES_MAX} bytes"))
        }
        it if it.contains(char::is_control) => {
            refuse(format!("the {what} {it:?} has a control character"))
        }
        // A folder's name may spell an accent otherwise than a keyboard does.
        it => Ok(it.nfc().collect()),
    }
}
