//! A verdict's part of `prism why`.

use prism_receipt::Judgment;
use prism_usage::Spent;

use super::page::Page;
use super::table::{Align::Left, Table};
use crate::figures::{count, exact};

pub(super) fn section(page: &mut Page, judgment: &Judgment, spent: Option<&Spent>) {
    page.heading("Verdict");
    page.field("judged", &judgment.artifact_type);
    if let Some(caller) = &judgment.caller {
        page.field("caller", &format!("{}, {}", caller.family, caller.basis));
    }
    for (label, share) in [("confidence", judgment.confidence), ("overlap", judgment.overlap)] {
        share.into_iter().for_each(|share| page.field(label, &format!("{share}%")));
    }
    if judgment.stripped > 0 {
        page.field("stripped", &format!("reasoning ({})", count(judgment.stripped)));
    }
    if judgment.lenses.is_empty() {
        return page.field("cost", "nothing: no model was asked");
    }
    spent.into_iter().for_each(|spent| page.field("cost", &cost(spent)));
    page.heading("Lenses");
    let mut table = Table::new(&[("", Left), ("", Left), ("", Left)]);
    for look in &judgment.lenses {
        let model = format!("{} ({})", look.model, look.family.as_deref().unwrap_or("unknown"));
        let calls = Vec::from_iter(look.calls.iter().map(|it| it.id.to_string()));
        *table.row([&*look.lens, &*look.outcome, &model]) = calls.join(", ");
    }
    table.write(page);
}

fn cost(Spent { charged, unpriced, covered, missing }: &Spent) -> String {
    let sums = charged.iter().map(|(currency, sum)| format!("{} charged", exact(*sum, *currency)));
    let rest = [
        (unpriced, "unpriced, so of unknown cost"),
        (covered, "covered by a plan"),
        (missing, "not found in these files, so of unknown cost"),
    ];
    let rest = rest.into_iter().filter(|(calls, _)| **calls > 0);
    let rest = rest.map(|(calls, what)| format!("{} of its calls {what}", count(calls)));
    let parts = Vec::from_iter(sums.chain(rest));
    if parts.is_empty() { "nothing: its calls were refused".into() } else { parts.join("; ") }
}
