//! The cost report, in cents, and the Console's cost file, in dollars.

use chrono_tz::Tz;
use prism_receipt::Currency;
use rust_decimal::Decimal;

use crate::layout::{Format, Spec};
use crate::words::{Words, meter_named};
use crate::{Error, Kind, Model, Row, output::Output, table::Cells};

pub static API: Spec =
    Spec::new(format("Anthropic costs (API)").omitting(&["priority"]), COLUMNS, report);
pub static CSV: Spec = Spec::new(
    Format { places: Some(2), ..format("Anthropic costs (Console CSV)") },
    COLUMNS,
    console,
);

const fn format(name: &'static str) -> Format {
    Format::new(name, Some("anthropic")).in_zone(Tz::UTC)
}

columns! {
    DAY: Date required ["usage_date_utc"],
    DOLLARS: Amount required ["cost_usd"],
    START: Date ["starting_at"],
    END: Date ["ending_at"],
    CENTS: Amount ["amount"],
    CURRENCY: Label ["currency"],
    DESCRIPTION: Label ["description"],
    MODEL: Label ["model"],
    COST_TYPE: Label ["cost_type"],
    TOKEN_TYPE: Label ["token_type"],
    TIER: Label ["service_tier", "usage_type"],
    SPEED: Label ["speed"],
    CONTEXT: Label ["context_window"],
    REGION: Label ["inference_geo"],
    WORKSPACE: Label ["workspace_id"],
    WORKSPACE_NAME: Label ["workspace"],
    KEY: Label ["api_key_id"],
    KEY_NAME: Label ["api_key"],
    KEY_STATUS: Aside ["api_key_status"],
}

fn report(cells: &Cells, out: &mut Output) -> Result<(), Error> {
    let mut row = cells.row(super::span(cells, START, END)?);
    let cents = cells.number(CENTS)?.ok_or_else(|| cells.error(CENTS, ""))?;
    row.amount = Some(cells.money(CENTS, cents / Decimal::ONE_HUNDRED)?);
    row.currency = cells.currency(CURRENCY)?;
    push(cells, row, out)
}

fn console(cells: &Cells, out: &mut Output) -> Result<(), Error> {
    let mut row = cells.row(super::span(cells, DAY, END)?);
    cells.charge(&mut row, DOLLARS, None)?;
    row.currency = row.currency.or(Some(Currency::USD));
    push(cells, row, out)
}

fn push<'a>(cells: &Cells<'a>, mut row: Row<'a>, out: &mut Output) -> Result<(), Error> {
    let (model, kind) = (cells.text(MODEL), cells.text(cells.first([TOKEN_TYPE, COST_TYPE])));
    row.description = match cells.text(DESCRIPTION) {
        "" if model.is_empty() || kind.is_empty() => [model, kind].concat().into(),
        "" => format!("{model}, {kind}").into(),
        description => description.into(),
    };
    if model.is_empty() {
        Words::of(cells.text(DESCRIPTION), cells.names).fill(&mut row);
    } else {
        row.model = Model::named(model);
    }
    match (meter_named(kind, cells.names), &*kind.to_lowercase()) {
        (Some(meter), _) => row.meter = Some(meter),
        (None, "" | "token" | "tokens") => {}
        (None, "code_execution" | "session_usage") => row.kind = Kind::Fee,
        // Under the model's name, it would pass for all of that model's tokens.
        (None, _) => {
            row.model = Model::Described(format!("{model} {kind}").trim().to_owned().into())
        }
    }
    row.tier = super::tier(cells.text(TIER), cells.text(SPEED)).or(row.tier);
    row.uplifted |= super::uplifted(cells.text(CONTEXT), cells.text(REGION));
    row.scope.workspace = cells.pair(WORKSPACE, WORKSPACE_NAME);
    row.scope.api_key = cells.pair(KEY, KEY_NAME);
    out.push(row)
}
