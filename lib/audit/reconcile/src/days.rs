//! A bill's days, which start at midnight in its own zone.

use chrono::{NaiveDate, NaiveTime, TimeDelta, TimeZone};
use chrono_tz::Tz;
use prism_receipt::Time;

pub(crate) struct Days {
    zone: Tz,
    /// The day last asked for. Receipts come nearly in order.
    last: (Time, Time),
}

impl Days {
    pub fn new(zone: Tz) -> Self {
        Days { zone, last: (Time::MIN, Time::MIN) }
    }

    /// The start and the end of the day that holds `at`.
    pub fn of(&mut self, at: Time) -> (Time, Time) {
        if !(self.last.0..self.last.1).contains(&at) {
            let date = at.utc().with_timezone(&self.zone).date_naive();
            self.last = (
                self.start(date).min(at),
                date.succ_opt().map_or(Time::MAX, |next| self.start(next)),
            );
        }
        self.last
    }

    /// The whole days that hold a span, or an instant.
    pub fn around(&mut self, start: Time, end: Time) -> (Time, Time) {
        (self.of(start).0, self.of(end.plus_ms(-1).max(start)).1)
    }

    fn start(&self, date: NaiveDate) -> Time {
        // Where summer time skips midnight, the day starts an hour later.
        let at = |hours| {
            self.zone
                .from_local_datetime(&(date.and_time(NaiveTime::MIN) + TimeDelta::hours(hours)))
                .earliest()
        };
        at(0).or_else(|| at(1)).map_or(Time::start_of(date), |start| start.to_utc().into())
    }
}
