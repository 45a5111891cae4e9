//! `prism sessions`, and lists of receipts.

use prism_chain::Proof;
use prism_receipt::Delivery;
use prism_usage::{Group, Listing, NONE, Row};

use super::page::{Mark, Page, Rerun};
use super::proof;
use super::table::{Align::*, Table};
use super::usage::{money_column, remark, spend, tokens};
use crate::figures::{count, minute, rounded, some, word};

/// Past this, `--json` is the way to read them.
const ROWS_SHOWN_MAX: usize = 200;

/// Every session, the latest first.
pub fn sessions(sessions: &[Group], proof: &Proof, rerun: &Rerun) -> String {
    let mut page = Page::default();
    proof::failure(&mut page, proof, "this list can't be relied on");
    let mut named = sessions.iter().filter(|session| session.key != NONE);
    page.headline(Mark::Note, &some(named.clone().count() as u64, "session"));
    if !sessions.is_empty() {
        page.gap();
        let rows: Vec<_> =
            sessions.iter().take(ROWS_SHOWN_MAX).map(|session| &session.totals).collect();
        let mixed = rows.iter().any(|row| row.synthetic < row.calls);
        let mut columns =
            vec![("", Left), ("last call (UTC)", Right), ("calls", Right), ("charged", Right)];
        columns.extend(rows.iter().any(|row| row.covered > 0).then_some(("covered", Right)));
        let mut table = Table::new(&columns);
        let money = money_column(&rows, |sums| sums.charged)
            .into_iter()
            .zip(money_column(&rows, |sums| sums.covered));
        for (Group { key, totals }, (charged, covered)) in sessions.iter().zip(money) {
            let last = totals.last.map(minute).unwrap_or_default();
            *table.row([key, &last, &count(totals.calls), &charged, &covered]) =
                remark(totals, mixed);
        }
        table.write(&mut page);
        page.more(sessions.len() - rows.len());
    }
    proof::section(&mut page, proof);
    page.next(named.next().map(|latest| rerun.lookup("sessions", &latest.key)).as_slice());
    page.into()
}

/// The receipts that `title` describes.
pub fn session(title: &str, listing: &Listing, proof: &Proof, rerun: &Rerun) -> String {
    let mut page = Page::default();
    proof::failure(&mut page, proof, "this list can't be relied on");
    match listing.calls.is_empty() {
        true => page.headline(Mark::Bad, &format!("{title}: no receipt")),
        false => page.headline(Mark::Note, &format!("{title}: {}", spend(&listing.totals))),
    }
    rows(&mut page, &listing.calls);
    proof::section(&mut page, proof);
    let dearest = listing.calls.iter().max_by_key(|row| row.charged);
    page.next(dearest.map(|row| rerun.lookup("why", &row.id.to_string())).as_slice());
    page.into()
}

/// `prism verify` of receipts on their own.
pub fn lone(listing: &Listing, proof: &Proof) -> String {
    let mut page = Page::default();
    proof::answer(&mut page, proof);
    proof::findings(&mut page, proof);
    rows(&mut page, &listing.calls);
    page.gap();
    proof::write_checks(&mut page, proof, true);
    page.into()
}

pub(super) fn rows(page: &mut Page, rows: &[Row]) {
    page.gap();
    let mut table = Table::new(&[("", Left), ("", Left), ("", Right)]);
    for row in rows.iter().take(ROWS_SHOWN_MAX) {
        let amount = match row.charged.zip(row.currency) {
            Some((amount, currency)) => rounded(amount, currency, currency.places() + 4),
            None if row.unpriced.is_some() => "unpriced".into(),
            None => "-".into(),
        };
        let usage = row
            .usage
            .as_ref()
            .map(|usage| tokens(usage.iter().map(|(meter, n)| (meter, u128::from(*n)))));
        let flags =
            [(row.failover, "failover"), (row.covered, "covered"), (row.synthetic, "synthetic")];
        let details = [
            Some(row.t0.to_string()[..19].replace('T', " ")),
            usage.map(|[read, written]| format!("{read} in, {written} out")),
            row.delivery.filter(|delivery| *delivery != Delivery::Delivered).map(word),
        ];
        let flags = flags.into_iter().filter(|(on, _)| *on).map(|(_, name)| name.to_owned());
        let details: Vec<_> = details.into_iter().flatten().chain(flags).collect();
        *table.row([&row.id.to_string(), row.model.as_ref().unwrap_or(&row.kind), &amount]) =
            details.join(" · ");
    }
    table.write(page);
    page.more(rows.len().saturating_sub(ROWS_SHOWN_MAX));
}
