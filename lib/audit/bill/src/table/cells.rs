//! One row's cells, by the layout's columns, as the values that they spell.

use chrono_tz::Tz;
use prism_receipt::{Currency, Money, Text, Time};
use rust_decimal::{Decimal, prelude::ToPrimitive};

use super::header::Heading;
use super::{Plan, Record, spelling::Spelling};
use crate::date::{Grain, Stamp};
use crate::layout::Role;
use crate::mapping::Names;
use crate::output::hash;
use crate::{Error, Mark, NumberError, Row, decimal, number};

const MARK_HINT: &str = "pass --decimal point or --decimal comma";
const ORDER_HINT: &str = "pass --dates day-first or --dates month-first";

pub struct Cells<'a> {
    pub line: u64,
    pub record: &'a dyn Record,
    pub plan: &'a Plan,
    pub spelling: &'a Spelling,
    pub names: &'a Names,
    pub zone: Tz,
}

/// A cell without its padding, and empty if it spells a null.
pub fn clean(cell: &str) -> &str {
    match cell.trim() {
        "-" | "--" | "NULL" | "null" | "Null" | "N/A" | "n/a" | "\\N" => "",
        cell => cell,
    }
}

impl<'a> Cells<'a> {
    pub fn has(&self, column: usize) -> bool {
        self.plan.at[column].is_some()
    }

