//! `prism reprice`, and the estimate that `usage` shares with it.

use prism_chain::Proof;
use prism_usage::{Difference, Estimate, Repriced, Skipped};

use super::page::{Mark, Page, Rerun};
use super::proof;
use super::table::{Align::*, Table};
use crate::figures::{count, exact, period, rounded, some};

/// Past this, `--json` is the way to read them.
const ROWS_SHOWN_MAX: usize = 40;

pub fn reprice(repriced: &Repriced, proof: &Proof, rerun: &Rerun) -> String {
    let mut page = Page::default();
    proof::failure(&mut page, proof, "this comparison can't be relied on");
    let (compared, skipped) = (
        some(repriced.compared, "call"),
        repriced.not_compared.iter().map(|it| it.calls).sum::<u64>(),
    );
    match (repriced.differing, skipped) {
        (0, _) if repriced.compared == 0 => {
            page.headline(Mark::Open, "No signed price could be compared with the card")
        }
        (0, 0) => page
            .headline(Mark::Good, &format!("The signed prices of {compared} agree with the card")),
        (0, _) => page.headline(
            Mark::Open,
            &format!(
                "The prices of {compared} agree with the card; {} could not be compared",
                count(skipped)
            ),
        ),
        (differing, _) => page.headline(
            Mark::Bad,
            &format!("The card prices {} of {compared} otherwise", count(differing)),
        ),
    }
    period(repriced.period).inspect(|period| page.aside(2, period));
    for (currency, both) in &repriced.money {
        page.gap();
        let mut table = Table::new(&[("", Left), ("", Point)]);
        for (label, amount) in [
            ("signed", both.signed),
            ("by the card", both.expected),
            ("difference", both.difference),
        ] {
            table.row([label, &exact(amount, *currency)]);
        }
        table.write(&mut page);
    }
    if repriced.stale > 0 {
        page.aside(
            2,
            &format!("The card's rate was stale at the time of {}.", some(repriced.stale, "call")),
        );
    }
    differences(&mut page, &repriced.differences);
    skips(&mut page, "Not compared", &repriced.not_compared);
    estimate(&mut page, &repriced.estimate);
    proof::section(&mut page, proof);
    page.aside(2, &format!("card {}", repriced.card));
    page.next(&[rerun.command("reconcile", &["--invoice", "AMOUNT"])]);
    page.into()
}

fn differences(page: &mut Page, differences: &[Difference]) {
    if differences.is_empty() {
        return;
    }
    page.heading("Differences");
    let mut table = Table::new(&[
        ("", Left),
        ("", Left),
        ("signed", Right),
        ("card", Right),
        ("difference", Right),
    ]);
    for Difference { of, amounts, .. } in differences.iter().take(ROWS_SHOWN_MAX) {
        let near = |amount| rounded(amount, of.currency, of.currency.places() + 2);
        let [signed, expected] = match of.signed_rate.zip(of.expected_rate) {
            Some(rates) => <[_; 2]>::from(rates).map(|rate| exact(rate, of.currency) + "/M"),
            None => [amounts.signed, amounts.expected].map(near),
        };
        table.row([&*of.endpoint, &of.meter, &signed, &expected, &near(amounts.difference)]);
    }
    table.write(page);
    page.more(differences.len().saturating_sub(ROWS_SHOWN_MAX));
}

pub(super) fn estimate(page: &mut Page, estimate: &Estimate) {
    if !estimate.endpoints.is_empty() {
        page.heading("Estimated cost of unpriced calls: not signed, and in no other total");
        let mut table = Table::new(&[("", Left), ("", Right), ("", Point), ("", Left)]);
        for it in &estimate.endpoints {
            let notes = [(it.covered, "covered"), (it.stale, "stale rate")]
                .into_iter()
                .filter(|(is, _)| *is);
            let notes: Vec<_> = notes.map(|(_, note)| note).collect();
            table.row([
                &it.endpoint,
                &some(it.calls, "call"),
                &exact(it.cost, it.currency),
                &notes.join(", "),
            ]);
        }
        table.write(page);
    }
    skips(page, "Unpriced by this card too", &estimate.still_unpriced);
}

fn skips(page: &mut Page, title: &str, skips: &[Skipped]) {
    if !skips.is_empty() {
        page.heading(title);
        for Skipped { model, reason, calls } in skips.iter().take(ROWS_SHOWN_MAX) {
            page.numbered(&count(calls), &format!("{model}: {reason}"));
        }
        page.more(skips.len().saturating_sub(ROWS_SHOWN_MAX));
    }
}
