//! `prism price` and `prism card diff`.

use prism_card::{Change, Diff};
use prism_receipt::{Call, Charge};
use prism_usage::Term;

use super::page::{Mark, Page};
use super::why::arithmetic;
use crate::figures::{count, exact, period, some};

/// Past this, `--json` is the way to read them.
const ROWS_SHOWN_MAX: usize = 100;

/// Each call with its meters, and what the reader should know about its rates.
pub fn price(calls: &[(&Call, &[Term], &[String])]) -> String {
    let mut page = Page::default();
    for (call, meters, notes) in calls {
        page.gap();
        match &call.charge {
            Some(Charge::Priced { price, charged, .. }) => {
                let (mark, stale) =
                    if price.stale { (Mark::Open, ", at a stale rate") } else { (Mark::Good, "") };
                page.headline(
                    mark,
                    &format!("{}: {}{stale}", call.model, exact(*charged, price.currency)),
                );
            }
            _ => page.headline(
                Mark::Open,
                &format!("{} is unpriced: {}", call.model, call.unpriced().unwrap_or_default()),
            ),
        }
        let served = [call.endpoint.as_deref(), call.tier.as_deref()];
        page.aside(2, &served.into_iter().flatten().collect::<Vec<_>>().join(" · "));
        arithmetic(&mut page, call, meters);
        notes.iter().for_each(|note| page.aside(2, note));
    }
    page.into()
}

pub fn diff(diff: &Diff) -> String {
    let mut page = Page::default();
    let (added, removed) = (some(diff.added.len() as u64, "endpoint"), count(diff.removed.len()));
    page.headline(
        Mark::Note,
        &format!("{added} added, {removed} removed, {}", some(diff.changes.len() as u64, "change")),
    );
    page.aside(2, &format!("old {}", diff.old));
    page.aside(2, &format!("new {}", diff.new));
    for (title, ids) in [("Added", &diff.added), ("Removed", &diff.removed)]
        .into_iter()
        .filter(|(_, it)| !it.is_empty())
    {
        page.heading(title);
        ids.iter().take(ROWS_SHOWN_MAX).for_each(|id| page.text(2, id));
        page.more(ids.len().saturating_sub(ROWS_SHOWN_MAX));
    }
    let shown = &diff.changes[..diff.changes.len().min(ROWS_SHOWN_MAX)];
    for changes in
        shown.chunk_by(|a, b| (&a.endpoint, a.from, a.until) == (&b.endpoint, b.from, b.until))
    {
        let Change { endpoint, from, until, .. } = &changes[0];
        let when =
            period(prism_receipt::Period { from: *from, to: *until }).map(|it| format!(", {it}"));
        page.heading(&format!(
            "{}{}",
            endpoint.as_deref().unwrap_or("The card"),
            when.unwrap_or_default()
        ));
        for Change { what, old, new, .. } in changes {
            page.text(
                2,
                &format!(
                    "{what}: {} → {}",
                    old.as_deref().unwrap_or("none"),
                    new.as_deref().unwrap_or("none")
                ),
            );
        }
    }
    page.more(diff.changes.len() - shown.len());
    page.into()
}
