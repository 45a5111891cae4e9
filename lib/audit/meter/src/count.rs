//! Counts, and the checked arithmetic on them.

use prism_receipt::NUMBER_MAX;
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

use crate::Error;

pub const NOT_A_COUNT: &str = "not a count";

/// A number from 0 to [`NUMBER_MAX`], or nothing where the member is absent or null.
#[derive(Clone, Copy, Default)]
pub struct Count(Option<u64>);

impl Count {
    pub fn get(self) -> Option<u64> {
        self.0
    }

    /// For a detail that providers leave out when there is none of it.
    pub fn or_zero(self) -> u64 {
        self.0.unwrap_or(0)
    }

    pub fn required(self, member: &'static str) -> Result<u64, Error> {
        self.0.ok_or(Error::Missing { member })
    }
}

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let Some(text) = Option::<&RawValue>::deserialize(from)?.map(RawValue::get) else {
            return Ok(Count(None));
        };
        // A log that went through a language with only floats spells 12 as 12.0.
        match text.strip_suffix(".0").unwrap_or(text).parse() {
            Ok(count @ 0..=NUMBER_MAX) => Ok(Count(Some(count))),
            _ => Err(de::Error::custom(NOT_A_COUNT)),
        }
    }
}

pub fn sum(member: &str, counts: impl IntoIterator<Item = u64>) -> Result<u64, Error> {
    let sum = counts.into_iter().try_fold(0, u64::checked_add).filter(|sum| *sum <= NUMBER_MAX);
    sum.ok_or_else(|| Error::TooLarge { member: member.to_owned() })
}

/// What is left of `whole`, the value of `member`, when its `parts` are taken out.
pub fn rest(
    member: &'static str,
    whole: u64,
    parts: impl IntoIterator<Item = u64>,
) -> Result<u64, Error> {
    let parts = sum(member, parts)?;
    whole.checked_sub(parts).ok_or(Error::Exceeds { member, whole, parts })
}

/// The tokens that a total holds beyond its `parts`. Without a total there are none.
pub fn hidden(
    member: &'static str,
    total: Count,
    parts: impl IntoIterator<Item = u64>,
) -> Result<u64, Error> {
    total.get().map_or(Ok(0), |total| rest(member, total, parts))
}

/// One count that a block may repeat under several names. A zero beside it is only a default.
pub fn agreed(
    member: &'static str,
    spellings: impl IntoIterator<Item = Count>,
) -> Result<u64, Error> {
    spellings.into_iter().map(Count::or_zero).try_fold(0, |one, other| match (one, other) {
        (0, count) | (count, 0) => Ok(count),
        _ if one == other => Ok(one),
        _ => Err(Error::Disagrees { member, one, other }),
    })
}
