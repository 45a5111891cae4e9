//! `prism why`.

use prism_chain::Proof;
use prism_receipt::{Attempt, Call, Charge, Currency, Kind, Money};
use prism_usage::{Term, Wanted, Why};

use super::page::{Mark, Page, Rerun};
use super::proof;
use super::table::{Align::*, Table};
use crate::figures::{count, exact, word};

pub fn why(wanted: Wanted, found: &[Why], proof: &Proof, rerun: &Rerun) -> String {
    let mut page = Page::default();
    proof::failure(&mut page, proof, "what they say can't be relied on");
    if found.is_empty() {
        page.headline(Mark::Bad, &format!("No sound receipt is {wanted}"));
    }
    found.iter().for_each(|why| receipt(&mut page, why));
    proof::section(&mut page, proof);
    let session = found.iter().find_map(|why| why.draft.session.as_ref());
    page.next(&[
        session.map_or_else(|| rerun.command("verify", &[]), |id| rerun.lookup("sessions", id))
    ]);
    page.into()
}

fn receipt(page: &mut Page, Why { stamp, draft, hash, meters, spent }: &Why) {
    let answer = match &draft.kind {
        Kind::Call(call) => match &call.charge {
            Some(Charge::Priced { price, .. }) if call.covered => {
                format!(
                    "covered by a plan; it would have cost {}",
                    exact(price.cost, price.currency)
                )
            }
            Some(Charge::Priced { price, charged, .. }) => {
                format!("charged {}", exact(*charged, price.currency))
            }
            Some(Charge::Unpriced { unpriced }) => format!("unpriced: {unpriced}"),
            None => "refused, and not charged".into(),
        },
        Kind::Adjustment(it) => {
            format!("adjusted by {}: {}", exact(it.change.signed(), it.currency), it.reason)
        }
        Kind::Verdict { judgment } => match &judgment.reason {
            Some(reason) => format!("the judge gave no verdict: {reason}"),
            None => format!("the judge's verdict is {}", judgment.verdict),
        },
        Kind::Other { kind } => format!("a receipt of the kind {kind}, with no money"),
        Kind::Unsupported(why) => why.clone(),
    };
    page.gap();
    page.headline(
        Mark::Note,
        &format!("{}{}: {answer}", stamp.id, if draft.synthetic { " (synthetic)" } else { "" }),
    );
    page.gap();
    let call = draft.call();
    let tags: Vec<_> = draft.tags.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let delivery = |call: &Call| {
        word(call.delivery)
            + &call.reason.as_ref().map(|why| format!(": {why}")).unwrap_or_default()
    };
    let corrects = if let Kind::Adjustment(it) = &draft.kind { it.of } else { None };
    let fields = [
        ("model", call.map(|call| call.model.to_string())),
        ("asked for", call.and_then(|call| call.requested.as_deref()).map(String::from)),
        ("provider", call.and_then(|call| call.provider.as_deref()).map(String::from)),
        ("endpoint", call.and_then(|call| call.endpoint.as_deref()).map(String::from)),
        ("tier", call.and_then(|call| call.tier.as_deref()).map(String::from)),
        ("delivery", call.map(delivery)),
        ("upstream", call.and_then(|call| call.upstream.as_deref()).map(String::from)),
        ("corrects", corrects.map(|hash| hash.to_string())),
        (
            "time",
            Some(format!(
                "{}, for {} ms",
                draft.t0,
                count(draft.t1.unix_ms() - draft.t0.unix_ms())
            )),
        ),
        ("org", Some(draft.org.to_string())),
        ("session", draft.session.as_deref().map(String::from)),
        ("request", draft.request.as_deref().map(String::from)),
        ("tags", (!tags.is_empty()).then(|| tags.join(", "))),
        (
            "position",
            Some(format!("seq {} of {}, written by {}", stamp.seq, stamp.chain, draft.source)),
        ),
    ];
    fields
        .into_iter()
        .for_each(|(label, text)| text.iter().for_each(|text| page.field(label, text)));
    page.aside(2, &format!("hash {hash}"));
    if let Some(call) = call {
        ladder(page, &call.attempts);
        arithmetic(page, call, meters);
    }
    if let Kind::Verdict { judgment } = &draft.kind {
        super::verdict::section(page, judgment, spent.as_ref());
    }
}

fn ladder(page: &mut Page, attempts: &[Attempt]) {
    if attempts.is_empty() {
        return;
    }
    page.heading("Attempts");
    let mut table = Table::new(&[("", Right), ("", Left), ("", Left), ("", Right)]);
    for (number, attempt) in (1..).zip(attempts) {
        let status = attempt.status.map(|status| format!(" {status}")).unwrap_or_default();
        let absorbed = attempt
            .price
            .as_ref()
            .map(|it| format!("{} absorbed, not charged", exact(it.cost, it.currency)));
        let remarks: Vec<_> =
            attempt.reason.as_deref().map(String::from).into_iter().chain(absorbed).collect();
        let (outcome, time) =
            (word(attempt.outcome) + &status, format!("{} ms", count(attempt.ms)));
        *table.row([&count(number), &*attempt.endpoint, &outcome, &time]) = remarks.join("; ");
    }
    table.write(page);
}

/// Meters × rates, then the margin.
pub(super) fn arithmetic(page: &mut Page, call: &Call, meters: &[Term]) {
    let Some(charge) = &call.charge else { return };
    page.heading("Price");
    let currency = call.price().map_or(Currency::USD, |price| price.currency);
    let shown = |amount: Option<Money>| amount.map_or("-".into(), |amount| exact(amount, currency));
    let mut table =
        Table::new(&[("", Left), ("quantity", Right), ("per million", Point), ("amount", Point)]);
    for Term { meter, quantity, rate, cost } in meters {
        table.row([meter, &count(quantity), &shown(*rate), &shown(*cost)]);
    }
    match charge {
        Charge::Priced { price, margin, charged } => {
            for (label, amount) in
                [("cost", price.cost), ("margin", *margin), ("charged", *charged)]
            {
                table.row([label, "", "", &shown(Some(amount))]);
            }
        }
        Charge::Unpriced { .. } => _ = table.row(["cost", "", "", "unknown"]),
    }
    table.write(page);
    let price = call.price();
    let notes = [
        call.usage.is_none().then(|| "Its usage is unknown.".into()),
        call.estimated.then(|| "Its usage is an estimate.".into()),
        call.reasoning.map(|tokens| format!("Reasoning was {} of the output.", count(tokens))),
        price
            .filter(|price| price.stale)
            .map(|_| "The rate was stale, so it carries no margin.".into()),
        price.map(|price| match &price.rated {
            Some(rated) => format!("card {}", rated.card),
            None => "The provider stated this cost.".into(),
        }),
    ];
    notes.iter().flatten().for_each(|note: &String| page.aside(2, note));
}
