//! How one file writes its numbers and dates, settled from all the evidence in it.

use chrono::Datelike;

use super::{Plan, Record, cells::clean};
use crate::date::{Grain, Stamp};
use crate::layout::{Role, plain};
use crate::output::Output;
use crate::{Mark, decimal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Commas,
    /// By semicolons, tabs or bars.
    Delimited,
    /// Its numbers are written with a point, and its text cells in any way.
    Workbook,
    /// JSON or Parquet, which no spreadsheet has saved.
    Typed,
}

pub struct Spelling {
    pub mark: Option<Mark>,
    /// A number that can be read only with the other mark is read with it.
    pub either_mark: bool,
    pub day_first: Option<bool>,
    /// Some time is not midnight. Otherwise they are days, which a spreadsheet gave a time.
    pub timed: bool,
    /// Some count is not whole, so the counts are in thousands or millions.
    pub fractional: bool,
    /// Which of the layout's columns have a value anywhere.
    pub filled: Vec<bool>,
}

/// Whether anything has spoken for each of two readings.
#[derive(Clone, Copy, Default, PartialEq)]
struct Votes(bool, bool);

impl Votes {
    fn add(&mut self, first: bool, second: bool) {
        *self = Votes(self.0 | first, self.1 | second);
    }

    /// Whether the first has it, if only one has.
    fn winner(self) -> Option<bool> {
        (self.0 != self.1).then_some(self.0)
    }
}

/// Votes are for a point before a comma, and for the day before the month.
#[derive(Default)]
pub struct Evidence {
    /// Numbers that can be read one way only.
    marks: Votes,
    /// The separators in the numbers that can be read both ways.
    doubtful: Votes,
    /// Readings that would leave a count with a fraction.
    fractions: Votes,
    /// The same as `doubtful`, for counts alone.
    doubtful_counts: Votes,
    /// Some amount can be read both ways.
    doubtful_amount: bool,
    /// Some count has no separator, so counts are not padded to three places.
    bare_count: bool,
    /// Dates that can be read one way only.
    orders: Votes,
    /// Orders that would put the edge of a billing month on another day than the first.
    mid_month: Votes,
    /// Whether the dates that can be read both ways have dots, or something else.
    dotted: Votes,
    timed: bool,
    filled: Vec<bool>,
}

impl Evidence {
    pub fn new(plan: &Plan) -> Self {
        Evidence { filled: vec![false; plan.at.len()], ..Evidence::default() }
    }

    pub fn add(&mut self, plan: &Plan, record: &dyn Record) {
        for (index, (column, at)) in plan.spec.columns.iter().zip(&plan.at).enumerate() {
            let Some(text) = at.map(|at| clean(record.cell(at))).filter(|it| !it.is_empty()) else {
                continue;
            };
            self.filled[index] = true;
            match column.role {
                Role::Amount | Role::Number | Role::Count => self.number(text, column.role),
                Role::Date | Role::Month => self.date(text, column.role),
                Role::Label | Role::Name | Role::Aside => {}
            }
        }
    }

    pub fn number(&mut self, text: &str, role: Role) {
        let read = |mark| decimal(text, Some(mark)).ok().map(|(value, _)| value);
        let (point, comma) = (read(Mark::Point), read(Mark::Comma));
        self.marks.add(point.is_some() && comma.is_none(), comma.is_some() && point.is_none());
        if point.zip(comma).is_some_and(|(point, comma)| point != comma) {
            self.doubtful.add(text.contains('.'), text.contains(','));
            match role {
                Role::Count => self.doubtful_counts.add(text.contains('.'), text.contains(',')),
                _ => self.doubtful_amount = true,
            }
        }
        if role == Role::Count {
            self.bare_count |= !text.contains(['.', ',']);
            let [point, comma] =
                [point, comma].map(|value| value.is_some_and(|it| !it.is_integer()));
            self.fractions.add(point, comma);
        }
    }

    pub fn date(&mut self, text: &str, role: Role) {
        let (day, month) = (Stamp::parse(text, true), Stamp::parse(text, false));
        self.orders.add(day.is_some() && month.is_none(), month.is_some() && day.is_none());
        self.timed |= day.or(month).is_some_and(|it| it.grain == Grain::Clock && !it.is_midnight());
        if let Some((day, month)) = day.zip(month).filter(|(day, month)| day != month) {
            self.dotted.add(!text.contains(['/', '-']), text.contains(['/', '-']));
            if role == Role::Month {
                self.mid_month.add(day.local.day() != 1, month.local.day() != 1);
            }
        }
    }

    /// Proof comes first, and custom counts only where there is none either way.
    pub fn settle(&self, plan: Option<&Plan>, origin: Origin, out: &mut Output) -> Spelling {
        let (spec, options) = (plan.map_or(&plain::TABLE, |plan| plan.spec), out.job.options);
        // A count is whole, so its separator is for thousands. But a plain table's quantity may be
        // in millions, and then it must not decide what an amount is.
        let whole =
            !spec.is_plain() || !(self.doubtful_amount || plan.is_some_and(plain::states_unit));
        let padded = !self.bare_count && self.fractions == Votes::default();
        let by_counts = self.doubtful_counts.winner().filter(|_| whole).map(|point| !point);
        let point = match (origin, options.decimal) {
            (Origin::Typed, _) => Some(true),
            (_, Some(mark)) => Some(mark == Mark::Point),
            _ if self.marks != Votes::default() => self.marks.winner(),
            _ if by_counts.is_some() && !padded && !spec.is_plain() => by_counts,
            (Origin::Commas, _) if !self.doubtful.1 => {
                if self.doubtful.0 && spec.is_plain() {
                    out.note("Numbers like 1.234 were read with a decimal point, since commas part the cells.");
                }
                Some(true)
            }
            _ => by_counts,
        };
        let custom = || {
            let by_month = self.mid_month.winner().map(|day_first| !day_first);
            let by_dots = self.dotted.winner().filter(|dotted| *dotted);
            by_month.or(by_dots).or((spec.month_first && origin == Origin::Commas).then_some(false))
        };
        let proved = if self.orders == Votes::default() { custom() } else { self.orders.winner() };
        Spelling {
            mark: point.map(|point| if point { Mark::Point } else { Mark::Comma }),
            either_mark: origin == Origin::Workbook,
            day_first: options.day_first.or(proved),
            timed: self.timed,
            fractional: match point {
                Some(true) => self.fractions.0,
                Some(false) => self.fractions.1,
                None => self.fractions != Votes::default(),
            },
            filled: self.filled.clone(),
        }
    }
}
