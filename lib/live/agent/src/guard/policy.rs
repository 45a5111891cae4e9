//! What becomes of each field of the host's structured data. Labels are given, never guessed.

use std::collections::BTreeMap;

use ring::hmac;
use serde_json::Value;

use super::Boundary;

const DENIED: &str = "[DENIED]";
const REDACTED: &str = "[REDACTED]";
/// 96 bits, so that no two values share a token.
const TOKEN_BYTES: usize = 12;
const CHECK_BYTES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Label {
    /// Allowed.
    Public,
    /// Tokenized.
    Identifier,
    /// Redacted.
    Personal,
    /// Denied.
    Financial,
    /// Denied.
    Secret,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Allow,
    /// Keeps lists and objects, and replaces each value in them.
    Redact,
    /// The same, with a keyed hash, so that equal values stay equal. With no key it denies.
    Tokenize,
    Deny,
}

/// A field with no label is left out, at every boundary.
#[derive(Clone, Default)]
pub struct FieldPolicy {
    labels: Vec<(Vec<String>, Label)>,
    treatments: BTreeMap<(Boundary, Label), Treatment>,
    key: Option<hmac::Key>,
}

impl FieldPolicy {
    /// A path is member names joined by dots, where `*` is any name and `""` is the whole value.
    /// Lists are passed through. A label holds for all that is under it, unless a longer path says
    /// otherwise; of two that are as long, the stricter label holds.
    pub fn label(mut self, path: &str, label: Label) -> Self {
        self.labels.push((path.split_terminator('.').map(String::from).collect(), label));
        self
    }

    /// In the place of the label's usual treatment.
    pub fn treat(mut self, at: Boundary, label: Label, treatment: Treatment) -> Self {
        self.treatments.insert((at, label), treatment);
        self
    }

    pub fn token_key(self, key: &[u8; 32]) -> Self {
        FieldPolicy { key: Some(hmac::Key::new(hmac::HMAC_SHA256, key)), ..self }
    }

    /// Applying it twice changes nothing more.
    pub fn apply(&self, value: &mut Value, at: Boundary) {
        self.apply_under(&[], value, at);
    }

    pub(super) fn apply_under(&self, under: &[&str], value: &mut Value, at: Boundary) {
        if !self.walk(&mut under.iter().map(|it| it.to_string()).collect(), value, at) {
            *value = DENIED.into();
        }
    }

    /// False if nothing of it has a label. Its name then goes too, since a name can be data.
    fn walk(&self, path: &mut Vec<String>, value: &mut Value, at: Boundary) -> bool {
        let meets = |pattern: &[String]| {
            pattern.iter().zip(&*path).all(|(it, name)| it == "*" || it == name)
        };
        let near = self.labels.iter().filter(|(pattern, _)| meets(pattern));
        let own =
            near.clone().filter(|it| it.0.len() <= path.len()).map(|it| (it.0.len(), it.1)).max();
        let goes_deeper = near.clone().any(|it| it.0.len() > path.len());
        match value {
            Value::Array(items) if goes_deeper => {
                for item in items {
                    if !self.walk(path, item, at) {
                        *item = DENIED.into();
                    }
                }
            }
            Value::Object(members) if goes_deeper => {
                let mut denied =
                    members.remove(DENIED).map_or(0, |count| count.as_u64().unwrap_or(1));
                members.retain(|name, member| {
                    path.push(name.clone());
                    let is_kept = self.walk(path, member, at);
                    path.pop();
                    denied += u64::from(!is_kept);
                    is_kept
                });
                members.extend((denied > 0).then(|| (DENIED.into(), denied.into())));
            }
            _ => {
                return own
                    .map(|(_, label)| self.treat_all(value, self.treatment(label, at)))
                    .is_some();
            }
        }
        true
    }

    fn treatment(&self, label: Label, at: Boundary) -> Treatment {
        self.treatments.get(&(at, label)).copied().unwrap_or(match label {
            Label::Public => Treatment::Allow,
            Label::Identifier => Treatment::Tokenize,
            Label::Personal => Treatment::Redact,
            Label::Financial | Label::Secret => Treatment::Deny,
        })
    }

    fn treat_all(&self, value: &mut Value, treatment: Treatment) {
        match (treatment, &mut *value, &self.key) {
            (Treatment::Allow, ..) => {}
            (Treatment::Deny, ..) | (Treatment::Tokenize, _, None) => *value = DENIED.into(),
            (_, Value::Array(items), _) => {
                items.iter_mut().for_each(|it| self.treat_all(it, treatment))
            }
            (_, Value::Object(members), _) => {
                members.values_mut().for_each(|it| self.treat_all(it, treatment))
            }
            (_, Value::String(text), _) if text == DENIED || text == REDACTED => {}
            (Treatment::Redact, ..) => *value = REDACTED.into(),
            (_, Value::String(text), Some(key)) if is_token(key, text) => {}
            (_, _, Some(key)) => {
                let digest = hmac::sign(key, format!("value {value}").as_bytes());
                *value = token(key, &const_hex::encode(&digest.as_ref()[..TOKEN_BYTES])).into();
            }
        }
    }
}

/// Its last digits show that this key made it, so a value that only looks like a token is no exception.
fn token(key: &hmac::Key, digits: &str) -> String {
    let check = hmac::sign(key, format!("token {digits}").as_bytes());
    format!("tok_{digits}{}", const_hex::encode(&check.as_ref()[..CHECK_BYTES]))
}

fn is_token(key: &hmac::Key, text: &str) -> bool {
    text.get(4..4 + 2 * TOKEN_BYTES).is_some_and(|digits| token(key, digits) == text)
}
