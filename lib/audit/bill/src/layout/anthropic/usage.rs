//! The usage report and the Console's token file, whose counts are disjoint already.

use chrono_tz::Tz;

use crate::layout::{Format, Spec};
use crate::{Error, Model, output::Output, table::Cells};

pub static API: Spec = spec("Anthropic usage (API)");
pub static CSV: Spec = spec("Anthropic usage (Console CSV)");

const fn spec(name: &'static str) -> Spec {
    Spec::new(Format::new(name, Some("anthropic")).in_zone(Tz::UTC).usage_only(), COLUMNS, read)
}

columns! {
    START: Date required ["usage_date_utc", "starting_at"],
    END: Date ["ending_at"],
    INPUT: Count required ["usage_input_tokens_no_cache", "uncached_input_tokens"],
    OUTPUT: Count required ["usage_output_tokens", "output_tokens"],
    READ: Count ["usage_input_tokens_cache_read", "cache_read_input_tokens"],
    WRITTEN_5M: Count ["usage_input_tokens_cache_write_5m", "cache_creation.ephemeral_5m_input_tokens"],
    WRITTEN_1H: Count ["usage_input_tokens_cache_write_1h", "cache_creation.ephemeral_1h_input_tokens"],
    SEARCHES: Count ["web_search_count", "server_tool_use.web_search_requests"],
    MODEL: Label ["model_version", "model"],
    TIER: Label ["service_tier", "usage_type"],
    SPEED: Label ["speed"],
    CONTEXT: Label ["context_window"],
    REGION: Label ["inference_geo"],
    WORKSPACE: Label ["workspace_id"],
    WORKSPACE_NAME: Label ["workspace"],
    KEY: Label ["api_key_id"],
    KEY_NAME: Label ["api_key"],
    ACCOUNT: Label ["account_id"],
    SERVICE_ACCOUNT: Label ["service_account_id"],
}

fn read(cells: &Cells, out: &mut Output) -> Result<(), Error> {
    let mut row = cells.row(super::span(cells, START, END)?);
    row.description = cells.text(MODEL).into();
    row.model = Model::named(cells.text(MODEL));
    row.tier = super::tier(cells.text(TIER), cells.text(SPEED));
    row.uplifted = super::uplifted(cells.text(CONTEXT), cells.text(REGION));
    row.scope.workspace = cells.pair(WORKSPACE, WORKSPACE_NAME);
    row.scope.api_key = cells.pair(KEY, KEY_NAME);
    let meters = [
        ("input", cells.count(INPUT)?),
        ("cache_read", cells.count(READ)?),
        ("cache_write", cells.count(WRITTEN_5M)?),
        ("cache_write_1h", cells.count(WRITTEN_1H)?),
        ("output", cells.count(OUTPUT)?),
        ("web_search", cells.count(SEARCHES)?),
    ];
    out.push_meters(row, &meters)
}
