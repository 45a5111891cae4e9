//! Edits to an endpoint's prices through time.

use prism_receipt::{Money, Period, Rates, Time};

use crate::Prices;

/// Cuts `history` at the ends of `span`, and returns the periods within it.
pub(crate) fn within(history: &mut Vec<Prices>, span: Period) -> impl Iterator<Item = &mut Prices> {
    for cut in span.from.into_iter().chain(span.to) {
        if let Some(at) =
            history.iter().position(|it| it.period().holds(cut) && it.from != Some(cut))
        {
            history.insert(at + 1, Prices { from: Some(cut), ..history[at].clone() });
            history[at].until = Some(cut);
        }
    }
    history.iter_mut().filter(move |prices| span.holds(prices.from.unwrap_or(Time::MIN)))
}

/// Joins neighbours that differ only in time.
pub(crate) fn join(history: &mut Vec<Prices>) {
    history.dedup_by(|next, last| {
        let same = last.until == next.from
            && *next == Prices { from: next.from, until: next.until, ..last.clone() };
        if same {
            last.until = next.until;
        }
        same
    });
}

/// Every rate times `factor`, or `None` if one would be too large.
pub(crate) fn scaled(rates: &Rates, factor: Money) -> Option<Rates<'static>> {
    rates.iter().map(|(meter, rate)| Some((meter.to_owned(), rate.share(factor)?))).collect()
}
