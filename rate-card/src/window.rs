//! Hours of the week, in UTC, spelt `mon-fri 01:00-04:00`, `sat 00:00-24:00` or `16:30-24:00`.

use std::{fmt, str::FromStr};

use chrono::{Datelike, Timelike};
use prism_receipt::{Invalid, Time};

const DAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
pub(crate) const DAY_MINUTES: u32 = 24 * 60;

/// It doesn't cross midnight, so its days mean one thing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Window {
    /// The first and the last, from Monday as 0.
    pub(crate) days: (u32, u32),
    /// Half-open.
    pub(crate) minutes: (u32, u32),
}

impl Window {
    pub fn holds(&self, at: Time) -> bool {
        let at = at.utc().naive_utc();
        (self.days.0..=self.days.1).contains(&at.weekday().num_days_from_monday())
            && (self.minutes.0..self.minutes.1).contains(&(at.hour() * 60 + at.minute()))
    }

    pub(crate) fn overlaps(&self, other: &Window) -> bool {
        self.days.0.max(other.days.0) <= self.days.1.min(other.days.1)
            && self.minutes.0.max(other.minutes.0) < self.minutes.1.min(other.minutes.1)
    }

    /// The windows for hours that may run past midnight, where each part keeps the same `days`.
    pub(crate) fn wrapping(days: (u32, u32), start: &str, end: &str) -> Option<Vec<Window>> {
        let (start, end) = (minute(start)?, minute(end)?);
        let parts =
            if start < end { vec![(start, end)] } else { vec![(0, end), (start, DAY_MINUTES)] };
        Some(
            parts
                .into_iter()
                .filter(|(from, to)| from < to)
                .map(|minutes| Window { days, minutes })
                .collect(),
        )
    }
}

fn minute(text: &str) -> Option<u32> {
    let (hour, minute) = text.split_once(':')?;
    let (hour, minute) =
        (u32::from(hour.parse::<u8>().ok()?), minute.parse::<u32>().ok().filter(|it| *it < 60)?);
    Some(hour * 60 + minute).filter(|minutes| *minutes <= DAY_MINUTES)
}

impl FromStr for Window {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let parse = || {
            let (days, hours) = text.split_once(' ').unwrap_or(("mon-sun", text));
            let day = |name| DAYS.iter().position(|day| *day == name).map(|day| day as u32);
            let ((first, last), (start, end)) =
                (days.split_once('-').unwrap_or((days, days)), hours.split_once('-')?);
            let window =
                Window { days: (day(first)?, day(last)?), minutes: (minute(start)?, minute(end)?) };
            window.overlaps(&window).then_some(window)
        };
        parse().ok_or(Invalid("a window like mon-fri 01:00-04:00, within one day"))
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.days {
            (0, 6) => {}
            (first, last) if first == last => write!(f, "{} ", DAYS[first as usize])?,
            (first, last) => write!(f, "{}-{} ", DAYS[first as usize], DAYS[last as usize])?,
        }
        let (start, end) = self.minutes;
        write!(f, "{:02}:{:02}-{:02}:{:02}", start / 60, start % 60, end / 60, end % 60)
    }
}

prism_receipt::serde_as_text!(Window);
