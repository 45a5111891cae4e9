//! Dollars by day and line item.

use chrono_tz::Tz;

use crate::layout::{Format, Spec};
use crate::unit::Unit;
use crate::words::meter_named;
use crate::{Error, Model, output::Output, table::Cells};

pub static API: Spec = spec("OpenAI costs (API)");
pub static CSV: Spec = spec("OpenAI costs (dashboard CSV)");

const fn spec(name: &'static str) -> Spec {
    Spec::new(Format::new(name, Some("openai")).in_zone(Tz::UTC), COLUMNS, read)
}

columns! {
    START: Date required ["start_time"],
    END: Date required ["end_time"],
    START_ISO: Date ["start_time_iso"],
    END_ISO: Date ["end_time_iso"],
    AMOUNT: Amount required ["amount_value"],
    CURRENCY: Label ["amount_currency"],
    QUANTITY: Number ["quantity"],
    UNIT: Aside ["quantity_unit"],
    LINE_ITEM: Label ["line_item"],
    MODEL: Label ["model"],
    FAMILY: Label ["model_family"],
    TOKEN_TYPE: Label ["token_type"],
    ORG: Label ["organization_id"],
    ORG_NAME: Aside ["organization_name"],
    PROJECT: Label ["project_id"],
    PROJECT_NAME: Aside ["project_name"],
    KEY: Label ["api_key_id"],
    KEY_NAME: Aside ["api_key_name"],
    USER: Label ["user_id"],
    SOURCE: Label ["api_source"],
    WINDOW: Label ["completion_window"],
}

fn read(cells: &Cells, out: &mut Output) -> Result<(), Error> {
    let span = super::span(cells, [START, END, START_ISO, END_ISO])?;
    if [AMOUNT, CURRENCY, QUANTITY, LINE_ITEM, MODEL]
        .iter()
        .all(|column| cells.text(*column).is_empty())
    {
        out.cover(span);
        out.remark(cells.line, "an idle day, with no charge");
        return Ok(());
    }
    let mut row = cells.row(span);
    cells.charge(&mut row, AMOUNT, Some(CURRENCY))?;
    row.description = cells.text(cells.first([LINE_ITEM, MODEL])).into();
    super::line_item(cells.text(LINE_ITEM), cells.names, &mut row);
    if !cells.text(MODEL).is_empty() {
        row.model = Model::Named(super::model(cells.text(MODEL)));
    }
    // The line item is finer, since it names the modality.
    row.meter = row.meter.or_else(|| meter_named(cells.text(TOKEN_TYPE), cells.names));
    row.quantity = out.quantity(cells.number(QUANTITY)?, Unit::parse(cells.text(UNIT)), row.meter);
    row.scope.workspace = cells.pair(ORG, ORG_NAME);
    row.scope.project = cells.pair(PROJECT, PROJECT_NAME);
    row.scope.api_key = cells.pair(KEY, KEY_NAME);
    out.push(row)
}
