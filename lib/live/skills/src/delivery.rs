//! Skills, fitted into so many characters of a model's context.

use serde::Serialize;

use crate::digest::named;
use crate::{Catalog, DIGEST_CHARS_MAX, Name, Skill, clipped, length, one_line};

/// Claude Code cuts a hook's output at 10,000.
pub const HOOK_CHARS_MAX: usize = 9800;
/// More would crowd out the task.
const ROUTED_MAX: usize = 3;
/// For each list of names: the withheld, and the unread.
const NAMES_CHARS_MAX: usize = 500;

const WITHHELD: &str = "These skills apply too, and are not shown for lack of room. Before you \
                        finish, read each with skill_manage (action show) or `prism skills show NAME`.";
const UNREAD: &str = "Tell the user that these skills could not be read; `prism skills` says why.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    Quick,
    Standard,
    Deep,
}

impl Depth {
    pub fn chars_max(self) -> usize {
        match self {
            Depth::Quick => 2000,
            Depth::Standard => 8400,
            Depth::Deep => 16_000,
        }
    }
}

/// A skill is given whole, or named as withheld. Half a rule can say the opposite of the whole.
#[derive(Debug, Default, Serialize)]
pub struct Delivery {
    pub text: String,
    pub skills: Vec<Name>,
    pub withheld: Vec<Name>,
    /// Those of the withheld that would not fit even alone.
    #[serde(skip)]
    pub oversized: Vec<Name>,
}

impl Delivery {
    pub fn of(routed: &[&Skill], chars_max: usize) -> Self {
        let whole = Delivery::within(routed, chars_max);
        if length(&whole.text) <= chars_max {
            return whole;
        }
        Delivery::within(routed, chars_max.saturating_sub(NAMES_CHARS_MAX))
    }

    /// The names of the withheld come on top of `room`.
    fn within(routed: &[&Skill], room: usize) -> Self {
        let (mut delivery, mut parts, mut withheld) = (Delivery::default(), Vec::new(), Vec::new());
        let mut left = room;
        for skill in routed {
            let text = skill.text();
            let chars = length(&text) + "\n\n".len();
            if chars <= left && parts.len() < ROUTED_MAX {
                left -= chars;
                parts.push(text);
                delivery.skills.push(skill.name.clone());
            } else {
                withheld.push(format!("{} ({} characters)", skill.name, length(&skill.body)));
                delivery.withheld.push(skill.name.clone());
                delivery.oversized.extend((chars > room).then(|| skill.name.clone()));
            }
        }
        parts.push(named(WITHHELD, withheld, NAMES_CHARS_MAX));
        Delivery { text: joined(parts), ..delivery }
    }
}

impl Catalog {
    /// For the start of a session: the protected rules, then what the prompt routes to.
    pub fn context(&self, depth: Depth, prompt: Option<&str>) -> String {
        let unread = self.unread.iter().map(|it| clipped(&one_line(&it.name), 64));
        let unread = named(UNREAD, unread.collect(), NAMES_CHARS_MAX);
        let room = depth.chars_max() - length(&unread) - 2 * "\n\n".len();
        let digest = |chars_max: usize| match depth {
            Depth::Quick => self.protected_names(chars_max),
            _ => self.digest(chars_max.min(DIGEST_CHARS_MAX)),
        };
        // The rules are sure of a third, so neither they nor the task's skills starve the other.
        let routed = prompt.map(|it| self.route(it, &[])).unwrap_or_default();
        let routed = Delivery::of(&routed, room - length(&digest(room / 3))).text;
        joined([digest(room - length(&routed)), routed, unread])
    }
}

fn joined(parts: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join("\n\n")
}
