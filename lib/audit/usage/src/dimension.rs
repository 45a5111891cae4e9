//! The ways to group receipts.

use std::{fmt, str::FromStr};

use chrono::Weekday;
use prism_receipt::{Draft, Invalid, Text};

use crate::Selection;

/// The key of receipts that have no value for a dimension.
pub const NONE: &str = "(none)";
/// The key of adjustments, in a dimension that only calls have.
const ADJUSTMENTS: &str = "(adjustments)";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dimension {
    Org,
    Model,
    Endpoint,
    Provider,
    Day,
    /// Named by its Monday.
    Week,
    Month,
    Project,
    Session,
    Source,
    Tag(String),
}

const NAMES: [(&str, Dimension); 10] = [
    ("org", Dimension::Org),
    ("model", Dimension::Model),
    ("endpoint", Dimension::Endpoint),
    ("provider", Dimension::Provider),
    ("day", Dimension::Day),
    ("week", Dimension::Week),
    ("project", Dimension::Project),
    ("month", Dimension::Month),
    ("session", Dimension::Session),
    ("source", Dimension::Source),
];

impl Dimension {
    pub fn key<'r>(&self, draft: &'r Draft, receipts: &Selection) -> Text<'r> {
        let day = || receipts.day(draft.t0);
        let or_none = |text: Option<&'r Text>| text.map_or(NONE, |text| text);
        Text::Borrowed(match (self, draft.call()) {
            (Dimension::Org, _) => &draft.org,
            (Dimension::Source, _) => &draft.source,
            (Dimension::Session, _) => or_none(draft.session.as_ref()),
            (Dimension::Tag(name), _) => or_none(draft.tags.get(name)),
            (Dimension::Day, _) => return day().to_string().into(),
            (Dimension::Week, _) => return day().week(Weekday::Mon).first_day().to_string().into(),
            (Dimension::Project, _) => or_none(draft.tags.get("project")),
            (Dimension::Month, _) => return day().to_string()[..7].to_owned().into(),
            (_, None) => ADJUSTMENTS,
            (Dimension::Model, Some(call)) => &call.model,
            (Dimension::Endpoint, Some(call)) => or_none(call.endpoint.as_ref()),
            (Dimension::Provider, Some(call)) => or_none(call.provider.as_ref()),
        })
    }

    /// Its groups are shown in order of time, not of spend.
    pub fn is_calendar(&self) -> bool {
        matches!(self, Dimension::Day | Dimension::Week | Dimension::Month)
    }
}

impl FromStr for Dimension {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim();
        let tag = text.strip_prefix("tag:").filter(|name| !name.is_empty());
        let named = NAMES.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        (tag.map(|name| Dimension::Tag(name.to_owned())).or(named.map(|(_, found)| found))).ok_or(
            Invalid("org, model, endpoint, provider, day, week, month, session, project, source or tag:NAME"),
        )
    }
}

impl fmt::Display for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Dimension::Tag(name) => write!(f, "tag:{name}"),
            _ => NAMES
                .iter()
                .filter(|(_, it)| it == self)
                .try_for_each(|(name, _)| f.write_str(name)),
        }
    }
}

impl serde::Serialize for Dimension {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}
