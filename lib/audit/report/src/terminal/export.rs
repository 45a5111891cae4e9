//! `prism export`.

use prism_chain::Proof;
use prism_usage::Totals;

use super::page::{Mark, Page};
use super::{proof, usage::spend};
use crate::figures::some;

/// `focus` says that the table has no row for a call without a price.
pub fn export(rows: u64, to: &str, focus: bool, totals: &Totals, proof: &Proof) -> String {
    let mut page = Page::default();
    if !proof::failure(&mut page, proof, "nothing was exported") {
        page.headline(Mark::Good, &format!("Wrote {} to {to}", some(rows, "row")));
        page.aside(2, &spend(totals));
        if focus && totals.unpriced + totals.refused > 0 {
            page.heading("Left out");
        }
        if focus && totals.unpriced > 0 {
            let calls = some(totals.unpriced, "call");
            page.item(
                Mark::Open,
                "unpriced",
                &format!("{calls}: FOCUS can't state an unknown cost"),
            );
        }
        if focus && totals.refused > 0 {
            page.item(
                Mark::Note,
                "refused",
                &format!("{}: not charged", some(totals.refused, "call")),
            );
        }
    }
    proof::section(&mut page, proof);
    page.into()
}
