//! OpenRouter's activity export, which has a row for each call.

use prism_receipt::{Currency, Money};

use super::{Format, Spec};
use crate::{Error, Model, output::Output, table::Cells};

const FORMAT: Format = Format::new("OpenRouter activity (CSV)", Some("openrouter"));

pub static CSV: Spec = Spec {
    // The other columns time the call, or follow from its id.
    also_telling: |_| false,
    ..Spec::new(Format { places: Some(6), truncates: true, ..FORMAT }, COLUMNS, read)
};

columns! {
    CALL: Label required ["generation_id"],
    TIME: Date required ["created_at"],
    AMOUNT: Amount required ["cost_total"],
    OWN_KEY_COST: Amount ["byok_usage_inference"],
    PROMPT: Count ["tokens_prompt"],
    COMPLETION: Count ["tokens_completion"],
    MODEL: Label ["model_permaslug", "model"],
    KEY: Aside ["api_key_id"],
    KEY_NAME: Aside ["api_key_name"],
}

fn read(cells: &Cells, out: &mut Output) -> Result<(), Error> {
    let mut row = cells.row(cells.stamp(TIME)?.span(cells.zone));
    if cells.text(AMOUNT).is_empty() {
        row.amount = Some(Money::ZERO);
        out.remark(cells.line, "no cost is stated, so it was taken as 0");
    } else {
        cells.charge(&mut row, AMOUNT, None)?;
    }
    row.currency = row.currency.or(Some(Currency::USD));
    if cells.figure(OWN_KEY_COST)?.is_some_and(|(cost, _)| !cost.is_zero()) {
        out.remark(
            cells.line,
            "made with your own key (BYOK), so the tokens are on that provider's bill",
        );
    }
    row.description = cells.text(MODEL).into();
    row.model = Model::named(cells.text(MODEL));
    row.call = Some(cells.text(CALL).into()).filter(|_| !cells.text(CALL).is_empty());
    if !cells.text(PROMPT).is_empty() && !cells.text(COMPLETION).is_empty() {
        row.quantity = Some(cells.count(PROMPT)? + cells.count(COMPLETION)?);
    }
    row.scope.api_key = cells.pair(KEY, KEY_NAME);
    out.push(row)
}
