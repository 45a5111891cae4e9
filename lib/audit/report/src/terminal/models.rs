//! `prism models`.

use prism_card::{Listed, Row, Shelf, Status, Subprocessor};
use prism_chain::Proof;

use super::page::{Mark, Page};
use super::proof;
use super::table::{Align::*, Table};
use crate::figures::{count, exact, some, word};

const ROWS_SHOWN_MAX: usize = 40;
/// With this many endpoints or fewer, each is shown with all its rates.
const DETAILED_MAX: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// The providers, and the endpoints in use.
    Summary,
    Matches,
    All,
    Subprocessors,
}

/// There is a `proof` if receipts were read.
pub fn models(shelf: &Shelf, view: View, proof: Option<&Proof>) -> String {
    let mut page = Page::default();
    proof.inspect(|proof| _ = proof::failure(&mut page, proof, "what is in use may be wrong"));
    if view == View::Subprocessors {
        subprocessors(&mut page, &shelf.subprocessors);
    } else {
        let tally = shelf.summary;
        let counts = format!(
            "{} fresh, {} stale, {} unpriced",
            count(tally.fresh),
            count(tally.stale),
            count(tally.unpriced)
        );
        let mark = if tally.stale > 0 { Mark::Open } else { Mark::Note };
        page.headline(
            mark,
            &format!("{} on {}: {counts}", some(tally.endpoints, "endpoint"), shelf.today),
        );
        page.aside(
            2,
            &format!("{}. A price is stale after {}.", shelf.name, some(shelf.max_age_days, "day")),
        );
        endpoints(&mut page, shelf, view);
    }
    if let Some(proof) = proof {
        proof::section(&mut page, proof);
    }
    if view == View::Summary {
        page.next(&[
            ["models", "opus"].map(String::from).into(),
            ["models", "--provider", "openai", "--all"].map(String::from).into(),
        ]);
    }
    page.into()
}

fn endpoints(page: &mut Page, shelf: &Shelf, view: View) {
    let in_use = shelf.endpoints.iter().take_while(|it| it.calls > 0).count();
    let shown = match view {
        View::Summary => &shelf.endpoints[..in_use],
        View::Matches => &shelf.endpoints[..shelf.endpoints.len().min(ROWS_SHOWN_MAX)],
        _ => &shelf.endpoints[..],
    };
    if view != View::Summary && shown.len() <= DETAILED_MAX {
        shown.iter().for_each(|listed| detail(page, listed));
    } else if !shown.is_empty() {
        page.heading(if view == View::Summary { "In your receipts" } else { "Endpoints" });
        list(page, shown);
    }
    if view == View::Matches && shown.len() < shelf.endpoints.len() {
        page.aside(
            2,
            &format!("and {} more, which --all lists", count(shelf.endpoints.len() - shown.len())),
        );
    }
    if view == View::Summary {
        if !shelf.not_on_card.is_empty() {
            page.heading("In your receipts, and not on the card");
            shelf.not_on_card.iter().for_each(|(model, calls)| page.numbered(&count(calls), model));
        }
        page.heading("Providers");
        let mut table =
            Table::new(&[("", Left), ("fresh", Right), ("stale", Right), ("unpriced", Right)]);
        for (provider, tally) in &shelf.providers {
            table.row([
                provider.to_string(),
                count(tally.fresh),
                count(tally.stale),
                count(tally.unpriced),
            ]);
        }
        table.write(page);
    }
    if !shown.is_empty() {
        page.heading("Legend");
        page.field(
            "rates",
            "per million tokens; - means that there is none, so such a call is unpriced",
        );
        page.field("retention", "retaining: nothing on file stops the provider from keeping prompts; zero: a contract does; local: nothing leaves the machine");
        page.field("reasoning", "what the caller sees of it: full, a summary, or only counted");
    }
}

fn facts(it: &Listed) -> String {
    let calls = (it.calls > 0).then(|| some(it.calls, "call"));
    let place = if it.jurisdiction == "unknown" {
        it.region.into()
    } else {
        format!("{} ({})", it.region, it.jurisdiction)
    };
    let observed = it.observed.map(|day| {
        format!("{} {day}", if it.status == Status::Stale { "STALE, seen" } else { "seen" })
    });
    let disputed = (!it.disagreements.is_empty()).then(|| "sources differ".to_owned());
    let facts = [
        calls,
        Some(place),
        Some(word(it.retention)),
        observed,
        disputed,
        it.unpriced.map(String::from),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn list(page: &mut Page, endpoints: &[Listed]) {
    let mut table =
        Table::new(&[("", Left), ("input", Right), ("cached", Right), ("output", Right)]);
    for it in endpoints {
        let standard = it.rows.iter().find(|row| row.same_calls(&Row::default()));
        let rate = |meter| match standard.and_then(|row| row.rates.get(meter)) {
            _ if it.free => "free".into(),
            rate => rate.map_or("-".into(), |rate| exact(*rate, it.currency)),
        };
        *table.row([it.id.to_owned(), rate("input"), rate("cache_read"), rate("output")]) =
            facts(it);
    }
    table.write(page);
}

fn detail(page: &mut Page, it: &Listed) {
    page.heading(it.id);
    page.aside(2, &facts(it));
    page.field(
        "family",
        &format!("{}, on {}; reasoning {}", it.family, it.substrate, word(it.reasoning)),
    );
    for (label, names) in
        [("also", it.aliases), ("sources", it.sources)].into_iter().filter(|(_, it)| !it.is_empty())
    {
        page.field(label, &names.join(", "));
    }
    let rows = it.rows.iter().map(|row| (row.label(), &row.rates));
    for (label, rates) in rows.chain(it.fees.map(|fees| ("tools, per million uses".into(), fees))) {
        let rates: Vec<_> = rates
            .iter()
            .map(|(meter, rate)| format!("{meter}\u{a0}{}", exact(*rate, it.currency)))
            .collect();
        page.text(2, &label);
        page.text(4, &rates.join(", "));
    }
    if it.free {
        page.text(2, "free");
    }
    for other in it.disagreements {
        let (ours, theirs) = (exact(other.ours, it.currency), exact(other.theirs, it.currency));
        page.aside(
            2,
            &format!(
                "{} has {theirs} for {} ({}), not {ours}.",
                other.source, other.meter, other.row
            ),
        );
    }
}

fn subprocessors(page: &mut Page, all: &[Subprocessor]) {
    page.headline(Mark::Note, &format!("{} in the receipts", some(all.len() as u64, "provider")));
    for it in all {
        let joined = |words: Vec<String>| words.join(", ");
        page.heading(&format!("{}: {}", it.name, some(it.calls, "call")));
        page.field("processed", &joined(it.jurisdictions.iter().cloned().collect()));
        page.field("retention", &joined(it.retention.iter().map(word).collect()));
        page.field("endpoints", &joined(it.endpoints.iter().cloned().collect()));
    }
}
