//! One row of a CSV or a JSON table, as the values that its cells spell.

use chrono_tz::Tz;
use prism_bill::sheet::{Role, Stamp, clean, key};
use prism_bill::{Amount, Mark, NumberError, decimal};
use prism_receipt::{Currency, Money, NUMBER_MAX, Time};

pub struct Column {
    /// Compared without case, spacing or punctuation. Messages use the first.
    pub names: &'static [&'static str],
    pub role: Role,
    /// The format is recognised by these.
    pub required: bool,
}

impl Column {
    pub const fn required(role: Role, names: &'static [&'static str]) -> Self {
        Column { names, role, required: true }
    }

    pub const fn optional(role: Role, names: &'static [&'static str]) -> Self {
        Column { names, role, required: false }
    }

    pub fn is(&self, heading: &str) -> bool {
        let heading = key(heading);
        self.names.iter().any(|name| key(name) == heading)
    }
}

/// No error quotes a cell: in a damaged row, any cell may hold a prompt.
pub struct Row<'a> {
    pub columns: &'a [Column],
    /// One for each column, and empty where the file has none.
    pub cells: &'a [String],
    pub mark: Option<Mark>,
    pub day_first: Option<bool>,
}

impl Row<'_> {
    pub fn text(&self, column: &Column) -> &str {
        let at = self.columns.iter().position(|it| it.names[0] == column.names[0]);
        at.and_then(|at| self.cells.get(at)).map_or("", |cell| clean(cell))
    }

    /// A spreadsheet respells `true`, also in its own language.
    pub fn flag(&self, column: &Column) -> Result<bool, String> {
        match &*self.text(column).to_lowercase() {
            "true" | "t" | "1" | "yes" | "y" | "wahr" | "vrai" | "verdadero" => Ok(true),
            "" | "none" | "false" | "f" | "0" | "no" | "n" | "falsch" | "faux" | "falso" => {
                Ok(false)
            }
            _ => Err(fault(column, "is neither true nor false")),
        }
    }

    pub fn count(&self, column: &Column) -> Result<Option<u64>, String> {
        let Some(text) = self.filled(column) else { return Ok(None) };
        let (value, currency) = decimal(text, self.mark).map_err(|why| number(column, why))?;
        let count = u64::try_from(value).ok().filter(|count| *count <= NUMBER_MAX);
        let count = count.filter(|_| value.is_integer() && currency.is_none());
        count.map(Some).ok_or_else(|| fault(column, "is not a count"))
    }

    pub fn dollars(&self, column: &Column) -> Result<Option<Money>, String> {
        let Some(text) = self.filled(column) else { return Ok(None) };
        match Amount::parse(text, self.mark).map_err(|why| number(column, why))? {
            Amount { value, .. } if value < Money::ZERO => Err(fault(column, "is negative")),
            Amount { value, currency: None | Some(Currency::USD) } => Ok(Some(value)),
            _ => Err(fault(column, "is not in US dollars")),
        }
    }

    /// A time with no zone is in UTC.
    pub fn time(&self, column: &Column) -> Result<Time, String> {
        let read = |day_first| Stamp::parse(self.text(column), day_first);
        let stamp = match (self.day_first, read(true), read(false)) {
            (Some(true), stamp, _) | (Some(false), _, stamp) => stamp,
            (None, Some(one), Some(other)) if one != other => {
                let why = "could have the day or the month first; write it like 2026-09-01 14:30";
                return Err(fault(column, why));
            }
            (None, one, other) => one.or(other),
        };
        stamp.map(|stamp| stamp.start(Tz::UTC)).ok_or_else(|| fault(column, "is not a time"))
    }

    fn filled(&self, column: &Column) -> Option<&str> {
        Some(self.text(column)).filter(|text| !text.is_empty())
    }
}

pub fn fault(column: &Column, what: &str) -> String {
    format!("{} {what}", column.names[0])
}

fn number(column: &Column, why: NumberError) -> String {
    let what = match why {
        NumberError::Ambiguous { .. } => "could have a decimal mark or a thousands separator",
        NumberError::Invalid(_) => "is not a number",
        NumberError::TooLarge(_) => "is too large",
    };
    fault(column, what)
}
