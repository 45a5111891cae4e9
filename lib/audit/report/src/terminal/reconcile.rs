//! `prism reconcile`.

use prism_chain::Proof;
use prism_reconcile::{Basis, Cause, Reconciliation, Verdict};

use super::page::{Mark, Page, Rerun};
use super::proof;
use super::table::{Align::*, Table};
use crate::figures::{exact, period, rounded, some, word};

/// There is no `outcome` when the receipts have a finding.
pub fn reconcile(outcome: Option<&Reconciliation>, proof: &Proof, rerun: &Rerun) -> String {
    let mut page = Page::default();
    proof::failure(&mut page, proof, "there is no verdict");
    let Some(outcome) = outcome else {
        page.aside(2, "A later period can be reconciled from its own segment, with --after.");
        return page.into();
    };
    answer(&mut page, outcome);
    causes(&mut page, outcome);
    if !outcome.doubts.is_empty() {
        page.heading("What would settle it");
        for (_, reason, settle) in outcome.doubts.iter().map(|doubt| doubt.describe()) {
            page.numbered("?", &format!("{reason} {settle}"));
        }
    }
    compared(&mut page, outcome);
    proof::section(&mut page, proof);
    if outcome.complete && outcome.scope.basis == Basis::Charged {
        page.item(
            Mark::Note,
            "provided",
            "the pins postdate the period, and cover all of the org's chains",
        );
    }
    page.next(&[rerun.command("usage", &["--by", "day,model"])]);
    page.into()
}

fn answer(page: &mut Page, outcome: &Reconciliation) {
    let near = |amount| rounded(amount, outcome.currency, outcome.currency.places());
    let against = outcome.causes.iter().filter(|part| part.cause.counts_against_a_bill());
    let open = against.map(|part| part.amount.abs()).sum();
    let (mark, text) = match outcome.verdict {
        Verdict::Matches => (
            Mark::Good,
            format!("Matches: the receipts account for the {} invoiced", near(outcome.invoiced)),
        ),
        Verdict::Overbilled => (Mark::Bad, format!("Overbilled by {}", near(outcome.disputed))),
        Verdict::Underbilled => (Mark::Bad, format!("Underbilled by {}", near(open))),
        Verdict::Inconclusive if open.is_zero() => {
            (Mark::Open, "Inconclusive: the amounts agree, but the receipts aren't proved".into())
        }
        Verdict::Inconclusive => (
            Mark::Open,
            format!("Inconclusive: a difference of {} is not proved to be an error", near(open)),
        ),
    };
    page.headline(mark, &(text + if outcome.counted.synthetic > 0 { " (synthetic)" } else { "" }));
}

fn causes(page: &mut Page, outcome: &Reconciliation) {
    page.gap();
    let mut table = Table::new(&[("", Left), ("", Point), ("", Left)]);
    let totals = [
        ("invoiced", outcome.invoiced),
        ("receipted", outcome.receipted),
        ("difference", outcome.difference),
    ];
    for (label, amount) in totals {
        table.row([label, &exact(amount, outcome.currency)]);
    }
    for part in &outcome.causes {
        table.row([
            &format!("  {}", word(part.cause)),
            &exact(part.amount, outcome.currency),
            meaning(part.cause),
        ]);
    }
    table.write(page);
    for implied in outcome.lines.iter().filter_map(|line| line.implied_per_call) {
        let implied = rounded(implied, outcome.currency, outcome.currency.places() + 4);
        page.aside(2, &format!("That would be {implied} for each unpriced call."));
    }
}

fn meaning(cause: Cause) -> &'static str {
    match cause {
        Cause::Unreceipted => "billed, with no receipts",
        Cause::Unpriced => "may be for calls that have no price",
        Cause::Unexplained => "nothing in the receipts explains it",
        Cause::Timing => "calls that crossed a boundary",
        Cause::Tax | Cause::Credit => "as the invoice states",
        Cause::Rounding => "within the invoice's own rounding",
    }
}

fn compared(page: &mut Page, outcome: &Reconciliation) {
    let Reconciliation { scope, counted, left_out, .. } = outcome;
    page.heading("What was compared");
    let (org, provider) = (scope.org.as_deref(), scope.provider.as_deref());
    page.field(
        "basis",
        &match scope.basis {
            Basis::Charged => format!(
                "what {} was charged{}",
                org.unwrap_or("the org"),
                provider.map(|it| format!(" for calls to {it}")).unwrap_or_default()
            ),
            Basis::Cost => format!(
                "what was owed to {}{}",
                provider.unwrap_or("all providers"),
                org.map(|it| format!(" for {it}")).unwrap_or_default()
            ),
        },
    );
    page.field("period", &period(scope.period).unwrap_or("all the receipts".into()));
    let list = |counts: &[(u64, &str, &str)]| {
        let named = counts.iter().filter(|(number, ..)| *number > 0);
        let named: Vec<_> = named.map(|(number, noun, rest)| some(*number, noun) + rest).collect();
        if named.is_empty() { "nothing".into() } else { named.join(", ") }
    };
    let unpriced = if counted.unpriced > 0 {
        format!(" ({} unpriced)", counted.unpriced)
    } else {
        String::new()
    };
    page.field(
        "counted",
        &list(&[
            (counted.calls, "call", &unpriced),
            (counted.absorbed_attempts, "absorbed attempt", ""),
            (counted.adjustments, "adjustment", ""),
        ]),
    );
    page.field(
        "left out",
        &list(&[
            (left_out.covered, "covered call", ""),
            (left_out.synthetic, "synthetic receipt", ""),
            (left_out.repeated, "second receipt", " of a call"),
            (left_out.other_currency, "receipt", " in another currency"),
        ]),
    );
    for rate in &outcome.exchange_rates {
        page.field(
            "exchange",
            &format!("1 {} = {} {}, as stated", rate.from, rate.rate, outcome.currency),
        );
    }
}
