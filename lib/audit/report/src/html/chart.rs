//! Charts made of boxes, so that they print, resize and are read aloud as the text that they hold.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use prism_receipt::{Currency, Money};
use prism_reconcile::Reconciliation;

use super::markup::{Html, text};
use crate::figures::{exact, rounded, word};
use crate::words;

/// The palette has one more colour, for all the other models.
const MODELS_NAMED_MAX: usize = 5;
/// A longer time is charted with only the days that have any spend.
const IDLE_DAYS_SHOWN_MAX: i64 = 400;

fn percent(part: Money, whole: Money) -> Money {
    Money::step(0)
        .times_ratio(100, 1)
        .and_then(|all| all.scaled(part, whole))
        .unwrap_or_default()
        .rounded(2)
}

/// Each cause is a step from the receipted amount to the invoiced one.
pub(super) fn waterfall(html: &mut Html, bill: &Reconciliation) {
    let mut steps = vec![(
        "receipted".into(),
        "what the receipts come to",
        "total",
        Money::ZERO,
        bill.receipted,
    )];
    let mut level = bill.receipted;
    for part in &bill.causes {
        let class = if part.cause.counts_against_a_bill() { "against" } else { "neutral" };
        steps.push((word(part.cause), words::meaning(part.cause), class, level, part.amount));
        level += part.amount;
    }
    steps.push(("invoiced".into(), "what the bill comes to", "total", Money::ZERO, bill.invoiced));
    let ends = steps.iter().flat_map(|(.., start, amount)| [*start, *start + *amount]);
    let (low, high) = (ends.clone().min().unwrap_or_default(), ends.max().unwrap_or_default());
    html.raw("<table class=waterfall>\n");
    for (name, meaning, class, start, amount) in steps {
        let (left, width) = (
            percent(start.min(start + amount) - low, high - low),
            percent(amount.abs(), high - low),
        );
        let (near, all) = (
            rounded(amount.abs(), bill.currency, bill.currency.places()),
            exact(amount, bill.currency),
        );
        let sign = if amount < Money::ZERO {
            "−"
        } else if class == "total" {
            ""
        } else {
            "+"
        };
        let shown = if near.starts_with('<') { near } else { format!("{sign}{near}") };
        html.raw(&format!(
            "<tr class={class}><th scope=row>{name}<small>{}</small><td class=bar><i style=\"margin-left:{left}%;width:{width}%\"></i>\
             <td class=number>{}<small>{}</small>\n",
            text(meaning), text(&shown), text(&all),
        ));
    }
    html.raw("</table>\n");
}

/// A column for each day, stacked by model.
pub(super) fn days(
    html: &mut Html,
    days: &BTreeMap<NaiveDate, BTreeMap<String, Money>>,
    currency: Currency,
) {
    let Some((first, last)) = days.keys().next().zip(days.keys().last()) else { return };
    let mut totals = BTreeMap::<&str, Money>::new();
    days.values()
        .flatten()
        .for_each(|(model, amount)| *totals.entry(model).or_default() += *amount);
    let mut models: Vec<_> = totals.keys().copied().collect();
    models.sort_by_key(|model| std::cmp::Reverse(totals[model]));
    let colour = |model: &str| {
        models.iter().take(MODELS_NAMED_MAX).position(|it| *it == model).unwrap_or(MODELS_NAMED_MAX)
    };
    let highest =
        days.values().map(|day| day.values().copied().sum::<Money>()).max().unwrap_or_default();
    let near = |amount| text(&rounded(amount, currency, currency.places()));

    html.raw(&format!("<figure><p class=scale>{} a day</p><div class=days role=img aria-label=\"Spend by day\">\n", near(highest)));
    let shown: Vec<_> = match (*last - *first).num_days() <= IDLE_DAYS_SHOWN_MAX {
        true => first.iter_days().take_while(|day| day <= last).collect(),
        false => days.keys().copied().collect(),
    };
    for day in shown {
        let mut stack = [Money::ZERO; MODELS_NAMED_MAX + 1];
        days.get(&day)
            .into_iter()
            .flatten()
            .for_each(|(model, amount)| stack[colour(model)] += *amount);
        html.raw(&format!("<div title=\"{day}: {}\">", near(stack.iter().copied().sum())));
        for (colour, amount) in stack.iter().enumerate().filter(|(_, amount)| !amount.is_zero()) {
            html.raw(&format!(
                "<i class=c{colour} style=\"height:{}%\"></i>",
                percent(*amount, highest)
            ));
        }
        html.raw("</div>\n");
    }
    html.raw(&format!(
        "</div><p class=axis><span>{first}</span><span>{last}</span></p>\n<figcaption>"
    ));
    for (colour, model) in models.iter().take(MODELS_NAMED_MAX + 1).enumerate() {
        html.raw(&format!(
            "<span><i class=c{colour}></i>{}</span>",
            text(if colour < MODELS_NAMED_MAX { model } else { "others" })
        ));
    }
    html.raw("</figcaption></figure>\n");
}
