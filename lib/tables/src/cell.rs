//! What a written table is made of.

use prism_receipt::{Currency, Money, Text, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Column {
    pub name: &'static str,
    pub kind: Kind,
}

impl Column {
    pub const fn new(name: &'static str, kind: Kind) -> Self {
        Column { name, kind }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    /// In Parquet, a signed 64-bit integer.
    Count,
    /// In Parquet, a decimal of 38 digits, 12 of them after the point.
    Money,
    /// In UTC, to the millisecond.
    Time,
    /// A time that CSV spells without its milliseconds, as FOCUS requires.
    Second,
    Flag,
}

/// One value. Each of these types converts into it, and `None` into `Null`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cell<'a> {
    Null,
    Text(Text<'a>),
    Count(i128),
    Money(Money),
    Time(Time),
    Flag(bool),
}

impl Cell<'_> {
    pub(crate) fn fits(&self, kind: Kind) -> bool {
        matches!(
            (self, kind),
            (Cell::Null, _)
                | (Cell::Text(_), Kind::Text)
                | (Cell::Count(_), Kind::Count)
                | (Cell::Money(_), Kind::Money)
                | (Cell::Time(_), Kind::Time | Kind::Second)
                | (Cell::Flag(_), Kind::Flag)
        )
    }
}

macro_rules! cell_from {
    ($($from:ty => $variant:ident),+) => {$(
        impl<'a> From<$from> for Cell<'a> {
            fn from(value: $from) -> Self {
                Cell::$variant(value.into())
            }
        }
    )+};
}

cell_from!(&'a str => Text, String => Text, u64 => Count, i128 => Count, Money => Money,
    Time => Time, bool => Flag);

impl From<Currency> for Cell<'_> {
    fn from(currency: Currency) -> Self {
        currency.as_str().to_owned().into()
    }
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Cell::Null, Into::into)
    }
}