    pub fn heading(&self, column: usize) -> Option<&'a Heading> {
        self.plan.at[column].map(|at| &self.plan.headings[at])
    }

    pub fn text(&self, column: usize) -> &'a str {
        self.plan.at[column].map_or("", |at| clean(self.record.cell(at)))
    }

    /// The first of these columns that has a value, or else the last.
    pub fn first<const N: usize>(&self, columns: [usize; N]) -> usize {
        columns.into_iter().find(|column| !self.text(*column).is_empty()).unwrap_or(columns[N - 1])
    }

    pub fn pair(&self, id: usize, name: usize) -> [Text<'a>; 2] {
        [self.text(id).into(), self.text(name).into()]
    }

    /// The cells of this role. A name is a label too.
    pub fn of(&self, role: Role) -> impl Iterator<Item = &'a str> {
        let columns = self.plan.spec.columns.iter().enumerate();
        columns
            .filter(move |(_, it)| it.role == role || (it.role, role) == (Role::Name, Role::Label))
            .map(|(column, _)| self.text(column))
    }

    /// What the row is called, if one cell alone says.
    pub fn only_name(&self) -> Option<&'a str> {
        let mut names = self.of(Role::Name).filter(|name| !name.is_empty());
        names.next().filter(|_| names.next().is_none())
    }

    /// Says what is wrong with a cell, naming its line, its column and its value.
    pub fn error(&self, column: usize, fault: &str) -> Error {
        let own = self.plan.spec.columns[column].names[0];
        let name = self.plan.at[column].map_or(own, |at| self.plan.header[at].trim());
        let value: String = self.text(column).chars().take(60).collect();
        Error::new(match &*value {
            "" => format!("the column {name:?} is empty"),
            _ => format!("{value:?} in the column {name:?} {fault}"),
        })
        .at(self.line)
    }

    pub fn figure(&self, column: usize) -> Result<Option<(Decimal, Option<Currency>)>, Error> {
        let text = self.text(column);
        if text.is_empty() {
            return Ok(None);
        }
        match decimal(text, self.spelling.mark).map_err(|why| (why, decimal(text, None))) {
            Ok(figure) => Ok(Some(figure)),
            Err((NumberError::Ambiguous { fraction, whole, .. }, _)) => {
                Err(self.error(column, &format!("could be {fraction} or {whole}")).hint(MARK_HINT))
            }
            Err((_, Ok(figure))) if self.spelling.either_mark => Ok(Some(figure)),
            Err((_, Ok(_))) => {
                let mark = if self.spelling.mark == Some(Mark::Point) { "point" } else { "comma" };
                Err(self
                    .error(column, &format!("is not a number with a decimal {mark}"))
                    .hint(MARK_HINT))
            }
            Err(_) => Err(self
                .error(column, "is not a number")
                .hint("correct it, or download the file again")),
        }
    }

    pub fn number(&self, column: usize) -> Result<Option<Decimal>, Error> {
        match self.figure(column)? {
            Some((_, Some(_))) => Err(self.error(column, "is not a plain number")),
            figure => Ok(figure.map(|(value, _)| value)),
        }
    }

    /// An empty cell counts nothing.
    pub fn count(&self, column: usize) -> Result<u128, Error> {
        let count = self.number(column)?.unwrap_or_default();
        count
            .to_u128()
            .filter(|_| count.is_integer())
            .ok_or_else(|| self.error(column, "is not a count"))
    }

    pub fn money(&self, column: usize, value: Decimal) -> Result<Money, Error> {
        number::money(value)
            .ok_or_else(|| self.error(column, "has more than twelve digits before the point"))
    }

    /// Sets the amount, and its currency from a column of codes, the amount itself or its header.
    pub fn charge(&self, row: &mut Row, column: usize, codes: Option<usize>) -> Result<(), Error> {
        let missing =
            || self.error(column, "").hint("write 0 if nothing was charged, or delete the row");
        let (value, own) = self.figure(column)?.ok_or_else(missing)?;
        let stated = codes.map(|codes| self.currency(codes)).transpose()?.flatten();
        let stated = stated.or_else(|| self.heading(column)?.currency);
        // Many countries write their own dollar with a bare sign.
        let bare =
            || own == Some(Currency::USD) && !self.text(column).contains(char::is_alphabetic);
        if let Some((own, stated)) =
            own.zip(stated).filter(|(own, stated)| own != stated && !bare())
        {
            return Err(self.error(column, &format!("is in {own}, but the row is in {stated}")));
        }
        (row.amount, row.currency) = (Some(self.money(column, value)?), stated.or(own));
        Ok(())
    }

    pub fn currency(&self, column: usize) -> Result<Option<Currency>, Error> {
        let text = self.text(column);
        let typed = || decimal(&format!("0 {text}"), None).ok()?.1;
        match text.parse().ok().or_else(|| text.to_ascii_uppercase().parse().ok()) {
            None if text.is_empty() => Ok(None),
            code => code
                .or_else(typed)
                .map(Some)
                .ok_or_else(|| self.error(column, "is not a currency code like USD")),
        }
    }

    pub fn stamp(&self, column: usize) -> Result<Stamp, Error> {
        let (text, order) = (self.text(column), self.spelling.day_first);
        let read = |day_first| Stamp::parse(text, day_first);
        let stamp = match order {
            Some(day_first) => read(day_first),
            None if text.as_bytes().get(4) == Some(&b'-')
                && text.as_bytes().get(7) == Some(&b'-') =>
            {
                read(true)
            }
            None => match (read(true), read(false)) {
                (Some(one), Some(other)) if one != other => {
                    let fault = format!("could be {} or {}", one.local.date(), other.local.date());
                    return Err(self.error(column, &fault).hint(ORDER_HINT));
                }
                (one, other) => one.or(other),
            },
        };
        stamp.ok_or_else(|| match order.filter(|day_first| read(!day_first).is_some()) {
            Some(true) => self.error(column, "is not a date with the day first").hint(ORDER_HINT),
            Some(false) => {
                self.error(column, "is not a date with the month first").hint(ORDER_HINT)
            }
            None => self
                .error(column, "is not a date")
                .hint("write it like 2026-09-01 or 2026-09-01 14:30:00"),
        })
    }

    /// The same, taking midnight for the whole day in a file that has no other time.
    pub fn day_or_time(&self, column: usize) -> Result<Stamp, Error> {
        let stamp = self.stamp(column)?;
        let is_day = stamp.grain == Grain::Clock && stamp.is_midnight() && !self.spelling.timed;
        Ok(if is_day { Stamp { grain: Grain::Day, ..stamp } } else { stamp })
    }

    /// From one column's time up to another's.
    pub fn between(&self, start: usize, end: usize, zone: Tz) -> Result<(Time, Time), Error> {
        Ok((self.stamp(start)?.start(zone), self.stamp(end)?.start(zone)))
    }

    /// A row with its line, its time and the identity that its labels give it.
    pub fn row(&self, span: (Time, Time)) -> Row<'a> {
        // A sum, so that the order of the columns doesn't matter.
        let identity = self.plan.telling.iter().fold(0_u64, |sum, &(at, name)| {
            sum.wrapping_add(self.label_hash(name, clean(self.record.cell(at))))
        });
        Row { identity, ..Row::new(self.line, span) }
    }

    /// A spreadsheet respells the labels that look like numbers, dates or truth values.
    fn label_hash(&self, name: u64, text: &str) -> u64 {
        let figure = || {
            let numeric = text.len() <= 32
                && text.bytes().all(|it| it.is_ascii_digit() || b".,E+- ".contains(&it));
            let value = numeric.then(|| decimal(text, self.spelling.mark).ok())??.0;
            Some(hash((name, value.normalize().serialize())))
        };
        let date = || {
            text.contains(['/', '-', '.']).then_some(())?;
            Some(hash((
                name,
                Stamp::parse(text, self.spelling.day_first.unwrap_or(true))?.start(self.zone),
            )))
        };
        match text.as_bytes() {
            [] => 0,
            [b'0'..=b'9', ..] => figure().or_else(date).unwrap_or_else(|| hash((name, text))),
            short if short.len() <= 5 => {
                let mut lower = [0; 5];
                lower.iter_mut().zip(short).for_each(|(to, from)| *to = from.to_ascii_lowercase());
                hash((name, lower))
            }
            _ => hash((name, text)),
        }
    }
}
