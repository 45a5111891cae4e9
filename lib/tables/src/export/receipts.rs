//! A row for each receipt, whose columns sum to the totals of `prism usage`.

use std::io::{self, Write};

use prism_chain::Fold;
use prism_receipt::{Adjustment, Call, Currency, Delivery, Kind, Money, Receipt};
use prism_usage::{Sums, Totals};

use super::{object, tier};
use crate::Kind::{Count, Flag, Money as Amount, Text, Time};
use crate::{Cell, Column, Writer};

/// The meters that have a column of their own.
const METERS: [&str; 6] =
    ["input", "output", "cache_read", "cache_write", "cache_write_1h", "web_search"];

type Value = for<'a> fn(&Row<'a>) -> Cell<'a>;

#[rustfmt::skip]
const COLUMNS: [(&str, crate::Kind, Value); 46] = [
    ("id", Text, |row| row.receipt.stamp.id.to_string().into()),
    ("kind", Text, |row| row.kind.into()),
    ("chain", Text, |row| (*row.receipt.stamp.chain).into()),
    ("seq", Count, |row| row.receipt.stamp.seq.into()),
    ("hash", Text, |row| row.receipt.hash.to_string().into()),
    ("t0", Time, |row| row.receipt.draft.t0.into()),
    ("t1", Time, |row| row.receipt.draft.t1.into()),
    ("org", Text, |row| (*row.receipt.draft.org).into()),
    ("source", Text, |row| (*row.receipt.draft.source).into()),
    ("session", Text, |row| row.receipt.draft.session.as_deref().into()),
    ("request", Text, |row| row.receipt.draft.request.as_deref().into()),
    ("upstream", Text, |row| row.of_call(|call| call.upstream.as_deref())),
    ("part", Count, |row| row.of_call(|call| call.upstream.as_ref().map(|_| call.part.unwrap_or(0)))),
    ("model", Text, |row| row.of_call(|call| &*call.model)),
    ("requested", Text, |row| row.of_call(|call| call.requested.as_deref())),
    ("provider", Text, |row| row.of_call(|call| call.provider.as_deref())),
    ("endpoint", Text, |row| row.of_call(|call| call.endpoint.as_deref())),
    ("tier", Text, |row| row.of_call(tier)),
    ("delivery", Text, |row| row.of_call(delivery)),
    ("reason", Text, |row| row.reason().into()),
    ("failover", Flag, |row| row.of_call(Call::is_failover)),
    ("estimated", Flag, |row| row.of_call(|call| call.estimated)),
    ("stale", Flag, |row| row.of_call(|call| call.price().map(|price| price.stale))),
    ("flat_plan", Flag, |row| row.of_call(|call| call.covered)),
    ("synthetic", Flag, |row| row.receipt.draft.synthetic.into()),
    ("imported", Flag, |row| row.receipt.draft.is_imported().into()),
    (METERS[0], Count, |row| row.meter(METERS[0])),
    (METERS[1], Count, |row| row.meter(METERS[1])),
    (METERS[2], Count, |row| row.meter(METERS[2])),
    (METERS[3], Count, |row| row.meter(METERS[3])),
    (METERS[4], Count, |row| row.meter(METERS[4])),
    (METERS[5], Count, |row| row.meter(METERS[5])),
    ("other_meters", Text, |row| row.of_call(other_meters)),
    ("reasoning", Count, |row| row.of_call(|call| call.reasoning)),
    ("tags", Text, |row| object(row.receipt.draft.tags.iter().map(|(name, tag)| (name, &**tag)))),
    ("currency", Text, |row| row.money.map(|(currency, _)| currency).into()),
    ("cost", Amount, |row| row.if_priced(|sums| sums.cost)),
    ("margin", Amount, |row| row.if_priced(|sums| sums.margin)),
    ("charged", Amount, |row| row.if_priced(|sums| sums.charged)),
    ("absorbed", Amount, |row| row.money.map(|(_, sums)| sums.absorbed).into()),
    ("covered", Amount, |row| row.if_priced(|sums| sums.covered)),
    ("adjusted", Amount, |row| row.money.map(|(_, sums)| sums.adjusted).into()),
    ("unpriced", Text, |row| row.of_call(Call::unpriced)),
    ("card", Text, |row| row.of_call(|call| Some(call.price()?.rated.as_ref()?.card.to_string()))),
    ("corrects", Text, |row| row.adjustment.and_then(|it| it.of).map(|of| of.to_string()).into()),
    ("key", Text, |row| (*row.receipt.stamp.key).into()),
];

pub fn columns() -> Vec<Column> {
    COLUMNS.iter().map(|&(name, kind, _)| Column::new(name, kind)).collect()
}

pub fn write(receipt: &Receipt, writer: &mut Writer<impl Write>) -> io::Result<()> {
    let (kind, call, adjustment) = match &receipt.draft.kind {
        Kind::Call(call) => ("call", Some(call), None),
        Kind::Adjustment(adjustment) => ("adjustment", None, Some(adjustment)),
        Kind::Verdict { .. } => ("verdict", None, None),
        Kind::Other { kind } => (&**kind, None, None),
        Kind::Unsupported(_) => return Ok(()),
    };
    // The sums are those of `prism usage` over this one receipt, so the two can't disagree.
    let mut totals = Totals::default();
    totals.add(receipt);
    let money = match call.and_then(Call::price) {
        Some(price) => totals.money.remove_entry(&price.currency),
        None => totals.money.pop_first(),
    };
    let mut write = |row: Row| writer.row(&COLUMNS.map(|(_, _, value)| value(&row)));
    write(Row { receipt, kind, call, adjustment, money })?;
    // A row has one currency, and a failed attempt may have been billed in another.
    totals.money.into_iter().try_for_each(|money| {
        write(Row { receipt, kind: "absorbed", call: None, adjustment: None, money: Some(money) })
    })
}

struct Row<'a> {
    receipt: &'a Receipt<'a>,
    kind: &'a str,
    call: Option<&'a Call<'a>>,
    adjustment: Option<&'a Adjustment<'a>>,
    money: Option<(Currency, Sums)>,
}

impl<'a> Row<'a> {
    fn of_call<T: Into<Cell<'a>>>(&self, pick: impl Fn(&'a Call<'a>) -> T) -> Cell<'a> {
        self.call.map(pick).into()
    }

    fn meter(&self, name: &str) -> Cell<'a> {
        self.of_call(|call| Some(call.usage.as_ref()?.get(name).copied().unwrap_or(0)))
    }

    fn if_priced(&self, pick: fn(Sums) -> Money) -> Cell<'a> {
        let known = self.call.is_none_or(|call| call.unpriced().is_none());
        self.money.filter(|_| known).map(|(_, sums)| pick(sums)).into()
    }

    fn reason(&self) -> Option<&'a str> {
        self.adjustment.map(|it| &*it.reason).or_else(|| self.call?.reason.as_deref())
    }
}

fn delivery<'a>(call: &Call) -> &'a str {
    match call.delivery {
        Delivery::Delivered => "delivered",
        Delivery::Partial => "partial",
        Delivery::Refused => "refused",
        Delivery::Unknown => "unknown",
    }
}

fn other_meters<'a>(call: &Call) -> Option<Cell<'a>> {
    let meters = call.usage.as_ref()?.iter().map(|(meter, quantity)| (meter, *quantity));
    Some(object(meters.filter(|(meter, quantity)| *quantity > 0 && !METERS.contains(meter))))
}
