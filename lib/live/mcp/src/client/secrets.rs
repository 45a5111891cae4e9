//! Takes secrets from the environment, and keeps them out of what a server says.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Variable;
use crate::{ServerConfig, Setting};

/// A shorter value is a port or a flag, and hiding it would garble ordinary text.
const SECRET_BYTES_MIN: usize = 8;
/// A name that ends so is that of a secret.
const SECRET_ENDINGS: [&str; 8] =
    ["ACCESS_KEY", "API_KEY", "APIKEY", "AUTHORIZATION", "COOKIE", "PASSWORD", "SECRET", "TOKEN"];

pub(super) fn named_by(config: &ServerConfig, variable: Variable) -> Vec<String> {
    let values = config.env.values().chain(config.headers.values()).filter_map(|it| match it {
        Setting::Secret { from, .. } => Some(variable(from)?.trim().to_owned()),
        Setting::Text(_) => None,
    });
    values.filter(|value| value.len() >= SECRET_BYTES_MIN).collect()
}

/// No error holds a value.
pub(super) fn resolve(
    settings: &BTreeMap<String, Setting>,
    variable: Variable,
) -> Result<Vec<(String, String)>, String> {
    let value = |name: &str, setting: &Setting| {
        let plain = name.to_ascii_uppercase().replace('-', "_");
        let write = format!("write {name} = {{ from = \"VARIABLE\" }}");
        match setting {
            Setting::Secret { from, prefix } => variable(from)
                .filter(|value| !value.is_empty())
                .map(|value| format!("{prefix}{value}"))
                .ok_or_else(|| unset(name, from)),
            Setting::Text(text) if text.contains("${") => {
                Err(format!("`${{…}}` is not expanded; {write}"))
            }
            Setting::Text(_) if SECRET_ENDINGS.iter().any(|it| plain.ends_with(it)) => {
                Err(format!("a secret doesn't belong in a settings file; {write}"))
            }
            Setting::Text(text) => Ok(text.clone()),
        }
    };
    settings.iter().map(|(name, setting)| Ok((name.clone(), value(name, setting)?))).collect()
}

/// `from` is repeated only if it looks like a name, since a secret may have been pasted there.
fn unset(name: &str, from: &str) -> String {
    let is_name =
        from.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_');
    match is_name {
        true => format!("`{name}` is taken from the environment variable {from}, which is not set"),
        false => format!("the `from` of `{name}` names no environment variable that is set"),
    }
}

pub(super) struct Secrets(Vec<String>);

impl Secrets {
    pub fn new(mut values: Vec<String>) -> Self {
        values.retain(|value| value.len() >= SECRET_BYTES_MIN);
        // One may hold another.
        values.sort_by_key(|value| Reverse(value.len()));
        Secrets(values)
    }

    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text: String, it| text.replace(it, "[redacted]"))
    }

    /// They are hidden first, since half of one would no longer be recognised.
    pub fn within(&self, text: &str, bytes_max: usize) -> String {
        let mut text = self.hide(text);
        if text.len() > bytes_max {
            text.truncate(text.floor_char_boundary(bytes_max));
            text.push('…');
        }
        text
    }
}
