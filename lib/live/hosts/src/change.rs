//! One value in a file, before and after.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Part;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Step {
    Key(String),
    /// In a list, the hook whose command ends so, or the group that holds it. An index would be
    /// wrong as soon as the user added a hook above it.
    Hook {
        ending: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Change {
    pub part: Part,
    pub path: Vec<Step>,
    /// How many steps of the path were there already. Prism made the rest.
    pub found: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
}

impl Step {
    pub fn of<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        match self {
            Step::Key(key) => value.get(key),
            Step::Hook { .. } => value.as_array()?.iter().find(|item| self.selects(item)),
        }
    }

    pub fn selects(&self, item: &Value) -> bool {
        let Step::Hook { ending } = self else { return false };
        item["command"].as_str().is_some_and(|it| it.ends_with(ending.as_str()))
            || self.of(&item["hooks"]).is_some()
    }
}

pub(crate) fn keys<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<Step> {
    names.into_iter().map(|name| Step::Key(name.into())).collect()
}

pub(crate) fn below(path: &[Step], names: &[&str]) -> Vec<Step> {
    [path, &keys(names.iter().copied())].concat()
}

pub(crate) fn at<'a>(document: &'a Value, path: &[Step]) -> Option<&'a Value> {
    path.iter().try_fold(document, |value, step| step.of(value))
}

/// `value`, inside all that `path` passes through.
pub(crate) fn nested(path: &[Step], value: &Value) -> Value {
    path.iter().rfold(value.clone(), |value, step| match step {
        Step::Key(key) => json!({key: value}),
        Step::Hook { .. } => json!([value]),
    })
}

/// For people.
pub(crate) fn dotted(path: &[Step]) -> String {
    let keys = path.iter().filter_map(|step| match step {
        Step::Key(key) => Some(key.as_str()),
        Step::Hook { .. } => None,
    });
    format!("`{}`", Vec::from_iter(keys).join("."))
}

impl Change {
    /// `None` if the document says so already.
    pub fn to(document: &Value, part: Part, path: Vec<Step>, after: Value) -> Option<Change> {
        let before = at(document, &path).cloned();
        let found = (1..=path.len()).take_while(|&n| at(document, &path[..n]).is_some()).count();
        (before.as_ref() != Some(&after)).then_some(Change {
            part,
            path,
            found,
            before,
            after: Some(after),
        })
    }
}
